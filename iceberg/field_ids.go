package iceberg

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"
)

// fieldIDs assigns field IDs. Its methods build fields and types under the specification's rules
// of schema evolution: a field keeps its ID only while its existing files can still be read.
type fieldIDs struct{ last int }

func (ids *fieldIDs) next() int {
	ids.last++
	return ids.last
}

// reassign returns fields with the IDs that they get when they replace the previous fields.
//
// A field keeps the ID of the previous field with its name if that field can evolve to its type.
// Old snapshots, partition specs and sort orders then still apply to it. Any other field gets a new ID.
func (ids *fieldIDs) reassign(fields, previous []field) []field {
	fields = slices.Clone(fields)
	previousByName := fieldsByName(previous)
	previousChildren := make([][]field, len(fields))
	for i, f := range fields {
		if old, ok := previousByName[f.Name]; ok && canEvolve(old.Type, f.Type) {
			fields[i].ID, previousChildren[i] = old.ID, childrenOf(old.Type)
		} else {
			fields[i].ID = ids.next()
		}
	}
	for i, f := range fields {
		if isNested(f.Type) {
			fields[i].Type = withChildren(f.Type, ids.reassign(childrenOf(f.Type), previousChildren[i]))
		}
	}
	return fields
}

// canEvolve reports whether a field may change from one type to another and keep its ID.
func canEvolve(from, to ice.Type) bool {
	if !isNested(from) && !isNested(to) {
		return from.Equals(to) || canPromote(from, to)
	}
	if from.Type() != to.Type() {
		return false
	}
	old, next := childrenOf(from), childrenOf(to)
	switch from.(type) {
	case *ice.ListType:
		return canEvolve(old[listElement].Type, next[listElement].Type)
	case *ice.MapType:
		sameKey := arrow.TypeEqual(arrowType(old[mapKey].Type), arrowType(next[mapKey].Type))
		return sameKey && canEvolve(old[mapValue].Type, next[mapValue].Type)
	}
	// A file shows whether a struct is NULL only through the struct's fields, so one of them must stay.
	oldByName := fieldsByName(old)
	return slices.ContainsFunc(next, func(f field) bool {
		previous, ok := oldByName[f.Name]
		return ok && canEvolve(previous.Type, f.Type)
	})
}

// canPromote reports whether format version 2 allows a primitive type to be widened to another.
func canPromote(from, to ice.Type) bool {
	switch from.(type) {
	case ice.Int32Type, ice.Float32Type, ice.DecimalType:
		_, err := ice.PromoteType(from, to)
		return err == nil
	}
	// ice.PromoteType also allows conversions that apply only to reading, such as binary to string.
	return false
}

// evolve returns the type that a field gets if promotions and new struct fields are enough to give
// it an Arrow type. Existing children keep their IDs, comments and required flags. If ok is false,
// evolve may still have used up IDs.
func (ids *fieldIDs) evolve(from ice.Type, to arrow.DataType) (_ ice.Type, ok bool) {
	if arrow.TypeEqual(arrowType(from), to) {
		return from, true
	}
	wanted, err := new(fieldIDs).typeFromArrow(to)
	if err != nil {
		return from, false
	}
	if !isNested(from) && !isNested(wanted) {
		if canPromote(from, wanted) {
			return wanted, true
		}
		// A uuid is read as a string, for example, so asking for a string leaves it a uuid.
		isTextOrBytes := wanted == ice.PrimitiveTypes.String || wanted == ice.PrimitiveTypes.Binary
		return from, from.Equals(wanted) || isTextOrBytes && readAlike(from, wanted)
	}
	if from.Type() != wanted.Type() {
		return from, false
	}

	children, wantedChildren := slices.Clone(childrenOf(from)), childrenOf(wanted)
	unmatched := fieldsByName(wantedChildren)
	for i, child := range children {
		match, found := unmatched[child.Name]
		delete(unmatched, child.Name)
		switch {
		case !found:
			ok = false
		case isMap(from) && i == mapKey: // The specification does not let a key change.
			ok = readAlike(child.Type, match.Type)
		default:
			children[i].Type, ok = ids.evolve(child.Type, arrowType(match.Type))
		}
		if !ok {
			return from, false
		}
	}
	for _, child := range wantedChildren {
		if _, isNew := unmatched[child.Name]; isNew {
			children = append(children, ids.reassign([]field{child}, nil)...)
		}
	}
	return withChildren(from, children), true
}

// addMissingFields returns t with the struct fields, at any depth, that only the Arrow type has.
// They get new IDs, so they are NULL in existing files. The fields of t keep their IDs and types.
func (ids *fieldIDs) addMissingFields(t ice.Type, given arrow.DataType) (_ ice.Type, err error) {
	children := slices.Clone(childrenOf(t))
	switch given := given.(type) {
	case *arrow.StructType:
		if !isStruct(t) {
			return t, nil
		}
		for _, g := range given.Fields() {
			var added []field
			if i := indexOfFieldName(children, g.Name); i >= 0 {
				children[i].Type, err = ids.addMissingFields(children[i].Type, g.Type)
			} else {
				added, err = ids.fieldsFromArrow(g)
			}
			if err != nil {
				return t, err
			}
			children = append(children, added...)
		}
	case *arrow.MapType:
		if isMap(t) { // The specification does not let a key change.
			children[mapValue].Type, err = ids.addMissingFields(children[mapValue].Type, given.ItemType())
		}
	case arrow.ListLikeType:
		if isList(t) {
			children[listElement].Type, err = ids.addMissingFields(children[listElement].Type, given.Elem())
		}
	}
	return withChildren(t, children), err
}
