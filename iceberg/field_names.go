package iceberg

import (
	"cmp"

	"github.com/berthdata/berth/connector"
)

// A nameIndex has the ID of each field of a schema under its full name, such as "address.city"
// or "tags.element". Iceberg's Java library builds the same index when it loads a table, and
// refuses the table if two fields share a name, or if a partition field has the name of a
// column other than its source.
type nameIndex map[string]int

// indexNames also returns the first name that two fields share, or "".
func indexNames(fields []field) (index nameIndex, ambiguous string) {
	index, shortNames := nameIndex{}, nameIndex{}
	var visit func(parent dataType, prefix, shortPrefix string)
	visit = func(parent dataType, prefix, shortPrefix string) {
		for _, f := range parent.fields {
			name, shortName := prefix+f.Name, shortPrefix+f.Name
			if _, taken := index[name]; taken {
				ambiguous = cmp.Or(ambiguous, name)
			}
			index[name], shortNames[shortName] = f.ID, f.ID
			// The fields of a struct in a list, or in a map's value, also go by names without "element" or "value".
			if f.Type.name == "struct" && (parent.name == "list" || parent.name == "map" && f.Name == "value") {
				visit(f.Type, name+".", shortPrefix)
			} else {
				visit(f.Type, name+".", shortName+".")
			}
		}
	}
	visit(dataType{name: "struct", fields: fields}, "", "")
	for name, id := range shortNames {
		if _, taken := index[name]; !taken {
			index[name] = id
		}
	}
	return index, ambiguous
}

// conflictsWith tells whether a partition field has the name of a column other than its source.
func (index nameIndex) conflictsWith(f partitionField) bool {
	id, taken := index[f.Name]
	return taken && id != f.Source
}

func (t *Table) errAmbiguousName(name string) error {
	return connector.Errorf(connector.ErrInvalid,
		"%s cannot have these columns: Iceberg joins nested names with dots, so %q would name two fields, and other engines would refuse the table; "+
			"rename the column that has a dot in its name", t.folder.Path, name)
}

// checkAddedNames refuses a schema that follows the current one, if it brings a name that other engines would refuse.
func (t *Table) checkAddedNames(next *schema) error {
	before, wasAmbiguous := indexNames(t.schema.Fields)
	after, ambiguous := indexNames(next.Fields)
	if ambiguous != "" && wasAmbiguous == "" {
		return t.errAmbiguousName(ambiguous)
	}
	current := t.meta.spec(t.meta.defaultSpec)
	if current == nil {
		return nil // The commit reports it.
	}
	for _, f := range current.Fields {
		if after.conflictsWith(f) && !before.conflictsWith(f) {
			return connector.Errorf(connector.ErrInvalid,
				"%s cannot gain the column %q: its %s partition field has that name, and other engines would refuse the table; "+
					"rename the column, or replace the table with other partitions", t.folder.Path, f.Name, f.Transform)
		}
	}
	return nil
}
