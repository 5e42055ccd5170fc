package plans

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// CheckUnread refuses rows that are missing, have failed or are partly gone.
func CheckUnread(rows array.RecordReader) error {
	if rows == nil {
		return connector.Errorf(connector.ErrInvalid, "no rows are given")
	}
	if reader, ok := rows.(*connector.Reader); ok && reader.Stats().Rows > 0 {
		return connector.Errorf(connector.ErrInvalid, "%d of the rows were already read, and would be left out", reader.Stats().Rows)
	}
	return rows.Err() // It explains more than the schema of a failed stream.
}

// CheckKeyTypes refuses a fraction as the value of a key that is text. It has no
// one spelling, so the key 1.10 would find the row of "1.1".
func CheckKeyTypes(rows, table *arrow.Schema, key []string) error {
	for _, f := range rows.Fields() {
		given, _ := connector.TypeOf(f.Type)
		if !HasFraction(given) || !slices.Contains(key, f.Name) {
			continue
		}
		if held, _ := connector.TypeOf(table.Field(table.FieldIndices(f.Name)[0]).Type); held == connector.String {
			return connector.Errorf(connector.ErrInvalid, "the key column %q is a string in the table and %s in the rows; give it as a string", f.Name, given)
		}
	}
	return nil
}

// CheckDeleteFilter refuses a filter that stands for every row by what it leaves out.
func CheckDeleteFilter(filter connector.Filter) error {
	if hasNil(filter) || isTrue(filter) {
		return connector.Errorf(connector.ErrInvalid, "the filter is empty or has a nil term; to delete every row, store none")
	}
	return nil
}

// isTrue tells whether a filter holds without testing any column.
func isTrue(filter connector.Filter) bool {
	constant, err := predicate.Bind(filter, arrow.NewSchema(nil, nil))
	if err != nil {
		return false
	}
	rows, _ := constant.SelectColumns(pool.Allocator, nil, 1)
	return len(rows) > 0
}

// hasNil tells whether some term is nil, which a read takes for TRUE.
func hasNil(filter connector.Filter) bool {
	switch f := filter.(type) {
	case connector.Conjunction:
		return slices.ContainsFunc(f, hasNil)
	case connector.Disjunction:
		return slices.ContainsFunc(f, hasNil)
	case connector.Negation:
		return hasNil(f.Operand)
	}
	return filter == nil
}

// SpellRow gives the start of a row as a JSON object.
func SpellRow(batch arrow.RecordBatch, row int) string {
	const longest = 240
	one := batch.NewSlice(int64(row), int64(row)+1)
	defer one.Release()
	object, err := render.Object(one.Schema().Fields(), one.Columns())
	if err != nil {
		return "(" + err.Error() + ")"
	}
	text := string(object(nil, 0))
	if start := fmt.Sprintf("%.*s", longest, text); start != text {
		return start + "…"
	}
	return text
}

// ColumnChanges lists the columns that a table gains or gives another type, and then those that it loses.
func ColumnChanges(before, after connector.Columns) (changes []effects.ColumnChange) {
	old := make(map[string]connector.Type, len(before))
	for _, column := range before {
		old[column.Name] = column.Type
	}
	for _, column := range after {
		if from := old[column.Name]; from != column.Type {
			changes = append(changes, typeChanges(column.Name, from, column.Type)...)
		}
		delete(old, column.Name)
	}
	for _, column := range before {
		if _, dropped := old[column.Name]; dropped {
			changes = append(changes, effects.ColumnChange{Name: column.Name, From: column.Type})
		}
	}
	return changes
}
