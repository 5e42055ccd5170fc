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

// serializedColumns are the columns of the one row that SERIALIZE makes.
var serializedColumns = connector.Columns{{Name: "content", Type: connector.Bytes}}

// A serializer is a format that SERIALIZE can write.
type serializer struct {
	format  formats.Format
	options formats.Options

	keepsStructs bool // the format keeps structs and maps
}

var serializers = map[string]serializer{
	"csv": {format: csv.Format{}}, "tsv": {format: csv.Format{}, options: formats.Options{Separator: "\t"}},
	"jsonl": {format: json.Format{}}, "json": {format: json.Format{Array: true}},
	"parquet": {format: parquet.Format{}, keepsStructs: true}, "xlsx": {format: excel.Format{}},
}

func checkSerializeFormat(name string) error {
	if _, ok := serializers[name]; !ok {
		names := slices.Sorted(maps.Keys(serializers))
		return connector.Errorf(connector.ErrUnsupported, "SERIALIZE takes %s, not %q", strings.Join(names, ", "), name)
	}
	return nil
}

// serialize runs the query of a SERIALIZE, and stores the formatted rows as the source's one value.
func (e *engine) serialize(ctx context.Context, s *source) error {
	result, err := e.db.Query(ctx, s.SerializeSQL, e.allocator)
	if err != nil {
		return err
	}
	defer result.Close()
	serializer := serializers[s.SerializeFormat]
	if serializer.keepsStructs {
		result.Schema = result.NestedSchema
	}
	rows := connector.NewReader(result.Schema, connector.Origin{}, borrowedResult{result})
	defer rows.Release()
	content := valueBuffer{} // A nil slice would be read as NULL.
	_, err = serializer.format.Write(ctx, formats.Output{Writer: &content, Options: serializer.options, Threads: e.threads}, rows)
	s.serialized = content
	return err
}

// A borrowedResult is the [connector.Batches] of a result that someone else closes.
type borrowedResult struct{ *duck.Result }

func (borrowedResult) Notes() []string        { return nil }
func (borrowedResult) Stats() connector.Stats { return connector.Stats{} }
func (borrowedResult) Close()                 {}

// A valueBuffer is a Writer that fails once it holds more bytes than fit in one Arrow value.
type valueBuffer []byte

func (b *valueBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > math.MaxInt32 {
		return 0, connector.Errorf(connector.ErrLimit, "SERIALIZE makes one value, of at most 2 GiB; store larger rows in a table")
	}
	*b = append(*b, p...)
	return len(p), nil
}
