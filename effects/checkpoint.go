package effects

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// ReplaceRows deletes the rows of a table that match a filter, adds others, and
// keeps a checkpoint: all in one transaction or snapshot. Databases and Iceberg
// tables take it. A table that does not exist is created from Rows, with no key;
// with no Rows that is connector.ErrNotFound.
type ReplaceRows struct {
	ID    string
	Table string

	// Where deletes the rows for which it is true. If it is nil, none are deleted.
	Where connector.Filter

	// All, in place of Where, leaves the table with Rows and their columns alone.
	// With no Rows it keeps its columns.
	All bool

	// Rows are added, and may be nil. Columns that they lack are NULL, or in a
	// database get their defaults.
	Rows array.RecordReader

	// Evolve adds to the table the columns of Rows that it lacks, and gives their
	// type to those of its columns that hold nothing but NULL before the
	// delete, and are not in its key. Where tests the columns as they then are.
	Evolve bool

	// Checkpoint, unless it is empty, takes the place of the table's last one.
	// Other effects on the table leave that as it is. It is any bytes, up to [MaxCheckpoint].
	Checkpoint string

	IfVersion string
}

// MaxCheckpoint is the most bytes of a checkpoint.
const MaxCheckpoint = 64 << 20

// Kind returns "replace_rows".
func (ReplaceRows) Kind() string { return "replace_rows" }

// A Checkpoint is the state of a table at one moment.
type Checkpoint struct {
	// Text is the last [ReplaceRows.Checkpoint] that the table took. It is empty if
	// there was none, or if the table does not exist, or has since been dropped and made again.
	Text string

	// Version serves as IfVersion, also for a table that does not exist.
	Version string

	// Columns is nil if the table does not exist.
	Columns connector.Columns

	// Remedy may tell a person how to get back a checkpoint that the table seems to have lost.
	Remedy string
}

// A Checkpointer is a connector that takes [ReplaceRows].
type Checkpointer interface {
	connector.Connector
	Applier

	// Checkpoint reads the state of a table, and creates nothing unless a Claim is held.
	Checkpoint(ctx context.Context, table string) (Checkpoint, error)

	// Claim takes a name until the Closer is closed or the process ends. If anyone,
	// in any process, has that name, it fails at once with connector.ErrConflict.
	// A claim stops no read and no effect.
	Claim(ctx context.Context, name string) (io.Closer, error)
}
