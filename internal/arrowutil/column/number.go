package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

var int64Type, float64Type = arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64

type smallInt interface {
	int8 | int16 | int32 | uint8 | uint16 | uint32
}

// numberKernel converts between numeric types. It has direct loops for the common pairs. Any other pair goes
// through text, which is exact at every size.
func numberKernel(from, to arrow.DataType) kernel {
	if k := chain(toInt64(from), fromInt64(to)); k != nil {
		return k
	}
	if arrow.IsFloating(from.ID()) && arrow.IsFloating(to.ID()) {
		return chain(toFloat64(from), fromFloat64(to))
	}
	if dt, ok := to.(arrow.DecimalType); ok {
		if k := widenDecimal(from, dt); k != nil {
			return k
		}
	}
	return fromText(to)
}

func toInt64(from arrow.DataType) kernel {
	switch from.ID() {
	case arrow.INT8:
		return widenKernel[int8, int64](int64Type)
	case arrow.INT16:
		return widenKernel[int16, int64](int64Type)
	case arrow.INT32:
		return widenKernel[int32, int64](int64Type)
	case arrow.INT64:
		return relabelKernel(int64Type)
	case arrow.UINT8:
		return widenKernel[uint8, int64](int64Type)
	case arrow.UINT16:
		return widenKernel[uint16, int64](int64Type)
	case arrow.UINT32:
		return widenKernel[uint32, int64](int64Type)
	}
	return nil
}

func fromInt64(to arrow.DataType) kernel {
	switch to.ID() {
	case arrow.INT8:
		return narrowKernel[int8](to)
	case arrow.INT16:
		return narrowKernel[int16](to)
	case arrow.INT32:
		return narrowKernel[int32](to)
	case arrow.INT64:
		return relabelKernel(to)
	case arrow.UINT8:
		return narrowKernel[uint8](to)
	case arrow.UINT16:
		return narrowKernel[uint16](to)
	case arrow.UINT32:
		return narrowKernel[uint32](to)
	}
	return nil
}

func toFloat64(from arrow.DataType) kernel {
	switch from.ID() {
	case arrow.FLOAT16:
		return mapKernel(float64Type, func(h float16.Num) (float64, bool) { return halfValue(h), true })
	case arrow.FLOAT32:
		return widenKernel[float32, float64](float64Type)
	}
	return relabelKernel(float64Type)
}

// halfValue converts a half-precision float. It does not use h.Float32, which gets subnormal numbers wrong.
func halfValue(h float16.Num) float64 {
	if bits := h.Uint16(); bits&0x7c00 == 0 {
		return math.Copysign(float64(bits&0x3ff)*0x1p-24, float64(int16(bits)))
	}
	return float64(h.Float32())
}

func fromFloat64(to arrow.DataType) kernel {
	switch to.ID() {
	case arrow.FLOAT16:
		return mapKernel(to, func(f float64) (float16.Num, bool) {
			h := float16.New(float32(f))
			if math.Abs(f) < 0x1p-14 { // float16.New gets subnormal numbers wrong.
				h = float16.FromBits(uint16(math.Float64bits(f)>>63<<15) | uint16(math.Abs(f)*0x1p24))
			}
			return h, halfValue(h) == f || math.IsNaN(f)
		})
	case arrow.FLOAT32:
		return mapKernel(to, func(f float64) (float32, bool) { return float32(f), float64(float32(f)) == f || math.IsNaN(f) })
	}
	return relabelKernel(to)
}

// widenKernel converts to a type that holds every value, so it need not look at which rows are NULL.
func widenKernel[S smallInt | float32, D int64 | float64](to arrow.DataType) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		out := builderLike(mem, in)
		defer out.release()
		buf, wide := pool.Buffer[D](mem, in.Len())
		out.add(buf)
		for i, v := range valuesOf[S](in, 1)[:len(wide)] {
			wide[i] = D(v)
		}
		return out.data(to), nil
	}
}

func narrowKernel[D smallInt](to arrow.DataType) kernel {
	return mapKernel(to, func(v int64) (D, bool) { return D(v), int64(D(v)) == v })
}

// widenDecimal returns the kernel for a conversion to a decimal in which the unscaled integers stay
// the same, or nil for any other.
func widenDecimal(from arrow.DataType, to arrow.DecimalType) kernel {
	if from.ID() == arrow.UINT64 && to.ID() == arrow.DECIMAL128 && to.GetScale() == 0 && to.GetPrecision() >= 20 {
		return mapKernel(to, func(v uint64) (decimal128.Num, bool) { return decimal128.FromU64(v), true })
	}
	switch dt, ok := from.(arrow.DecimalType); {
	case !ok || dt.GetScale() != to.GetScale() || dt.GetPrecision() > to.GetPrecision():
		return nil
	case from.ID() == to.ID():
		return relabelKernel(to)
	case from.ID() == arrow.DECIMAL32 && to.ID() == arrow.DECIMAL128:
		return mapKernel(to, func(v int32) (decimal128.Num, bool) { return decimal128.FromI64(int64(v)), true })
	case from.ID() == arrow.DECIMAL64 && to.ID() == arrow.DECIMAL128:
		return mapKernel(to, func(v int64) (decimal128.Num, bool) { return decimal128.FromI64(v), true })
	}
	return nil
}
