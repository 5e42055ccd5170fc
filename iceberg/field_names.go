package iceberg

import (
	"cmp"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
)

// A nameIndex maps the full name of each field of a schema, such as "address.city" or
// "tags.element", to its ID. Iceberg's Java library builds the same index when it loads a table. It
// refuses the table if two fields share a name, or if a partition field has the name of a column
// other than its source.
//
// ice.IndexByName cannot stand in for it. That gives no index for a schema that needs repair, and
// lacks the short names that Java gives to the fields of a map's value.
type nameIndex map[string]int

// indexNames also returns the first name that two fields share, or "".
func indexNames(columns []field) (index nameIndex, ambiguous string) {
	index = nameIndex{}
	shortNames := nameIndex{}
	var visit func(parent ice.Type, prefix, shortPrefix string)
	visit = func(parent ice.Type, prefix, shortPrefix string) {
		for i, f := range childrenOf(parent) {
			name, shortName := prefix+f.Name, shortPrefix+f.Name
			if _, taken := index[name]; taken {
				ambiguous = cmp.Or(ambiguous, name)
			}
			index[name], shortNames[shortName] = f.ID, f.ID

			// The fields of a struct in a list or a map also have a short name, without "element" or "value".
			isElementOrValue := isList(parent) || isMap(parent) && i == mapValue
			if isElementOrValue && isStruct(f.Type) {
				visit(f.Type, name+".", shortPrefix)
			} else {
				visit(f.Type, name+".", shortName+".")
			}
		}
	}
	visit(&ice.StructType{FieldList: columns}, "", "")
	for name, id := range shortNames {
		if _, taken := index[name]; !taken {
			index[name] = id
		}
	}
	return index, ambiguous
}

// conflictsWith reports whether a partition field has the name of a column other than its source.
func (index nameIndex) conflictsWith(f partitionField) bool {
	id, taken := index[f.Name]
	return taken && id != f.SourceID()
}

func errAmbiguousName(table, name string) error {
	return connector.Errorf(connector.ErrInvalid,
		"%s cannot have these columns: Iceberg joins nested names with dots, so %q would name two fields, and other engines would refuse the table; "+
			"rename the column that has a dot in its name", table, name)
}

// checkNewNames refuses a change of columns if it introduces a name that other engines would refuse.
func checkNewNames(table string, current, next []field, partitionFields []partitionField) error {
	before, wasAmbiguous := indexNames(current)
	after, ambiguous := indexNames(next)
	if ambiguous != "" && wasAmbiguous == "" {
		return errAmbiguousName(table, ambiguous)
	}
	for _, f := range partitionFields {
		if after.conflictsWith(f) && !before.conflictsWith(f) {
			return connector.Errorf(connector.ErrInvalid,
				"%s cannot gain the column %q: its %s partition field has that name, and other engines would refuse the table; "+
					"rename the column, or replace the table with other partitions", table, f.Name, f.Transform)
		}
	}
	return nil
}
