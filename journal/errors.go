package journal

import (
	"errors"

	"github.com/berthdata/berth/connector"
)

var errInterrupted = errors.New("not applied: it was interrupted before anything changed")

func conflictf(format string, args ...any) error {
	return connector.Errorf(connector.ErrConflict, format, args...)
}

func errChanged(name string) error { return conflictf("%q was changed by another writer", name) }

func errCreated(name storedPath) error { return conflictf("%q was created by another writer", name) }

func errDamaged(name string, cause error) error {
	return &connector.ParseError{File: name, Reason: "the journal is damaged: " + cause.Error()}
}

// ignore returns nil if err matches kind, and otherwise err.
func ignore(err, kind error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return err
}
