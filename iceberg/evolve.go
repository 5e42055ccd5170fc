package iceberg

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// HasColumns tells whether rows would give a new table the columns of t.
func (t *Table) HasColumns(rows *arrow.Schema) bool {
	fields, err := new(numbering).fields(rows.Fields()...)
	return err == nil && slices.EqualFunc(fields, t.schema.Fields, func(a, b field) bool { return a.Name == b.Name && a.Type.readsAs(b.Type) })
}

func (t dataType) readsAs(other dataType) bool {
	a, _ := connector.NestedTypeOf(t.arrow)
	b, _ := connector.NestedTypeOf(other.arrow)
	return a == b
}

// Evolution returns the alterations that give the table the columns of rows that it lacks, and
// give their types to those of its own columns that are blank. Its structs gain the fields that they lack.
func (t *Table) Evolution(rows *arrow.Schema, isBlank func(column string) (bool, error)) (changes []Alteration, _ error) {
	columns, scratch := fieldsByName(t.schema.Fields), new(numbering)
	for _, given := range rows.Fields() {
		f, exists := columns[given.Name]
		if !exists {
			changes = append(changes, Alteration{Column: given.Name, Type: given.Type})
			continue
		}
		widened, err := scratch.withNewFields(f.Type, given.Type)
		if err != nil {
			return nil, err
		}
		change := Alteration{Column: given.Name, Type: widened.arrow}
		made, err := scratch.typeOf(given.Type)
		if err == nil && given.Type.ID() != arrow.NULL && !made.readsAs(widened) && !f.Required && t.useOf(f) == "" {
			if blank, err := isBlank(given.Name); err != nil {
				return nil, err
			} else if blank {
				change.Type, change.Values = given.Type, NoValues
			}
		}
		if change.Values == NoValues || !widened.equals(f.Type) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (m *metadata) nextSchemaID() (id int) {
	for _, s := range m.schemas {
		id = max(id, s.ID+1)
	}
	return id
}

func (d document) setSchema(id int, text json.RawMessage, last numbering) {
	d.push("schemas", text)
	d["current-schema-id"], d["last-column-id"] = jsonOf(id), jsonOf(last)
}
