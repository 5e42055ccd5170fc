package formats

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// A Reparser is a [Table] that parses its columns from text, and so can parse them in the types
// that a consumer needs. Converting the inferred values would not do: once 1.50 has been read as
// a float, it can no longer become the string "1.50".
type Reparser interface {
	// Reparse returns a table that has one more field for each request, named by [ReparsedName].
	// The existing fields must stay as they are, so that a filter keeps its meaning. A request
	// for a column that the table lacks must be ignored.
	Reparse(ctx context.Context, requests []connector.TypeRequest) (Table, error)
}

// ReparsedName returns the name of the field that [Reparser.Reparse] adds for a column.
func ReparsedName(column string) string { return column + "\x00reparsed" }

// Reparse calls table's Reparse method if table is a [Reparser]. Otherwise it returns table
// unchanged, or fails with [connector.ErrInvalid] if table has one of the requested columns.
func Reparse(ctx context.Context, table Table, requests []connector.TypeRequest) (Table, error) {
	if reparser, ok := table.(Reparser); ok {
		return reparser.Reparse(ctx, requests)
	}
	for _, request := range requests {
		if table.Layout().Schema.HasField(request.Column) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"column %q is wanted as %s, but some of its files carry a type for it and others are text; declare its type in the columns of the source",
				request.Column, request.Type)
		}
	}
	return table, nil
}

// WithReparse returns a format that opens a file as format does, and then passes the table to [Reparse].
func WithReparse(format Format, requests []connector.TypeRequest) Format {
	return &reparsingFormat{Format: format, requests: requests}
}

type reparsingFormat struct {
	Format
	requests []connector.TypeRequest
}

func (f *reparsingFormat) Open(ctx context.Context, in Input) (Table, error) {
	table, err := f.Format.Open(ctx, in)
	if err != nil {
		return nil, err
	}
	return Reparse(ctx, table, f.requests)
}
