package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Withdrawal takes back the rows of lines that have turned out to be cut short.
type Withdrawal struct {
	// Restored has the rows that may take the place of the withdrawn ones. They must be added to the
	// merge before the incoming rows.
	Restored arrow.RecordBatch

	layout Layout
	keys   Keys                 // of the cut lines
	lines  map[keyAndOrder]bool // the cut lines
	whole  map[Stamp]bool       // every row with one of these stamps is withdrawn
}

type keyAndOrder struct {
	key int32
	rowOrder
}

// Withdraw removes the unfinished lines that have some stamps. If the log has no line with one of the stamps,
// all the rows with that stamp are withdrawn, and the caller must deliver them again.
func (l *UndoLog) Withdraw(stamps []Stamp) (w *Withdrawal, err error) {
	w = &Withdrawal{layout: l.layout, lines: map[keyAndOrder]bool{}, whole: map[Stamp]bool{}}
	if w.keys, err = newKeys(l.layout.Schema, l.layout.Key); err != nil {
		return nil, err
	}
	for _, stamp := range stamps {
		w.whole[stamp] = true
	}
	var cut []heldRow
	l.rows = slices.DeleteFunc(l.rows, func(row heldRow) bool {
		isCut := row.unfinished && w.whole[row.order.Stamp]
		if isCut {
			cut = append(cut, row)
		}
		return isCut
	})
	batch, err := l.layout.concatenate(cut)
	if err != nil {
		return nil, err
	}
	keys, err := w.keys.add(batch)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		w.lines[keyAndOrder{key, cut[i].order}] = true
		delete(w.whole, cut[i].order.Stamp)
	}

	var restored []heldRow
	if len(cut) > 0 {
		if batch, err = l.layout.concatenate(l.rows); err != nil {
			return nil, err
		}
		if keys, err = w.keys.find(batch); err != nil {
			return nil, err
		}
		for i, key := range keys {
			if key >= 0 {
				restored = append(restored, l.rows[i])
			}
		}
	}
	w.Restored, err = l.layout.concatenate(restored)
	return w, err
}

// Withdrawn returns the stored rows that are taken back.
func (w *Withdrawal) Withdrawn(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return w.split(batch, keepWithdrawn)
}

// Remaining returns the stored rows that are not taken back.
func (w *Withdrawal) Remaining(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if len(w.lines)+len(w.whole) == 0 {
		batch.Retain()
		return batch, nil
	}
	return w.split(batch, keepRemaining)
}

// The values of split's second argument.
const (
	keepWithdrawn = true
	keepRemaining = false
)

// split returns either the withdrawn rows of a batch or the remaining rows.
func (w *Withdrawal) split(batch arrow.RecordBatch, withdrawn bool) (arrow.RecordBatch, error) {
	keys, err := w.keys.find(batch)
	if err != nil {
		return nil, err
	}
	orderOf := w.layout.rowOrders(batch)
	return rowsWhere(batch, func(row int) bool {
		p := orderOf(row)
		isWithdrawn := w.whole[p.Stamp] || w.lines[keyAndOrder{keys[row], p}]
		return isWithdrawn == withdrawn
	}), nil
}
