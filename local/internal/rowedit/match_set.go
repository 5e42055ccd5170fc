package rowedit

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A matchSet holds the values that the rows of an effect have in its Match columns, and finds the rows
// of the table that have the same values.
//
// Unlike a [keySet], it takes columns of any type, and NULL equals NULL. It compares the values themselves
// and not hashes of them. It tells -0 from 0, because an expression of the value can.
type matchSet struct {
	table        Schema
	columns      []*matchColumn
	allowRepeats bool

	encoded   *keys.Set // each distinct combination of values, encoded as [exactCells]
	givenRows []int32   // by number in encoded, the first of the effect's rows with those values
	rowsAdded int
}

// A matchColumn is one of the columns of a [matchSet].
type matchColumn struct {
	name  string
	field int // its index in the table

	// A value is first converted to the type in which the table is read, and then to the type in which it
	// is compared. They differ if the table has a struct or a map that the effect gives as JSON.
	read, compared connector.Type

	refusesText bool // the effect gives text for a column whose cells are not compared as text
	mustConvert bool // a given value that the table's type cannot hold is an error, and does not just match nothing

	filter  *keys.FilterBuilder // nil if statistics cannot rule out the values
	hasNull bool
}

var encodedSchema = arrow.NewSchema([]arrow.Field{{Name: "encoded", Type: arrow.BinaryTypes.Binary}}, nil)

// newMatchSet returns an empty set for rows that have the given schema.
func newMatchSet(table Schema, given *arrow.Schema, names []string) (*matchSet, error) {
	if err := plans.CheckKeyTypes(given, table.declared, names); err != nil {
		return nil, err
	}
	encoded, err := keys.New(encodedSchema, []string{"encoded"})
	if err != nil {
		return nil, err
	}
	m := &matchSet{table: table, encoded: encoded}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		c, err := newMatchColumn(table, given, name)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "rows cannot be matched by the column %q: %v", name, err)
		}
		m.columns = append(m.columns, c)
	}
	return m, nil
}

func newMatchColumn(table Schema, given *arrow.Schema, name string) (_ *matchColumn, err error) {
	c := &matchColumn{name: name}
	if c.field, err = column.Find(table.declared, name); err != nil {
		return nil, err
	}
	if c.read, err = connector.NestedTypeOf(table.declared.Field(c.field).Type); err != nil {
		return nil, err
	}
	givenField, err := column.Find(given, name)
	if err != nil {
		return nil, err
	}
	if err := column.Convertible(given.Field(givenField).Type, c.read.Arrow()); err != nil {
		return nil, err
	}
	givenType, err := connector.NestedTypeOf(given.Field(givenField).Type)
	if err != nil {
		return nil, err
	}
	c.compared = c.read
	if !givenType.IsNested() {
		c.compared = c.read.Flat()
	}
	isText := givenType == connector.String
	// Cells such as 1.10 and 1.1 are different as text, but the table has the same value for both.
	losesText := c.read != connector.String && c.read != connector.JSON && (plans.HasFraction(c.read) || !table.isKey(name))
	c.refusesText = isText && losesText && table.isInferred(c.field)
	c.mustConvert = isText || c.read.IsNested()
	c.filter = keys.NewFilterBuilder(connector.Column{Name: name, Type: c.read}, maxKeyRanges)
	return c, nil
}

// add adds a batch of the effect's rows. It skips a row that has a value which the table's type cannot hold,
// such as 1.5 for an integer, since no row of the table can equal it.
func (m *matchSet) add(batch arrow.RecordBatch) error {
	firstRow := m.rowsAdded
	m.rowsAdded += int(batch.NumRows())
	return forEachConvertible(batch, firstRow, func(part arrow.RecordBatch, firstRow int) error {
		columns := make([]arrow.Array, len(m.columns))
		defer column.Release(columns)
		for i, c := range m.columns {
			var err error
			if columns[i], err = c.convertGiven(columnNamed(part, c.name), firstRow); err != nil {
				return err
			}
		}
		return m.addConverted(columns, part, firstRow)
	})
}

