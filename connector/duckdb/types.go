package duckdb

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/duck"
)

// span is slightly narrower than the range of a TIMESTAMP, which is about 290,000 years on either side of 1970.
var span = database.Span{First: -9e12, Last: 9e12}

var plainTypes = map[connector.Type]string{
	connector.String: "VARCHAR", connector.Int64: "BIGINT", connector.Float64: "DOUBLE", connector.Bool: "BOOLEAN",
	connector.Date: "DATE", connector.Bytes: "BLOB", connector.JSON: "JSON",
	connector.Time.WithDigits(6): "TIME", connector.Time.WithDigits(9): "TIME_NS",
	connector.Timestamp.WithDigits(6): "TIMESTAMPTZ", connector.Timestamp.WithDigits(9): "TIMESTAMPTZ_NS",
	connector.Datetime.WithDigits(6): "TIMESTAMP", connector.Datetime.WithDigits(9): "TIMESTAMP_NS",
	connector.Content: `STRUCT("connection" VARCHAR, "resource" VARCHAR, "version" VARCHAR)`,
}

// newColumn is [database.Dialect.Column].
func newColumn(c connector.Column, _ []string) (database.Column, error) {
	if duck.CheckColumn(c) != nil {
		return database.Column{}, database.UnsupportedType("DuckDB", c)
	}
	t := c.Type
	made := columnOf(c.Name, typeName(t), duck.Carrier(t))
	if made.Literal = "CAST(%s AS " + made.Native + ")"; t == connector.Bytes {
		made.Literal = "unhex(%s)"
	}
	return made, nil
}

// typeName returns the name of DuckDB's type for t.
func typeName(t connector.Type) string {
	switch t.Kind() {
	case connector.KindArray:
		return typeName(t.Elem()) + "[]"
	case connector.KindMap:
		entry := t.Fields()
		return "MAP(" + typeName(entry[0].Type) + ", " + typeName(entry[1].Type) + ")"
	case connector.KindStruct:
		return "STRUCT(" + database.List(t.Fields(), func(f connector.Column) string { return database.Quote(f.Name) + " " + typeName(f.Type) }) + ")"
	}
	if name, ok := plainTypes[database.WithDigits(t, 6, 9)]; ok {
		return name
	}
	return strings.ToUpper(t.String())
}

// columnOf describes a column, given the Arrow type that is nearest to its native type. If there is none, the
// column is read as text.
func columnOf(name, native string, nearest arrow.DataType) database.Column {
	c := database.Column{Name: name, Native: native, Wire: nearest, Exact: "%s", Bounds: database.Bounds{Span: span}}
	switch {
	case strings.HasPrefix(native, "VARCHAR") && nearest.ID() == arrow.STRING:
		c.Exact, c.Indexed = "(%s COLLATE C)", true
	case nearest == nil || nearest.ID() == arrow.STRING:
		c.Wire, c.Read, c.Exact = arrow.BinaryTypes.String, "CAST(%s AS VARCHAR)", "CAST(%s AS VARCHAR)"
		c.MayAlterValues, c.LooseEquality = true, nearest == nil
		c.TextMismatch = textMismatchOf(native)
	case nearest.ID() == arrow.FLOAT32:
		c.Exact = "CAST(%s AS DOUBLE)"
	}
	c.Type, _ = connector.TypeOf(c.Wire)
	if nested, _ := connector.NestedTypeOf(c.Wire); nested.IsNested() {
		c.Nested = nested
	}
	if elem, depth := database.Innermost(c.Type); elem == connector.String && depth > 0 && !strings.HasPrefix(native, "VARCHAR") {
		c.Exact, c.MayAlterValues = "CAST(%s AS VARCHAR"+strings.Repeat("[]", depth)+")", true
	}
	return c
}

// textMismatchOf returns how a type that is read as text differs from its text.
func textMismatchOf(native string) database.TextMismatch {
	switch native {
	case "BIGNUM", "VARINT", "HUGEINT", "UHUGEINT", "INTERVAL":
		return database.IsQuantity
	case "UUID":
		return database.ComparesAsText
	}
	return database.HasOwnOrder
}
