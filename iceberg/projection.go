package iceberg

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// This file implements the specification's column projection: the fields of a file are matched to
// those of the table by ID, at every depth, and converted to the table's types.

// A projection makes the values of one field of the table from one file.
type projection struct {
	input int // the position of the file's field, or notInFile

	// build is given the file's array, or nil, and returns a new array of n values in the table's type.
	build func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error)
}

const notInFile = -1

// storedFieldID returns the field ID that a file has for one of its fields.
func storedFieldID(f arrow.Field) (id int, found bool) {
	text, _ := f.Metadata.GetValue(parquet.FieldIDKey)
	id, err := strconv.Atoi(text)
	return id, err == nil
}

// resolveFieldID returns the stored ID of a file's field, or else the one that the name mapping gives it.
func resolveFieldID(f arrow.Field, mapping ice.NameMapping) (id int, found bool) {
	if id, ok := storedFieldID(f); ok {
		return id, true
	}
	mapped := mappedField(mapping, f.Name)
	return mapped.ID(), mapped.FieldID != nil
}

// projectFields returns a projection for each wanted field, given the fields of the file of an entry.
func projectFields(e *manifestEntry, wanted []field, inFile []arrow.Field, mapping ice.NameMapping) ([]projection, error) {
	positions := make(map[int]int, len(inFile))
	for i, f := range inFile {
		if id, ok := resolveFieldID(f, mapping); ok {
			positions[id] = i
		}
	}
	if len(positions) == 0 && len(inFile) > 0 && mapping == nil {
		return nil, fmt.Errorf("column %q has no field ID, and the table has no name mapping that gives it one", inFile[0].Name)
	}
	projections := make([]projection, len(wanted))
	for i, f := range wanted {
		var err error
		if at, ok := positions[f.ID]; ok && !partitionValueWins(e, f, inFile[at]) {
			projections[i], err = projectType(e, f.Type, inFile[at].Type, mappedField(mapping, inFile[at].Name).Fields)
			projections[i].input = at
		} else {
			projections[i], err = projectConstant(e, f)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return projections, nil
}

// partitionValueWins reports whether a field is read from the file's partition value although the
// file has a column for it. The specification tries a stored field ID first, then an identity
// partition, and only then the name mapping.
func partitionValueWins(e *manifestEntry, f field, inFile arrow.Field) bool {
	if _, found := e.identityValue(f); !found {
		return false
	}
	_, hasID := storedFieldID(inFile)
	return !hasID
}

// projectConstant repeats the one value that a field has in a file that lacks it.
func projectConstant(e *manifestEntry, f field) (projection, error) {
	value, err := missingFieldValue(e, f)
	return projection{input: notInFile, build: func(mem memory.Allocator, _ arrow.Array, n int) (arrow.Array, error) {
		if value.NullN() > 0 {
			return column.Nulls(mem, value.DataType(), n), nil
		}
		return column.Take(mem, value, make([]int32, n)), nil
	}}, err
}

// projectType converts from the type of a file's field to that of the table's. The caller sets the input.
func projectType(e *manifestEntry, to ice.Type, from arrow.DataType, mapping ice.NameMapping) (projection, error) {
	target := arrowType(to)
	switch from := from.(type) {
	case *arrow.StructType:
		if isStruct(to) {
			fields, err := projectFields(e, childrenOf(to), from.Fields(), mapping)
			return retag(target, fields...), err
		}
	case *arrow.MapType:
		if isMap(to) {
			keyAndValue, err := projectByPosition(e, childrenOf(to), mapping, from.KeyType(), from.ItemType())
			entries := retag(target.(*arrow.MapType).Elem(), keyAndValue...)
			return retag(target, entries), err
		}
	case *arrow.ListType:
		if isList(to) {
			element, err := projectByPosition(e, childrenOf(to), mapping, from.Elem())
			return retag(target, element...), err
		}
	case *arrow.TimestampType: // The table decides whether it has a time zone, since an INT96 cannot say.
		if ts, ok := target.(*arrow.TimestampType); ok && ts.TimeZone != from.TimeZone {
			setZone := retag(&arrow.TimestampType{Unit: from.Unit, TimeZone: ts.TimeZone})
			return projection{build: func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error) {
				arr, _ = setZone.build(mem, arr, n) // Without children it cannot fail.
				defer arr.Release()
				return column.Convert(mem, arr, ts)
			}}, nil
		}
	}
	isExtensionAsText := from.ID() == arrow.EXTENSION && to == ice.PrimitiveTypes.String
	isConvertible := from.ID() == arrow.NULL || isExtensionAsText || !isNested(to) && column.KeepsOrder(from, target)
	if !isConvertible {
		return projection{}, fmt.Errorf("the file has the type %s, and the table %s", from, to.Type())
	}
	return projection{build: func(mem memory.Allocator, arr arrow.Array, _ int) (arrow.Array, error) {
		return column.Convert(mem, arr, target)
	}}, nil
}

// projectByPosition projects the children of a list or a map, which need no IDs to be matched.
func projectByPosition(e *manifestEntry, to []field, mapping ice.NameMapping, from ...arrow.DataType) (_ []projection, err error) {
	projections := make([]projection, len(to))
	for i, f := range to {
		if projections[i], err = projectType(e, f.Type, from[i], mappedField(mapping, f.Name).Fields); err != nil {
			return nil, err
		}
		projections[i].input = i
	}
	return projections, nil
}

// retag returns a projection that keeps the buffers of an array, but gives it another type and projected children.
func retag(to arrow.DataType, children ...projection) projection {
	return projection{build: func(mem memory.Allocator, arr arrow.Array, _ int) (arrow.Array, error) {
		in := arr.Data()
		oldChildren := make([]arrow.Array, len(in.Children()))
		defer column.Release(oldChildren)
		for i, child := range in.Children() {
			oldChildren[i] = array.MakeFromData(child)
		}
		newChildren, err := applyProjections(mem, children, oldChildren, in.Offset()+in.Len())
		defer column.Release(newChildren)
		if err != nil {
			return nil, err
		}
		out := array.NewData(to, in.Len(), in.Buffers(), dataOf(newChildren), in.NullN(), in.Offset())
		defer out.Release()
		return array.MakeFromData(out), nil
	}}
}

func dataOf(arrays []arrow.Array) (data []arrow.ArrayData) {
	for _, arr := range arrays {
		data = append(data, arr.Data())
	}
	return data
}

// applyProjections returns one array for each projection. The caller releases them, even after an error.
func applyProjections(mem memory.Allocator, projections []projection, inputs []arrow.Array, n int) (outputs []arrow.Array, err error) {
	outputs = make([]arrow.Array, len(projections))
	for i, p := range projections {
		var input arrow.Array
		if p.input != notInFile {
			input = inputs[p.input]
		}
		if outputs[i], err = p.build(mem, input, n); err != nil {
			break
		}
	}
	return outputs, err
}

// compactInputs returns the fields of the file that some projections need, in ascending order. It
// changes the input of each projection to a position in that result.
func compactInputs(projections []projection) (fileFields []int) {
	for _, p := range projections {
		if p.input != notInFile {
			fileFields = append(fileFields, p.input)
		}
	}
	slices.Sort(fileFields)
	fileFields = slices.Compact(fileFields)
	for i, p := range projections {
		if p.input != notInFile {
			projections[i].input, _ = slices.BinarySearch(fileFields, p.input)
		}
	}
	return fileFields
}
