package merge

import (
	"crypto/sha256"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// A HistoryLayout is the Layout of a table that keeps versions. Its Order has a
// type that [Times] accepts, and no NULLs.
type HistoryLayout struct {
	Layout

	// Content is how many of the first columns make one version differ from another.
	Content int

	// From, To and Current are the indexes of the columns that say when a version held.
	From, To, Current int
}

// Versions keeps each state of a key's row, with the time for which it held.
//
// After Link, a destination may read the results of Pick, Revised and Removed at the same
// time. Those methods therefore write nothing that another of them reads.
type Versions struct {
	Keys
	layout       HistoryLayout
	stamps       []Stamp
	stampNumbers map[Stamp]int32 // indexes into stamps

	sightings pages[sighting] // of the incoming rows, in their order, and then of stored ones
	contents  pages[[16]byte] // the digest of each sighting's row, until Link
	offered   int32
	picked    int32

	// Link lists the sightings that are versions, by key and then in time. Those of
	// a key start at its index in starts, and end where the next key's start.
	linked, starts []int32
}

// A sighting is a key's row in one file and run, at one time.
type sighting struct {
	key, stamp int32
	order      int64
}

// NewVersions returns a Versions that has seen no rows.
func NewVersions(layout HistoryLayout) (*Versions, error) {
	k, err := newKeys(layout.Schema, layout.Key)
	return &Versions{Keys: k, layout: layout, stampNumbers: map[Stamp]int32{}}, err
}

// sightingsOf returns the sighting of each row, given the number of its key. It adds unknown
// stamps to v, so it must not run concurrently with other methods.
func (v *Versions) sightingsOf(batch arrow.RecordBatch, keys []int32) []sighting {
	placeOf := v.layout.places(batch)
	all := make([]sighting, len(keys))
	for row, key := range keys {
		p := placeOf(row)
		n, known := v.stampNumbers[p.Stamp]
		if !known {
			stamp := p.own().Stamp
			n = int32(len(v.stamps))
			v.stampNumbers[stamp], v.stamps = n, append(v.stamps, stamp)
		}
		all[row] = sighting{key, n, p.order.number}
	}
	return all
}

// record notes the sighting and content of each row that has a known key.
func (v *Versions) record(batch arrow.RecordBatch, keys []int32) error {
	if len(keys) > math.MaxInt32-v.sightings.len {
		return connector.Errorf(connector.ErrLimit, "a run can compare %d rows of a history at most", math.MaxInt32)
	}
	content, err := render.Object(batch.Schema().Fields()[:v.layout.Content], batch.Columns()[:v.layout.Content])
	if err != nil {
		return err
	}
	var text []byte
	for row, s := range v.sightingsOf(batch, keys) {
		if s.key >= 0 {
			text = content(text[:0], row)
			sum := sha256.Sum256(text)
			v.sightings.add(s)
			v.contents.add([16]byte(sum[:]))
		}
	}
	return nil
}

// Offer notes incoming rows.
func (v *Versions) Offer(batch arrow.RecordBatch) error {
	keys, err := v.add(batch)
	if err != nil {
		return err
	}
	v.offered += int32(batch.NumRows())
	return v.record(batch, keys)
}

// Withdraw notes the keys of stored rows that are to be deleted, so that the
// versions around them close the gap.
func (v *Versions) Withdraw(batch arrow.RecordBatch) error {
	_, err := v.add(batch)
	return err
}

// Meet notes the other stored rows, after all offers and withdrawals.
func (v *Versions) Meet(batch arrow.RecordBatch) error {
	keys, err := v.find(batch)
	if err != nil {
		return err
	}
	return v.record(batch, keys)
}
