package parquet

import (
	"math"
	"slices"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// lookAheadEntries is how many repetition levels are decoded at once.
const lookAheadEntries = 4096

// readNested decodes the entries of so many rows. If out is nil, it passes over them, and uses
// lv only as scratch space.
func (r *chunkReader) readNested(out *encoding.Values, lv *levels, rows int) error {
	for rows > 0 || !r.isExhausted() && r.column.repLevel > 0 {
		if err := r.fillRepLevels(); err != nil {
			return err
		}
		n, started := entriesOfRows(r.pendingRepLevels, rows)
		if n == 0 {
			break
		}
		if len(lv.rep) == 0 && r.pendingRepLevels[0] != 0 {
			return encoding.ErrLevel
		}
		if out == nil {
			lv.rep, lv.def = lv.rep[:0], lv.def[:0]
		}
		if len(lv.rep)+n > math.MaxInt32 {
			return encoding.ErrTooLong
		}
		lv.rep, lv.def = append(lv.rep, r.pendingRepLevels[:n]...), slices.Grow(lv.def, n)[:len(lv.def)+n]
		present, err := r.readDefLevels(lv.def[len(lv.def)-n:])
		if err != nil {
			return err
		}
		switch {
		case out == nil:
			err = r.page.values.Skip(present)
		case r.rowLimit != nil && r.column.repLevel > 0:
			err = r.rowLimit.read(r, out, n, present)
		default:
			err = r.page.values.Read(out, present)
		}
		if err != nil {
			return err
		}
		rows, r.pendingRepLevels, r.page.remaining = rows-started, r.pendingRepLevels[n:], r.page.remaining-n
	}
	return nil
}

func (r *chunkReader) fillRepLevels() error {
	if len(r.pendingRepLevels) > 0 {
		return nil
	}
	if err := r.advance(new(0)); err != nil {
		return err
	}
	n := min(r.page.remaining, lookAheadEntries)
	r.repLevelBuffer = slices.Grow(r.repLevelBuffer[:0], n)
	if r.pendingRepLevels = r.repLevelBuffer[:n]; r.column.repLevel == 0 {
		return nil // They are all zero.
	}
	if err := r.page.repLevels.Read(r.pendingRepLevels); err != nil {
		return err
	}
	if encoding.CountBelow(r.pendingRepLevels, r.column.repLevel+1) < n {
		return encoding.ErrLevel
	}
	return nil
}

// entriesOfRows returns how many entries can be taken without starting more than so
// many rows, and how many they start.
func entriesOfRows(rep []uint32, rows int) (n, started int) {
	if starts := encoding.CountBelow(rep, 1); starts <= rows {
		return len(rep), starts
	}
	for ; started+boolToInt(rep[n] == 0) <= rows; n++ {
		started += boolToInt(rep[n] == 0)
	}
	return n, started
}

// readDefLevels fills def, and counts the entries that have a value.
func (r *chunkReader) readDefLevels(def []uint32) (present int, err error) {
	if r.column.defLevel == 0 {
		clear(def)
		return len(def), nil
	}
	if err := r.page.defLevels.Read(def); err != nil {
		return 0, err
	}
	if encoding.CountBelow(def, r.column.defLevel+1) < len(def) {
		return 0, encoding.ErrLevel
	}
	return len(def) - encoding.CountBelow(def, r.column.defLevel), nil
}
