package merge

import (
	"cmp"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Single keeps one row for each key: the one with the greatest value in the Order
// column, and of equals the last to arrive. With no Order it keeps the first. Rows
// arrive in the order of their load times, and then in that in which they are offered.
type Single struct {
	Keys
	layout  Layout
	winners pages[winner] // by the number of their key
	texts   []string      // the text of each winner's rank, as far as they have any
	loads   []load        // in the order in which they were offered

	restored, offered, picked int64 // counts of incoming rows
	storedWins                bool  // some stored row has beaten an incoming one
}

// A winner is the best incoming row of a key.
type winner struct {
	number   int64 // of its rank
	position int64 // among the incoming rows; -1 if a stored row beats it
}

// A load is a stretch of incoming rows that have one load time.
type load struct {
	position int64 // of its first row
	loadedAt int64
}

// NewSingle returns a Single that has seen no rows.
func NewSingle(layout Layout) (*Single, error) {
	k, err := newKeys(layout.Schema, layout.Key)
	return &Single{Keys: k, layout: layout}, err
}

func (s *Single) winningRank(key int32) rank {
	r := rank{number: s.winners.at(key).number}
	if int(key) < len(s.texts) {
		r.text = s.texts[key]
	}
	return r
}

// setWinner makes the row that is being offered the winner of its key.
func (s *Single) setWinner(key int32, r rank) {
	*s.winners.at(key) = winner{r.number, s.offered}
	for r.text != "" && len(s.texts) <= int(key) {
		s.texts = append(s.texts, "")
	}
	if int(key) < len(s.texts) {
		s.texts[key] = r.own().text
	}
}

// Restore offers the rows of a [Withdrawal], before any others. A stored row has
// beaten these once already, so they win only where none is left.
func (s *Single) Restore(batch arrow.RecordBatch) error {
	s.restored += batch.NumRows()
	return s.Offer(batch)
}

// Offer ranks incoming rows.
func (s *Single) Offer(batch arrow.RecordBatch) error {
	numbers, err := s.add(batch)
	rankOf := s.layout.ranks(batch)
	loadTimes := batch.Column(s.layout.LoadedAt).(*array.Timestamp).TimestampValues()
	for row, n := range numbers {
		if loadedAt := int64(loadTimes[row]); len(s.loads) == 0 || s.loads[len(s.loads)-1].loadedAt != loadedAt {
			s.loads = append(s.loads, load{s.offered, loadedAt})
		}
		if r := rankOf(row); int(n) == s.winners.len {
			s.winners.add(winner{})
			s.setWinner(n, r)
		} else if s.beatsWinner(n, r) {
			s.setWinner(n, r)
		}
		s.offered++
	}
	return err
}

// beatsWinner reports whether the row that is being offered beats the winner of its key.
func (s *Single) beatsWinner(key int32, r rank) bool {
	position := s.winners.at(key).position
	winnersLoad := s.loads[sort.Search(len(s.loads), func(i int) bool { return s.loads[i].position > position })-1]
	byLoadTime := cmp.Compare(s.loads[len(s.loads)-1].loadedAt, winnersLoad.loadedAt)
	if s.layout.Order < 0 {
		return byLoadTime < 0
	}
	return cmp.Or(r.compare(s.winningRank(key)), byLoadTime) >= 0
}

// Meet ranks stored rows against the winners, after all offers.
func (s *Single) Meet(batch arrow.RecordBatch) error {
	numbers, err := s.find(batch)
	rankOf := s.layout.ranks(batch)
	for row, n := range numbers {
		if n < 0 {
			continue
		}
		w := s.winners.at(n)
		if s.layout.Order < 0 || w.position < s.restored || rankOf(row).compare(s.winningRank(n)) > 0 {
			w.position, s.storedWins = -1, true
		}
	}
	return err
}

// Offered returns the stored rows whose key an incoming row has.
func (s *Single) Offered(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := s.find(batch)
	if err != nil {
		return nil, err
	}
	return rowsWhere(batch, func(row int) bool { return numbers[row] >= 0 }), nil
}

// NotOffered returns the stored rows whose key no incoming row has.
func (s *Single) NotOffered(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbers, err := s.find(batch)
	if err != nil {
		return nil, err
	}
	return rowsWhere(batch, func(row int) bool { return numbers[row] < 0 }), nil
}

// Pick returns the incoming rows that have won, after all rows have been ranked.
func (s *Single) Pick(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if allWin := !s.storedWins && s.offered == int64(s.winners.len); allWin {
		batch.Retain()
		return batch, nil
	}
	numbers, err := s.find(batch)
	if err != nil {
		return nil, err
	}
	first := s.picked
	s.picked += batch.NumRows()
	return rowsWhere(batch, func(row int) bool { return s.winners.at(numbers[row]).position == first+int64(row) }), nil
}
