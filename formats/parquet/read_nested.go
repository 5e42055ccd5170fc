package parquet

import (
	"math"
	"slices"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// repLevelBlock is the number of repetition levels that are decoded at once.
const repLevelBlock = 4096

// readNested decodes the next rows of a nested column, and appends their values to out and their
// levels to lv. If out is nil, it skips the rows, and uses lv only as scratch space.
func (r *chunkReader) readNested(out *encoding.Values, lv *levels, rows int) error {
	// A row only ends where the next one starts, so the loop goes on after the last row has started.
	for rows > 0 || !r.isExhausted() && r.column.repLevel > 0 {
		if err := r.fillRepLevels(); err != nil {
			return err
		}
		n, rowsStarted := entriesOfRows(r.pendingRepLevels, rows)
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
		lv.rep = append(lv.rep, r.pendingRepLevels[:n]...)
		lv.def = slices.Grow(lv.def, n)[:len(lv.def)+n]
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
		rows -= rowsStarted
		r.pendingRepLevels = r.pendingRepLevels[n:]
		r.page.remaining -= n
	}
	return nil
}

// fillRepLevels decodes the next block of repetition levels into r.pendingRepLevels, if that is empty.
func (r *chunkReader) fillRepLevels() error {
	if len(r.pendingRepLevels) > 0 {
		return nil
	}
	if err := r.advance(new(0)); err != nil {
		return err
	}
	n := min(r.page.remaining, repLevelBlock)
	r.repLevelBuffer = slices.Grow(r.repLevelBuffer[:0], n)
	r.pendingRepLevels = r.repLevelBuffer[:n]
	if r.column.repLevel == 0 {
		return nil // The buffer is never written, so all the levels are zero.
	}
	if err := r.page.repLevels.Read(r.pendingRepLevels); err != nil {
		return err
	}
	if encoding.CountBelow(r.pendingRepLevels, r.column.repLevel+1) < n {
		return encoding.ErrLevel
	}
	return nil
}

// An entry is one pair of levels, and an entry with the repetition level 0 starts a row.
// entriesOfRows returns the most entries that can be taken from the front of rep without starting
// more than the given number of rows. It also returns how many rows those entries start.
func entriesOfRows(rep []uint32, rows int) (n, rowsStarted int) {
	if starts := encoding.CountBelow(rep, 1); starts <= rows {
		return len(rep), starts
	}
	for ; rowsStarted+boolToInt(rep[n] == 0) <= rows; n++ {
		rowsStarted += boolToInt(rep[n] == 0)
	}
	return n, rowsStarted
}

// readDefLevels fills def from the current page, and returns how many of the entries have a value.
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
