package parquet

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// An INT96 is eight bytes of nanoseconds in the day, and four of the Julian day.
// No Arrow type has both its range and its digits.

const (
	julianEpoch = 2_440_588
	nanosPerDay = 86_400_000_000_000
)

// int96Ticks returns a time as steps of so many nanoseconds since 1970, and
// whether that is exact.
func int96Ticks(value []byte, step int64) (int64, bool) {
	nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))-julianEpoch
	perDay, inDay := nanosPerDay/step, nanos/step
	// day*perDay + inDay in 128 bits, corrected for signs.
	high, low := bits.Mul64(uint64(day), uint64(perDay))
	low, carry := bits.Add64(low, uint64(inDay), 0)
	top := int64(high) - day>>63&perDay + inDay>>63 + int64(carry)
	return int64(low), top == int64(low)>>63 && nanos%step == 0
}

func readInt96(out []byte, in *encoding.Values, unit arrow.TimeUnit) error {
	ticks, step := encoding.Cast[int64](out), int64(unit.Multiplier())
	for i, value := range in.All {
		var ok bool
		if ticks[i], ok = int96Ticks(value, step); !ok {
			return corruptf("no unit holds all of its INT96 times: nanoseconds reach from 1678 to 2261, and microseconds would lose digits or range")
		}
	}
	return nil
}

// readTruncatedInt96 reads times as microseconds, rounded down.
func readTruncatedInt96(out []byte, in *encoding.Values) error {
	const step = 1000
	ticks := encoding.Cast[int64](out)
	for i, value := range in.All {
		rounded, nanos := [12]byte(value), int64(binary.LittleEndian.Uint64(value))
		binary.LittleEndian.PutUint64(rounded[:], uint64(nanos-(nanos%step+step)%step))
		var ok bool
		if ticks[i], ok = int96Ticks(rounded[:], step); !ok {
			return corruptf("one of its INT96 times is beyond the range of a timestamp in microseconds")
		}
	}
	return nil
}

// markTruncated marks the leaves of each top-level field that truncate chooses.
func (t *table) markTruncated(truncate func(arrow.Field) bool) {
	for _, n := range t.schema.fields {
		if slices.ContainsFunc(n.leaves, (*leafColumn).isInt96) && truncate(n.field) {
			for _, l := range n.leaves {
				l.truncateInt96 = true
			}
		}
	}
}

func writeInt96(out []byte, in *encoding.Values, unit arrow.TimeUnit) error {
	step := int64(unit.Multiplier())
	perDay := nanosPerDay / step
	for i, ticks := range encoding.Cast[int64](in.Data.Bytes()) {
		day, inDay := ticks/perDay, ticks%perDay
		if inDay < 0 {
			day, inDay = day-1, inDay+perDay
		}
		binary.LittleEndian.PutUint64(out[12*i:], uint64(inDay*step))
		binary.LittleEndian.PutUint32(out[12*i+8:], uint32(day+julianEpoch))
	}
	return nil
}

// int96Types chooses the type of each INT96 leaf.
func (t *table) int96Types(ctx context.Context) (map[int]*arrow.TimestampType, error) {
	types := make(map[int]*arrow.TimestampType)
	for _, l := range t.schema.leaves {
		switch {
		case !l.isInt96():
		case t.isFromSpark(): // It stores only instants this way, and has no finer ones.
			types[l.index] = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
		case l.truncateInt96:
			types[l.index] = &arrow.TimestampType{Unit: arrow.Microsecond}
		default:
			unit, err := t.int96Unit(ctx, l)
			if err != nil && !encoding.IsCorrupt(err) { // Damage shows when the column is read.
				return nil, err
			}
			types[l.index] = &arrow.TimestampType{Unit: unit}
		}
	}
	return types, nil
}

// isFromSpark asks for the writer's name too, since pyarrow passes Spark's key on to its own files.
func (t *table) isFromSpark() bool {
	_, hasSchema := t.sparkSays("sql.parquet.row.metadata")
	return hasSchema && strings.HasPrefix(t.footer.CreatedBy, "parquet-mr")
}

// sparkSays looks up one of the keys that Spark puts in a footer.
func (t *table) sparkSays(key string) (value string, found bool) {
	i := slices.IndexFunc(t.footer.KeyValueMetadata, func(p meta.KeyValue) bool { return p.Key == "org.apache.spark."+key })
	if i >= 0 && t.footer.KeyValueMetadata[i].Value != nil {
		value = *t.footer.KeyValueMetadata[i].Value
	}
	return value, i >= 0
}

// int96Unit reads until a value fits only one unit. If none does, it is nanoseconds.
func (t *table) int96Unit(ctx context.Context, l *leafColumn) (unit arrow.TimeUnit, err error) {
	const step = 1 << 14
	var unpacked atomic.Int64
	for i := range t.footer.RowGroups {
		g := &t.footer.RowGroups[i]
		if g.NumRows == 0 {
			continue
		}
		r, settled := t.newChunkReader(g, l, &unpacked), false
		for left := g.NumRows; left > 0 && err == nil && !settled; left -= step {
			if err = ctx.Err(); err == nil {
				unit, settled, err = r.probeInt96(int(min(left, step)))
			}
		}
		if r.release(); err != nil {
			break
		}
		if settled {
			return unit, nil
		}
	}
	return arrow.Nanosecond, err
}

func (r *chunkReader) probeInt96(rows int) (unit arrow.TimeUnit, settled bool, err error) {
	values, lv := encoding.NewValues(pool.Allocator, r.column.width), newLevels()
	defer values.Release()
	defer lv.release()
	if err := r.readNested(values, lv, rows); err != nil {
		return unit, false, err
	}
	for _, value := range values.All {
		if _, ok := int96Ticks(value, 1); !ok {
			return arrow.Microsecond, true, nil
		}
		if _, ok := int96Ticks(value, 1000); !ok {
			return arrow.Nanosecond, true, nil
		}
	}
	return unit, false, nil
}
