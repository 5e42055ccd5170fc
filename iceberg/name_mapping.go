package iceberg

import (
	"encoding/json"
	"slices"

	ice "github.com/apache/iceberg-go"
)

// A name mapping gives field IDs to the columns of files that were imported without any. Within
// one level of a mapping, each name belongs to only one field. The functions here never change a
// mapping in place, apart from moveName.

const nameMappingProperty = "schema.name-mapping.default"

func parseNameMapping(text string) (mapping ice.NameMapping, err error) {
	if text != "" {
		err = json.Unmarshal([]byte(text), &mapping)
	}
	return mapping, err
}

// setNameMapping stores a name mapping in the properties of a metadata file.
func (o jsonObject) setNameMapping(mapping ice.NameMapping) {
	o.setProperty(nameMappingProperty, string(toJSON(mapping)))
}

// mappedField returns the entry that has a name, or else an empty entry.
func mappedField(mapping ice.NameMapping, name string) ice.MappedField {
	if i := indexOfMappedName(mapping, name); i >= 0 {
		return mapping[i]
	}
	return ice.MappedField{}
}

func indexOfMappedName(mapping ice.NameMapping, name string) int {
	return slices.IndexFunc(mapping, func(m ice.MappedField) bool { return slices.Contains(m.Names, name) })
}

func indexOfMappedID(mapping ice.NameMapping, id int) int {
	return slices.IndexFunc(mapping, func(m ice.MappedField) bool { return m.FieldID != nil && *m.FieldID == id })
}

// mapsToOneOf reports whether an entry has the ID of one of the fields.
func mapsToOneOf(m ice.MappedField, fields []field) bool {
	return m.FieldID != nil && indexOfFieldID(fields, *m.FieldID) >= 0
}

// moveName gives a name to the entry at an index, and takes it from every other entry. It replaces
// the lists of names, so the caller needs only a shallow copy of the mapping.
func moveName(mapping ice.NameMapping, to int, name string) {
	for i, m := range mapping {
		names := append([]string{}, m.Names...) // It must not be nil, which would be stored as null.
		mapping[i].Names = slices.DeleteFunc(names, func(other string) bool { return other == name })
	}
	mapping[to].Names = append(mapping[to].Names, name)
}

// extendMapping returns the mapping with an entry for every field, at any depth, that lacks one. A
// new entry gets the name of its field if that name is free or belongs to a dropped field.
//
// Use it only if the table has no imported files. In those, the values of a dropped column would
// come back under the new field.
func extendMapping(mapping ice.NameMapping, fields []field) ice.NameMapping {
	mapping = slices.Clone(mapping)
	for _, f := range fields {
		i := indexOfMappedID(mapping, f.ID)
		if i < 0 {
			i = len(mapping)
			mapping = append(mapping, ice.MappedField{FieldID: &f.ID, Names: []string{}})
			if !mapsToOneOf(mappedField(mapping, f.Name), fields) {
				moveName(mapping, i, f.Name)
			}
		}
		mapping[i].Fields = extendMapping(mapping[i].Fields, childrenOf(f.Type))
	}
	return mapping
}

// mapNewFields returns the mapping with an entry for every field, at any depth, whose ID is above
// lastOldID. It never changes what an imported file reads as. A new entry therefore gets its name
// only if that is free, unlike with ice.UpdateNameMapping, and an old field without an entry stays so.
func mapNewFields(mapping ice.NameMapping, fields []field, lastOldID int) ice.NameMapping {
	mapping = slices.Clone(mapping)
	for _, f := range fields {
		i := indexOfMappedID(mapping, f.ID)
		if i < 0 {
			if f.ID <= lastOldID {
				continue
			}
			added := ice.MappedField{FieldID: &f.ID, Names: []string{}}
			if indexOfMappedName(mapping, f.Name) < 0 {
				added.Names = []string{f.Name}
			}
			i, mapping = len(mapping), append(mapping, added)
		}
		mapping[i].Fields = mapNewFields(mapping[i].Fields, childrenOf(f.Type), lastOldID)
	}
	return mapping
}

// isStaleMapping reports whether a mapping has none of a table's columns. Earlier versions of Berth
// left it in that state when they replaced a table.
func isStaleMapping(mapping ice.NameMapping, columns []field) bool {
	return len(mapping) > 0 && !slices.ContainsFunc(mapping, func(m ice.MappedField) bool { return mapsToOneOf(m, columns) })
}

// mappingForOldSchema returns the mapping for reading an old snapshot that has the given fields.
// It gives back to those fields the names that later fields have taken over.
func mappingForOldSchema(mapping ice.NameMapping, fields []field) ice.NameMapping {
	mapping = slices.Clone(mapping)
	for _, f := range fields {
		i := indexOfMappedID(mapping, f.ID)
		if i < 0 {
			continue
		}
		if holder := mappedField(mapping, f.Name); holder.ID() > f.ID && !mapsToOneOf(holder, fields) {
			moveName(mapping, i, f.Name)
		}
		mapping[i].Fields = mappingForOldSchema(mapping[i].Fields, childrenOf(f.Type))
	}
	return mapping
}
