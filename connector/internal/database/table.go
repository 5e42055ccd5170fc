package database

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A Name is that of a table, as the database spells it.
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
	Identity     string   // tells it from an earlier one of its name, where the database can
	Comment      string   // where the Dialect has no BrandType

	ReadOnly string // why it takes no effects, if so
	Cascades bool   // deleting its rows changes those of other tables
}

// A Column is how the values of one go in and out.
type Column struct {
	Name   string
	Type   connector.Type // zero if none holds its values
	Native string         // its type as the database declares it

	// Nested is zero unless the column has structs or maps, for which Type has JSON.
	// It is the type that keeps them.
	Nested connector.Type

	// Wire is the type in which it is loaded, as narrow as its own. It is nil if
	// the column cannot be written.
	Wire arrow.DataType
	Bounds

	Tag uint32 // for its Session

	NotNull bool
	Default bool // a new row may leave it out

	// Action is what an item does to the column. Unless that is Keep, Pending is the SQL for its
	// value in the row t, with the new type. That holds both before the table is altered and after.
	Action  Action
	Pending string
	Blank   bool // Pending is NULL

	// Unsure says that the database may change a value that is within Bounds, so
	// that Preview has to try each.
	Unsure bool

	// These are SQL, with %s for the column, or in Literal for the quoted text of a value.
	Read    string // what a query selects; by default the column itself
	Exact   string // what compares as a filter does; empty if nothing does
	IsNull  string // true of NULL alone, where IS NULL is not
	Literal string // what Exact is compared with; set by Session.Column

	Loose   bool // the column itself equals more than Exact does, as by ignoring case
	Indexed bool // it equals any Literal that Exact does, and unlike that can use an index
}

// Unheld refuses a column for which a database has no type.
func Unheld(database string, c connector.Column) error {
	return connector.Errorf(connector.ErrUnsupported, "column %q is %s, and %s has no such type", c.Name, c.Type, database)
}

func (c Column) checkReadable() error {
	if c.Type.Kind() == 0 {
		return connector.Errorf(connector.ErrUnsupported, "column %q is %s, which no column type holds; leave it out, or cast it in a view", c.Name, c.Native)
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
	return each(columns, func(c Column) connector.Column { return connector.Column{Name: c.Name, Type: c.Type} })
}

func schemaOf(columns []Column) *arrow.Schema { return typesOf(columns).Schema() }

func namesOf(columns []Column) []string { return typesOf(columns).Names() }

func wireSchema(columns []Column) *arrow.Schema {
	return arrow.NewSchema(each(columns, func(c Column) arrow.Field {
		return arrow.Field{Name: c.Name, Type: c.Wire, Nullable: !c.NotNull}
	}), nil)
}

func each[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}

// Innermost returns the type that is inside so many arrays.
func Innermost(t connector.Type) (_ connector.Type, depth int) {
	for ; t.Kind() == connector.KindArray; depth++ {
		t = t.Elem()
	}
	return t, depth
}

// WithDigits returns t with the digits of a second, if it has them, within a range.
func WithDigits(t connector.Type, least, most int) connector.Type {
	switch elem, _ := Innermost(t); elem.Kind() {
	case connector.KindTime, connector.KindTimestamp, connector.KindDatetime:
		return t.WithDigits(min(max(t.Scale(), least), most))
	}
	return t
}
