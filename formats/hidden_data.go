package formats

import "context"

// A file can hold data that a scan never returns. A format whose files can must say so through
// the interfaces in this file. Otherwise a delete would claim to have erased a value that is
// still there, or replacing a file would lose data without warning.

// An UnusedValueChecker is a [Table] whose file can hold values that belong to none of its rows, such as
// the unused entries of a dictionary.
type UnusedValueChecker interface {
	// HasUnusedValues reports whether the file holds such a value. It may read the whole file.
	// A rewrite with [Edit.Purge] must leave none.
	HasUnusedValues(ctx context.Context) (bool, error)
}

// A PartialReader is a [Table] whose scans can leave parts of its file unread.
type PartialReader interface {
	// UnreadParts describes each part that no scan reads, such as "the lines above line 3".
	// A description must not quote the content of the part.
	UnreadParts() ([]string, error)
}

// A SampledSchema is a [Table] whose columns were found from a sample of its rows.
type SampledSchema interface {
	// LateColumns returns the columns that first appear after the sample, and so are missing
	// from the schema. It may read the whole file.
	LateColumns(ctx context.Context) ([]string, error)
}

// A ReplaceChecker is a [Format] whose files can hold more than the one table, as a workbook has
// other sheets. Code that replaces such a file must call CheckReplace first.
type ReplaceChecker interface {
	// CheckReplace must fail if writing the table in place of old would lose anything else that
	// old holds, or if it cannot tell.
	CheckReplace(ctx context.Context, old Input) error
}
