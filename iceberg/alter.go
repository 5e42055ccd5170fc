package iceberg

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// HasColumns reports whether a table created from rows would have the same columns as t.
func (t *table) HasColumns(rows *arrow.Schema) bool {
	columns, err := new(fieldIDs).fieldsFromArrow(rows.Fields()...)
	return err == nil && slices.EqualFunc(columns, t.schema.columns, func(a, b field) bool {
		return a.Name == b.Name && readAlike(a.Type, b.Type)
	})
}

// Evolution returns the alterations that let the table take some rows. They add the columns and
// the struct fields that the table lacks. A column that holds only NULLs, as isBlank reports, takes
// the type that it has in rows.
func (t *table) Evolution(rows *arrow.Schema, isBlank func(column string) (bool, error)) (changes []formats.Alteration, _ error) {
	columns := fieldsByName(t.schema.columns)
	scratch := new(fieldIDs) // Altered assigns the real IDs.
	for _, given := range rows.Fields() {
		existing, found := columns[given.Name]
		if !found {
			changes = append(changes, formats.Alteration{Column: given.Name, Type: given.Type})
			continue
		}
		extended, err := scratch.addMissingFields(existing.Type, given.Type)
		if err != nil {
			return nil, err
		}
		givenType, err := scratch.typeFromArrow(given.Type)
		differs := err == nil && given.Type.ID() != arrow.NULL && !readAlike(givenType, extended)
		if differs && !existing.Required && usesOf(t).describe(existing) == "" {
			blank, err := isBlank(given.Name)
			if err != nil {
				return nil, err
			}
			if blank {
				changes = append(changes, formats.Alteration{Column: given.Name, Type: given.Type, Values: formats.NoValues})
				continue
			}
		}
		if !sameType(extended, existing.Type) {
			changes = append(changes, formats.Alteration{Column: given.Name, Type: arrowType(extended)})
		}
	}
	return changes, nil
}

// Altered returns a copy of the table with other columns. Its next Merge or Edit commits them.
//
// A promotion that the specification allows keeps the column's field ID, and changes only metadata. Any
// other type makes a new field, which takes the old one's position and comment, and its place in the
// identifier fields, the partition spec and the sort orders. Older snapshots keep the old field.
func (t *table) Altered(changes []formats.Alteration) (formats.Merger, error) {
	u := newSchemaUpdate(t)
	for _, change := range changes {
		if err := u.apply(change); err != nil {
			return nil, err
		}
	}
	altered, err := u.finish()
	if err != nil {
		return nil, err
	}
	return altered, nil
}

// A schemaUpdate builds the schema that follows the current one of a table.
type schemaUpdate struct {
	base *table

	columns       []field
	identifierIDs []int
	ids           fieldIDs
	mapping       ice.NameMapping // has no entries for the new fields yet

	replacedIDs map[int]int         // from the old field ID to the new one, for each column that becomes a new field
	conversions map[int]*conversion // by the new field ID
}

func newSchemaUpdate(t *table) *schemaUpdate {
	u := &schemaUpdate{
		base:          t,
		columns:       slices.Clone(t.schema.columns),
		identifierIDs: slices.Clone(t.schema.IdentifierFieldIDs),
		ids:           fieldIDs{last: t.meta.lastColumnID},
		mapping:       t.mapping,
		replacedIDs:   map[int]int{},
		conversions:   map[int]*conversion{},
	}
	maps.Copy(u.conversions, t.conversions)
	return u
}

// finish checks the new columns, and returns the table that has them. That is the base table if they are the same.
func (u *schemaUpdate) finish() (*table, error) {
	t := u.base
	if sameFields(u.columns, t.schema.columns) {
		return t, nil
	}
	if len(u.columns) == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "%s cannot lose all of its columns", t.folder.Path)
	}
	if err := checkNewNames(t.folder.Path, t.schema.columns, u.columnsWithOldIDs(), t.meta.defaultPartitionFields()); err != nil {
		return nil, err
	}
	return u.table()
}

func (u *schemaUpdate) apply(change formats.Alteration) error {
	i := indexOfFieldName(u.columns, change.Column)
	switch {
	case change.Type != nil && i >= 0:
		return u.changeType(&u.columns[i], change)
	case change.Type != nil:
		added, err := u.ids.fieldsFromArrow(arrow.Field{Name: change.Column, Type: change.Type})
		u.columns = append(u.columns, added...)
		return err
	case i < 0:
		return connector.Errorf(connector.ErrInvalid, "%s has no column %q to drop", u.base.folder.Path, change.Column)
	}
	if use := usesOf(u.base).describe(u.columns[i]); use != "" {
		return u.errInUse(change.Column, "be dropped", use)
	}
	u.columns = slices.Delete(u.columns, i, i+1)
	return nil
}

