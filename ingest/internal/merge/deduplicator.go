package merge

import (
	"cmp"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Deduplicator keeps one row for each key, called the winner. The winner is the row with the greatest
// value in the Order column. If several rows have that value, the last to arrive wins. With no Order
// column, the first row to arrive wins. Rows arrive in the order of their load times, and then in the
// order in which they are added.
//
// Its methods must be called in this order: AddRestored, AddIncoming, AddStored, and then the others.
type Deduplicator struct {
	Keys
	layout  Layout
	winners pagedList[winner] // by the number of their key
	texts   []string          // the text of each winner's rank; it is shorter than winners if the last ranks have none
	spans   []loadSpan        // in the order in which their rows were added

	incoming   int64 // how many incoming rows have been added
	restored   int64 // how many of the first incoming rows came from AddRestored
	emitted    int64 // how many incoming rows Winners has seen
	storedWins bool  // some stored row has beaten an incoming one
}

// A winner is the best incoming row of a key.
type winner struct {
	number   int64 // the number of its [rank]; the rank's text is in Deduplicator.texts
	position int64 // among the incoming rows, or beatenByStored
}

// beatenByStored is the position of a winner that has lost to a stored row. No incoming row has that position.
const beatenByStored = -1

// A loadSpan is consecutive incoming rows that have one load time.
type loadSpan struct {
	position int64 // of its first row
	loadedAt int64
}

// NewDeduplicator returns a Deduplicator that has seen no rows.
func NewDeduplicator(layout Layout) (*Deduplicator, error) {
	k, err := newKeys(layout.Schema, layout.Key)
	return &Deduplicator{Keys: k, layout: layout}, err
}

func (d *Deduplicator) winningRank(key int32) rank {
	r := rank{number: d.winners.at(key).number}
	if int(key) < len(d.texts) {
		r.text = d.texts[key]
	}
	return r
}

// setWinner makes the row that is being added the winner of its key.
func (d *Deduplicator) setWinner(key int32, r rank) {
	*d.winners.at(key) = winner{r.number, d.incoming}
	for r.text != "" && len(d.texts) <= int(key) {
		d.texts = append(d.texts, "")
	}
	if int(key) < len(d.texts) {
		d.texts[key] = r.clone().text
	}
}

// AddRestored adds [Withdrawal.Restored] as incoming rows. A stored row has beaten each of these once
// already, so they win only if no stored row of their key is left.
func (d *Deduplicator) AddRestored(batch arrow.RecordBatch) error {
	d.restored += batch.NumRows()
	return d.AddIncoming(batch)
}

// AddIncoming ranks a batch of incoming rows.
func (d *Deduplicator) AddIncoming(batch arrow.RecordBatch) error {
	numbers, err := d.add(batch)
	rankOf := d.layout.ranks(batch)
	loadTimes := batch.Column(d.layout.LoadedAt).(*array.Timestamp).TimestampValues()
	for row, n := range numbers {
		if loadedAt := int64(loadTimes[row]); len(d.spans) == 0 || d.spans[len(d.spans)-1].loadedAt != loadedAt {
			d.spans = append(d.spans, loadSpan{d.incoming, loadedAt})
		}
		if r := rankOf(row); int(n) == d.winners.len {
			d.winners.add(winner{})
			d.setWinner(n, r)
		} else if d.beatsWinner(n, r) {
			d.setWinner(n, r)
		}
		d.incoming++
	}
	return err
}

// beatsWinner reports whether the row that is being added beats the winner of its key.
func (d *Deduplicator) beatsWinner(key int32, r rank) bool {
	position := d.winners.at(key).position
	spanAfter := sort.Search(len(d.spans), func(i int) bool { return d.spans[i].position > position })
	byLoadTime := cmp.Compare(d.spans[len(d.spans)-1].loadedAt, d.spans[spanAfter-1].loadedAt)
	if d.layout.Order < 0 {
		return byLoadTime < 0
	}
	return cmp.Or(r.compare(d.winningRank(key)), byLoadTime) >= 0
}

// AddStored ranks a batch of stored rows against the incoming winners.
func (d *Deduplicator) AddStored(batch arrow.RecordBatch) error {
	numbers, err := d.find(batch)
	rankOf := d.layout.ranks(batch)
	for row, n := range numbers {
		if n < 0 {
			continue
		}
		w := d.winners.at(n)
		firstRowWins := d.layout.Order < 0
		isRestored := w.position < d.restored
		if firstRowWins || isRestored || rankOf(row).compare(d.winningRank(n)) > 0 {
			w.position, d.storedWins = beatenByStored, true
		}
	}
	return err
}

// WithIncomingKey returns the stored rows whose key an incoming row has.
func (d *Deduplicator) WithIncomingKey(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := d.find(batch)
	if err != nil {
		return nil, err
	}
	return rowsWhere(batch, func(row int) bool { return numbers[row] >= 0 }), nil
}

// WithoutIncomingKey returns the stored rows whose key no incoming row has.
func (d *Deduplicator) WithoutIncomingKey(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := d.find(batch)
	if err != nil {
		return nil, err
	}
	return rowsWhere(batch, func(row int) bool { return numbers[row] < 0 }), nil
}

// Winners returns the incoming rows that have won. It must be given the same rows as AddRestored and
// AddIncoming were, in the same order.
func (d *Deduplicator) Winners(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if allWin := !d.storedWins && d.incoming == int64(d.winners.len); allWin {
		batch.Retain()
		return batch, nil
	}
	numbers, err := d.find(batch)
	if err != nil {
		return nil, err
	}
	first := d.emitted
	d.emitted += batch.NumRows()
	return rowsWhere(batch, func(row int) bool { return d.winners.at(numbers[row]).position == first+int64(row) }), nil
}
