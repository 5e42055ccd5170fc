package decode

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/scalar"
)

// decodeLists decodes JSON arrays. It passes the elements of all rows to decodeElements as one
// column. A row is bad if it is not an array or has a bad element.
func (d *decoder) decodeLists(f Format, dt *arrow.ListType, decodeElements func(*decoder, Format, arrow.DataType) arrow.ArrayData) arrow.ArrayData {
	offsetBuffer, offsets := pool.Buffer[int32](d.mem, d.Len+1)
	offsets[0] = 0
	ends := offsets[1:]
	child := d.child(d.Elements(d.depth, func(row, end int, state raw.ArrayState) {
		ends[row] = int32(end)
		switch state {
		case raw.NullArray:
			d.setNull(row)
		case raw.MalformedArray:
			d.reject(row)
		}
	}))

	f.Type = f.Type.Elem()
	f.Numbers.DecimalMark = 0 // The elements are JSON, whatever the file is.
	elements := decodeElements(&child, f, dt.Elem())
	for _, element := range child.badRows {
		row, _ := slices.BinarySearch(ends, int32(element+1))
		d.badRows = append(d.badRows, row)
	}
	d.sortBadRows()
	return d.finishNested(dt, []arrow.ArrayData{elements}, offsetBuffer)
}

// decodeStructs decodes JSON objects. It gathers the values of each key into a column. A row is
// bad if it is not an object, has an unknown or repeated key, or has a bad value.
func (d *decoder) decodeStructs(f Format, dt *arrow.StructType) arrow.ArrayData {
	objects, malformed := d.AsJSON(d.depth)
	d.badRows = append(d.badRows, malformed...)

	width := len(f.Struct.names)
	grid := make([]raw.Cell, max(d.Len, 1)*width)
	for row := range d.Len {
		object := objects.At(row)
		if object.Size == 0 {
			d.setNull(row)
			continue
		}
		values, field := grid[row*width:][:width], -1
		fits := objects.IsObject(object) && objects.EachMember(object, d.depth, func(key []byte, value raw.Cell) bool {
			field = f.Struct.find(key, field+1)
			if field < 0 || values[field].Start != 0 {
				return false
			}
			values[field] = value
			return true
		})
		if !fits {
			d.reject(row)
		}
	}

	children := make([]arrow.ArrayData, width)
	for i, fieldFormat := range f.Struct.formats {
		child := d.child(raw.NewJSONColumn(objects.Text, grid[i:], width, d.Len))
		children[i] = child.decodeField(fieldFormat, dt.Field(i).Type)
		d.badRows = append(d.badRows, child.badRows...)
	}
	d.sortBadRows()
	return d.finishNested(dt, children)
}

// sortBadRows sorts the bad rows and removes duplicates.
func (d *decoder) sortBadRows() {
	slices.Sort(d.badRows)
	d.badRows = slices.Compact(d.badRows)
}

// decodeField is like decode for a field of a struct. If the type of the field was inferred,
// a value is bad unless it would be written back as the same JSON.
func (d *decoder) decodeField(f Format, dt arrow.DataType) arrow.ArrayData {
	kind := f.Type.Kind()
	if kind == connector.KindArray {
		return d.decodeLists(f, dt.(*arrow.ListType), (*decoder).decodeField)
	}
	if f.Inferred {
		for row := range d.Len {
			if cell := d.At(row); cell.Size != 0 && !roundTrips(d.Text, cell, kind) {
				d.badRows = append(d.badRows, row)
			}
		}
	}
	return d.decode(f, dt)
}

// roundTrips reports whether a JSON value other than null keeps its JSON type when it is read
// as kind and written again. A string field rejects a number, which would sort as text.
func roundTrips(text []byte, cell raw.Cell, kind connector.Kind) bool {
	switch kind {
	case connector.KindString:
		return cell.IsQuoted()
	case connector.KindDate:
		return IsISODateString(text, cell)
	case connector.KindBool, connector.KindInt64, connector.KindDecimal:
		return !cell.IsQuoted()
	case connector.KindFloat64:
		return !cell.IsQuoted() || raw.IsNonFinite(cell.In(text))
	}
	return true
}

// IsISODateString reports whether a JSON value is a string that is exactly YYYY-MM-DD.
func IsISODateString(text []byte, cell raw.Cell) bool {
	if cell.Size != uint32(len(time.DateOnly))|raw.Quoted {
		return false
	}
	_, ok := scalar.ParseDate(cell.In(text))
	return ok
}

// decodeContentRefs decodes JSON objects with the keys connection, resource and version.
func (d *decoder) decodeContentRefs(dt *arrow.StructType) arrow.ArrayData {
	builder := array.NewStructBuilder(pool.Zeroed(d.mem), dt)
	defer builder.Release()
	for row := range d.Len {
		value := d.Trimmed(row)
		ref, ok := parseContentRef(value)
		builder.Append(ok)
		if !ok {
			if value != nil {
				d.badRows = append(d.badRows, row)
			}
			continue
		}
		for i, part := range []*string{ref.Connection, ref.Resource, ref.Version} {
			field := builder.FieldBuilder(i).(*array.StringBuilder)
			if part == nil {
				field.AppendNull()
			} else {
				field.Append(*part)
			}
		}
	}
	refs := builder.NewArray()
	defer refs.Release()
	refs.Data().Retain()
	return refs.Data()
}

type contentRef struct{ Connection, Resource, Version *string }

func parseContentRef(value []byte) (ref contentRef, ok bool) {
	if !bytes.HasPrefix(value, []byte("{")) {
		return ref, false
	}
	dec := json.NewDecoder(bytes.NewReader(value))
	dec.DisallowUnknownFields()
	ok = dec.Decode(&ref) == nil && dec.InputOffset() == int64(len(value))
	return ref, ok
}
