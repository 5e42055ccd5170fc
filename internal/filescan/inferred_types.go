package filescan

import (
	"sync"

	"github.com/berthdata/berth/connector"
)

// inferredTypes remembers the types that were inferred for a declared table, so that they stay
// the same for as long as the connection is open.
//
// Stored types are not among them. They belong to one file, and must not be applied to a file that
// takes its place, such as the earlier one that an undo brings back.
type inferredTypes struct {
	// mu is held for the whole of opening the table. Otherwise two runs could each infer their own types.
	mu      sync.Mutex
	columns connector.Columns

	// withStored are the types of a folder that depend on the stored types of its first member. They
	// stay the same only for as long as that member has stored types.
	withStored connector.Columns
}

// A ProjectedStorage is a [RootStorage] that may show changes which are not applied, and may never be.
type ProjectedStorage interface {
	IsProjected() bool
}

// inferredTypesOf returns what is remembered for a declared table. A table that is given by its
// path has no name, and starts afresh each time. A run on projected files gets a copy, so
// that what it infers does not reach the connection.
func (r *Run) inferredTypesOf(name string) *inferredTypes {
	if name == "" {
		return new(inferredTypes)
	}
	types, _ := r.group.inferred.Get(name, func() (*inferredTypes, error) { return new(inferredTypes), nil })
	if storage, ok := r.root.(ProjectedStorage); !ok || !storage.IsProjected() {
		return types
	}
	types.mu.Lock()
	defer types.mu.Unlock()
	return &inferredTypes{columns: types.columns, withStored: types.withStored} // The slices are replaced, and never changed.
}
