package union

import (
	"cmp"
	"sync"

	"github.com/berthdata/berth/formats"
)

// A shortestRow is the least mean size of a row among the text members that have been opened.
type shortestRow struct {
	mu    sync.Mutex
	bytes int // 0 until a member has had rows
}

func (s *shortestRow) observe(rowBytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rowBytes > 0 {
		s.bytes = min(cmp.Or(s.bytes, rowBytes), rowBytes)
	}
}

// bundleSize returns how many bytes of plain members make a batch of bounded size, given
// the number of columns that are wanted of the table.
func (t *Table) bundleSize(columns int) int64 {
	const longRow = 256 // The members that have not been opened may have shorter rows.
	t.shortRow.mu.Lock()
	defer t.shortRow.mu.Unlock()
	rowBytes := min(cmp.Or(t.shortRow.bytes, longRow), longRow)
	return min(bundleBytes, int64(formats.BatchRows(columns)*rowBytes))
}
