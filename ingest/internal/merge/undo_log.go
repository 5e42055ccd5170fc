package merge

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// An UndoLog holds what is needed to take back the rows of unfinished lines.
//
// A line is unfinished if it ends its file and has no line break. Such a file is usually complete, so the
// line is loaded. But the writer may only have paused, and "cy,1" may later turn out to be "cy,123". By then
// the row has overwritten the true row of key 1, or kept it out, and the file of that row may be gone. So
// an UndoLog has the row of each unfinished line, and the rows of the same key that rank just before and after it.
//
// Its rows are on the Go heap, and need no release.
type UndoLog struct {
	layout Layout
	rows   []heldRow // those of one key are sorted by their rowOrder
}

// A heldRow is a row of an UndoLog. It refers to one row of a batch.
type heldRow struct {
	batch      arrow.RecordBatch
	index      int
	order      rowOrder
	unfinished bool // it comes from an unfinished line
}

// detach gives the row a batch of its own, so that it outlives the one it came in.
func (r *heldRow) detach() {
	r.batch = column.TakeBatch(memory.DefaultAllocator, r.batch, []int32{int32(r.index)})
	r.index, r.order = 0, r.order.clone()
}

// A SavedUndoLog is an [UndoLog] as it is stored in a table's checkpoint.
type SavedUndoLog struct {
	Rows       []byte `json:"rows"`       // an Arrow IPC stream of one batch
	Unfinished []int  `json:"unfinished"` // the indexes of the rows that come from unfinished lines
}

// NewUndoLog returns an empty UndoLog.
func NewUndoLog(layout Layout) *UndoLog { return &UndoLog{layout: layout} }

// Load adds saved rows. They may have been saved with other columns, so conform must
// return them with the schema of the Layout.
func (l *UndoLog) Load(saved SavedUndoLog, conform func(arrow.RecordBatch) (arrow.RecordBatch, error)) error {
	stream, err := ipc.NewReader(bytes.NewReader(saved.Rows))
	if err != nil {
		return err
	}
	defer stream.Release()
	stored, err := stream.Read()
	if err != nil {
		return err
	}
	batch, err := conform(stored)
	if err != nil {
		return err
	}
	defer batch.Release()
	all := make([]int32, batch.NumRows())
	for i := range all {
		all[i] = int32(i)
	}
	owned := column.TakeBatch(memory.DefaultAllocator, batch, all)
	orderOf := l.layout.rowOrders(owned)
	for i := range all {
		_, unfinished := slices.BinarySearch(saved.Unfinished, i)
		l.rows = append(l.rows, heldRow{owned, i, orderOf(i), unfinished})
	}
	return nil
}

// Save encodes the log. It returns nil if the log is empty.
func (l *UndoLog) Save() (*SavedUndoLog, error) {
	if len(l.rows) == 0 {
		return nil, nil
	}
	batch, err := l.layout.concatenate(l.rows)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(l.layout.Schema))
	if err := w.Write(batch); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	saved := &SavedUndoLog{Rows: stream.Bytes()}
	for i, row := range l.rows {
		if row.unfinished {
			saved.Unfinished = append(saved.Unfinished, i)
		}
	}
	return saved, nil
}

// Stamps returns the stamp of each unfinished line.
func (l *UndoLog) Stamps() (stamps []Stamp) {
	for _, row := range l.rows {
		if row.unfinished {
			stamps = append(stamps, row.order.Stamp)
		}
	}
	return stamps
}

// HasValue reports whether some row is not NULL in a column of the Layout.
func (l *UndoLog) HasValue(column int) bool {
	return slices.ContainsFunc(l.rows, func(row heldRow) bool { return row.batch.Column(column).IsValid(row.index) })
}

// MarkComplete treats each unfinished line as complete if isFinal is true of its stamp. The next
// [UndoLog.Update] removes the rows that were held only for those lines.
func (l *UndoLog) MarkComplete(isFinal func(Stamp) bool) {
	for i, row := range l.rows {
		l.rows[i].unfinished = row.unfinished && !isFinal(row.order.Stamp)
	}
}

// concatenate returns rows as one batch on the Go heap.
func (l Layout) concatenate(rows []heldRow) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, l.Schema.NumFields())
	cells := make([]arrow.Array, len(rows))
	for c, field := range l.Schema.Fields() {
		if len(rows) == 0 {
			columns[c] = column.Nulls(memory.DefaultAllocator, field.Type, 0)
			continue
		}
		for i, row := range rows {
			cells[i] = array.NewSlice(row.batch.Column(c), int64(row.index), int64(row.index+1))
		}
		var err error
		if columns[c], err = array.Concatenate(cells, memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(l.Schema, columns, int64(len(rows))), nil
}

// DropOlderHalf treats the older half of the unfinished lines as complete, and removes the rows that were
// held only for them.
func (l *UndoLog) DropOlderHalf() error {
	stamps := l.Stamps()
	slices.SortFunc(stamps, func(a, b Stamp) int { return rowOrder{Stamp: a}.compare(rowOrder{Stamp: b}) })
	newestDropped := rowOrder{Stamp: stamps[(len(stamps)-1)/2]}
	l.MarkComplete(func(s Stamp) bool { return rowOrder{Stamp: s}.compare(newestDropped) <= 0 })
	update, err := l.Update(new(Unfinished))
	if err == nil {
		update.Finish()
	}
	return err
}
