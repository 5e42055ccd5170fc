package iceberg

import (
	"encoding/json"
	"slices"
)

const nameMappingProperty = "schema.name-mapping.default"

// A nameMapping gives IDs to the fields of files that were imported without any.
// Among its siblings, a name belongs to only one.
type nameMapping struct {
	ID     *int          `json:"field-id,omitempty"`
	Names  []string      `json:"names"`
	Fields []nameMapping `json:"fields,omitempty"`
}

func parseMapping(text string) (mapping []nameMapping, err error) {
	if text != "" {
		err = json.Unmarshal([]byte(text), &mapping)
	}
	return mapping, err
}

func mappingOf(mappings []nameMapping, name string) (none nameMapping) {
	if i := indexOfName(mappings, name); i >= 0 {
		return mappings[i]
	}
	return none
}

func indexOfName(mappings []nameMapping, name string) int {
	return slices.IndexFunc(mappings, func(m nameMapping) bool { return slices.Contains(m.Names, name) })
}

func indexOfID(mappings []nameMapping, id int) int {
	return slices.IndexFunc(mappings, func(m nameMapping) bool { return m.ID != nil && *m.ID == id })
}

// isAmong tells whether a mapping is that of one of some fields.
func (m nameMapping) isAmong(fields []field) bool {
	return m.ID != nil && slices.ContainsFunc(fields, func(f field) bool { return f.ID == *m.ID })
}

// assignName gives a name to one of mappings, and takes it from any other. It changes no list of names in place.
func assignName(mappings []nameMapping, to int, name string) {
	for i, m := range mappings {
		mappings[i].Names = slices.DeleteFunc(append([]string{}, m.Names...), func(other string) bool { return other == name })
	}
	mappings[to].Names = append(mappings[to].Names, name)
}

// extendMapping returns mappings with an entry for each field that lacks one.
//
// A new entry gets the name of its field if that is free. With takeOver, it also gets a name
// that belongs to a dropped field. That is safe only if no imported file is in the table,
// since the dropped values would come back.
func extendMapping(mappings []nameMapping, fields []field, takeOver bool) []nameMapping {
	mappings = slices.Clone(mappings)
	for _, f := range fields {
		i := indexOfID(mappings, f.ID)
		if i < 0 {
			i, mappings = len(mappings), append(mappings, nameMapping{ID: &f.ID, Names: []string{}})
			if holder := indexOfName(mappings, f.Name); holder < 0 || takeOver && !mappings[holder].isAmong(fields) {
				assignName(mappings, i, f.Name)
			}
		}
		mappings[i].Fields = extendMapping(mappings[i].Fields, f.Type.fields, takeOver)
	}
	return mappings
}

// isStale tells whether a mapping knows none of a table's columns. Earlier versions of Berth left it so when they replaced a table.
func isStale(mappings []nameMapping, columns []field) bool {
	return len(mappings) > 0 && !slices.ContainsFunc(mappings, func(m nameMapping) bool { return m.isAmong(columns) })
}

// mappingWithAdded returns the table's mapping with entries for those of the next columns that are new.
func (t *Table) mappingWithAdded(next []field) []nameMapping {
	if isStale(t.mapping, t.schema.Fields) {
		return extendMapping(t.mapping, next, true)
	}
	return extendMapping(t.mapping, withoutUnmapped(next, t.mapping, t.meta.lastColumn), false)
}

// withoutUnmapped leaves out, at any depth, the fields up to lastID that have no mapping.
// They read as NULL in imported files, and giving them a mapping could change that.
func withoutUnmapped(fields []field, mappings []nameMapping, lastID int) (kept []field) {
	for _, f := range fields {
		if i := indexOfID(mappings, f.ID); i >= 0 {
			f.Type.fields = withoutUnmapped(f.Type.fields, mappings[i].Fields, lastID)
		} else if f.ID <= lastID {
			continue
		}
		kept = append(kept, f)
	}
	return kept
}

// mappingAsOf returns mappings for reading an old snapshot, whose schema has the given
// fields. It gives back to those fields the names that later fields have taken over.
func mappingAsOf(mappings []nameMapping, fields []field) []nameMapping {
	mappings = slices.Clone(mappings)
	for _, f := range fields {
		i := indexOfID(mappings, f.ID)
		if i < 0 {
			continue
		}
		if holder := mappingOf(mappings, f.Name); holder.ID != nil && *holder.ID > f.ID && !holder.isAmong(fields) {
			assignName(mappings, i, f.Name)
		}
		mappings[i].Fields = mappingAsOf(mappings[i].Fields, f.Type.fields)
	}
	return mappings
}

// setMapping stores a name mapping in the properties of a metadata file.
func (d document) setMapping(mappings []nameMapping) {
	d.setProperty(nameMappingProperty, string(jsonOf(mappings)))
}
