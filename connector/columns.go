package connector

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Column is a name and a type.
type Column struct {
	Name string
	Type Type
}

// Columns is an ordered list of columns. In JSON it is an object that maps names to types, and
// the order of its keys is kept.
type Columns []Column

// ColumnsOf returns the columns of an Arrow schema, with the types that [TypeOf] gives.
func ColumnsOf(schema *arrow.Schema) (Columns, error) { return mapColumns(schema, TypeOf) }

func mapColumns(schema *arrow.Schema, typeOf func(arrow.DataType) (Type, error)) (Columns, error) {
	columns := make(Columns, schema.NumFields())
	for i, f := range schema.Fields() {
		t, err := typeOf(f.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		columns[i] = Column{f.Name, t}
	}
	return columns, nil
}

// Schema returns the Arrow schema of the columns, all nullable.
func (cs Columns) Schema() *arrow.Schema {
	fields := make([]arrow.Field, len(cs))
	for i, c := range cs {
		fields[i] = arrow.Field{Name: c.Name, Type: c.Type.Arrow(), Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

// Names returns the names of the columns.
func (cs Columns) Names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

// MarshalJSON writes the columns as one object.
func (cs Columns) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, c := range cs {
		name, err := json.Marshal(c.Name)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = fmt.Appendf(out, `%s:%q`, name, c.Type)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads an object from names to types, and refuses a repeated name.
func (cs *Columns) UnmarshalJSON(data []byte) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	first, err := dec.Token()
	if isNull := first == nil; err != nil || (!isNull && first != json.Delim('{')) {
		return Errorf(ErrInvalid, `columns must be an object, such as {"id": "int64"}`)
	}
	*cs = nil
	seen := map[string]bool{}
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			return Errorf(ErrInvalid, "columns: %w", err)
		}
		c := Column{Name: fmt.Sprint(key)}
		if err := dec.Decode(&c.Type); err != nil {
			return Errorf(ErrInvalid, "column %q: %w", c.Name, err)
		}
		if seen[c.Name] {
			return Errorf(ErrInvalid, "column %q is declared twice", c.Name)
		}
		seen[c.Name] = true
		*cs = append(*cs, c)
	}
	return nil
}
