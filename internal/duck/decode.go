package duck

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A draft is the parts of an array that is being made from some rows of a vector.
type draft struct {
	mem memory.Allocator
	v   api.Vector
	selection
	valid    validity // of the selection
	buffers  []*memory.Buffer
	children []arrow.ArrayData
}

// grow adds a buffer of n elements, of arbitrary content.
func grow[T any](a *draft, n int) []T {
	buffer, values := pool.Buffer[T](a.mem, n)
	a.buffers = append(a.buffers, buffer)
	return values
}

func (a *draft) release() {
	memory.ReleaseBuffers(a.buffers)
	for _, child := range a.children {
		child.Release()
	}
}

// decode returns the selected rows of a flat vector, for the caller to release.
func (d *decoder) decode(mem memory.Allocator, v api.Vector, s selection) (arrow.ArrayData, error) {
	if d.id == api.TypeSQLNull {
		return array.NewData(d.dt, s.n, []*memory.Buffer{nil}, nil, s.n, 0), nil
	}
	a := &draft{mem: mem, v: v, selection: s}
	defer a.release()
	nulls := a.nulls()
	if err := d.values(a); err != nil {
		return nil, err
	}
	return array.NewData(d.dt, s.n, a.buffers, a.children, nulls, 0), nil
}

// nulls adds the bitmap, and counts the NULLs.
func (a *draft) nulls() int {
	from := validityOf(a.v)
	if from == nil || a.n == 0 {
		a.buffers = append(a.buffers, nil)
		return 0
	}
	bits := grow[byte](a, (a.n+7)/8)
	if a.valid = &bits[0]; a.rows == nil {
		copy(bits, bitmap(from, a.n))
	}
	for i, row := range a.rows {
		bitutil.SetBitTo(bits, i, isValid(from, row))
	}
	return a.n - bitutil.CountSetBits(bits, 0, a.n)
}

func (d *decoder) values(a *draft) error {
	switch d.id {
	case api.TypeBoolean:
		bits := grow[byte](a, (a.n+7)/8)
		for i, b := range gather[byte](a.v, a.selection) {
			bitutil.SetBitTo(bits, i, b != 0)
		}
		return nil
	case api.TypeVarchar, api.TypeBlob:
		cells := gather[cell](a.v, a.selection)
		return a.strings(func(i int) []byte { return cells[i].bytes() })
	case api.TypeUUID:
		ids := gather[wide](a.v, a.selection)
		return a.strings(func(i int) []byte { return spellUUID(ids[i]) })
	case api.TypeEnum:
		codes := a.integers(d.physical, make([]wide, a.n))
		return a.strings(func(i int) []byte { return d.labels[codes[i].low] })
	case api.TypeDecimal, api.TypeHugeInt:
		return d.decimals(a)
	case api.TypeList, api.TypeMap, api.TypeArray:
		return d.lists(a)
	case api.TypeStruct:
		for i := range d.children {
			if err := a.child(&d.children[i], api.StructVectorGetChild(a.v, api.IdxT(i)), a.selection); err != nil {
				return err
			}
		}
		return nil
	}
	return d.twin(a)
}

func (a *draft) child(d *decoder, v api.Vector, s selection) error {
	child, err := d.decode(a.mem, v, s)
	if err == nil {
		a.children = append(a.children, child)
	}
	return err
}

// twin copies values that Arrow lays out alike, and refuses those that only DuckDB has.
func (d *decoder) twin(a *draft) error {
	switch dt := d.dt.(type) {
	case *arrow.Date32Type:
		return refuse(a, copied[int32](a), "an infinite date", func(days int32) bool { return days == math.MaxInt32 || days == -math.MaxInt32 })
	case *arrow.TimestampType:
		if dt.Unit != arrow.Nanosecond { // There they are also real instants, which files use for "for ever".
			return refuse(a, copied[int64](a), "an infinite timestamp", isInfinite)
		}
	case *arrow.Time64Type:
		day := int64(24 * time.Hour / dt.Unit.Multiplier())
		return refuse(a, copied[int64](a), "the time 24:00:00", func(ticks int64) bool { return ticks >= day })
	}
	switch d.dt.(arrow.FixedWidthDataType).Bytes() {
	case 1:
		copied[int8](a)
	case 2:
		copied[int16](a)
	case 4:
		copied[int32](a)
	default:
		copied[int64](a)
	}
	return nil
}

