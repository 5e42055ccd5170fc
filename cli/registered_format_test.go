package cli

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
)

// The script testdata/registered_format.txtar uses this format, as a user's own command would.
func init() {
	formats.Register(formats.Definition{
		Name: "barred", Extensions: []string{".barred"}, Codec: barredFormat{},
		Untyped: true, PlainText: true, CustomOptions: []string{"bar"},
	})
}

// barredFormat is CSV whose separator is its own option "bar", or else "|".
type barredFormat struct{}

func (barredFormat) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Options.Separator = cmp.Or(in.Options.FormatOptions["bar"], "|")
	return csv.Format{}.Open(ctx, in)
}

func (barredFormat) Write(ctx context.Context, out formats.Output, rows array.RecordReader) (int64, error) {
	out.Options.Separator = cmp.Or(out.Options.FormatOptions["bar"], "|")
	return csv.Format{}.Write(ctx, out, rows)
}
