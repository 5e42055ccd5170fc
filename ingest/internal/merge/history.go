package merge

import (
	"crypto/sha256"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// A HistoryLayout is the Layout of a table that keeps versions. Its Order column has no NULLs, and has a
// type that [CanOrderHistory] accepts.
type HistoryLayout struct {
	Layout

	// Content is how many of the first columns make one version differ from another.
	Content int

	// From, To and Current are the indexes of the columns that say when a version was valid.
	From, To, Current int
}

// A History keeps each version of a key's row, with the time during which it was valid. Its methods must be
// called in this order: AddIncoming, AddWithdrawn, AddStored, Resolve, and then the others.
//
// After Resolve, a destination may read the results of NewVersions, Revised and Removed at the same time.
// None of those three methods may therefore write anything that another of them reads.
type History struct {
	Keys
	layout       HistoryLayout
	stamps       []Stamp
	stampNumbers map[Stamp]int32 // indexes into stamps

	occurrences pagedList[occurrence] // of the incoming rows in their order, and then of the stored rows
	contents    pagedList[[16]byte]   // a hash of each occurrence's row, until Resolve
	incoming    int32                 // how many of the occurrences are of incoming rows
	emitted     int32                 // how many incoming rows NewVersions has seen

	// Resolve fills versions with the indexes of the occurrences that are versions, sorted by key and then
	// by time. Those of the key with number k are versions[starts[k]:starts[k+1]].
	versions, starts []int32
}

// An occurrence identifies a row of a history, without its content.
type occurrence struct {
	key   int32 // the number of its key
	stamp int32 // an index into History.stamps
	order int64 // its value in the Order column
}

// NewHistory returns a History that has seen no rows.
func NewHistory(layout HistoryLayout) (*History, error) {
	k, err := newKeys(layout.Schema, layout.Key)
	return &History{Keys: k, layout: layout, stampNumbers: map[Stamp]int32{}}, err
}

// occurrencesOf returns the occurrence of each row, given the number of its key. It adds unknown stamps to
// the History, so it must not run concurrently with other methods.
func (h *History) occurrencesOf(batch arrow.RecordBatch, keys []int32) []occurrence {
	orderOf := h.layout.rowOrders(batch)
	all := make([]occurrence, len(keys))
	for row, key := range keys {
		p := orderOf(row)
		n, known := h.stampNumbers[p.Stamp]
		if !known {
			stamp := p.clone().Stamp
			n = int32(len(h.stamps))
			h.stampNumbers[stamp] = n
			h.stamps = append(h.stamps, stamp)
		}
		all[row] = occurrence{key, n, p.value.number}
	}
	return all
}

// record adds the occurrence and the content of each row that has a known key.
func (h *History) record(batch arrow.RecordBatch, keys []int32) error {
	if len(keys) > math.MaxInt32-h.occurrences.len {
		return connector.Errorf(connector.ErrLimit, "a run can compare %d rows of a history at most", math.MaxInt32)
	}
	content, err := render.Object(batch.Schema().Fields()[:h.layout.Content], batch.Columns()[:h.layout.Content])
	if err != nil {
		return err
	}
	var text []byte
	for row, s := range h.occurrencesOf(batch, keys) {
		if s.key >= 0 {
			text = content(text[:0], row)
			sum := sha256.Sum256(text)
			h.occurrences.add(s)
			h.contents.add([16]byte(sum[:]))
		}
	}
	return nil
}

// AddIncoming adds a batch of incoming rows.
func (h *History) AddIncoming(batch arrow.RecordBatch) error {
	keys, err := h.add(batch)
	if err != nil {
		return err
	}
	h.incoming += int32(batch.NumRows())
	return h.record(batch, keys)
}

// AddWithdrawn adds the keys of stored rows that are about to be deleted, so that the versions before and
// after each such row close the gap.
func (h *History) AddWithdrawn(batch arrow.RecordBatch) error {
	_, err := h.add(batch)
	return err
}

// AddStored adds a batch of the stored rows that are not withdrawn. It ignores those with other keys.
func (h *History) AddStored(batch arrow.RecordBatch) error {
	keys, err := h.find(batch)
	if err != nil {
		return err
	}
	return h.record(batch, keys)
}
