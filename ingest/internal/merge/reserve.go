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

// A Reserve holds what it takes to undo the rows of unfinished lines.
//
// A file whose last line has no line break is usually complete, so that line is
// loaded. But the writer may only have paused: "cy,1" later turns out to be "cy,123".
// By then the row has overwritten the true row of key 1, or kept it out, and the
// file of the true row may be gone. So a Reserve has the row of each unfinished
// line, and the rows of the same key that rank just before and after it.
//
// Its rows are on the Go heap, and need no release.
type Reserve struct {
	layout Layout
	rows   []heldRow // those of one key are in the order of their places
}

// A heldRow is one row of a batch.
type heldRow struct {
	batch      arrow.RecordBatch
	index      int
	place      place
	unfinished bool
}

// detach gives the row a batch of its own, so that it outlives the one it came in.
func (r *heldRow) detach() {
	r.batch = column.TakeBatch(memory.DefaultAllocator, r.batch, []int32{int32(r.index)})
	r.index, r.place = 0, r.place.own()
}

// A SavedReserve is a [Reserve] as it is kept between runs.
type SavedReserve struct {
	Rows       []byte `json:"rows"`       // an Arrow IPC stream of one batch
	Unfinished []int  `json:"unfinished"` // the indexes of the rows that come from unfinished lines
}

// NewReserve returns an empty Reserve.
func NewReserve(layout Layout) *Reserve { return &Reserve{layout: layout} }

// Load adds saved rows. They may have been saved with other columns, so conform must
// return them with the schema of the Layout.
func (r *Reserve) Load(saved SavedReserve, conform func(arrow.RecordBatch) (arrow.RecordBatch, error)) error {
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
	placeOf := r.layout.places(owned)
	for i := range all {
		_, unfinished := slices.BinarySearch(saved.Unfinished, i)
		r.rows = append(r.rows, heldRow{owned, i, placeOf(i), unfinished})
	}
	return nil
}

// Save returns nil if the Reserve is empty.
func (r *Reserve) Save() (*SavedReserve, error) {
	if len(r.rows) == 0 {
		return nil, nil
	}
	batch, err := r.layout.concatenate(r.rows)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(r.layout.Schema))
	if err := w.Write(batch); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	saved := &SavedReserve{Rows: stream.Bytes()}
	for i, row := range r.rows {
		if row.unfinished {
			saved.Unfinished = append(saved.Unfinished, i)
		}
	}
	return saved, nil
}

// Stamps returns the stamp of each unfinished line.
func (r *Reserve) Stamps() (stamps []Stamp) {
	for _, row := range r.rows {
		if row.unfinished {
			stamps = append(stamps, row.place.Stamp)
		}
	}
	return stamps
}

// HasValue reports whether some row is not NULL in a column of the Layout.
func (r *Reserve) HasValue(column int) bool {
	return slices.ContainsFunc(r.rows, func(row heldRow) bool { return row.batch.Column(column).IsValid(row.index) })
}

// Accept takes the unfinished lines for complete whose stamps isFinal returns true for.
// The rows that were held only for them go at the next [Reserve.Update].
func (r *Reserve) Accept(isFinal func(Stamp) bool) {
	for i, row := range r.rows {
		r.rows[i].unfinished = row.unfinished && !isFinal(row.place.Stamp)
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

// DropOlderHalf takes the older half of the unfinished lines for complete, and removes
// the rows that were held only for them.
func (r *Reserve) DropOlderHalf() error {
	stamps := r.Stamps()
	slices.SortFunc(stamps, func(a, b Stamp) int { return place{Stamp: a}.compare(place{Stamp: b}) })
	newestDropped := place{Stamp: stamps[(len(stamps)-1)/2]}
	r.Accept(func(s Stamp) bool { return place{Stamp: s}.compare(newestDropped) <= 0 })
	update, err := r.Update(new(Unfinished))
	if err == nil {
		update.Finish()
	}
	return err
}
