package merge

import (
	"crypto/sha256"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/render"
)

// Fields are the places of the columns that [Versions] need.
type Fields struct {
	Content               int // how many come first and make one version differ from another
	Order, LoadedAt, File int // together they sort the versions of a key
	From, To, Current     int // are set
}

// Versions keep each state of a key's row, for as long as it held.
type Versions struct {
	Keys
	fields     Fields
	deliveries []delivery
	numbers    map[delivery]int32 // their places

	sightings pages[sighting] // of the incoming rows, in their order, and then of stored ones
	contents  pages[[16]byte] // their digests, until Link
	offered   int32
	picked    int32

	// Link lists the sightings that are versions, by key and then in time. Those of
	// a key start at its place in starts, and end at the next one.
	linked, starts []int32
}

type delivery struct {
	loadedAt int64
	file     string
}

// A sighting is a key's row in one delivery, at one time.
type sighting struct {
	key, delivery int32
	order         int64
}

// NewVersions takes an order of a type that [Times] accepts, with no NULLs.
func NewVersions(schema *arrow.Schema, key []string, fields Fields) (*Versions, error) {
	k, err := newKeys(schema, key)
	return &Versions{Keys: k, fields: fields, numbers: map[delivery]int32{}}, err
}

// sight returns a sighting of each row.
func (v *Versions) sight(batch arrow.RecordBatch, add bool) ([]sighting, error) {
	keys, err := v.number(batch, add)
	order, loadedAt, file := ranker(batch.Column(v.fields.Order)), ranker(batch.Column(v.fields.LoadedAt)), ranker(batch.Column(v.fields.File))
	all := make([]sighting, len(keys))
	for row, key := range keys {
		d := delivery{loadedAt(row).number, file(row).text}
		n, known := v.numbers[d]
		if !known {
			n, d.file = int32(len(v.deliveries)), strings.Clone(d.file)
			v.numbers[d], v.deliveries = n, append(v.deliveries, d)
		}
		all[row] = sighting{key, n, order(row).number}
	}
	return all, err
}

func (v *Versions) weigh(batch arrow.RecordBatch, add bool) error {
	all, err := v.sight(batch, add)
	if err != nil {
		return err
	} else if len(all) > math.MaxInt32-v.sightings.len {
		return connector.Errorf(connector.ErrLimit, "a run can weigh %d rows of a history at most", math.MaxInt32)
	}
	content, err := render.Object(batch.Schema().Fields()[:v.fields.Content], batch.Columns()[:v.fields.Content])
	if err != nil {
		return err
	}
	var text []byte
	for row, s := range all {
		if s.key >= 0 {
			text = content(text[:0], row)
			sum := sha256.Sum256(text)
			v.sightings.add(s)
			v.contents.add([16]byte(sum[:]))
		}
	}
	return nil
}

// Offer weighs incoming rows.
func (v *Versions) Offer(batch arrow.RecordBatch) error {
	v.offered += int32(batch.NumRows())
	return v.weigh(batch, true)
}

// Withdraw takes the keys of stored rows that are to go, so that the versions
// around them close up.
func (v *Versions) Withdraw(batch arrow.RecordBatch) error {
	_, err := v.number(batch, true)
	return err
}

// Meet weighs the other rows of the table, after all offers and withdrawals.
func (v *Versions) Meet(batch arrow.RecordBatch) error { return v.weigh(batch, false) }
