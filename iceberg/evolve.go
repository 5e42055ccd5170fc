package iceberg

import (
	"encoding/json"
	"maps"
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

// Evolved returns the table with the columns of rows that it lacks, and with their
// types for those of its own that are blank. Its structs gain the fields that they lack.
// Its next change commits that schema.
//
// A column of another type is a new field, which no file has and so is all NULL.
func (t *Table) Evolved(rows *arrow.Schema, isBlank func(column string) (bool, error)) (*Table, error) {
	next, last := &schema{Type: "struct", ID: t.meta.nextSchemaID(), Fields: slices.Clone(t.schema.Fields)}, numbering(t.meta.lastColumn)
	for _, given := range rows.Fields() {
		i := slices.IndexFunc(next.Fields, func(f field) bool { return f.Name == given.Name })
		if i >= 0 {
			widened, err := last.withNewFields(next.Fields[i].Type, given.Type)
			if err != nil {
				return nil, err
			}
			next.Fields[i].Type = widened
		}
		trial := last
		made, err := trial.fields(given)
		if i < 0 && err != nil {
			return nil, err
		} else if i < 0 {
			next.Fields, last = append(next.Fields, made[0]), trial
			continue
		}
		if f := next.Fields[i]; err != nil || given.Type.ID() == arrow.NULL || made[0].Type.readsAs(f.Type) || t.dependsOn(f) {
			continue
		}
		if blank, err := isBlank(given.Name); err != nil {
			return nil, err
		} else if blank {
			next.Fields[i], last = made[0], trial
		}
	}
	if int(last) == t.meta.lastColumn {
		return t, nil
	}
	if err := t.checkAddedNames(next); err != nil {
		return nil, err
	}
	view, meta := *t, *t.meta
	view.schema, view.meta, meta.document = next, &meta, maps.Clone(meta.document)
	meta.setSchema(next.ID, t.respell(next), last)
	if t.mapping != nil {
		view.mapping = t.mappingWithAdded(next.Fields)
		meta.setMapping(view.mapping)
	}
	return &view, nil
}

// dependsOn tells whether the table could not do without a field: it is required, or it divides or sorts rows.
func (t *Table) dependsOn(f field) bool {
	var orders []struct {
		Fields []partitionField `json:"fields"`
	}
	_ = json.Unmarshal(t.meta.document["sort-orders"], &orders) // A damaged one holds nothing up.
	var sources []partitionField
	for _, order := range orders {
		sources = append(sources, order.Fields...)
	}
	for _, s := range t.meta.specs {
		for _, by := range s.Fields {
			if by.Transform != "void" || s.ID == t.meta.defaultSpec { // An old void field can borrow another source.
				sources = append(sources, by)
			}
		}
	}
	return f.Required || slices.ContainsFunc(sources, func(by partitionField) bool { return routeTo([]field{f}, by.Source) != nil })
}

// respell returns the JSON of a schema that follows the current one, with all that this package does not know of that.
func (t *Table) respell(next *schema) json.RawMessage {
	var schemas []document
	var fields []json.RawMessage
	var err error // They have been read before.
	get(t.meta.document, "schemas", &schemas, &err)
	at := slices.Index(t.meta.schemas, t.schema)
	if at >= len(schemas) {
		return jsonOf(next)
	}
	get(schemas[at], "fields", &fields, &err)
	for i, f := range next.Fields {
		if i >= len(fields) {
			fields = append(fields, jsonOf(f))
		} else if old := t.schema.Fields[i]; f.ID != old.ID || !arrow.TypeEqual(f.Type.arrow, old.Type.arrow) {
			fields[i] = jsonOf(f)
		}
	}
	schemas[at]["schema-id"], schemas[at]["fields"] = jsonOf(next.ID), jsonOf(fields)
	return schemas[at].encode()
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
