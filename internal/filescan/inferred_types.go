package filescan

import (
	"sync"

	"github.com/berthdata/berth/connector"
)

// inferredTypes remembers the types that were inferred for a declared table, so that they stay
// the same for as long as the connection is open.
type inferredTypes struct {
	// mu is held for the whole of opening the table. Otherwise two runs could each infer their own types.
	mu      sync.Mutex
	columns connector.Columns

	// beforeStored is what columns were when the table was last read without stored types.
	beforeStored connector.Columns
}

// inferredTypesOf returns what is remembered for a declared table. A table that is given by its
// path has no name, and starts afresh each time.
func (g *RunGroup) inferredTypesOf(name string) *inferredTypes {
	if name == "" {
		return new(inferredTypes)
	}
	types, _ := g.inferred.Get(name, func() (*inferredTypes, error) { return new(inferredTypes), nil })
	return types
}

// ForgetStoredTypes makes the connection forget what it has learned from the stored types of a declared
// table. It goes back to the types with which it last read the table when that had none.
func (g *RunGroup) ForgetStoredTypes(name string) {
	types := g.inferredTypesOf(name)
	types.mu.Lock()
	defer types.mu.Unlock()
	types.columns = types.beforeStored
}
