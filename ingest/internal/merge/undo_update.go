package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Unfinished collects the rows of the unfinished lines among the incoming rows of a run.
type Unfinished struct {
	layout    Layout
	rows      []heldRow
	positions []int64 // for each of rows, its position among the incoming rows

	seen        int64
	last        arrow.RecordBatch // the latest batch, retained until it is known whether its file has more
	endsMidLine func(Stamp) bool
}

// maxUnfinished is how many unfinished lines of one run are kept. If there are more, the earliest are dropped.
const maxUnfinished = 10_000

// NewUnfinished returns a collector. It calls endsMidLine with the stamp of each file
// after that file's last batch.
func NewUnfinished(layout Layout, endsMidLine func(Stamp) bool) *Unfinished {
	return &Unfinished{layout: layout, endsMidLine: endsMidLine}
}

// Observe must be given the incoming rows in order, in batches that each come from one file.
func (u *Unfinished) Observe(batch arrow.RecordBatch) {
	if batch.NumRows() == 0 {
		return
	}
	if u.last != nil && u.layout.rowOrders(u.last)(0).Stamp == u.layout.rowOrders(batch)(0).Stamp {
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
	if p := u.layout.rowOrders(u.last)(index); u.endsMidLine(p.Stamp) {
		row := heldRow{batch: u.last, index: index, order: p, unfinished: true}
		row.detach()
		u.rows, u.positions = append(u.rows, row), append(u.positions, u.seen-1)
		if len(u.rows) > maxUnfinished {
			u.rows, u.positions = u.rows[1:], u.positions[1:]
		}
	}
	u.last.Release()
	u.last = nil
}

// An UndoUpdate finds the rows that an [UndoLog] has to hold after a commit. It is given the stored rows and
// then the incoming ones, and keeps the neighbours of each unfinished line.
type UndoUpdate struct {
	Keys // of the unfinished lines, old and new

	log      *UndoLog
	incoming *Unfinished
	chains   []chain // by the number of their key
	seen     int64   // how many incoming rows it has been given
}

// A chain is the unfinished lines of one key, in order. There is a gap before each,
// and one after the last.
type chain struct {
	lines []heldRow
	gaps  []gap
}

// A gap has the lowest and the highest of the complete rows that rank in it, or nil.
type gap struct{ low, high *heldRow }

// Update begins to bring the log up to date with the unfinished lines of a commit. The log does not change
// until [UndoUpdate.Finish] is called.
func (l *UndoLog) Update(incoming *Unfinished) (*UndoUpdate, error) {
	k, err := newKeys(l.layout.Schema, l.layout.Key)
	if err != nil {
		return nil, err
	}
	u := &UndoUpdate{Keys: k, log: l, incoming: incoming}
	lines := slices.DeleteFunc(slices.Concat(l.rows, incoming.rows), func(row heldRow) bool { return !row.unfinished })
	slices.SortFunc(lines, func(a, b heldRow) int { return a.order.compare(b.order) })
	batch, err := l.layout.concatenate(lines)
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

	complete := slices.DeleteFunc(slices.Clone(l.rows), func(row heldRow) bool { return row.unfinished })
	if batch, err = l.layout.concatenate(complete); err != nil {
		return nil, err
	}
	skipNone := func(int, bool) bool { return false }
	return u, u.observe(batch, skipNone)
}

// NeedsStored reports whether AddStored has to be given the stored rows that the update's Filter selects.
func (u *UndoUpdate) NeedsStored() bool { return len(u.incoming.rows) > 0 }

// NeedsIncoming reports whether AddIncoming has to be given the incoming rows. It does not if the unfinished
// lines are the only incoming rows with their keys, which saves reading the files again.
func (u *UndoUpdate) NeedsIncoming(incomingKeys *Keys) (bool, error) {
	newLines, err := u.log.layout.concatenate(u.incoming.rows)
	if err != nil {
		return false, err
	}
	firstOfEachKey := make([]heldRow, len(u.chains))
	for key, c := range u.chains {
		firstOfEachKey[key] = c.lines[0]
	}
	allKeys, err := u.log.layout.concatenate(firstOfEachKey)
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
	counts, err := incomingKeys.countsOf(allKeys)
	for key, count := range counts {
		if count > linesPerKey[key] {
			return true, err
		}
	}
	return false, err
}

// AddStored takes a batch of stored rows.
func (u *UndoUpdate) AddStored(batch arrow.RecordBatch) error {
	// A stored row that ties with an unfinished line is either that line, or is held already if it matters.
	return u.observe(batch, func(_ int, tiesWithLine bool) bool { return tiesWithLine })
}

// AddIncoming takes a batch of incoming rows, in the order in which [Unfinished] saw them.
func (u *UndoUpdate) AddIncoming(batch arrow.RecordBatch) error {
	first := u.seen
	u.seen += batch.NumRows()
	return u.observe(batch, func(row int, _ bool) bool {
		_, isLine := slices.BinarySearch(u.incoming.positions, first+int64(row))
		return isLine
	})
}

// observe puts each row into the gap where it ranks, unless skip is true of it. An unfinished line is the last
// of its file, so a row that ties with it ranks before it.
func (u *UndoUpdate) observe(batch arrow.RecordBatch, skip func(row int, tiesWithLine bool) bool) error {
	keys, err := u.find(batch)
	if err != nil {
		return err
	}
	orderOf, laterLineWins := u.log.layout.rowOrders(batch), u.log.layout.Order >= 0
	changed := map[*gap]bool{}
	for i, key := range keys {
		if key < 0 {
			continue
		}
		c, row := &u.chains[key], &heldRow{batch: batch, index: i, order: orderOf(i)}
		at, tiesWithLine := slices.BinarySearchFunc(c.lines, row.order, func(line heldRow, p rowOrder) int { return line.order.compare(p) })
		if !skip(i, tiesWithLine) {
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
	if order := row.order.compare(g.low.order); order < 0 || (order == 0 && laterLineWins) {
		g.low = row
	}
	if order := row.order.compare(g.high.order); order > 0 || (order == 0 && laterLineWins) {
		g.high = row
	}
}

// Finish leaves the log with the unfinished lines and their neighbours, and no other rows.
func (u *UndoUpdate) Finish() {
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
	u.log.rows = rows
}
