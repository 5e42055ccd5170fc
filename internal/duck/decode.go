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

// An arrayBuilder collects the buffers and children of an Arrow array that is made from the selected rows of a vector.
type arrayBuilder struct {
	mem    memory.Allocator
	vector api.Vector
	selection
	valid    validity // the validity of the selected rows
	buffers  []*memory.Buffer
	children []arrow.ArrayData
}

// addBuffer adds an uninitialized buffer of n elements, and returns it.
func addBuffer[T any](b *arrayBuilder, n int) []T {
	buffer, values := pool.Buffer[T](b.mem, n)
	b.buffers = append(b.buffers, buffer)
	return values
}

func (b *arrayBuilder) release() {
	memory.ReleaseBuffers(b.buffers)
	for _, child := range b.children {
		child.Release()
	}
}

// decode returns the selected rows of a flat vector, for the caller to release.
func (d *decoder) decode(mem memory.Allocator, v api.Vector, s selection) (arrow.ArrayData, error) {
	if d.id == api.TypeSQLNull {
		return array.NewData(d.dt, s.n, []*memory.Buffer{nil}, nil, s.n, 0), nil
	}
	b := &arrayBuilder{mem: mem, vector: v, selection: s}
	defer b.release()
	nulls := b.addValidity()
	if err := d.decodeValues(b); err != nil {
		return nil, err
	}
	return array.NewData(d.dt, s.n, b.buffers, b.children, nulls, 0), nil
}

// addValidity adds the validity bitmap, and returns the number of NULLs.
func (b *arrayBuilder) addValidity() int {
	from := validityOf(b.vector)
	if from == nil || b.n == 0 {
		b.buffers = append(b.buffers, nil)
		return 0
	}
	bits := addBuffer[byte](b, (b.n+7)/8)
	b.valid = &bits[0]
	if b.rows == nil {
		copy(bits, bitmap(from, b.n))
	}
	for i, row := range b.rows {
		bitutil.SetBitTo(bits, i, isValid(from, row))
	}
	return b.n - bitutil.CountSetBits(bits, 0, b.n)
}

// decodeValues adds the buffers and children that follow the validity bitmap.
func (d *decoder) decodeValues(b *arrayBuilder) error {
	switch d.id {
	case api.TypeBoolean:
		bits := addBuffer[byte](b, (b.n+7)/8)
		for i, value := range gather[byte](b.vector, b.selection) {
			bitutil.SetBitTo(bits, i, value != 0)
		}
		return nil
	case api.TypeVarchar, api.TypeBlob:
		values := gather[vectorString](b.vector, b.selection)
		return b.addStrings(func(i int) []byte { return values[i].bytes() })
	case api.TypeUUID:
		ids := gather[int128](b.vector, b.selection)
		return b.addStrings(func(i int) []byte { return formatUUID(ids[i]) })
	case api.TypeEnum:
		codes := b.widenIntegers(d.physical, make([]int128, b.n))
		return b.addStrings(func(i int) []byte { return d.labels[codes[i].low] })
	case api.TypeDecimal, api.TypeHugeInt:
		return d.decodeDecimals(b)
	case api.TypeList, api.TypeMap, api.TypeArray:
		return d.decodeLists(b)
	case api.TypeStruct:
		for i := range d.children {
			if err := b.addChild(&d.children[i], api.StructVectorGetChild(b.vector, api.IdxT(i)), b.selection); err != nil {
				return err
			}
		}
		return nil
	}
	return d.copyFixedWidth(b)
}

func (b *arrayBuilder) addChild(d *decoder, v api.Vector, s selection) error {
	child, err := d.decode(b.mem, v, s)
	if err == nil {
		b.children = append(b.children, child)
	}
	return err
}

// copyFixedWidth copies values that have the same layout in Arrow. It refuses the special values that only DuckDB has.
func (d *decoder) copyFixedWidth(b *arrayBuilder) error {
	switch dt := d.dt.(type) {
	case *arrow.Date32Type:
		return refuseValues(b, copyValues[int32](b), "an infinite date", func(days int32) bool { return days == math.MaxInt32 || days == -math.MaxInt32 })
	case *arrow.TimestampType:
		if dt.Unit != arrow.Nanosecond { // In nanoseconds the same two values are real timestamps, which files use to mean "forever".
			return refuseValues(b, copyValues[int64](b), "an infinite timestamp", isInfinite)
		}
	case *arrow.Time64Type:
		day := int64(24 * time.Hour / dt.Unit.Multiplier())
		return refuseValues(b, copyValues[int64](b), "the time 24:00:00", func(ticks int64) bool { return ticks >= day })
	}
	switch d.dt.(arrow.FixedWidthDataType).Bytes() {
	case 1:
		copyValues[int8](b)
	case 2:
		copyValues[int16](b)
	case 4:
		copyValues[int32](b)
	default:
		copyValues[int64](b)
	}
	return nil
}

