package column

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// parseKernel returns a kernel that parses the text of each string or number.
func parseKernel[D any](to arrow.DataType, parse func(text []byte) (D, bool)) kernel {
	return withText(func(mem memory.Allocator, in arrow.ArrayData, text func(int) []byte) (arrow.ArrayData, error) {
		return convertEach(mem, in, to, func(row int) (D, bool) { return parse(text(row)) })
	})
}

// withText returns a kernel that calls k with a function for the text of each row. That text is valid
// until the function is called again.
func withText(k func(memory.Allocator, arrow.ArrayData, func(row int) []byte) (arrow.ArrayData, error)) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		arr := array.MakeFromData(in)
		defer arr.Release()
		f, err := exactText(arr)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
		}
		var scratch []byte
		return k(mem, in, func(row int) []byte {
			scratch = f(scratch[:0], row)
			return scratch
		})
	}
}

// fromText returns the kernel that parses strings, or the text of numbers, as the type to.
func fromText(to arrow.DataType) kernel {
	switch family := familyOf(to); {
	case isUUID(to):
		return parseKernel(to, parseUUID)
	case family == boolFamily:
		return parseKernel(to, scalar.ParseBool).packed(to)
	case family == timeOfDayFamily || family == timestampFamily:
		return withText(func(mem memory.Allocator, in arrow.ArrayData, text func(int) []byte) (arrow.ArrayData, error) {
			return convertEachTick(mem, in, to, func(row int) (int64, bool) { return parseTicks(text(row), to, family) })
		})
	case arrow.IsDecimal(to.ID()):
		return decimalFromText(to.(arrow.DecimalType))
	case arrow.IsFloating(to.ID()):
		return chain(parseKernel(float64Type, parseFloat), fromFloat64(to))
	case to.ID() == arrow.UINT64:
		return parseKernel(to, func(text []byte) (uint64, bool) {
			v, ok := scalar.ParseDecimal(text, '.', 20, 0)
			return v.LowBits(), ok && v.HighBits() == 0
		})
	}
	return chain(parseKernel(int64Type, func(text []byte) (int64, bool) { return scalar.ParseWhole(text, '.') }), fromInt64(to))
}

// packed takes a kernel that writes one byte for each bool, and packs those into Arrow's bitmap.
func (k kernel) packed(to arrow.DataType) kernel {
	return chain(k, func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		out := builderLike(mem, in)
		defer out.release()
		values := valuesOf[bool](in, 1)
		out.add(newBitmap(mem, in.Len(), func(row int) bool { return values[row] }))
		return out.data(to), nil
	})
}

func decimalFromText(to arrow.DecimalType) kernel {
	precision, scale := int(to.GetPrecision()), int(to.GetScale())
	parse := func(text []byte) (decimal128.Num, bool) { return scalar.ParseDecimal(text, '.', precision, scale) }
	switch {
	case scale < 0:
		return nil
	case to.ID() == arrow.DECIMAL32:
		return parseKernel(to, func(text []byte) (int32, bool) { v, ok := parse(text); return int32(v.LowBits()), ok })
	case to.ID() == arrow.DECIMAL64:
		return parseKernel(to, func(text []byte) (int64, bool) { v, ok := parse(text); return int64(v.LowBits()), ok })
	case to.ID() == arrow.DECIMAL128:
		return parseKernel(to, parse)
	}
	return parseKernel(to, func(text []byte) (decimal256.Num, bool) { return scalar.ParseDecimal256(text, '.', precision, scale) })
}

// parseFloat accepts a number only if a float64 prints as that number, like 0.1, or is exactly that number,
// like 2^60.
func parseFloat(text []byte) (float64, bool) {
	const alwaysShortest = 15 // A float64 prints any number of so many digits as it was.
	f, faithful, ok := scalar.ParseFloat(text, '.')
	if !ok || len(text) <= alwaysShortest || f == 0 {
		return f, ok && faithful
	}
	exact, ok := new(big.Rat).SetString(string(text))
	printed, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64))
	return f, ok && (exact.Cmp(printed) == 0 || exact.Cmp(new(big.Rat).SetFloat64(f)) == 0)
}

func parseTicks(text []byte, to arrow.DataType, family family) (int64, bool) {
	parse := scalar.ParseTimestamp
	if family == timeOfDayFamily {
		parse = scalar.ParseTime
	}
	m, ok := parse(text)
	if !ok || m.Zoned && !hasTimeZone(to) {
		return 0, false
	}
	switch to.ID() {
	case arrow.DATE32:
		const seconds = int64(day / time.Second)
		return m.Seconds / seconds, m.Nanos == 0 && m.Seconds%seconds == 0
	case arrow.DATE64:
		return m.Ticks(3)
	}
	return m.Ticks(3 * int(to.(arrow.TemporalWithUnit).TimeUnit()))
}

func parseUUID(text []byte) (id [16]byte, ok bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return id, false
	}
	_, err := hex.Decode(id[:], slices.Concat(text[:8], text[9:13], text[14:18], text[19:23], text[24:]))
	return id, err == nil
}
