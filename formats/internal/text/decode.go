package text

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A reading is the type of a column and the way its values are spelled.
type reading struct {
	typ      connector.Type // with its digits of a second settled
	inferred bool
	numerals numerals
	calendar calendar
	fields   *structReading // of a struct, or of those in an array
}

// quotesProtect tells whether quotes are how a value says that it is, say, the
// string "NA" and not NULL.
func (r reading) quotesProtect(json bool) bool {
	kind := r.typ.Kind()
	return !json && (kind == connector.KindString || kind == connector.KindBytes) || kind == connector.KindJSON
}

func (r reading) isNumeric() bool {
	kind := r.typ.Kind()
	return kind == connector.KindInt64 || kind == connector.KindFloat64 || kind == connector.KindDecimal
}

// A decoder turns the cells of one column of one block into an array.
type decoder struct {
	*cells
	mem   memory.Allocator
	depth int // the limit on nesting

	valid *memory.Buffer // nil until a NULL is found
	bits  []byte
	nulls int
	bad   []int // the rows that do not fit the type; they are NULL

	retried    bool             // a cell was not in the usual spelling
	amounts    bool             // a cell may be an amount, such as $5.00
	currencies []currencyChange // of the amounts

	digits, number []byte // scratch space
}

func (d *decoder) decode(r reading, dt arrow.DataType) arrow.ArrayData {
	r.numerals.json = d.json
	n, digits := r.numerals, r.typ.Scale()
	switch r.typ.Kind() {
	case connector.KindInt64:
		return d.finish(dt, plainFirst(d, r, scalar.ParseInt, n.int64))
	case connector.KindFloat64:
		parse := n.float64()
		return d.finish(dt, plainFirst(d, r, parse, parse))
	case connector.KindDecimal:
		if r.typ.Precision() > decimal128.MaxPrecision {
			return d.finish(dt, fixed(d, n, n.decimal256(r.typ.Precision(), digits)))
		}
		parse := n.decimal128(r.typ.Precision(), digits)
		return d.finish(dt, plainFirst(d, r, parse, parse))
	case connector.KindBool:
		return d.finish(dt, d.bools(r.inferred))
	case connector.KindDate:
		return d.finish(dt, plainFirst(d, r, r.calendar.usualDate(), r.calendar.date))
	case connector.KindTime:
		if dt.ID() == arrow.TIME32 {
			return d.finish(dt, fixed(d, n, timeOfDay[int32](digits)))
		}
		return d.finish(dt, fixed(d, n, timeOfDay[int64](digits)))
	case connector.KindTimestamp, connector.KindDatetime:
		parse := r.calendar.ticks(r.typ.Kind() == connector.KindTimestamp, digits)
		return d.finish(dt, plainFirst(d, r, parse, parse))
	case connector.KindBytes:
		return d.varying(dt, d.appendBytes)
	case connector.KindJSON:
		return d.varying(dt, d.appendJSON)
	case connector.KindArray:
		return d.list(r, dt.(*arrow.ListType))
	case connector.KindStruct:
		return d.structs(r, dt.(*arrow.StructType))
	case connector.KindContentRef:
		return d.contentRefs(dt.(*arrow.StructType))
	}
	return d.strings(dt)
}

// fixed parses values of a fixed width.
func fixed[T any](d *decoder, n numerals, parse func([]byte) (T, bool)) *memory.Buffer {
	return fixedFast(d, n, parse, parse)
}

// fixedFast tries each cell just as it stands with usual, which reads the usual
// spelling, and leaves what else it might be to retry.
func fixedFast[T any](d *decoder, n numerals, usual, parse func([]byte) (T, bool)) *memory.Buffer {
	buf, values := pool.Buffer[T](d.mem, d.n)
	text, grid, stride, empty := d.text, d.grid, d.stride, 0
	for row := range values {
		var value T
		if cell, ok := grid[row*stride], false; cell.Size == 0 {
			empty++
		} else if value, ok = usual(cell.In(text)); !ok {
			value = retry(d, row, n, parse)
		}
		values[row] = value
	}
	d.nullEmpty(empty)
	return buf
}

// retry parses a cell without its escapes, spaces and groups of digits, and then as an amount.
func retry[T any](d *decoder, row int, n numerals, parse func([]byte) (T, bool)) (none T) {
	text := d.trimmed(row)
	if text == nil {
		d.setNull(row)
		return none
	}
	d.retried = true
	if value, ok := parseGrouped(d, text, n, parse); ok {
		return value
	}
	if a, ok := parseAmount(text); ok && d.amounts && !n.strict {
		d.number = a.appendNumber(d.number[:0])
		if value, ok := parseGrouped(d, d.number, n, parse); ok {
			d.noteCurrency(row, a.currency)
			return value
		}
	}
	d.reject(row)
	return none
}

// parseGrouped parses text as it stands, or else without the marks between its groups of digits.
func parseGrouped[T any](d *decoder, text []byte, n numerals, parse func([]byte) (T, bool)) (value T, ok bool) {
	if value, ok = parse(text); ok {
		return value, true
	}
	if d.digits = n.ungroup(d.digits[:0], text); d.digits == nil {
		return value, false
	}
	return parse(d.digits)
}

func (d *decoder) bools(inferred bool) *memory.Buffer {
	parse := declaredBool
	if inferred {
		parse = scalar.ParseBool
	}
	wide := fixedFast(d, numerals{}, scalar.ParseBool, parse)
	defer wide.Release()
	buf, bits := pool.Buffer[byte](d.mem, (d.n+7)/8)
	clear(bits)
	for row, value := range wide.Bytes() {
		bits[row>>3] |= value << (row & 7)
	}
	return buf
}

// nullEmpty makes NULL of the empty cells, of which there are so many. It clears
// their bits eight at a time, which spares the loops that only count them.
func (d *decoder) nullEmpty(count int) {
	if count == 0 {
		return
	}
	if d.nulls += count; d.valid == nil {
		d.allValid()
	}
	grid, stride, at := d.grid, d.stride, 0
	for i := range d.bits {
		var empty uint64
		for bit := range uint(min(8, d.n-8*i)) {
			empty, at = empty|(uint64(grid[at].Size)-1)>>63<<(bit&7), at+stride
		}
		d.bits[i] &^= byte(empty)
	}
}

func (d *decoder) setNull(row int) {
	if d.valid == nil {
		d.allValid()
	}
	d.bits[row>>3] &^= 1 << (row & 7)
	d.nulls++
}

func (d *decoder) allValid() {
	d.valid, d.bits = pool.Buffer[byte](d.mem, int(bitutil.BytesForBits(int64(d.n))))
	memory.Set(d.bits, 0xff)
}

func (d *decoder) reject(row int) {
	d.bad = append(d.bad, row)
	d.setNull(row)
}

// finish makes the array, which takes over the buffers.
func (d *decoder) finish(dt arrow.DataType, buffers ...*memory.Buffer) arrow.ArrayData {
	return d.finishNested(dt, nil, buffers...)
}

func (d *decoder) finishNested(dt arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
	buffers = append([]*memory.Buffer{d.valid}, buffers...)
	data := array.NewData(dt, d.n, buffers, children, d.nulls, 0)
	memory.ReleaseBuffers(buffers)
	for _, child := range children {
		child.Release()
	}
	return data
}
