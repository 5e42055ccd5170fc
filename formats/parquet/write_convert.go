package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// toPhysical converts the values of s from Arrow's layout to that of the physical type.
func (s *columnStripe) toPhysical() error {
	if s.values == nil {
		s.values = encoding.NewValues(pool.Allocator, s.column.width)
		return nil
	}
	if err := s.column.checkCalendar(s.values); err != nil {
		return err
	}
	convert := s.physicalConversion()
	if convert == nil {
		return nil
	}
	in := s.values
	defer in.Release()
	s.values = encoding.NewValues(pool.Allocator, s.column.width)
	if s.column.width == 0 {
		return newDecimalConverter(s.column).toByteArrays(s.values, in) // Only decimals convert to BYTE_ARRAY.
	}
	return convert(s.values.Extend(in.Len), in)
}

// physicalConversion returns the conversion from Arrow's layout to that of the physical type, or nil
// if the two are the same.
func (s *columnStripe) physicalConversion() conversion {
	if s.column.hasStoredType && !s.column.isInt96() {
		return nil
	}
	switch dt := s.sourceType.(type) {
	case *arrow.Int8Type:
		return widenToInt32[int8]
	case *arrow.Uint8Type:
		return widenToInt32[uint8]
	case *arrow.Int16Type:
		return widenToInt32[int16]
	case *arrow.Uint16Type:
		return widenToInt32[uint16]
	case arrow.DecimalType:
		return newDecimalConverter(s.column).toFixedWidth
	case *arrow.Date64Type:
		return millisToDays
	case *arrow.Time32Type:
		if dt.Unit == arrow.Second {
			return secondsToMillis[int32]
		}
	case *arrow.TimestampType:
		if s.column.isInt96() {
			return func(out []byte, in *encoding.Values) error { return writeInt96(out, in, dt.Unit) }
		}
		if dt.Unit == arrow.Second {
			return secondsToMillis[int64]
		}
	}
	return nil
}

func widenToInt32[T int8 | uint8 | int16 | uint16](out []byte, in *encoding.Values) error {
	wide := encoding.Cast[int32](out)
	for i, n := range encoding.Cast[T](in.Data.Bytes()) {
		wide[i] = int32(n)
	}
	return nil
}

func secondsToMillis[T int32 | int64](out []byte, in *encoding.Values) error {
	millis := encoding.Cast[T](out)
	for i, seconds := range encoding.Cast[T](in.Data.Bytes()) {
		if millis[i] = seconds * 1000; millis[i]/1000 != seconds {
			return connector.Errorf(connector.ErrInvalid, "%d seconds are too many to store as milliseconds", seconds)
		}
	}
	return nil
}

func millisToDays(out []byte, in *encoding.Values) error {
	const millisPerDay = nanosPerDay / 1_000_000
	days := encoding.Cast[int32](out)
	for i, millis := range encoding.Cast[int64](in.Data.Bytes()) {
		if days[i] = int32(millis / millisPerDay); int64(days[i])*millisPerDay != millis {
			return connector.Errorf(connector.ErrInvalid, "the date64 value %d is not a whole number of days, or is out of range", millis)
		}
	}
	return nil
}
