package keys

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// Len returns the number of keys.
func (s *Set) Len() int { return s.len }

// Intern is like Match, but first adds each key that the Set lacks, under the next number. No key of batch
// may have a NULL.
func (s *Set) Intern(rows []int32, batch arrow.RecordBatch) ([]int32, error) {
	columns, err := s.columns(batch)
	defer column.Release(columns)
	if err != nil {
		return nil, err
	}
	n := int(batch.NumRows())
	if n > math.MaxInt32-s.len {
		return nil, connector.Errorf(connector.ErrLimit, "there can be %d keys at most", math.MaxInt32)
	}
	if s.table == nil && s.runs.add(columns[0].(*array.Int64).Int64Values()) {
		for range n {
			rows = append(rows, int32(s.len))
			s.len++
		}
		return rows, nil
	} else if s.table == nil {
		s.table, s.runs = s.runs.toHashTable(), runs{}
	}
	var key []byte
	encode := encoder(columns)
	copyKey := func(dst []byte, _ int) []byte { return append(dst, key...) }
	for row := range n {
		key = encode(key[:0], row)
		number := s.table.find(key)
		if number < 0 {
			s.table.add(1, copyKey)
			number = int32(s.len)
			s.len++
		}
		rows = append(rows, number)
	}
	return rows, nil
}
