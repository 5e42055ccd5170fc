package connector

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/berthdata/berth/internal/text/suggest"
)

// An Opener opens a connection from its entry in a configuration file. It should read the entry
// with [Settings.Decode].
type Opener func(Settings) (Connector, error)

var registry = struct {
	sync.Mutex
	openers map[string]Opener
}{openers: map[string]Opener{}}

// Register makes a connector available to [Load] under a name. A connector's package calls it from
// an init function. It panics if open is nil, or if the name is already registered.
func Register(name string, open Opener) {
	registry.Lock()
	defer registry.Unlock()
	if open == nil || registry.openers[name] != nil {
		panic("connector: Register needs an Opener and a new name: " + name)
	}
	registry.openers[name] = open
}

// findOpener returns the Opener of a registered connector.
func findOpener(name string) (Opener, error) {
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

// Connections maps the names in a configuration file to the open connections.
type Connections map[string]Connector

// Close closes every connection, and joins their errors.
func (cs Connections) Close() error {
	var errs []error
	for _, c := range cs {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
