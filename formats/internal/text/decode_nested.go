package text

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// list decodes JSON arrays: their elements are a column of their own.
func (d *decoder) list(r reading, dt *arrow.ListType) arrow.ArrayData {
	return d.listOf(r, dt, (*decoder).decode)
}

// listOf is list with a given way to decode the elements.
func (d *decoder) listOf(r reading, dt *arrow.ListType, decode func(*decoder, reading, arrow.DataType) arrow.ArrayData) arrow.ArrayData {
	buf, offsets := pool.Buffer[int32](d.mem, d.n+1)
	offsets[0] = 0
	inner := decoder{mem: d.mem, depth: d.depth - 1}
	inner.cells = d.elements(d.depth, func(row, end int, null, ok bool) {
		if offsets[row+1] = int32(end); null {
			d.setNull(row)
		} else if !ok {
			d.reject(row)
		}
	})
	r.typ, r.numerals.mark = r.typ.Elem(), 0
	elements := decode(&inner, r, dt.Elem())
	for _, element := range inner.bad {
		row, _ := slices.BinarySearch(offsets[1:], int32(element+1))
		d.bad = append(d.bad, row)
	}
	slices.Sort(d.bad)
	d.bad = slices.Compact(d.bad)
	return d.finishNested(dt, []arrow.ArrayData{elements}, buf)
}

func (d *decoder) contentRefs(dt *arrow.StructType) arrow.ArrayData {
	b := array.NewStructBuilder(pool.Zeroed(d.mem), dt)
	defer b.Release()
	for row := range d.n {
		value := d.trimmed(row)
		ref, ok := parseContentRef(value)
		if b.Append(ok); ok {
			for i, part := range []*string{ref.Connection, ref.Resource, ref.Version} {
				if field := b.FieldBuilder(i).(*array.StringBuilder); part == nil {
					field.AppendNull()
				} else {
					field.Append(*part)
				}
			}
		} else if value != nil {
			d.bad = append(d.bad, row)
		}
	}
	arr := b.NewArray()
	defer arr.Release()
	arr.Data().Retain()
	return arr.Data()
}

func parseContentRef(value []byte) (ref struct{ Connection, Resource, Version *string }, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(value))
	dec.DisallowUnknownFields()
	ok = bytes.HasPrefix(value, []byte("{")) && dec.Decode(&ref) == nil && dec.InputOffset() == int64(len(value))
	return ref, ok
}
