package iceberg

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// An Alteration adds, drops or retypes one column.
type Alteration struct {
	Column string
	Type   arrow.DataType // nil drops the column

	// Values matters only for a new type that the specification has no promotion to.
	Values ValuePolicy
}

// A ValuePolicy says what becomes of the values of a column that gets another type.
type ValuePolicy int

// The policies.
const (
	// KeepValues converts the values. A change fails if one of them would not stay the same.
	KeepValues ValuePolicy = iota

	// NoValues is for a column that holds only NULLs. No file is written again.
	NoValues

	// ReplacedValues is for a change that replaces every row. Until then, a value that
	// the new type cannot hold reads as NULL.
	ReplacedValues
)

// Altered returns the table with other columns. Its next [Table.Merge] or [Table.Edit] commits them.
//
// A promotion that the specification allows keeps the column's field ID, and changes only metadata. Any
// other type makes a new field, which takes the old one's position, comment and place in the identifier
// fields, the partition spec and the sort orders. Older snapshots keep the old field.
func (t *Table) Altered(changes []Alteration) (*Table, error) {
	a := &alterer{
		Table: t, last: numbering(t.meta.lastColumn), successors: map[int]field{}, converted: map[int]*conversion{},
		next: &schema{Type: "struct", ID: t.meta.nextSchemaID(), Fields: slices.Clone(t.schema.Fields), Identifiers: slices.Clone(t.schema.Identifiers)},
	}
	maps.Copy(a.converted, t.conversions)
	for _, change := range changes {
		if err := a.apply(change); err != nil {
			return nil, err
		}
	}
	if equalFields(a.next.Fields, t.schema.Fields) {
		return t, nil
	}
	if len(a.next.Fields) == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "%s cannot lose all of its columns", t.folder.Path)
	}
	if err := t.checkAddedNames(a.withOldIDs()); err != nil {
		return nil, err
	}
	return a.view()
}

// An alterer builds the schema that follows a table's current one.
type alterer struct {
	*Table
	next       *schema
	last       numbering
	successors map[int]field       // the new field of each retyped column, by the old one's ID
	converted  map[int]*conversion // by the new field's ID
}

func (a *alterer) apply(change Alteration) error {
	i := slices.IndexFunc(a.next.Fields, func(f field) bool { return f.Name == change.Column })
	switch {
	case i >= 0 && change.Type != nil:
		return a.retype(&a.next.Fields[i], change)
	case change.Type != nil:
		added, err := a.last.fields(arrow.Field{Name: change.Column, Type: change.Type})
		a.next.Fields = append(a.next.Fields, added...)
		return err
	case i < 0:
		return connector.Errorf(connector.ErrInvalid, "%s has no column %q to drop", a.folder.Path, change.Column)
	}
	if use := a.useOf(a.next.Fields[i]); use != "" {
		return a.errInUse(change.Column, "be dropped", use)
	}
	a.next.Fields = slices.Delete(a.next.Fields, i, i+1)
	return nil
}

func (a *alterer) retype(f *field, change Alteration) error {
	trial := a.last
	if promoted, ok := trial.promote(f.Type, change.Type); ok {
		f.Type, a.last = promoted, trial
		return nil
	}
	made, err := a.last.fields(arrow.Field{Name: f.Name, Type: change.Type})
	if err != nil {
		return err
	}
	old, next := *f, made[0]
	next.Required, next.Doc = old.Required, old.Doc
	if use := a.useOf(old); use != "" && !a.canStandIn(old, next) {
		return a.errInUse(f.Name, "become "+next.Type.name, use)
	}
	if change.Values == KeepValues && column.Convertible(old.Type.arrow, next.Type.arrow) != nil {
		return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot become %s: its values are %s, and would be lost",
			f.Name, a.folder.Path, next.Type.name, old.Type.name)
	}
	if change.Values != NoValues {
		if old.ID > a.meta.lastColumn || a.converted[old.ID] != nil {
			return connector.Errorf(connector.ErrInvalid, "the column %q of %s is given a type twice; give it one", f.Name, a.folder.Path)
		}
		a.converted[next.ID] = &conversion{from: old, to: next, table: a.folder.Path, lenient: change.Values == ReplacedValues}
	}
	if i := slices.Index(a.next.Identifiers, old.ID); i >= 0 {
		a.next.Identifiers[i] = next.ID
	}
	*f, a.successors[old.ID] = next, next
	return nil
}