func copyValues[T any](b *arrayBuilder) []T {
	values := addBuffer[T](b, b.n)
	copy(values, gather[T](b.vector, b.selection))
	return values
}

// refuseValues fails if isRefused is true for a value that is not NULL. what describes such a value.
func refuseValues[T any](b *arrayBuilder, values []T, what string, isRefused func(T) bool) error {
	for i, value := range values {
		if isRefused(value) && isValid(b.valid, i) {
			return connector.Errorf(connector.ErrUnsupported, "no column type holds %s", what)
		}
	}
	return nil
}

func (d *decoder) decodeDecimals(b *arrayBuilder) error {
	values := b.widenIntegers(d.physical, addBuffer[int128](b, b.n))
	if d.id != api.TypeHugeInt {
		return nil
	}
	return refuseValues(b, values, "a HUGEINT of 39 digits", func(w int128) bool {
		return w.high == math.MinInt64 || !decimal128.New(w.high, w.low).FitsInPrecision(maxDigits)
	})
}

// widenIntegers converts the selected integers to 128 bits, stores them in to, and returns to.
func (b *arrayBuilder) widenIntegers(physical api.Type, to []int128) []int128 {
	switch physical {
	case api.TypeUTinyInt:
		widen(to, gather[uint8](b.vector, b.selection))
	case api.TypeUSmallInt:
		widen(to, gather[uint16](b.vector, b.selection))
	case api.TypeSmallInt:
		widen(to, gather[int16](b.vector, b.selection))
	case api.TypeInteger, api.TypeUInteger:
		widen(to, gather[int32](b.vector, b.selection))
	case api.TypeBigInt:
		widen(to, gather[int64](b.vector, b.selection))
	default:
		copy(to, gather[int128](b.vector, b.selection))
	}
	return to
}

func widen[T uint8 | uint16 | int16 | int32 | int64](to []int128, from []T) {
	for i, value := range from {
		to[i] = int128{uint64(value), int64(value) >> 63}
	}
}

// formatUUID formats a UUID. DuckDB stores it with the top bit flipped, so that it sorts like its text.
func formatUUID(w int128) []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(w.high)^1<<63), w.low)
	return fmt.Appendf(nil, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// addOffsets adds the offsets buffer for rows of the given lengths. A NULL has length 0.
func (b *arrayBuilder) addOffsets(length func(i int) int) ([]int32, error) {
	offsets, total := addBuffer[int32](b, b.n+1), 0
	for i := range b.n {
		offsets[i] = int32(total)
		if isValid(b.valid, i) {
			total += length(i)
		}
	}
	offsets[b.n] = int32(total)
	if total > math.MaxInt32 {
		return nil, connector.Errorf(connector.ErrLimit, "%d consecutive values take more than 2 GiB", b.n)
	}
	return offsets, nil
}

func (b *arrayBuilder) addStrings(value func(i int) []byte) error {
	offsets, err := b.addOffsets(func(i int) int { return len(value(i)) })
	if err != nil {
		return err
	}
	text := addBuffer[byte](b, int(offsets[b.n]))
	for i := range b.n {
		if offsets[i] < offsets[i+1] {
			copy(text[offsets[i]:], value(i))
		}
	}
	return nil
}

func (d *decoder) decodeLists(b *arrayBuilder) error {
	var elements api.Vector
	var entries []listEntry
	if d.id == api.TypeArray {
		elements = api.ArrayVectorGetChild(b.vector)
		for i := range b.n {
			entries = append(entries, listEntry{uint64(b.at(i) * d.size), uint64(d.size)})
		}
	} else {
		elements, entries = api.ListVectorGetChild(b.vector), gather[listEntry](b.vector, b.selection)
	}
	offsets, err := b.addOffsets(func(i int) int { return int(entries[i].length) })
	if err != nil {
		return err
	}
	// If the lists lie one after another from the start of the child vector, no row list is needed.
	s, packed := selection{n: int(offsets[b.n])}, true
	for i := range b.n {
		packed = packed && (offsets[i] == offsets[i+1] || entries[i].offset == uint64(offsets[i]))
	}
	for i := 0; i < b.n && !packed; i++ {
		for k := range int(offsets[i+1] - offsets[i]) {
			s.rows = append(s.rows, int(entries[i].offset)+k)
		}
	}
	return b.addChild(&d.children[0], elements, s)
}
