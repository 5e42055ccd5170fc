package merge

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/column"
	"github.com/berthdata/berth/internal/pool"
)

// A Single keeps one row for each key.
type Single struct {
	Keys
	order   int           // the field that tells the latest, or -1 to keep the first
	winners pages[winner] // by the number of their key
	texts   []string      // of their ranks, as far as they have any
	offered int64
	picked  int64
}

// A winner is the incoming row that a key is to have.
type winner struct {
	number   int64 // of its rank
	position int64 // among the incoming rows; -1 if a stored row stays
}

// NewSingle keeps the row with the greatest value in the column order, and of
// equals the last to come. With no order it keeps the first.
func NewSingle(schema *arrow.Schema, key []string, order string) (*Single, error) {
	k, err := newKeys(schema, key)
	s := &Single{Keys: k, order: -1}
	if order != "" {
		s.order = schema.FieldIndices(order)[0]
	}
	return s, err
}

// best returns the rank of a key's winner.
func (s *Single) best(key int32) rank {
	r := rank{number: s.winners.at(key).number}
	if int(key) < len(s.texts) {
		r.text = s.texts[key]
	}
	return r
}

// crown makes the row that is being offered the winner of its key.
func (s *Single) crown(key int32, r rank) {
	*s.winners.at(key) = winner{r.number, s.offered}
	for r.text != "" && len(s.texts) <= int(key) {
		s.texts = append(s.texts, "")
	}
	if int(key) < len(s.texts) {
		s.texts[key] = r.own().text
	}
}

func (s *Single) ranks(batch arrow.RecordBatch) func(int) rank {
	if s.order < 0 {
		return func(int) rank { return rank{} }
	}
	return ranker(batch.Column(s.order))
}

// Offer weighs incoming rows.
func (s *Single) Offer(batch arrow.RecordBatch) error {
	numbers, err := s.number(batch, true)
	rankOf := s.ranks(batch)
	for row, n := range numbers {
		if r := rankOf(row); int(n) == s.winners.len {
			s.winners.add(winner{})
			s.crown(n, r)
		} else if s.order >= 0 && r.compare(s.best(n)) >= 0 {
			s.crown(n, r)
		}
		s.offered++
	}
	return err
}

// Stored weighs rows of the table, after all offers, and returns those that stay.
func (s *Single) Stored(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := s.number(batch, false)
	if err != nil {
		return nil, err
	}
	rankOf, rows := s.ranks(batch), []int32{}
	for row, n := range numbers {
		if n >= 0 {
			if s.order >= 0 && rankOf(row).compare(s.best(n)) <= 0 {
				continue
			}
			s.winners.at(n).position = -1
		}
		rows = append(rows, int32(row))
	}
	return column.TakeBatch(pool.Allocator, batch, rows), nil
}

// Pick returns the incoming rows that are to be added, after all have been weighed.
func (s *Single) Pick(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := s.number(batch, false)
	if err != nil {
		return nil, err
	}
	rows := []int32{}
	for row, n := range numbers {
		if s.winners.at(n).position == s.picked {
			rows = append(rows, int32(row))
		}
		s.picked++
	}
	return column.TakeBatch(pool.Allocator, batch, rows), nil
}