func (u *schemaUpdate) changeType(f *field, change formats.Alteration) error {
	trial := u.ids // A failed attempt must not use up IDs.
	if evolved, ok := trial.evolve(f.Type, change.Type); ok {
		f.Type, u.ids = evolved, trial
		return nil
	}

	created, err := u.ids.fieldsFromArrow(arrow.Field{Name: f.Name, Type: change.Type})
	if err != nil {
		return err
	}
	old, next, table := *f, created[0], u.base.folder.Path
	next.Required, next.Doc = old.Required, old.Doc
	uses := usesOf(u.base)
	if use := uses.describe(old); use != "" && !uses.canMove(old, next) {
		return u.errInUse(f.Name, "become "+next.Type.Type(), use)
	}
	if change.Values == formats.KeepValues && column.Convertible(arrowType(old.Type), arrowType(next.Type)) != nil {
		return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot become %s: its values are %s, and would be lost",
			f.Name, table, next.Type.Type(), old.Type.Type())
	}
	if change.Values != formats.NoValues {
		if old.ID > u.base.meta.lastColumnID || u.conversions[old.ID] != nil {
			return connector.Errorf(connector.ErrInvalid, "the column %q of %s is given a type twice; give it one", f.Name, table)
		}
		u.conversions[next.ID] = &conversion{from: old, to: next, table: table, lenient: change.Values == formats.ReplacedValues}
	}
	if i := slices.Index(u.identifierIDs, old.ID); i >= 0 {
		u.identifierIDs[i] = next.ID
	}
	u.replacedIDs[old.ID] = next.ID
	*f = next
	return nil
}

func (u *schemaUpdate) errInUse(column, change, use string) error {
	return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot %s, since it is in the table's %s; change that first, with the engine that set it",
		column, u.base.folder.Path, change, use)
}

// columnsWithOldIDs returns the new columns under the field IDs by which the current partition spec knows them.
func (u *schemaUpdate) columnsWithOldIDs() []field {
	columns := slices.Clone(u.columns)
	for oldID, newID := range u.replacedIDs {
		if i := indexOfFieldID(columns, newID); i >= 0 {
			columns[i].ID = oldID
		}
	}
	return columns
}

// table returns a copy of the base table that has the new schema.
func (u *schemaUpdate) table() (*table, error) {
	base, altered := u.base, *u.base
	altered.conversions = u.conversions

	next := maps.Clone(base.meta.raw)
	schemaID := base.meta.nextSchemaID()
	next.addSchema(schemaID, u.encodeSchema(schemaID), u.ids.last)
	if len(u.replacedIDs) > 0 {
		movePartitionSources(next, base.meta, u.replacedIDs)
		if err := moveSortSources(next, u.replacedIDs); err != nil {
			return nil, base.meta.errDamaged("%v", err)
		}
	}
	if base.mapping != nil {
		if isStaleMapping(base.mapping, base.schema.columns) {
			altered.mapping = extendMapping(u.mapping, u.columns)
		} else {
			altered.mapping = mapNewFields(u.mapping, u.columns, base.meta.lastColumnID)
		}
		next.setNameMapping(altered.mapping)
	}

	// Parsing the metadata again binds the partition specs to the new types.
	meta, err := parseMetadata(base.meta.path, next.encode())
	if err != nil {
		return nil, err
	}
	meta.checksum = base.meta.checksum
	altered.meta, altered.snapshot, altered.schema = meta, meta.snapshotByID(meta.currentSnapshotID), meta.currentSchema()
	return &altered, nil
}

// encodeSchema returns the JSON of the new schema. It starts from that of the current schema, and
// keeps what does not change as it was written, so that unknown keys survive.
func (u *schemaUpdate) encodeSchema(id int) json.RawMessage {
	meta, current := u.base.meta, u.base.schema
	var storedSchemas []jsonObject
	_ = meta.raw.get("schemas", &storedSchemas) // parseMetadata has checked them.
	at := slices.Index(meta.schemas, current)
	if at >= len(storedSchemas) { // Version 1 may have only the key "schema".
		return toJSON(newSchema(id, u.identifierIDs, u.columns))
	}
	encoded := storedSchemas[at]
	var storedColumns []jsonObject
	_ = encoded.get("fields", &storedColumns)

	columns := make([]json.RawMessage, len(u.columns))
	for i, f := range fieldsToJSON(u.columns) {
		k := indexOfFieldID(current.columns, f.ID)
		if k < 0 {
			columns[i] = toJSON(f)
			continue
		}
		storedColumns[k].set("name", f.Name)
		if !sameType(current.columns[k].Type, u.columns[i].Type) {
			storedColumns[k].set("type", f.Type)
		}
		columns[i] = storedColumns[k].encode()
	}
	encoded.set("schema-id", id)
	encoded.set("fields", columns)
	if len(u.identifierIDs) > 0 {
		encoded.set("identifier-field-ids", u.identifierIDs)
	}
	return encoded.encode()
}