// addConverted adds the values of given, which columns holds in the compared types.
func (m *matchSet) addConverted(columns []arrow.Array, given arrow.RecordBatch, firstRow int) error {
	encoded := encodeRows(columns)
	defer encoded.Release()
	numbers, err := m.encoded.Intern(nil, encoded)
	if err != nil {
		return err
	}
	for row, number := range numbers {
		if isNew := int(number) == len(m.givenRows); isNew {
			m.givenRows = append(m.givenRows, int32(firstRow+row))
		} else if !m.allowRepeats {
			values := SelectColumns(given, m.hasColumn)
			defer values.Release()
			return connector.Errorf(connector.ErrInvalid, "rows %d and %d both match %s; give each row of the table one set of new values",
				m.givenRows[number]+1, firstRow+row+1, plans.FormatRow(values, row))
		}
	}
	for i, c := range m.columns {
		c.addToFilter(columns[i])
	}
	return nil
}

func (m *matchSet) hasColumn(name string) bool {
	return slices.ContainsFunc(m.columns, func(c *matchColumn) bool { return c.name == name })
}

// search returns a search for the rows that equal one of those added so far. For each row that it finds,
// it also returns the position of that row among all the effect's rows.
func (m *matchSet) search() *search {
	var fields []int
	var terms connector.Conjunction
	for _, c := range m.columns {
		fields = append(fields, c.field)
		switch {
		case c.filter != nil && c.hasNull:
			terms = append(terms, connector.Or(c.filter.Filter(), connector.IsNull(c.name)))
		case c.filter != nil:
			terms = append(terms, c.filter.Filter())
		}
	}
	where, _ := predicate.Bind(terms, m.table.declared) // If this fails, no part is skipped.
	return &search{request: m.table.request(fields, where), find: m.find, byValues: true}
}

func (m *matchSet) find(batch arrow.RecordBatch) (rows, givenRows []int32, err error) {
	columns := make([]arrow.Array, len(m.columns))
	defer column.Release(columns)
	for i, c := range m.columns {
		if columns[i], err = c.convert(columnNamed(batch, c.name)); err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", c.name, err)
		}
	}
	encoded := encodeRows(columns)
	defer encoded.Release()
	numbers, err := m.encoded.Match(make([]int32, 0, batch.NumRows()), encoded)
	givenRows = numbers[:0]
	for row, number := range numbers {
		if number >= 0 {
			rows = append(rows, int32(row))
			givenRows = append(givenRows, m.givenRows[number])
		}
	}
	return rows, givenRows, err
}

// encodeRows returns a batch of [encodedSchema].
func encodeRows(columns []arrow.Array) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, encodedSchema)
	defer b.Release()
	values := b.Field(0).(*array.BinaryBuilder)
	values.Reserve(columns[0].Len())
	var encoded []byte
	for row := range columns[0].Len() {
		encoded = exactCells.appendRow(encoded[:0], columns, row)
		values.Append(encoded)
	}
	return b.NewRecordBatch()
}

// convert returns values in the type in which they are compared. The caller releases the result.
func (c *matchColumn) convert(values arrow.Array) (arrow.Array, error) {
	read, err := column.Convert(pool.Allocator, values, c.read.Arrow())
	if err != nil {
		return nil, err
	}
	defer read.Release()
	return column.Convert(pool.Allocator, read, c.compared.Arrow())
}

// convertGiven is convert for the values of the effect's rows, from firstRow on. It returns
// a [*column.ValueError] only for a value that matches nothing.
func (c *matchColumn) convertGiven(values arrow.Array, firstRow int) (arrow.Array, error) {
	if c.refusesText && values.NullN() < values.Len() {
		return nil, connector.Errorf(connector.ErrInvalid, "the column %q is a string in the rows, and is inferred to be %s in the table, "+
			"where different texts can be the same value; give it as %[2]s, or declare it a string in the table's columns", c.name, c.read)
	}
	converted, err := c.convert(values)
	if bad := asValueError(err); bad != nil && c.mustConvert {
		bad.Row, bad.Column = bad.Row+int64(firstRow), c.name
		return nil, connector.Errorf(connector.ErrInvalid, "a value cannot be compared with the table's: %v", bad)
	}
	return converted, err
}

func (c *matchColumn) addToFilter(values arrow.Array) {
	if c.filter == nil {
		return
	}
	if values.NullN() > 0 {
		c.hasNull = true
		valid := slices.DeleteFunc(rowNumbers(values.Len()), func(row int32) bool { return values.IsNull(int(row)) })
		values = column.Take(pool.Allocator, values, valid)
		defer values.Release()
	}
	if err := c.filter.Add(values); err != nil {
		c.filter = nil // The filter only saves work, so the search can do without it.
	}
}
