package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Withdrawal takes back the rows of lines that have turned out to be cut short.
type Withdrawal struct {
	// Restored has the rows that may take the place of the withdrawn ones. They are
	// to be offered before the incoming rows.
	Restored arrow.RecordBatch

	layout Layout
	keys   Keys              // of the cut lines
	lines  map[keyPlace]bool // the cut lines
	whole  map[Stamp]bool    // every row with one of these stamps is withdrawn
}

type keyPlace struct {
	key int32
	place
}

// Withdraw removes the unfinished lines that have some stamps. If r has no line with
// a stamp, all the rows with that stamp are withdrawn, and must be offered again.
func (r *Reserve) Withdraw(stamps []Stamp) (w *Withdrawal, err error) {
	w = &Withdrawal{layout: r.layout, lines: map[keyPlace]bool{}, whole: map[Stamp]bool{}}
	if w.keys, err = newKeys(r.layout.Schema, r.layout.Key); err != nil {
		return nil, err
	}
	for _, stamp := range stamps {
		w.whole[stamp] = true
	}
	var cut []heldRow
	r.rows = slices.DeleteFunc(r.rows, func(row heldRow) bool {
		isCut := row.unfinished && w.whole[row.place.Stamp]
		if isCut {
			cut = append(cut, row)
		}
		return isCut
	})
	batch, err := r.layout.concatenate(cut)
	if err != nil {
		return nil, err
	}
	keys, err := w.keys.add(batch)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		w.lines[keyPlace{key, cut[i].place}] = true
		delete(w.whole, cut[i].place.Stamp)
	}

	var restored []heldRow
	if len(cut) > 0 {
		if batch, err = r.layout.concatenate(r.rows); err != nil {
			return nil, err
		}
		if keys, err = w.keys.find(batch); err != nil {
			return nil, err
		}
		for i, key := range keys {
			if key >= 0 {
				restored = append(restored, r.rows[i])
			}
		}
	}
	w.Restored, err = r.layout.concatenate(restored)
	return w, err
}

// Withdrawn returns the stored rows that are taken back.
func (w *Withdrawal) Withdrawn(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return w.split(batch, true)
}

// Remaining returns the stored rows that are not taken back.
func (w *Withdrawal) Remaining(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if len(w.lines)+len(w.whole) == 0 {
		batch.Retain()
		return batch, nil
	}
	return w.split(batch, false)
}

func (w *Withdrawal) split(batch arrow.RecordBatch, withdrawn bool) (arrow.RecordBatch, error) {
	keys, err := w.keys.find(batch)
	if err != nil {
		return nil, err
	}
	placeOf := w.layout.places(batch)
	return rowsWhere(batch, func(row int) bool {
		p := placeOf(row)
		return withdrawn == (w.whole[p.Stamp] || w.lines[keyPlace{keys[row], p}])
	}), nil
}
