package keys

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Set holds single or compound keys, each with the number of its row, from 0. Keys are compared as in a
// filter, so NaN equals NaN, and -0 equals 0.
//
// Single integer keys are kept as runs for as long as they ascend, so that consecutive ones take no memory.
// Any other key takes its own bytes, and 11 to 30 more.
type Set struct {
	fields []arrow.Field // with the types that keys are compared in
	len    int
	runs   runs
	table  *hashTable // nil while the keys are kept in runs
}

// New returns an empty Set for the key that names these columns of schema.
func New(schema *arrow.Schema, names []string) (*Set, error) {
	s := new(Set)
	for _, name := range names {
		i, err := column.Find(schema, name)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows lack part of the key: %v", err)
		}
		t, err := connector.TypeOf(schema.Field(i).Type)
		if err != nil {
			return nil, fmt.Errorf("key column %q: %w", name, err)
		}
		if k := t.Kind(); k == connector.KindJSON || k == connector.KindArray || k == connector.KindContentRef {
			return nil, connector.Errorf(connector.ErrInvalid, "key column %q is %s, and a key needs single values", name, t)
		}
		s.fields = append(s.fields, arrow.Field{Name: name, Type: t.Arrow()})
	}
	if len(s.fields) != 1 || s.fields[0].Type.ID() != arrow.INT64 {
		s.table = newHashTable(widthOf(s.fields))
	}
	return s, nil
}

// Add adds the key of each row. It fails with connector.ErrInvalid if a key is repeated or has a NULL.
// After an error the Set must not be used.
func (s *Set) Add(batch arrow.RecordBatch) error {
	columns, err := s.columns(batch)
	defer column.Release(columns)
	if err != nil {
		return err
	}
	n := int(batch.NumRows())
	if n > math.MaxInt32-s.len {
		return connector.Errorf(connector.ErrLimit, "a table with a key can have %d rows at most", math.MaxInt32)
	}
	for i, arr := range columns {
		for row := 0; arr.NullN() > 0; row++ {
			if arr.IsNull(row) {
				return connector.Errorf(connector.ErrInvalid, "row %d: key column %q is NULL", s.len+row+1, s.fields[i].Name)
			}
		}
	}
	if s.table == nil && !s.runs.add(columns[0].(*array.Int64).Int64Values()) {
		s.table, s.runs = s.runs.toHashTable(), runs{}
	}
	if s.table != nil {
		if row, first := s.table.add(n, encoder(columns)); row >= 0 {
			return connector.Errorf(connector.ErrInvalid, "rows %d and %d have the same key: %s", first+1, s.len+row+1, s.describe(columns, row))
		}
	}
	s.len += n
	return nil
}

// Match appends to rows, for each row of batch, the number of the added row with the same key, or -1. A NULL
// matches nothing. It fails with connector.ErrInvalid for a value that the key's type cannot hold.
// Several goroutines may call Match at once.
func (s *Set) Match(rows []int32, batch arrow.RecordBatch) ([]int32, error) {
	columns, err := s.columns(batch)
	defer column.Release(columns)
	if err != nil {
		return nil, err
	}
	start := len(rows)
	if s.table == nil {
		for _, v := range columns[0].(*array.Int64).Int64Values() {
			rows = append(rows, s.runs.find(v))
		}
	} else {
		var key []byte
		encode := encoder(columns)
		for row := range int(batch.NumRows()) {
			key = encode(key[:0], row)
			rows = append(rows, s.table.find(key))
		}
	}
	for _, arr := range columns {
		for row := 0; arr.NullN() > 0 && row < arr.Len(); row++ {
			if arr.IsNull(row) {
				rows[start+row] = -1
			}
		}
	}
	return rows, nil
}

// columns returns the key columns of batch, which the caller releases even after an error.
func (s *Set) columns(batch arrow.RecordBatch) (columns []arrow.Array, err error) {
	for _, f := range s.fields {
		i, err := column.Find(batch.Schema(), f.Name)
		if err != nil {
			return columns, err
		}
		arr, err := column.Convert(pool.Allocator, batch.Column(i), f.Type)
		if err != nil {
			return columns, fmt.Errorf("key column %q: %w", f.Name, err)
		}
		columns = append(columns, arr)
	}
	return columns, nil
}

// describe formats the key of a row for an error.
func (s *Set) describe(columns []arrow.Array, row int) string {
	parts := make([]string, len(columns))
	for i, arr := range columns {
		parts[i] = fmt.Sprintf("%q = %.80q", s.fields[i].Name, arr.ValueStr(row))
	}
	return strings.Join(parts, ", ")
}
