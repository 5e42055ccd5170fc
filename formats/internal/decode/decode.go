package decode

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/scalar"
)

// Options are the settings of [Column] that do not depend on the type.
type Options struct {
	Allocator memory.Allocator
	MaxDepth  int  // the limit on the nesting of JSON values
	Amounts   bool // accept amounts such as $5.00 as numbers, unless the format is strict
}

// A Result is a decoded column.
type Result struct {
	// Data has a row for each cell. The caller must release it.
	Data arrow.ArrayData
	// BadRows lists the rows that do not fit the type. The value or the part of it that
	// does not fit is NULL in Data.
	BadRows []int
	// Retried says that some number or date could not be parsed just as it stood.
	Retried bool
	// Currencies lists the first amount that has a currency, and each later change of currency.
	Currencies []CurrencyChange
}

// A CurrencyChange is a row whose amount has a different currency than the amount before it.
type CurrencyChange struct {
	Row      int
	Currency string
}

// Column decodes cells to an array of the type dt, which must be the Arrow form of f.Type.
func Column(cells *raw.Column, f Format, dt arrow.DataType, o Options) Result {
	d := decoder{Column: cells, mem: o.Allocator, depth: o.MaxDepth, acceptAmounts: o.Amounts}
	data := d.decode(f, dt)
	return Result{Data: data, BadRows: d.badRows, Retried: d.retried, Currencies: d.currencies}
}

// A decoder builds one array from one column. It cannot be reused.
type decoder struct {
	*raw.Column
	mem           memory.Allocator
	depth         int // the levels of nesting that are still allowed
	acceptAmounts bool

	validity     *memory.Buffer // nil until the first NULL
	validityBits []byte         // the bytes of validity
	nulls        int

	// These fields become those of the Result.
	badRows    []int
	retried    bool
	currencies []CurrencyChange

	ungrouped, amount []byte // scratch space
}

// child returns a decoder for values that are nested within those of d.
func (d *decoder) child(cells *raw.Column) decoder {
	return decoder{Column: cells, mem: d.mem, depth: d.depth - 1}
}

func (d *decoder) decode(f Format, dt arrow.DataType) arrow.ArrayData {
	f.Numbers.JSON = d.JSON
	scale := f.Type.Scale()
	switch f.Type.Kind() {
	case connector.KindInt64:
		return d.finish(dt, parseWithSIMD(d, f, scalar.ParseInt, f.Numbers.ParseInt64))
	case connector.KindFloat64:
		parse := f.Numbers.Float64Parser()
		return d.finish(dt, parseWithSIMD(d, f, parse, parse))
	case connector.KindDecimal:
		if f.Type.Precision() > decimal128.MaxPrecision {
			parse := f.Numbers.Decimal256Parser(f.Type.Precision(), scale)
			return d.finish(dt, parseEach(d, f.Numbers, parse, parse))
		}
		parse := f.Numbers.Decimal128Parser(f.Type.Precision(), scale)
		return d.finish(dt, parseWithSIMD(d, f, parse, parse))
	case connector.KindBool:
		return d.finish(dt, d.parseBools(f.Inferred))
	case connector.KindDate:
		return d.finish(dt, parseWithSIMD(d, f, f.Dates.FastDateParser(), f.Dates.ParseDate))
	case connector.KindTime:
		if dt.ID() == arrow.TIME32 {
			parse := datefmt.TimeParser[int32](scale)
			return d.finish(dt, parseEach(d, f.Numbers, parse, parse))
		}
		parse := datefmt.TimeParser[int64](scale)
		return d.finish(dt, parseEach(d, f.Numbers, parse, parse))
	case connector.KindTimestamp, connector.KindDatetime:
		parse := f.Dates.TimestampParser(f.Type.Kind() == connector.KindTimestamp, scale)
		return d.finish(dt, parseWithSIMD(d, f, parse, parse))
	case connector.KindBytes:
		return d.decodeVariableWidth(dt, d.appendBytes)
	case connector.KindJSON:
		return d.decodeVariableWidth(dt, d.appendJSON)
	case connector.KindArray:
		return d.decodeLists(f, dt.(*arrow.ListType), (*decoder).decode)
	case connector.KindStruct:
		return d.decodeStructs(f, dt.(*arrow.StructType))
	case connector.KindContentRef:
		return d.decodeContentRefs(dt.(*arrow.StructType))
	}
	return d.decodeStrings(dt)
}

// reject records that a row does not fit the type, and makes it NULL.
func (d *decoder) reject(row int) {
	d.badRows = append(d.badRows, row)
	d.setNull(row)
}

func (d *decoder) setNull(row int) {
	if d.validity == nil {
		d.allocateValidity()
	}
	d.validityBits[row>>3] &^= 1 << (row & 7)
	d.nulls++
}

// setEmptyCellsNull makes NULL of the cells whose Size is 0, of which there must be exactly
// count. Clearing their bits here, eight at a time, lets the parsing loops merely count them.
func (d *decoder) setEmptyCellsNull(count int) {
	if count == 0 {
		return
	}
	if d.validity == nil {
		d.allocateValidity()
	}
	d.nulls += count
	cells, stride, at := d.Cells, d.Stride, 0
	for i := range d.validityBits {
		var empty uint64
		for bit := range uint(min(8, d.Len-8*i)) {
			empty |= oneIfEmpty(cells[at]) << (bit & 7)
			at += stride
		}
		d.validityBits[i] &^= byte(empty)
	}
}

// oneIfEmpty returns 1 if the Size of cell is 0, and otherwise 0, without a branch.
func oneIfEmpty(cell raw.Cell) uint64 { return (uint64(cell.Size) - 1) >> 63 }

// allocateValidity creates the validity bitmap, with every row valid.
func (d *decoder) allocateValidity() {
	d.validity, d.validityBits = pool.Buffer[byte](d.mem, int(bitutil.BytesForBits(int64(d.Len))))
	memory.Set(d.validityBits, 0xff)
}

// finish builds the array, which takes ownership of the buffers.
func (d *decoder) finish(dt arrow.DataType, buffers ...*memory.Buffer) arrow.ArrayData {
	return d.finishNested(dt, nil, buffers...)
}

// finishNested builds the array, which takes ownership of the children and the buffers.
func (d *decoder) finishNested(dt arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
	buffers = append([]*memory.Buffer{d.validity}, buffers...)
	data := array.NewData(dt, d.Len, buffers, children, d.nulls, 0)
	memory.ReleaseBuffers(buffers)
	for _, child := range children {
		child.Release()
	}
	return data
}
