package texttest

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// An Edit changes a file that has an int64 column named id.
type Edit struct {
	IDs    []int64 // the rows to change
	Set    string  // new values for them, as a JSON object; empty to delete them
	Append string  // a JSON array of objects
}

// Rewrite returns the edited text, and the ids of the rows that were sampled.
func (f File) Rewrite(t testing.TB, e Edit) (text string, sampled []int64, err error) {
	t.Helper()
	table, err := f.Open(t)
	if err != nil {
		return "", nil, err
	}
	schema, mem := table.Layout().Schema, arrowtest.Allocator(t)
	id := schema.FieldIndices("id")[0]
	edit := formats.Edit{Request: formats.Request{Fields: []int{id}, Allocator: mem}}
	edit.Sample = func(rows arrow.RecordBatch) { sampled = append(sampled, rows.Column(id).(*array.Int64).Values()...) }
	var set arrow.RecordBatch
	if e.Set != "" {
		named := slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return !strings.Contains(e.Set, `"`+f.Name+`":`) })
		set = fromJSON(t, named, "["+e.Set+"]")
	}
	edit.Match = func(batch arrow.RecordBatch) (change formats.Change, err error) {
		for row, id := range batch.Column(0).(*array.Int64).Values() {
			if slices.Contains(e.IDs, id) {
				change.Rows = append(change.Rows, int32(row))
			}
		}
		if set != nil {
			change.NewValues = column.TakeBatch(mem, set, make([]int32, len(change.Rows)))
		}
		return change, nil
	}
	if e.Append != "" {
		rows := fromJSON(t, schema.Fields(), e.Append)
		edit.Append = func() (array.RecordReader, error) { return arrowtest.Reader(t, schema, rows), nil }
	}
	var out bytes.Buffer
	err = table.(formats.Editor).Rewrite(t.Context(), &out, edit)
	return out.String(), sampled, err
}

func fromJSON(t testing.TB, fields []arrow.Field, objects string) arrow.RecordBatch {
	batch := array.RecordFromStructArray(arrowtest.FromJSON(t, arrow.StructOf(fields...), objects).(*array.Struct), nil)
	t.Cleanup(batch.Release)
	return batch
}

// A RewriteCase is an edit of a file and the expected new content.
type RewriteCase struct {
	Text, Options string
	Edit
	Want string // "refused" for connector.ErrInvalid
}

// CheckRewrites runs the cases in blocks of many sizes.
func CheckRewrites(t *testing.T, format func(blockSize int) formats.Format, cases map[string]RewriteCase) {
	for name, c := range cases {
		for blockSize := range 40 {
			got, _, err := File{Format: format(blockSize), Text: c.Text, Options: Options(t, c.Options)}.Rewrite(t, c.Edit)
			if errors.Is(err, connector.ErrInvalid) && !strings.Contains(err.Error(), "panic") {
				got, err = "refused", nil
			}
			if err != nil || got != c.Want {
				t.Errorf("%s, in blocks of %d:\ngot  %q, %v\nwant %q", name, blockSize, got, err, c.Want)
				break
			}
		}
	}
}
