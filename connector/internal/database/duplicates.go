package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
)

// A duplicateError is a database's refusal of a value that a unique index already has.
type duplicateError struct{ error }

func (e duplicateError) Unwrap() error { return e.error }

// Duplicate returns the error with which a [Session] must report the violation of a unique
// constraint. It matches connector.ErrInvalid, since the same rows would fail again.
func Duplicate(message string) error {
	return duplicateError{connector.Errorf(connector.ErrInvalid, "%s", message)}
}

func isDuplicate(err error) bool {
	_, ok := errors.AsType[duplicateError](err)
	return ok
}

// explainDuplicate returns the error to report for an item that has violated a unique constraint and has been
// rolled back. That is a conflict if another writer has inserted one of the item's keys since Preview, and
// otherwise the original error. Commit does not check for such keys in advance if the database enforces them.
func (t target) explainDuplicate(ctx context.Context, job outbox.Job[change], duplicate error) error {
	err := t.withSession(ctx, Previewing, func(s Session) error {
		_, err := replayItem(ctx, s, job, nil, nil)
		return err
	})
	if errors.Is(err, connector.ErrConflict) {
		return fmt.Errorf("%w: %v", err, duplicate) //nolint:errorlint // An error must match only one sentinel.
	}
	return duplicate
}
