package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// toPhysical brings the values of s from Arrow's layout to Parquet's.
func (s *stripe) toPhysical() error {
	if s.values == nil {
		s.values = encoding.NewValues(pool.Allocator, s.width)
		return nil
	}
	if err := s.checkCalendar(s.values); err != nil {
		return err
	}
	convert := s.reversion()
	if convert == nil {
		return nil
	}
	in := s.values
	defer in.Release()
	if s.values = encoding.NewValues(pool.Allocator, s.width); s.width == 0 {
		return s.writeVaryingDecimals(s.values, in) // No other type changes to a varying width.
	}
	return convert(s.values.Extend(in.Len), in)
}

// reversion returns nil if the two layouts are the same.
func (s *stripe) reversion() func(out []byte, in *encoding.Values) error {
	if s.restored && !s.isInt96() {
		return nil
	}
	switch dt := s.source.(type) {
	case *arrow.Int8Type:
		return widen[int8]
	case *arrow.Uint8Type:
		return widen[uint8]
	case *arrow.Int16Type:
		return widen[int16]
	case *arrow.Uint16Type:
		return widen[uint16]
	case arrow.DecimalType:
		return s.writeDecimals
	case *arrow.Date64Type:
		return toDays
	case *arrow.Time32Type:
		if dt.Unit == arrow.Second {
			return toMillis[int32]
		}
	case *arrow.TimestampType:
		if s.isInt96() {
			return func(out []byte, in *encoding.Values) error { return writeInt96(out, in, dt.Unit) }
		}
		if dt.Unit == arrow.Second {
			return toMillis[int64]
		}
	}
	return nil
}

func widen[T int8 | uint8 | int16 | uint16](out []byte, in *encoding.Values) error {
	wide := encoding.Cast[int32](out)
	for i, n := range encoding.Cast[T](in.Data.Bytes()) {
		wide[i] = int32(n)
	}
	return nil
}

func toMillis[T int32 | int64](out []byte, in *encoding.Values) error {
	millis := encoding.Cast[T](out)
	for i, seconds := range encoding.Cast[T](in.Data.Bytes()) {
		if millis[i] = seconds * 1000; millis[i]/1000 != seconds {
			return connector.Errorf(connector.ErrInvalid, "%d seconds are too many to store as milliseconds", seconds)
		}
	}
	return nil
}

func toDays(out []byte, in *encoding.Values) error {
	const millisPerDay = nanosPerDay / 1_000_000
	days := encoding.Cast[int32](out)
	for i, millis := range encoding.Cast[int64](in.Data.Bytes()) {
		if days[i] = int32(millis / millisPerDay); int64(days[i])*millisPerDay != millis {
			return connector.Errorf(connector.ErrInvalid, "%d milliseconds are not a date", millis)
		}
	}
	return nil
}
