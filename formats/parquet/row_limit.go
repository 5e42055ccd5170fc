package parquet

import (
	"math"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// minEntryBytes is the least that a value, a NULL or an empty list counts toward record_bytes.
const minEntryBytes = 8

// A rowLimit refuses a row whose lists and maps decode to more than record_bytes. A
// [batchLimiter] puts any such row in a batch of its own, so only those batches have one.
// The fields of the row may be decoded at the same time.
type rowLimit struct {
	row   int64 // in the file, from 1
	limit int64
	used  atomic.Int64
}

// read is Decoder.Read for the values among some entries, as long as the row stays within the limit.
func (l *rowLimit) read(r *chunkReader, out *encoding.Values, entries, values int) error {
	if err := l.add(entries * max(r.column.decodedWidth(), minEntryBytes)); err != nil {
		return err
	}
	if r.column.width > 0 {
		return r.page.values.Read(out, values)
	}
	for range values { // One at a time, since each may be as long as a page.
		before := out.Data.Len()
		if err := r.page.values.Read(out, 1); err != nil {
			return err
		}
		if err := l.add(max(out.Data.Len()-before-minEntryBytes, 0)); err != nil {
			return err
		}
	}
	return nil
}

func (l *rowLimit) add(bytes int) error {
	if l.used.Add(int64(bytes)) > l.limit {
		return connector.Errorf(connector.ErrLimit, "the lists and maps of row %d decode to more than record_bytes, which is %d; "+
			"raise that limit, or leave the column out", l.row, l.limit)
	}
	return nil
}

// checkRowSizes refuses to write a row that no read could accept, whatever its limits.
func (s *columnStripe) checkRowSizes() error {
	limit := connector.Limits{RecordBytes: math.MaxInt}.WithDefaults().RecordBytes
	entryBytes := max(s.column.decodedWidth(), minEntryBytes)
	if s.column.repLevel == 0 || len(s.levels.def)*entryBytes+s.values.Data.Len() <= limit {
		return nil
	}
	size, value := 0, 0
	for i, def := range s.levels.def {
		if s.levels.rep[i] == 0 {
			size = 0
		}
		if def == s.column.defLevel {
			size, value = size+max(len(s.values.At(value)), entryBytes), value+1
		} else {
			size += entryBytes
		}
		if size > limit {
			return connector.Errorf(connector.ErrInvalid, "the list or map of one row has more than %d bytes, which no read accepts; split it over several rows", limit)
		}
	}
	return nil
}