// promote returns the type that a field gets if schema evolution alone can give it another: by the promotions of the
// specification, and by new fields in its structs. The fields that it has keep their IDs, comments and required flags.
func (last *numbering) promote(t dataType, to arrow.DataType) (_ dataType, ok bool) {
	if arrow.TypeEqual(t.arrow, to) {
		return t, true
	}
	wanted, err := new(numbering).typeOf(to)
	switch {
	case err != nil:
		return t, false
	case t.fields == nil && wanted.fields == nil && t.promotesTo(wanted):
		return wanted, true
	case t.fields == nil && wanted.fields == nil: // A uuid reads as a string, for example, and so stays a uuid.
		return t, t.equals(wanted) || t.readsAs(wanted) && (wanted.name == "string" || wanted.name == "binary")
	case t.name != wanted.name || t.name == "map" && !t.fields[0].Type.readsAs(wanted.fields[0].Type):
		return t, false
	}
	fields, others := slices.Clone(t.fields), fieldsByName(wanted.fields)
	for i, f := range fields {
		other, kept := others[f.Name]
		if !kept {
			return t, false
		}
		if delete(others, f.Name); t.name == "map" && i == 0 { // The specification lets no key change.
			continue
		}
		if fields[i].Type, ok = last.promote(f.Type, other.Type.arrow); !ok {
			return t, false
		}
	}
	for _, f := range wanted.fields {
		if _, isNew := others[f.Name]; isNew {
			fields = append(fields, last.renumber([]field{f}, nil)...)
		}
	}
	return nested(t.name, fields...), true
}

// view returns the table as it is with the next schema.
func (a *alterer) view() (*Table, error) {
	next := maps.Clone(a.meta.document)
	next.setSchema(a.next.ID, a.encodeSchema(), a.last)
	if err := a.moveSources(next); err != nil {
		return nil, a.badMetadata("%v", err)
	}
	view := *a.Table
	if view.conversions = a.converted; a.mapping != nil {
		view.mapping = a.mappingWithAdded(a.next.Fields)
		next.setMapping(view.mapping)
	}
	// Parsing the metadata again binds the partition specs to the new types.
	meta, err := parseMetadata(a.metadataPath(a.file.name), next.encode())
	if err != nil {
		return nil, err
	}
	meta.sum, view.meta = a.meta.sum, meta
	view.snapshot, view.schema = meta.snapshot(meta.currentSnapshot), meta.schema(meta.currentSchema)
	return &view, nil
}

// withOldIDs returns the next schema with each retyped column under its old ID, which is the one that the current partition spec knows.
func (a *alterer) withOldIDs() *schema {
	fields := slices.Clone(a.next.Fields)
	for old, successor := range a.successors {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.ID == successor.ID }); i >= 0 {
			fields[i].ID = old
		}
	}
	return &schema{Fields: fields}
}

// encodeSchema returns the JSON of the next schema, with the keys of the current one that this package does not know.
func (a *alterer) encodeSchema() json.RawMessage {
	var schemas []document
	var stored []json.RawMessage
	var err error // They have been read before.
	get(a.meta.document, "schemas", &schemas, &err)
	at := slices.Index(a.meta.schemas, a.schema)
	if at >= len(schemas) {
		return jsonOf(a.next)
	}
	get(schemas[at], "fields", &stored, &err)
	fields := make([]json.RawMessage, len(a.next.Fields))
	for i, f := range a.next.Fields {
		if k := slices.IndexFunc(a.schema.Fields, func(old field) bool { return old.ID == f.ID && old.Type.equals(f.Type) }); k >= 0 {
			fields[i] = stored[k]
		} else {
			fields[i] = jsonOf(f)
		}
	}
	schemas[at]["schema-id"], schemas[at]["fields"] = jsonOf(a.next.ID), jsonOf(fields)
	if len(a.next.Identifiers) > 0 {
		schemas[at]["identifier-field-ids"] = jsonOf(a.next.Identifiers)
	}
	return schemas[at].encode()
}

func (a *alterer) errInUse(column, change, use string) error {
	return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot %s, since it is in the table's %s; change that first, with the engine that set it",
		column, a.folder.Path, change, use)
}
