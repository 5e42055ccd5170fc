package iceberg

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A source is where one field of the table comes from in one file.
type source struct {
	from int // the place of the file's field, or -1 if it has none

	// make is given the file's array, or nil, and returns n values in the table's type.
	make func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error)
}

// fieldID returns the ID of a file's field: its own, or else the one that the name mapping gives it.
func fieldID(f arrow.Field, mappings []nameMapping) (id int, found bool) {
	if id, ok := storedID(f); ok {
		return id, true
	}
	if m := mappingOf(mappings, f.Name); m.ID != nil {
		return *m.ID, true
	}
	return 0, false
}

func storedID(f arrow.Field) (id int, found bool) {
	text, _ := f.Metadata.GetValue(parquet.FieldIDKey)
	id, err := strconv.Atoi(text)
	return id, err == nil
}

// isOutranked tells whether a file's column gives way to the file's partition value. The
// specification tries a stored field ID first, then an identity partition, and then the name mapping.
func (e *entry) isOutranked(inFile arrow.Field, f field) bool {
	if _, isPartitioned := e.identityValue(f); !isPartitioned {
		return false
	}
	_, hasID := storedID(inFile)
	return !hasID
}

// project finds each wanted field among those of a file, by its ID.
func (e *entry) project(wanted []field, have []arrow.Field, mappings []nameMapping) ([]source, error) {
	places := make(map[int]int, len(have))
	for i, f := range have {
		if id, ok := fieldID(f, mappings); ok {
			places[id] = i
		}
	}
	if len(places) == 0 && len(have) > 0 && mappings == nil {
		return nil, fmt.Errorf("column %q has no field ID, and the table has no name mapping that gives it one", have[0].Name)
	}
	sources := make([]source, len(wanted))
	for i, f := range wanted {
		var err error
		if at, ok := places[f.ID]; ok && !e.isOutranked(have[at], f) {
			sources[i], err = e.adapt(f.Type, have[at].Type, mappingOf(mappings, have[at].Name).Fields)
			sources[i].from = at
		} else {
			sources[i], err = e.absent(f)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return sources, nil
}

// adapt turns a file's type into the table's.
func (e *entry) adapt(to dataType, from arrow.DataType, mappings []nameMapping) (source, error) {
	switch from := from.(type) {
	case *arrow.StructType:
		if to.name == "struct" {
			children, err := e.project(to.fields, from.Fields(), mappings)
			return rebuild(to.arrow, children...), err
		}
	case *arrow.MapType:
		if to.name == "map" {
			entries, err := e.adaptEach(to.fields, mappings, from.KeyType(), from.ItemType())
			return rebuild(to.arrow, rebuild(to.arrow.(*arrow.MapType).Elem(), entries...)), err
		}
	case *arrow.ListType:
		if to.name == "list" {
			element, err := e.adaptEach(to.fields, mappings, from.Elem())
			return rebuild(to.arrow, element...), err
		}
	case *arrow.TimestampType: // The table says whether it is an instant: an INT96 cannot.
		if ts, ok := to.arrow.(*arrow.TimestampType); ok && ts.TimeZone != from.TimeZone {
			relabel := rebuild(&arrow.TimestampType{Unit: from.Unit, TimeZone: ts.TimeZone})
			return source{make: func(mem memory.Allocator, arr arrow.Array, n int) (arrow.Array, error) {
				arr, _ = relabel.make(mem, arr, n) // Without children it cannot fail.
				defer arr.Release()
				return column.Convert(mem, arr, ts)
			}}, nil
		}
	}
	isText := from.ID() == arrow.EXTENSION && to.name == "string"
	if from.ID() != arrow.NULL && !isText && (to.fields != nil || !column.KeepsOrder(from, to.arrow)) {
		return source{}, fmt.Errorf("the file has the type %s, and the table %s", from, to.name)
	}
	return source{make: func(mem memory.Allocator, arr arrow.Array, _ int) (arrow.Array, error) {
		return column.Convert(mem, arr, to.arrow)
	}}, nil
}

// adaptEach pairs the fields of a list or a map by their places.
func (e *entry) adaptEach(to []field, mappings []nameMapping, from ...arrow.DataType) (_ []source, err error) {
	sources := make([]source, len(to))
	for i, f := range to {
		if sources[i], err = e.adapt(f.Type, from[i], mappingOf(mappings, f.Name).Fields); err != nil {
			return nil, err
		}
		sources[i].from = i
	}
	return sources, nil
}

// rebuild keeps the buffers of an array, and gives it another type and other children.
func rebuild(to arrow.DataType, sources ...source) source {
	return source{make: func(mem memory.Allocator, arr arrow.Array, _ int) (arrow.Array, error) {
		in := arr.Data()
		old := make([]arrow.Array, len(in.Children()))
		defer column.Release(old)
		for i, child := range in.Children() {
			old[i] = array.MakeFromData(child)
		}
		made, err := makeAll(mem, sources, old, in.Offset()+in.Len())
		defer column.Release(made)
		if err != nil {
			return nil, err
		}
		var children []arrow.ArrayData
		for _, child := range made {
			children = append(children, child.Data())
		}
		out := array.NewData(to, in.Len(), in.Buffers(), children, in.NullN(), in.Offset())
		defer out.Release()
		return array.MakeFromData(out), nil
	}}
}

// makeAll returns arrays that the caller releases, even after an error.
func makeAll(mem memory.Allocator, sources []source, have []arrow.Array, n int) (made []arrow.Array, err error) {
	made = make([]arrow.Array, len(sources))
	for i, s := range sources {
		var arr arrow.Array
		if s.from >= 0 {
			arr = have[s.from]
		}
		if made[i], err = s.make(mem, arr, n); err != nil {
			break
		}
	}
	return made, err
}
