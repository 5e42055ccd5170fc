package database

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A Name is the qualified name of a table, in the case that the database stores.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// A Table is a table or a view as its database describes it.
type Table struct {
	Name
	Columns      []Column
	Key          []string // the primary key
	HasHiddenKey bool     // its primary key is a generated column, which is in neither Columns nor Key
	Identity     string   // distinguishes the table from a dropped one of the same name, if the database can
	Comment      string   // set only if the Dialect has no TableIDType

	ReadOnly string // if the table takes no effects, the reason
	Cascades bool   // deleting its rows changes those of other tables
}

// A Column describes a column of a table, and how its values are read, written and compared.
type Column struct {
	Name   string
	Type   connector.Type // zero if no Berth type can hold its values
	Native string         // its type as the database declares it

	// Nested is zero unless the column has structs or maps, for which Type has JSON.
	// It is the type that keeps them.
	Nested connector.Type

	// Wire is the Arrow type in which values are loaded. It has the same range as the native type. It is nil if
	// the column cannot be written.
	Wire arrow.DataType
	Bounds

	Tag uint32 // for the Session's own use

	NotNull bool
	Default bool // a new row may leave it out

	// Action is what an item does to the column. Unless it is Keep, Pending is the SQL for the column's value in
	// the row t, in the new type. That SQL is valid both before and after the table is altered.
	Action    Action
	Pending   string
	IsAllNull bool // Pending is NULL

	// typedLike is set for a column of a scratch table that has the type of the table's column with this other name.
	typedLike string

	// MayAlterValues says that the database may round or change a value even if it is within Bounds. Preview then tries
	// the values in a scratch table.
	MayAlterValues bool

	// The next four fields are SQL templates. %s stands for the column, except in Literal, where it stands for a
	// string literal with the text of a value.
	Read    string // what a query selects; by default the column itself
	Exact   string // an expression that compares exactly as a Berth filter does; empty if there is none
	IsNull  string // the test for NULL, if IS NULL is not exact
	Literal string // the form of a value to compare Exact with; set by Dialect.Column

	TextMismatch TextMismatch // set only for a column that is read as text although it has another type

	LooseEquality bool // the column's own = is looser than that of Exact, for example by ignoring case
	Indexed       bool // the column's own = matches every value that Exact does, and can use an index
}

// UnsupportedType returns the error for a column whose type the database lacks.
func UnsupportedType(database string, c connector.Column) error {
	return connector.Errorf(connector.ErrUnsupported, "column %q is %s, and %s has no such type", c.Name, c.Type, database)
}

func (c Column) checkReadable() error {
	if c.Type.Kind() == 0 {
		return connector.Errorf(connector.ErrUnsupported, "column %q is %s, which Berth has no type for; leave it out, or cast it in a view", c.Name, c.Native)
	}
	return nil
}

// pick returns the named columns, in that order.
func (t *Table) pick(names []string) ([]Column, error) {
	schema, picked := schemaOf(t.Columns), make([]Column, len(names))
	for i, name := range names {
		at, err := column.Find(schema, name)
		if err != nil {
			return nil, err
		}
		picked[i] = t.Columns[at]
	}
	return picked, nil
}

func readable(columns []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return c.checkReadable() != nil })
}

func typesOf(columns []Column) connector.Columns {
	return mapSlice(columns, func(c Column) connector.Column { return connector.Column{Name: c.Name, Type: c.Type} })
}

func schemaOf(columns []Column) *arrow.Schema { return typesOf(columns).Schema() }

func namesOf(columns []Column) []string { return typesOf(columns).Names() }

func wireSchema(columns []Column) *arrow.Schema {
	return arrow.NewSchema(mapSlice(columns, func(c Column) arrow.Field {
		return arrow.Field{Name: c.Name, Type: c.Wire, Nullable: !c.NotNull}
	}), nil)
}

func mapSlice[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}

// Innermost returns the element type of nested arrays, and how deeply it is nested.
func Innermost(t connector.Type) (_ connector.Type, depth int) {
	for ; t.Kind() == connector.KindArray; depth++ {
		t = t.Elem()
	}
	return t, depth
}

// WithDigits returns t with its fractional digits of a second clamped to a range. Other types are returned
// unchanged.
func WithDigits(t connector.Type, least, most int) connector.Type {
	switch elem, _ := Innermost(t); elem.Kind() {
	case connector.KindTime, connector.KindTimestamp, connector.KindDatetime:
		return t.WithDigits(min(max(t.Scale(), least), most))
	}
	return t
}
