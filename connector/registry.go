package connector

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/berthdata/berth/internal/text/suggest"
)

// An Opener opens a connection from its entry in a configuration file.
type Opener func(Settings) (Connector, error)

var registry = struct {
	sync.Mutex
	openers map[string]Opener
}{openers: map[string]Opener{}}

// Register makes a connector available to [Load] under name. A connector's
// package calls it from init, so it panics if open is nil or the name is taken.
func Register(name string, open Opener) {
	registry.Lock()
	defer registry.Unlock()
	if open == nil || registry.openers[name] != nil {
		panic("connector: Register needs an Opener and a new name: " + name)
	}
	registry.openers[name] = open
}

// opener finds a registered connector.
func opener(name string) (Opener, error) {
	registry.Lock()
	defer registry.Unlock()
	if open := registry.openers[name]; open != nil {
		return open, nil
	}
	hint := suggest.Hint(name, slices.Sorted(maps.Keys(registry.openers)))
	if hint == "" {
		hint = "; a program has to import the package of each connector that it uses"
	}
	return nil, Errorf(ErrNotFound, "unknown connector %q%s", name, hint)
}

// Connections are open connectors, by the names that a configuration gives them.
type Connections map[string]Connector

// Close closes every connection.
func (cs Connections) Close() error {
	var errs []error
	for _, c := range cs {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
