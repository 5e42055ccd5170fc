package rowedit

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	// windowBytes is about how much of a valueStore is in memory at once.
	windowBytes = 8 << 20

	// maxWindows limits the open files, since each window has one. Beyond it, windows get larger.
	maxWindows = 200
)

// A valueStore holds the values that a [carrier] copies from old rows to new rows. The values arrive
// in the order of the old rows, and are needed in the order of the new rows.
//
// The store first appends them to one temporary file, each with the number of its new row. It
// then splits them into windows, which are ranges of new rows, and loads one window at a time.
type valueStore struct {
	all       *spool // Column 0 is the number of the new row, and the values follow.
	hasValues []bool // by new row
	rowCount  int    // how many rows have been written to the field all

	windows []window // the windows that are yet to be loaded, in order

	loaded      arrow.RecordBatch // the current window, with the same columns as all
	loadedFirst int               // the first new row of that window
	positions   []int32           // for each new row of that window, its row in loaded, or -1
}

// A window holds the values for some whole batches of new rows.
type window struct {
	end    int // one more than the number of its last new row
	values *spool
}

func newValueStore(valueFields []arrow.Field, newRowCount int) (*valueStore, error) {
	fields := []arrow.Field{{Name: "", Type: arrow.PrimitiveTypes.Int32}}
	for _, field := range valueFields {
		field.Nullable = true
		fields = append(fields, field)
	}
	all, err := newSpool(arrow.NewSchema(fields, nil))
	if err != nil {
		return nil, err
	}
	return &valueStore{all: all, hasValues: make([]bool, newRowCount)}, nil
}

func (s *valueStore) close() {
	s.all.close()
	for _, w := range s.windows {
		w.values.close()
	}
	if s.loaded != nil {
		s.loaded.Release()
	}
}

// reserve records that values will be written for a new row. It returns false if that row already has some.
func (s *valueStore) reserve(newRow int32) bool {
	if s.hasValues[newRow] {
		return false
	}
	s.hasValues[newRow] = true
	return true
}

// write stores values. The first of columns holds the numbers of reserved new rows.
func (s *valueStore) write(columns []arrow.Array) error {
	batch := array.NewRecordBatch(s.all.schema, columns, int64(columns[0].Len()))
	defer batch.Release()
	s.rowCount += columns[0].Len()
	return s.all.write(batch)
}

// splitIntoWindows ends the writing, and distributes the values over windows of about equal size.
// Each window ends at one of batchEnds, so no batch of new rows needs two windows.
func (s *valueStore) splitIntoWindows(ctx context.Context, batchEnds []int) error {
	if err := s.createWindows(batchEnds); err != nil {
		return err
	}
	all, err := s.all.read()
	if err != nil {
		return err
	}
	defer all.Release()
	for all.Next() {
		if err := cmp.Or(context.Cause(ctx), s.distribute(all.RecordBatch())); err != nil {
			return err
		}
	}
	return all.Err()
}

func (s *valueStore) createWindows(batchEnds []int) error {
	windowCount := int(min(s.all.size/windowBytes+1, maxWindows))
	rowsPerWindow := s.rowCount/windowCount + 1
	newRow, rowsInWindow := 0, 0
	for _, end := range batchEnds {
		for ; newRow < end; newRow++ {
			if s.hasValues[newRow] {
				rowsInWindow++
			}
		}
		isLast := end == len(s.hasValues)
		if isLast || rowsInWindow >= rowsPerWindow {
			values, err := newSpool(s.all.schema)
			if err != nil {
				return err
			}
			s.windows = append(s.windows, window{end: end, values: values})
			rowsInWindow = 0
		}
	}
	return nil
}

// distribute writes each row of a batch to the window of its new row.
func (s *valueStore) distribute(batch arrow.RecordBatch) error {
	compareEnd := func(w window, end int) int { return cmp.Compare(w.end, end) }
	rowsByWindow := make([][]int32, len(s.windows))
	for row, newRow := range newRowNumbers(batch) {
		// Find the first window whose end is past the row.
		i, _ := slices.BinarySearchFunc(s.windows, int(newRow)+1, compareEnd)
		rowsByWindow[i] = append(rowsByWindow[i], int32(row))
	}
	for i, rows := range rowsByWindow {
		if len(rows) == 0 {
			continue
		}
		part := column.TakeBatch(pool.Allocator, batch, rows)
		err := s.windows[i].values.write(part)
		part.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// seek loads the next window if the batch that starts at firstRow lies past the current one.
// It must be called for every batch of new rows, in order.
func (s *valueStore) seek(firstRow int) error {
	if firstRow != s.loadedFirst+len(s.positions) {
		return nil
	}
	next := s.windows[0]
	s.windows = s.windows[1:]
	defer next.values.close()
	values, err := next.values.read()
	if err != nil {
		return err
	}
	defer values.Release()
	if s.loaded != nil {
		s.loaded.Release()
	}
	if s.loaded, err = readAll(values); err != nil {
		return err
	}
	s.loadedFirst = firstRow
	s.positions = slices.Repeat([]int32{-1}, next.end-firstRow)
	for position, newRow := range newRowNumbers(s.loaded) {
		s.positions[int(newRow)-firstRow] = int32(position)
	}
	return nil
}

// take returns one of the value fields for count new rows of the current window, with NULL for
// each row that has no values. The caller releases the result.
func (s *valueStore) take(valueField, firstRow, count int) arrow.Array {
	start := firstRow - s.loadedFirst
	return column.Take(pool.Allocator, s.loaded.Column(1+valueField), s.positions[start:start+count])
}

func newRowNumbers(batch arrow.RecordBatch) []int32 {
	return batch.Column(0).(*array.Int32).Int32Values()
}
