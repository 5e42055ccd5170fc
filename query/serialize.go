package query

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/filescan"
)

// serializedColumns are the columns of the one row that SERIALIZE makes.
var serializedColumns = connector.Columns{{Name: "content", Type: connector.Bytes}}

// checkSerializeFormat refuses a name unless it is that of a registered format that can write a single file.
func checkSerializeFormat(name string) error {
	var writable []string
	for _, format := range formats.Registered() {
		if format.Codec != nil && !format.ReadOnly {
			writable = append(writable, format.Name)
		}
	}
	if !slices.Contains(writable, name) {
		return connector.Errorf(connector.ErrUnsupported, "SERIALIZE takes %s, not %q", strings.Join(writable, ", "), name)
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
	if filescan.SupportsStructs(s.SerializeFormat) {
		result.Schema = result.NestedSchema
	}
	rows := connector.NewReader(result.Schema, connector.Origin{}, borrowedResult{result})
	defer rows.Release()
	content := valueBuffer{}                       // A nil slice would be read as NULL.
	format, _ := formats.Lookup(s.SerializeFormat) // checkSerializeFormat has accepted it.
	output := formats.Output{Writer: &content, Options: formats.Options{Separator: format.Separator}, Threads: e.databases.threads}
	_, err = format.Codec.Write(ctx, output, rows)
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
