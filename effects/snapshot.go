package effects

import (
	"context"
	"time"
)

// CompactTable gives a table that keeps snapshots one more, with the same rows in
// fewer files. The old files stay until their snapshots expire.
type CompactTable struct {
	ID        string
	Table     string
	IfVersion string
}

// Kind returns "compact_table".
func (CompactTable) Kind() string { return "compact_table" }

// ExpireSnapshots ends the old snapshots of a table for good, and removes the
// files that only they need. It spares the current one, and any that is tagged.
type ExpireSnapshots struct {
	ID    string
	Table string

	// Before is the time from which snapshots stay. If it is zero the table's own
	// properties tell, by default five days ago.
	Before time.Time

	// Keep is how many of the latest stay however old they are. If it is 0 the
	// table's own properties tell, by default one.
	Keep int

	IfVersion string
}

// Kind returns "expire_snapshots".
func (ExpireSnapshots) Kind() string { return "expire_snapshots" }

// MaintainTable is the routine upkeep of a table that a program writes again and
// again. In one commit it joins small files, and ends the snapshots that the table
// need not keep. It leaves the rows and the checkpoint as they are, and spares tags
// and branches. Ask [Maintainer] first, so that its cost is spread over many commits.
//
// A table's own rules of retention come first. One that has none keeps all of its
// snapshots, unless Keep applies to it.
type MaintainTable struct {
	ID    string
	Table string

	// Keep, unless it is 0, is how many of the latest snapshots stay. It is recorded
	// in the table when that is first maintained, and has no effect after that.
	Keep int

	// CreatedBy, unless it is empty, restricts Keep to a table that was created by an
	// effect whose ID begins with it. The history of any other belongs to its owner.
	CreatedBy string
}

// Kind returns "maintain_table".
func (MaintainTable) Kind() string { return "maintain_table" }

// A Maintainer is a connector with tables that take [MaintainTable].
type Maintainer interface {
	// MaintenanceDue tells whether a table has had enough commits since it was last
	// maintained. It must be cheap. It returns false for a table that does not exist.
	MaintenanceDue(ctx context.Context, table string) (bool, error)
}
