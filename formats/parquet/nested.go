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
	for rows > 0 || !r.exhausted() && r.rep > 0 {
		if err := r.lookAhead(); err != nil {
			return err
		}
		n, started := cutRows(r.ahead, rows)
		if n == 0 {
			break
		}
		if len(lv.rep) == 0 && r.ahead[0] != 0 {
			return encoding.ErrLevel
		}
		if out == nil {
			lv.rep, lv.def = lv.rep[:0], lv.def[:0]
		}
		if len(lv.rep)+n > math.MaxInt32 {
			return encoding.ErrTooLong
		}
		lv.rep, lv.def = append(lv.rep, r.ahead[:n]...), slices.Grow(lv.def, n)[:len(lv.def)+n]
		present, err := r.readDefs(lv.def[len(lv.def)-n:])
		if err != nil {
			return err
		}
		switch {
		case out == nil:
			err = r.page.values.Skip(present)
		case r.rowLimit != nil && r.rep > 0:
			err = r.rowLimit.read(r, out, n, present)
		default:
			err = r.page.values.Read(out, present)
		}
		if err != nil {
			return err
		}
		rows, r.ahead, r.page.left = rows-started, r.ahead[n:], r.page.left-n
	}
	return nil
}

func (r *chunkReader) lookAhead() error {
	if len(r.ahead) > 0 {
		return nil
	}
	if err := r.advance(new(0)); err != nil {
		return err
	}
	n := min(r.page.left, lookAheadEntries)
	r.aheadBuf = slices.Grow(r.aheadBuf[:0], n)
	if r.ahead = r.aheadBuf[:n]; r.rep == 0 {
		return nil // They are all zero.
	}
	if err := r.page.rep.Read(r.ahead); err != nil {
		return err
	}
	if encoding.Below(r.ahead, r.rep+1) < n {
		return encoding.ErrLevel
	}
	return nil
}

// cutRows returns how many entries can be taken without starting more than so
// many rows, and how many they start.
func cutRows(rep []uint32, rows int) (n, started int) {
	if starts := encoding.Below(rep, 1); starts <= rows {
		return len(rep), starts
	}
	for ; started+count(rep[n] == 0) <= rows; n++ {
		started += count(rep[n] == 0)
	}
	return n, started
}

// readDefs fills def, and counts the entries that have a value.
func (r *chunkReader) readDefs(def []uint32) (present int, err error) {
	if r.def == 0 {
		clear(def)
		return len(def), nil
	}
	if err := r.page.def.Read(def); err != nil {
		return 0, err
	}
	if encoding.Below(def, r.def+1) < len(def) {
		return 0, encoding.ErrLevel
	}
	return len(def) - encoding.Below(def, r.def), nil
}
