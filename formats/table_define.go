package formats

import "context"

// An Alterer is a [WritableTable] that can change its columns without rewriting its rows.
type Alterer interface {
	// AlterColumns stages a commit that changes the columns, and sets [CommitResult.Schema]. It must keep
	// the checkpoint. A dropped column's values must not appear in a later column of the same name.
	// It must refuse a wider type that the format cannot give the existing values.
	AlterColumns(ctx context.Context, commit Commit, edit ColumnEdit) (CommitResult, error)

	// SplitPartitionTerm finds the column in a term of the table's "partition" setting. For day(at) it
	// returns "day(", "at" and ")".
	SplitPartitionTerm(term string) (before, column, after string)
}

// A Dropper is a table of a [WritableFormat] that can be dropped. Berth removes its files, all at once.
type Dropper interface {
	// Inventory lists the table's files. It must fail if removing them could damage another table.
	Inventory(ctx context.Context) (Inventory, error)
}

// An Inventory says which files in a table's directory are the table's own.
type Inventory struct {
	// Files are the paths, in the [Directory]'s Store, of the files that the table or its history
	// consists of. They must exist, and be in the table's directory. Without them it must hold no table.
	Files []string

	// Foreign are the other files in the directory, and Outside the files that the table uses
	// from elsewhere. Both stay.
	Foreign, Outside []string

	// Rows is the number of rows, or -1 if only a scan could count them.
	Rows int64

	// Basis is stored with the plan, for [WritableFormat.CheckBasis].
	Basis []byte
}
