package plans

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// ColumnChanges compares two schemas. It lists the columns that are added or change type,
// and then the columns that are dropped.
func ColumnChanges(before, after connector.Columns) (changes []effects.ColumnChange) {
	remaining := make(map[string]connector.Type, len(before))
	for _, column := range before {
		remaining[column.Name] = column.Type
	}
	for _, column := range after {
		if from := remaining[column.Name]; from != column.Type {
			changes = append(changes, typeChanges(column.Name, from, column.Type)...)
		}
		delete(remaining, column.Name)
	}
	for _, column := range before {
		if _, dropped := remaining[column.Name]; dropped {
			changes = append(changes, effects.ColumnChange{Name: column.Name, From: column.Type})
		}
	}
	return changes
}

// typeChanges describes how a column or a field changes its type. Between two structs, it returns
// a change for each field that differs, named by its path, such as customer.email or items[].price.
func typeChanges(path string, from, to connector.Type) []effects.ColumnChange {
	areArrays := from.Kind() == connector.KindArray && to.Kind() == connector.KindArray
	switch {
	case areArrays && from.IsNested() && to.IsNested():
		return typeChanges(path+"[]", from.Elem(), to.Elem())
	case from.Kind() == connector.KindStruct && to.Kind() == connector.KindStruct:
		changes := ColumnChanges(from.Fields(), to.Fields())
		for i := range changes {
			changes[i].Name = path + "." + changes[i].Name
		}
		return changes
	}
	return []effects.ColumnChange{{Name: path, From: from, To: to}}
}
