package formats

import "context"

// The interfaces in this file tell a delete what a file holds beside its rows.

// A Retainer is a [Table] whose file can hold values that none of its rows has.
type Retainer interface {
	// HasUnusedValues tells whether the file holds such a value. It may read the
	// whole file. A rewrite with [Edit.Purge] must leave none.
	HasUnusedValues(ctx context.Context) (bool, error)
}

// A PartialReader is a [Table] that can leave parts of its file unread.
type PartialReader interface {
	// UnreadParts describes each part that no scan reads, such as "the lines above
	// line 3". A description must not quote the content of the part.
	UnreadParts() ([]string, error)
}

// A SampledSchema is a [Table] whose columns were found in a sample of its rows.
type SampledSchema interface {
	// LateColumns returns the columns that first appear after the sample, and so are
	// missing from the schema. It may read the whole file.
	LateColumns(ctx context.Context) ([]string, error)
}

// The table that [Open] returns has all three, and asks the format's own table.

func (t *countedTable) HasUnusedValues(ctx context.Context) (bool, error) {
	if retainer, ok := t.Table.(Retainer); ok {
		return retainer.HasUnusedValues(ctx)
	}
	return false, nil
}

func (t *countedTable) UnreadParts() ([]string, error) {
	if partial, ok := t.Table.(PartialReader); ok {
		return partial.UnreadParts()
	}
	return nil, nil
}

func (t *countedTable) LateColumns(ctx context.Context) ([]string, error) {
	if sampled, ok := t.Table.(SampledSchema); ok {
		return sampled.LateColumns(ctx)
	}
	return nil, nil
}
