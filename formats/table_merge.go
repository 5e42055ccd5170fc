package formats

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Merger is a [WritableTable] that loads can write to. It changes columns and rows
// and stores a checkpoint, all in one commit.
type Merger interface {
	WritableTable

	// Merge stages one snapshot with all the changes of merge.
	Merge(ctx context.Context, commit Commit, merge Merge) (CommitResult, error)

	// Altered returns the table with other columns, which its next Merge commits.
	Altered(alterations []Alteration) (Merger, error)

	// Evolution returns the alterations that add the columns and struct fields of rows which
	// the table lacks, and that give the types of rows to the columns for which isBlank is true.
	Evolution(rows *arrow.Schema, isBlank func(column string) (bool, error)) ([]Alteration, error)

	// HasColumns reports whether a table created from rows would have this table's columns.
	HasColumns(rows *arrow.Schema) bool

	// IdentifierColumns returns the columns of the primary key that the table's metadata declares, or nil.
	IdentifierColumns() []string

	// NarrowTypes maps each column that holds fewer values than the type which it is read as,
	// such as a 32-bit integer, to the format's name for its type.
	NarrowTypes() map[string]string

	// Checkpoint returns the last [Commit.Checkpoint], or "". It may fail with
	// connector.ErrChanged once another has been committed.
	Checkpoint(ctx context.Context) (string, error)

	// ReplacedSinceCheckpoint reports whether a commit without a checkpoint has replaced
	// all the rows since the last commit that had one.
	ReplacedSinceCheckpoint() bool
}

// A Merge inserts rows, and then deletes or updates some of those that the table had
// before. Since the new rows come first, a caller can stream them and remember only their keys.
type Merge struct {
	// Insert, unless it is nil, returns the new rows. They have the table's schema, and Merge releases them.
	Insert func() (array.RecordReader, error)

	// Searches is called once the new rows have been read. No two searches may change the same row.
	Searches func() []Search

	// Clears removes every row that the table had. A search then serves only to count
	// them, and must find them all.
	Clears bool
}

// A Search finds some rows of a table, and says what becomes of them.
type Search struct {
	// Request names the fields that Match needs, and the files that it could match.
	Request

	// Match is called once for each batch of those files, on many goroutines and in no order.
	Match func(batch arrow.RecordBatch) (MergeChange, error)

	// Sample, unless it is nil, is shown a few of the rows that change, as they were and with every field.
	Sample func(rows arrow.RecordBatch)
}

// A MergeChange is what a [Merge] does to some rows of a batch.
type MergeChange struct {
	Change

	// Reinserted is how many of the deleted rows have a new row in their place, and so count as updated.
	Reinserted int
}

// An Alteration adds a column, drops it, or changes its type.
type Alteration struct {
	Column string
	Type   arrow.DataType // nil drops the column

	// Values matters only if the format cannot change the type in its metadata alone.
	Values ValuePolicy
}

// A ValuePolicy says what becomes of the values of a column whose type changes.
type ValuePolicy int

// The values of [Alteration.Values].
const (
	// KeepValues converts the values. The commit fails if one of them would not stay the same.
	KeepValues ValuePolicy = iota

	// NoValues is for a column that holds only NULLs. No file has to be rewritten.
	NoValues

	// ReplacedValues is for a commit that replaces every row. Until then, a value that
	// the new type cannot hold reads as NULL.
	ReplacedValues
)
