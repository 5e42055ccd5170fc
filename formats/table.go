package formats

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// A Table is an opened file, or anything else that has a schema and rows. It is never
// closed, so it must leave whatever needs closing to its cursors. It must allow any number
// of scans, including concurrent ones.
type Table interface {
	// Layout returns what opening the table found. It is called often, so it must be cheap.
	// The caller must not change the slices and maps in the result.
	Layout() Layout

	// Scan starts one pass over the rows. ctx is canceled when the read ends, and the cursor
	// and its jobs should then give up. If Scan succeeds, the caller must close the cursor.
	Scan(ctx context.Context, req Request) (Cursor, error)
}

// A Layout is what is known of a table before its rows are read. A table must set Schema
// and Rows, and may leave the other fields zero.
type Layout struct {
	// Schema has the types in which the table decodes its columns. In a text format these
	// are the declared and the inferred types.
	Schema *arrow.Schema

	// Virtual are extra fields, such as _file, which are read only if a scan names them.
	// A [Request] numbers them after the fields of Schema.
	Virtual []arrow.Field

	// Rows must be the exact number of rows, or -1 if only a scan could count them.
	Rows int64

	// Size is how many bytes a scan may have to read, or 0 if that is not known. It is the
	// total for progress reports. [Open] sets it to the size of the file.
	Size int64

	// MaxDecodedBytes is an upper bound on the memory that all the rows take once they are
	// decoded, or 0 if there is no known bound.
	MaxDecodedBytes int64

	// MeanRowBytes is the mean number of bytes that a sampled row takes in the file, or 0 if
	// no rows were sampled.
	MeanRowBytes int

	// Evidence has an element for each field of Schema if the file does not record its types.
	// Otherwise it is nil.
	Evidence []Evidence

	// InferredFields takes the place of Evidence in a table of many files. It reports for each
	// field of Schema whether its type is inferred in any of the files. A table that sets it
	// must be a [Reparser].
	InferredFields []bool

	// Currencies has the currency of each column of amounts, as far as the sample and the
	// scans so far have shown it. It is nil if the table has no text files.
	Currencies *Currencies

	// Options are those of the [Input], completed with what the format detected, such as the
	// separator. Opening another file with them must give the same types, or else fail.
	Options Options

	// Notes tell the user what the format decided without being told, and why.
	Notes []string

	// AmbiguityNotes repeats those of Notes that say which of two possible readings of some
	// values was chosen by options that are out of date. Rewriting the file makes that choice
	// final, so the plan of such a change shows them. A format may leave it nil.
	AmbiguityNotes []string
}

// IsInferred reports whether the type of a field of the schema was inferred from text.
func (l *Layout) IsInferred(field int) bool {
	if field < len(l.Evidence) && l.Evidence[field].Inferred {
		return true
	}
	return field < len(l.InferredFields) && l.InferredFields[field]
}

// A MultiFileTable is a [Table] of several files, each of which has a version of its own.
type MultiFileTable interface {
	// MemberOrigins returns the origin of each file. It must work even after the files are closed.
	MemberOrigins() []connector.Origin
}
