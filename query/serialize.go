package query

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
	"github.com/berthdata/berth/formats/excel"
	"github.com/berthdata/berth/formats/json"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/duck"
)

var contentColumns = connector.Columns{{Name: "content", Type: connector.Bytes}}

type serializer struct {
	format  formats.Format
	options formats.Options

	hasStructs bool // the format keeps structs and maps
}

var serializers = map[string]serializer{
	"csv": {format: csv.Format{}}, "tsv": {format: csv.Format{}, options: formats.Options{Separator: "\t"}},
	"jsonl": {format: json.Format{}}, "json": {format: json.Format{Array: true}},
	"parquet": {format: parquet.Format{}, hasStructs: true}, "xlsx": {format: excel.Format{}},
}

func serializerOf(name string) (serializer, error) {
	s, ok := serializers[name]
	if !ok {
		return s, connector.Errorf(connector.ErrUnsupported, "SERIALIZE takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(serializers)), ", "), name)
	}
	return s, nil
}

// serialize runs the query of a SERIALIZE, and keeps its rows as the content of the source.
func (p *Program) serialize(ctx context.Context, s *source) error {
	result, err := p.db.Query(ctx, s.Serialize, p.allocator())
	if err != nil {
		return err
	}
	defer result.Close()
	if serializers[s.Format].hasStructs {
		result.Schema = result.NestedSchema
	}
	rows := connector.NewReader(result.Schema, connector.Origin{}, lent{p, result})
	defer rows.Release()
	out := valueBuffer{} // Not nil, which would be NULL.
	with := serializers[s.Format]
	_, err = with.format.Write(ctx, formats.Output{Writer: &out, Options: with.options, Threads: p.opts.Run.Threads}, rows)
	s.content = out
	return err
}

// A lent is the [connector.Batches] of a result that its lender closes.
type lent struct {
	*Program
	*duck.Result
}

func (lent) Close() {}

// A valueBuffer holds no more than one value can.
type valueBuffer []byte

func (b *valueBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > math.MaxInt32 {
		return 0, connector.Errorf(connector.ErrLimit, "SERIALIZE makes one value, of at most 2 GiB; store larger rows in a table")
	}
	*b = append(*b, p...)
	return len(p), nil
}