func copied[T any](a *draft) []T {
	values := grow[T](a, a.n)
	copy(values, gather[T](a.v, a.selection))
	return values
}

func refuse[T any](a *draft, values []T, what string, is func(T) bool) error {
	for i, value := range values {
		if is(value) && isValid(a.valid, i) {
			return connector.Errorf(connector.ErrUnsupported, "no column type holds %s", what)
		}
	}
	return nil
}

func (d *decoder) decimals(a *draft) error {
	values := a.integers(d.physical, grow[wide](a, a.n))
	if d.id != api.TypeHugeInt {
		return nil
	}
	return refuse(a, values, "a HUGEINT of 39 digits", func(w wide) bool {
		return w.high == math.MinInt64 || !decimal128.New(w.high, w.low).FitsInPrecision(maxDigits)
	})
}

// integers widens the selected values into to, and returns that.
func (a *draft) integers(physical api.Type, to []wide) []wide {
	switch physical {
	case api.TypeUTinyInt:
		widen(to, gather[uint8](a.v, a.selection))
	case api.TypeUSmallInt:
		widen(to, gather[uint16](a.v, a.selection))
	case api.TypeSmallInt:
		widen(to, gather[int16](a.v, a.selection))
	case api.TypeInteger, api.TypeUInteger:
		widen(to, gather[int32](a.v, a.selection))
	case api.TypeBigInt:
		widen(to, gather[int64](a.v, a.selection))
	default:
		copy(to, gather[wide](a.v, a.selection))
	}
	return to
}

func widen[T uint8 | uint16 | int16 | int32 | int64](to []wide, from []T) {
	for i, value := range from {
		to[i] = wide{uint64(value), int64(value) >> 63}
	}
}

// spellUUID undoes the flip of the top bit, by which DuckDB makes them sort as text.
func spellUUID(w wide) []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(w.high)^1<<63), w.low)
	return fmt.Appendf(nil, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// offsets adds those of rows that have some length each, and a NULL none.
func (a *draft) offsets(length func(i int) int) ([]int32, error) {
	offsets, total := grow[int32](a, a.n+1), 0
	for i := range a.n {
		if offsets[i] = int32(total); isValid(a.valid, i) {
			total += length(i)
		}
	}
	if offsets[a.n] = int32(total); total > math.MaxInt32 {
		return nil, connector.Errorf(connector.ErrLimit, "%d values in a row take more than 2 GiB", a.n)
	}
	return offsets, nil
}

func (a *draft) strings(value func(i int) []byte) error {
	offsets, err := a.offsets(func(i int) int { return len(value(i)) })
	if err != nil {
		return err
	}
	text := grow[byte](a, int(offsets[a.n]))
	for i := range a.n {
		if offsets[i] < offsets[i+1] {
			copy(text[offsets[i]:], value(i))
		}
	}
	return nil
}

func (d *decoder) lists(a *draft) error {
	var elements api.Vector
	var spans []span
	if d.id == api.TypeArray {
		elements = api.ArrayVectorGetChild(a.v)
		for i := range a.n {
			spans = append(spans, span{uint64(a.at(i) * d.size), uint64(d.size)})
		}
	} else {
		elements, spans = api.ListVectorGetChild(a.v), gather[span](a.v, a.selection)
	}
	offsets, err := a.offsets(func(i int) int { return int(spans[i].length) })
	if err != nil {
		return err
	}
	s, packed := selection{n: int(offsets[a.n])}, true
	for i := range a.n {
		packed = packed && (offsets[i] == offsets[i+1] || spans[i].offset == uint64(offsets[i]))
	}
	for i := 0; i < a.n && !packed; i++ {
		for k := range int(offsets[i+1] - offsets[i]) {
			s.rows = append(s.rows, int(spans[i].offset)+k)
		}
	}
	return a.child(&d.children[0], elements, s)
}
