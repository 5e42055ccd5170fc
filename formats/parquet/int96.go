package parquet

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// INT96 is the deprecated timestamp type that Impala, Hive and Spark write:
//
//	nanoseconds within the day (8 bytes) | Julian day number (4 bytes)
//
// No Arrow type has both its range and its precision. So a column is read in nanoseconds if
// its values fit, and otherwise in microseconds.

const (
	julianEpoch = 2_440_588 // the Julian day number of 1970-01-01
	nanosPerDay = 86_400_000_000_000
)

// int96Ticks converts an INT96 value to ticks since 1970. It reports false if the value is not a
// whole number of ticks, or if that number overflows.
func int96Ticks(value []byte, nanosPerTick int64) (int64, bool) {
	nanos := int64(binary.LittleEndian.Uint64(value))
	day := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - julianEpoch
	ticksPerDay, ticksInDay := nanosPerDay/nanosPerTick, nanos/nanosPerTick

	// Compute day*ticksPerDay + ticksInDay in 128 bits. The operations are unsigned, so the high
	// word is corrected for each negative operand.
	high, low := bits.Mul64(uint64(day), uint64(ticksPerDay))
	low, carry := bits.Add64(low, uint64(ticksInDay), 0)
	signedHigh := int64(high) - (day>>63)&ticksPerDay + ticksInDay>>63 + int64(carry)
	fits := signedHigh == int64(low)>>63
	return int64(low), fits && nanos%nanosPerTick == 0
}

// readInt96 converts INT96 values to timestamps of the given unit. It fails if that loses anything.
func readInt96(out []byte, in *encoding.Values, unit arrow.TimeUnit) error {
	ticks, nanosPerTick := encoding.Cast[int64](out), int64(unit.Multiplier())
	for i, value := range in.All {
		var ok bool
		if ticks[i], ok = int96Ticks(value, nanosPerTick); !ok {
			return corruptf("no time unit can hold all of the column's INT96 timestamps: nanoseconds only cover the years 1678 to 2261, and microseconds would lose digits or range")
		}
	}
	return nil
}

// readTruncatedInt96 converts INT96 values to microseconds, rounding down.
func readTruncatedInt96(out []byte, in *encoding.Values) error {
	const nanosPerMicro = 1000
	ticks := encoding.Cast[int64](out)
	for i, value := range in.All {
		rounded, nanos := [12]byte(value), int64(binary.LittleEndian.Uint64(value))
		excess := (nanos%nanosPerMicro + nanosPerMicro) % nanosPerMicro // never negative
		binary.LittleEndian.PutUint64(rounded[:], uint64(nanos-excess))
		var ok bool
		if ticks[i], ok = int96Ticks(rounded[:], nanosPerMicro); !ok {
			return corruptf("an INT96 value is beyond the range of a timestamp in microseconds")
		}
	}
	return nil
}

// writeInt96 converts timestamps of the given unit to INT96 values.
func writeInt96(out []byte, in *encoding.Values, unit arrow.TimeUnit) error {
	nanosPerTick := int64(unit.Multiplier())
	ticksPerDay := nanosPerDay / nanosPerTick
	for i, ticks := range encoding.Cast[int64](in.Data.Bytes()) {
		day, ticksInDay := ticks/ticksPerDay, ticks%ticksPerDay
		if ticksInDay < 0 {
			day, ticksInDay = day-1, ticksInDay+ticksPerDay
		}
		binary.LittleEndian.PutUint64(out[12*i:], uint64(ticksInDay*nanosPerTick))
		binary.LittleEndian.PutUint32(out[12*i+8:], uint32(day+julianEpoch))
	}
	return nil
}

// markTruncatedInt96 sets truncateInt96 on the leaves of each top-level field that truncate chooses.
func (s *schema) markTruncatedInt96(truncate func(arrow.Field) bool) {
	for _, n := range s.fields {
		if slices.ContainsFunc(n.leaves, (*leafColumn).isInt96) && truncate(n.field) {
			for _, l := range n.leaves {
				l.truncateInt96 = true
			}
		}
	}
}

// chooseInt96Types returns the Arrow type of each INT96 column, by leaf index.
func chooseInt96Types(ctx context.Context, input *inputFile, footer *meta.FileMetaData, leaves []*leafColumn) (map[int]*arrow.TimestampType, error) {
	types := make(map[int]*arrow.TimestampType)
	for _, column := range leaves {
		if !column.isInt96() {
			continue
		}
		switch {
		case isFromSpark(footer): // Spark stores only UTC timestamps as INT96, and has no unit finer than microseconds.
			types[column.index] = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
		case column.truncateInt96:
			types[column.index] = &arrow.TimestampType{Unit: arrow.Microsecond}
		default:
			unit, err := detectInt96Unit(ctx, input, footer.RowGroups, column)
			if err != nil && !encoding.IsCorrupt(err) { // Corruption is reported when the column is read.
				return nil, err
			}
			types[column.index] = &arrow.TimestampType{Unit: unit}
		}
	}
	return types, nil
}

// detectInt96Unit reads a column until it finds a value that rules out one of the two units.
// If there is no such value, or on an error, it returns nanoseconds.
func detectInt96Unit(ctx context.Context, input *inputFile, groups []meta.RowGroup, column *leafColumn) (arrow.TimeUnit, error) {
	var decompressed atomic.Int64
	for i := range groups {
		group := &groups[i]
		if group.NumRows == 0 {
			continue
		}
		chunk := newChunkReader(input, group, column, &decompressed)
		unit, decided, err := probeInt96(ctx, chunk, group.NumRows)
		chunk.release()
		if decided || err != nil {
			return unit, err
		}
	}
	return arrow.Nanosecond, nil
}

// probeInt96 does the work of detectInt96Unit for one chunk.
func probeInt96(ctx context.Context, chunk *chunkReader, numRows int64) (unit arrow.TimeUnit, decided bool, err error) {
	const rowsPerStep = 1 << 14
	for remaining := numRows; remaining > 0 && !decided; remaining -= rowsPerStep {
		if err := ctx.Err(); err != nil {
			return arrow.Nanosecond, false, err
		}
		values, lv := encoding.NewValues(pool.Allocator, chunk.column.width), newLevels()
		err := chunk.readNested(values, lv, int(min(remaining, rowsPerStep)))
		if err == nil {
			unit, decided = requiredInt96Unit(values)
		}
		values.Release()
		lv.release()
		if err != nil {
			return arrow.Nanosecond, false, err
		}
	}
	return unit, decided, nil
}

// requiredInt96Unit looks for the first value that one unit cannot hold, and returns the other unit.
func requiredInt96Unit(values *encoding.Values) (unit arrow.TimeUnit, found bool) {
	for _, value := range values.All {
		if _, ok := int96Ticks(value, 1); !ok {
			return arrow.Microsecond, true
		}
		if _, ok := int96Ticks(value, 1000); !ok {
			return arrow.Nanosecond, true
		}
	}
	return arrow.Nanosecond, false
}
