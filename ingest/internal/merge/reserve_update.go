package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Unfinished collects the rows of the unfinished lines among the incoming rows of a run.
type Unfinished struct {
	layout    Layout
	rows      []heldRow
	positions []int64 // of rows, among the incoming ones

	seen        int64
	last        arrow.RecordBatch // the latest batch, retained until it is known whether its file has more
	endsMidLine func(Stamp) bool
}

// MaxUnfinished is how many unfinished lines are kept of one run. The last ones are.
const MaxUnfinished = 10_000

// NewUnfinished returns a collector. It calls endsMidLine with the stamp of each file
// after that file's last batch.
func NewUnfinished(layout Layout, endsMidLine func(Stamp) bool) *Unfinished {
	return &Unfinished{layout: layout, endsMidLine: endsMidLine}
}

// Observe must be shown the incoming rows in order, in batches that each come from one file.
func (u *Unfinished) Observe(batch arrow.RecordBatch) {
	if batch.NumRows() == 0 {
		return
	}
	if u.last != nil && u.layout.places(u.last)(0).Stamp == u.layout.places(batch)(0).Stamp {
		u.last.Release()
	} else {
		u.EndFile()
	}
	batch.Retain()
	u.last = batch
	u.seen += batch.NumRows()
}

// EndFile must be called after the last batch, also if reading has failed.
func (u *Unfinished) EndFile() {
	if u.last == nil {
		return
	}
	index := int(u.last.NumRows()) - 1
	if p := u.layout.places(u.last)(index); u.endsMidLine(p.Stamp) {
		row := heldRow{u.last, index, p, true}
		row.detach()
		u.rows, u.positions = append(u.rows, row), append(u.positions, u.seen-1)
		if len(u.rows) > MaxUnfinished {
			u.rows, u.positions = u.rows[1:], u.positions[1:]
		}
	}
	u.last.Release()
	u.last = nil
}

// An Update finds the rows that a [Reserve] has to hold after a run. It is shown the
// stored rows and then the incoming ones, and keeps the neighbours of each unfinished line.
type Update struct {
	Keys // of the unfinished lines, old and new

	reserve  *Reserve
	incoming *Unfinished
	chains   []chain // by the number of their key
	seen     int64   // how many incoming rows it has been shown
}

// A chain is the unfinished lines of one key, in order. There is a gap before each,
// and one after the last.
type chain struct {
	lines []heldRow
	gaps  []gap
}

// A gap has the lowest and the highest of the complete rows that rank in it, or nil.
type gap struct{ low, high *heldRow }

// Update begins to bring r up to date with the unfinished lines of a run.
func (r *Reserve) Update(incoming *Unfinished) (*Update, error) {
	k, err := newKeys(r.layout.Schema, r.layout.Key)
	if err != nil {
		return nil, err
	}
	u := &Update{Keys: k, reserve: r, incoming: incoming}
	lines := slices.DeleteFunc(slices.Concat(r.rows, incoming.rows), func(row heldRow) bool { return !row.unfinished })
	slices.SortFunc(lines, func(a, b heldRow) int { return a.place.compare(b.place) })
	batch, err := r.layout.concatenate(lines)
	if err != nil {
		return nil, err
	}
	keys, err := u.add(batch)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		if int(key) == len(u.chains) {
			u.chains = append(u.chains, chain{gaps: make([]gap, 1)})
		}
		c := &u.chains[key]
		c.lines, c.gaps = append(c.lines, lines[i]), append(c.gaps, gap{})
	}

	complete := slices.DeleteFunc(slices.Clone(r.rows), func(row heldRow) bool { return row.unfinished })
	if batch, err = r.layout.concatenate(complete); err != nil {
		return nil, err
	}
	return u, u.observe(batch, func(int, bool) bool { return false })
}

// NeedsStored tells whether the Update has to be shown the stored rows that its Filter selects.
func (u *Update) NeedsStored() bool { return len(u.incoming.rows) > 0 }

// NeedsIncoming tells whether the Update has to be shown the incoming rows, given their
// keys. It does not if the unfinished lines are the only ones with its keys.
func (u *Update) NeedsIncoming(offered *Keys) (bool, error) {
	newLines, err := u.reserve.layout.concatenate(u.incoming.rows)
	if err != nil {
		return false, err
	}
	firstOfEachKey := make([]heldRow, len(u.chains))
	for key, c := range u.chains {
		firstOfEachKey[key] = c.lines[0]
	}
	allKeys, err := u.reserve.layout.concatenate(firstOfEachKey)
	if err != nil {
		return false, err
	}
	linesPerKey := make([]int, len(u.chains))
	keys, err := u.find(newLines)
	if err != nil {
		return false, err
	}
	for _, key := range keys {
		linesPerKey[key]++
	}
	offers, err := offered.countsOf(allKeys)
	for key, count := range offers {
		if count > linesPerKey[key] {
			return true, err
		}
	}
	return false, err
}

// Stored observes rows of the table.
func (u *Update) Stored(batch arrow.RecordBatch) error {
	// A stored row in the place of an unfinished line is held already, if it matters.
	return u.observe(batch, func(_ int, inPlaceOfLine bool) bool { return inPlaceOfLine })
}

// Incoming observes the incoming rows, in the order in which [Unfinished] saw them.
func (u *Update) Incoming(batch arrow.RecordBatch) error {
	first := u.seen
	u.seen += batch.NumRows()
	return u.observe(batch, func(row int, _ bool) bool {
		_, isLine := slices.BinarySearch(u.incoming.positions, first+int64(row))
		return isLine
	})
}

// observe puts rows into the gaps where they rank. An unfinished line is the last of
// its file, so a row in the same place ranks before it.
func (u *Update) observe(batch arrow.RecordBatch, skip func(row int, inPlaceOfLine bool) bool) error {
	keys, err := u.find(batch)
	if err != nil {
		return err
	}
	placeOf, laterLineWins := u.reserve.layout.places(batch), u.reserve.layout.Order >= 0
	changed := map[*gap]bool{}
	for i, key := range keys {
		if key < 0 {
			continue
		}
		c, row := &u.chains[key], &heldRow{batch: batch, index: i, place: placeOf(i)}
		at, inPlaceOfLine := slices.BinarySearchFunc(c.lines, row.place, func(line heldRow, p place) int { return line.place.compare(p) })
		if !skip(i, inPlaceOfLine) {
			c.gaps[at].add(row, laterLineWins)
			changed[&c.gaps[at]] = true
		}
	}
	for g := range changed {
		for _, row := range []*heldRow{g.low, g.high} {
			if row.batch == batch {
				row.detach()
			}
		}
	}
	return nil
}

func (g *gap) add(row *heldRow, laterLineWins bool) {
	if g.low == nil {
		g.low, g.high = row, row
		return
	}
	if order := row.place.compare(g.low.place); order < 0 || order == 0 && laterLineWins {
		g.low = row
	}
	if order := row.place.compare(g.high.place); order > 0 || order == 0 && laterLineWins {
		g.high = row
	}
}

// Finish leaves the Reserve with the unfinished lines and their neighbours, and no other rows.
func (u *Update) Finish() {
	var rows []heldRow
	for _, c := range u.chains {
		for i, g := range c.gaps {
			if g.low != nil {
				rows = append(rows, *g.low)
			}
			if g.high != g.low {
				rows = append(rows, *g.high)
			}
			if i < len(c.lines) {
				rows = append(rows, c.lines[i])
			}
		}
	}
	u.reserve.rows = rows
}
