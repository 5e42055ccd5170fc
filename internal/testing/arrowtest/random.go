// Package arrowtest helps tests that work with Arrow data.
//
// A [Random] generates reproducible arrays and batches of any type. [Rows] and [Equal] compare
// streams by their rows, however those are divided into batches. [Allocator] detects leaks.
package arrowtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

// Types has every kind of column type, in each of its layouts.
var Types = []connector.Type{
	connector.String, connector.Int64, connector.Float64, connector.Bool, connector.Date,
	connector.Decimal(9, 2), connector.Decimal(18, 0), connector.Decimal(38, 10), connector.Decimal(5, 5), connector.Decimal(76, 20),
	connector.Time.WithDigits(3), connector.Time.WithDigits(6), connector.Time.WithDigits(9),
	connector.Timestamp.WithDigits(3), connector.Timestamp.WithDigits(6), connector.Timestamp.WithDigits(9),
	connector.Datetime.WithDigits(3), connector.Datetime.WithDigits(6), connector.Datetime.WithDigits(9),
	connector.Bytes, connector.JSON, connector.Content,
	connector.Array(connector.String), connector.Array(connector.Date), connector.Array(connector.Array(connector.Int64)),
}

// NativeTypes are Arrow types that a file may have, but that a scan converts to one of [Types].
var NativeTypes = []arrow.DataType{
	arrow.Null, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32,
	&arrow.Decimal32Type{Precision: 7, Scale: 2}, &arrow.Decimal64Type{Precision: 15, Scale: 4}, &arrow.Decimal256Type{Precision: 20, Scale: 3},
	arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Time32s,
	&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Kolkata"},
	arrow.BinaryTypes.LargeString, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView,
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, extensions.NewUUIDType(),
	&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String},
	arrow.ListOf(arrow.PrimitiveTypes.Int32), arrow.LargeListOf(arrow.BinaryTypes.LargeString),
	arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), arrow.ListViewOf(arrow.PrimitiveTypes.Int16),
	pointStruct, arrow.ListOf(pointStruct), arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32),
	arrow.MapOf(arrow.PrimitiveTypes.Int32, arrow.ListOf(arrow.FixedWidthTypes.Date32)),
}

// ArrowTypes returns [NativeTypes], and then [Types] in their Arrow form.
func ArrowTypes() []arrow.DataType {
	types := slices.Clone(NativeTypes)
	for _, t := range Types {
		types = append(types, t.Arrow())
	}
	return types
}

var pointStruct = arrow.StructOf(
	arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	arrow.Field{Name: "label", Type: arrow.BinaryTypes.String, Nullable: true},
)

// A Random makes data in which NULLs and edge values are common. Everything that it returns
// is released when the test ends, so retain a value before passing it to code that will release it.
type Random struct {
	*rand.Rand

	// Mem is a checked allocator, which the test may use too.
	Mem memory.Allocator

	// Finite leaves out NaN and the infinities, which JSON cannot carry.
	Finite bool

	t testing.TB
}

// New returns a Random. The same seed always gives the same data.
func New(t testing.TB, seed int) *Random {
	return &Random{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), Mem: Allocator(t), t: t}
}

// Allocator returns an allocator that fails the test if any of its memory is not freed by the end.
func Allocator(t testing.TB) memory.Allocator {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

// Pick returns one of values.
func Pick[T any](r *Random, values ...T) T { return values[r.IntN(len(values))] }

// Columns returns one to six columns of [Types], named c0, c1 and so on.
func (r *Random) Columns() connector.Columns {
	columns := make(connector.Columns, 1+r.IntN(6))
	for i := range columns {
		columns[i] = connector.Column{Name: fmt.Sprint("c", i), Type: Pick(r, Types...)}
	}
	return columns
}

// NativeSchema is like Columns, with half of its types from [NativeTypes].
func (r *Random) NativeSchema() *arrow.Schema {
	fields := r.Columns().Schema().Fields()
	for i := range fields {
		fields[i].Type = Pick(r, fields[i].Type, Pick(r, NativeTypes...))
	}
	return arrow.NewSchema(fields, nil)
}

// Array returns n values, often as a slice of a larger array.
func (r *Random) Array(dt arrow.DataType, n int) arrow.Array {
	return r.array(dt, n, Pick(r, 0, 0, 0.1, 0.1, 0.1, 0.5, 0.5, 1))
}

// array is Array with a given probability that a value is NULL.
func (r *Random) array(dt arrow.DataType, n int, nullChance float64) arrow.Array {
	b := array.NewBuilder(r.Mem, dt)
	defer b.Release()
	before := Pick(r, 0, r.IntN(12))
	for range before + n + Pick(r, 0, 3) {
		r.appendValue(b, nullChance)
	}
	whole := b.NewArray()
	defer whole.Release()
	arr := array.NewSlice(whole, int64(before), int64(before+n))
	r.t.Cleanup(arr.Release)
	return arr
}

// Batch returns n rows.
func (r *Random) Batch(schema *arrow.Schema, n int) arrow.RecordBatch {
	columns := make([]arrow.Array, schema.NumFields())
	for i, f := range schema.Fields() {
		if f.Nullable {
			columns[i] = r.Array(f.Type, n)
		} else {
			columns[i] = r.array(f.Type, n, 0)
		}
	}
	batch := array.NewRecordBatch(schema, columns, int64(n))
	r.t.Cleanup(batch.Release)
	return batch
}

// Batches returns n rows in a few batches, of which some may be empty.
func (r *Random) Batches(schema *arrow.Schema, n int) []arrow.RecordBatch {
	var batches []arrow.RecordBatch
	for n > 0 {
		size := Pick(r, n, r.IntN(n+1), r.IntN(n+1))
		batches = append(batches, r.Batch(schema, size))
		n -= size
	}
	return batches
}
