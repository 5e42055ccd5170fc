package iceberg

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// renumber returns fields with the IDs that they get when they replace previous ones.
//
// A field keeps the ID of the previous field of its name if the files written for that one
// can be read as its type. Old snapshots, partition specs and sort orders then still apply
// to it. Any other field gets a new ID.
func (last *numbering) renumber(fields, previous []field) []field {
	fields = slices.Clone(fields)
	previousByName, previousChildren := fieldsByName(previous), make([][]field, len(fields))
	for i, f := range fields {
		if old, ok := previousByName[f.Name]; ok && old.Type.evolvesTo(f.Type) {
			fields[i].ID, previousChildren[i] = old.ID, old.Type.fields
		} else {
			*last++
			fields[i].ID = int(*last)
		}
	}
	for i, f := range fields {
		if f.Type.fields != nil {
			fields[i].Type = nested(f.Type.name, last.renumber(f.Type.fields, previousChildren[i])...)
		}
	}
	return fields
}

func fieldsByName(fields []field) map[string]field {
	byName := make(map[string]field, len(fields))
	for _, f := range fields {
		byName[f.Name] = f
	}
	return byName
}

// evolvesTo tells whether the specification's schema evolution lets a field of type t take another type.
func (t dataType) evolvesTo(next dataType) bool {
	switch {
	case t.fields == nil && next.fields == nil:
		return t.equals(next) || t.promotesTo(next)
	case t.name != next.name:
		return false
	case t.name == "list":
		return t.fields[0].Type.evolvesTo(next.fields[0].Type)
	case t.name == "map": // The type of a key may not change at all.
		return arrow.TypeEqual(t.fields[0].Type.arrow, next.fields[0].Type.arrow) && t.fields[1].Type.evolvesTo(next.fields[1].Type)
	}
	// A file tells whether a struct is NULL only through its fields, so one of those has to stay.
	previous := fieldsByName(t.fields)
	return slices.ContainsFunc(next.fields, func(f field) bool {
		old, ok := previous[f.Name]
		return ok && old.Type.evolvesTo(f.Type)
	})
}

// promotesTo knows the type promotions of format version 2.
func (t dataType) promotesTo(next dataType) bool {
	from, wasDecimal := t.arrow.(*arrow.Decimal128Type)
	to, isDecimal := next.arrow.(*arrow.Decimal128Type)
	if wasDecimal && isDecimal {
		return from.Scale == to.Scale && from.Precision < to.Precision
	}
	return t.name == "int" && next.name == "long" || t.name == "float" && next.name == "double"
}

// equals compares the IDs of nested fields too.
func (t dataType) equals(other dataType) bool {
	if t.class() == decimals { // Writers differ in the spaces of its name.
		return arrow.TypeEqual(t.arrow, other.arrow)
	}
	return t.name == other.name && equalFields(t.fields, other.fields)
}

func equalFields(a, b []field) bool {
	return slices.EqualFunc(a, b, func(x, y field) bool {
		return x.ID == y.ID && x.Name == y.Name && x.Required == y.Required && x.Type.equals(y.Type)
	})
}
