package effects

import (
	"context"
	"time"
)

// CompactTable adds a snapshot to a table, with the same rows in fewer
// files. The old files stay until their snapshots expire.
type CompactTable struct {
	ID        string
	Table     string
	IfVersion string
}

// Kind returns "compact_table".
func (CompactTable) Kind() string { return "compact_table" }

// ExpireSnapshots permanently removes the old snapshots of a table, and the files that
// only they need. It keeps the current snapshot, and any that is tagged.
type ExpireSnapshots struct {
	ID    string
	Table string

	// Before is the cutoff: only older snapshots expire. If it is zero, the table's
	// properties give the cutoff, which by default is five days ago.
	Before time.Time

	// Keep is how many of the latest snapshots stay however old they are. If it is 0, the
	// table's properties give the number, which by default is one.
	Keep int

	IfVersion string
}

// Kind returns "expire_snapshots".
func (ExpireSnapshots) Kind() string { return "expire_snapshots" }

// MaintainTable is the routine maintenance of a table that a program writes again and
// again. In one commit it compacts small files, and expires the snapshots that the table
// need not keep. It leaves the rows and the checkpoint as they are, and keeps tags
// and branches. Ask [Maintainer] first, so that its cost is spread over many commits.
//
// A table's own retention properties take precedence. A table that has none keeps all of its
// snapshots, unless Keep applies to it.
type MaintainTable struct {
	ID    string
	Table string

	// Keep, unless it is 0, is how many of the latest snapshots stay. It is recorded
	// in the table when that is first maintained, and has no effect after that.
	Keep int

	// CreatedBy, unless it is empty, restricts Keep to a table that was created by an
	// effect whose ID begins with it. Any other table keeps the history that its owner chose.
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
