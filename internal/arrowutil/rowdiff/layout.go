package rowdiff

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// absent takes the place of the index of a column that a version lacks.
const absent = -1

// A layout is the set of columns in which both versions are compared.
type layout struct {
	compared *arrow.Schema
	result   *arrow.Schema // the compared columns, after the one that names the change

	// These have, for each compared column, its index in that version.
	beforeColumns, afterColumns []int

	key []int // indexes of compared columns; nil if rows are identified by all their values
}

func newLayout(in Input) layout {
	var l layout
	var fields []arrow.Field
	indexByName := map[string]int{}
	addColumn := func(name string, dataType arrow.DataType, before, after int) {
		fields = append(fields, arrow.Field{Name: name, Type: dataType, Nullable: true})
		l.beforeColumns = append(l.beforeColumns, before)
		l.afterColumns = append(l.afterColumns, after)
	}
	for i, field := range in.After.fields() {
		indexByName[field.Name] = i
		addColumn(field.Name, field.Type, absent, i)
	}
	newNames := map[string]bool{}
	for _, name := range in.Renamed {
		newNames[name] = true
	}
	for i, field := range in.Before.fields() {
		newName, isRenamed := in.Renamed[field.Name]
		at, isInAfter := indexByName[cmp.Or(newName, field.Name)]
		lostItsName := !isRenamed && newNames[field.Name] // It is dropped, and another column takes its name.
		if !isInAfter || lostItsName {
			addColumn(unusedName(field.Name, " (dropped)", indexByName), field.Type, i, absent)
			continue
		}
		l.beforeColumns[at] = i
		fields[at].Type = commonType(field.Type, fields[at].Type)
	}

	for _, name := range in.Key {
		at, isInAfter := indexByName[name]
		if !isInAfter || l.beforeColumns[at] == absent {
			l.key = nil
			break
		}
		l.key = append(l.key, at)
	}

	l.compared = arrow.NewSchema(fields, nil)
	fields = slices.Clone(fields)
	for i := range fields {
		if fields[i].Name == effects.ChangeColumn {
			fields[i].Name = unusedName(effects.ChangeColumn+"_", "_", indexByName)
		}
	}
	change := arrow.Field{Name: effects.ChangeColumn, Type: arrow.BinaryTypes.String}
	l.result = arrow.NewSchema(slices.Insert(fields, 0, change), nil)
	return l
}

func (v *Version) fields() []arrow.Field {
	if v == nil {
		return nil
	}
	return v.Schema.Fields()
}

// unusedName adds suffix to name until the name is not taken.
func unusedName(name, suffix string, taken map[string]int) string {
	for {
		if _, isTaken := taken[name]; !isTaken {
			return name
		}
		name += suffix
	}
}

// commonType returns a type for the values of both types. Any value can be shown as text.
func commonType(a, b arrow.DataType) arrow.DataType {
	if b.ID() == arrow.DATE32 {
		a, b = b, a
	}
	if a.ID() == arrow.DATE32 && b.ID() == arrow.TIMESTAMP { // A date is its midnight, as when a column is widened.
		return b
	}
	if wider := column.WiderValues(a, b); wider != nil {
		return wider
	}
	return arrow.BinaryTypes.String
}
