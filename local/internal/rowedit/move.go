package rowedit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A Move is an update of some partition columns. A row with a new value in one of those belongs in
// another file, so the writer removes it with [Move.Removal] and adds it again from [Move.Records],
// or from [Move.Rows] if its file has no records.
//
// One edit of a file either deletes rows or updates them. So if any row leaves a file, all the
// rows that the update selects in that file leave it.
type Move struct {
	change          *Change
	partitionFields []int
	fields          []int // those of partitionFields that are set
}

// NewMove returns nil unless change is an update that sets one of the partition columns.
func NewMove(change *Change, partitionColumns []string) *Move {
	if !change.IsUpdate() {
		return nil
	}
	m := &Move{change: change}
	for i, field := range change.table.stored.Fields() {
		if !slices.Contains(partitionColumns, field.Name) {
			continue
		}
		m.partitionFields = append(m.partitionFields, i)
		if change.Sets(field.Name) {
			m.fields = append(m.fields, i)
		}
	}
	if m.fields == nil {
		return nil
	}
	return m
}

// errStopScan ends a scan whose caller has seen enough.
var errStopScan = errors.New("the scan was stopped")

// Leaves reports whether a row of file gets a new value in a partition column.
func (m *Move) Leaves(ctx context.Context, file formats.Table) (bool, error) {
	err := m.change.view(m.fields).scan(ctx, file, func(before, after arrow.RecordBatch) error {
		if !array.RecordEqual(before, after) {
			return errStopScan
		}
		return nil
	})
	if errors.Is(err, errStopScan) {
		return true, nil
	}
	return false, err
}

// Removal returns the edit that deletes the selected rows from a file, and counts them as deleted.
func (m *Move) Removal(counts *Counts) formats.Edit {
	removal := &Change{search: m.change.search}
	edit := removal.EditExisting(counts)
	edit.Sample = m.change.sampleChanged
	return edit
}

// recordField holds the text of a row. No column of a table can have its name.
var recordField = arrow.Field{Name: "\x00record", Type: arrow.BinaryTypes.Binary}

// Records streams the selected rows of some text files, with their new values. The result has the partition columns, and
// then a column with each row's record, for [formats.RecordFile.WriteLike]. It calls open for each of files in turn.
// The caller releases the result.
func (m *Move) Records(ctx context.Context, files []int, open func(file int) (*union.OpenMember, error)) array.RecordReader {
	view := m.change.view(m.partitionFields)
	update := &Change{search: view.selection, updates: view.updates}
	edit := update.EditExisting(new(Counts)) // The removal has counted the rows.
	next, stop := parallel.Pull2(func(yield func(formats.Records, error) bool) {
		for _, file := range files {
			member, err := open(file)
			if err != nil {
				yield(formats.Records{}, err)
				return
			}
			for records, err := range member.MovedRecords(ctx, edit) {
				if !yield(records, err) || err != nil {
					return
				}
			}
		}
	})
	schema := arrow.NewSchema(append(view.schema.Fields(), recordField), nil)
	return feed.Reader(schema, func() (arrow.RecordBatch, error) {
		records, err, ok := next()
		if !ok || err != nil {
			return nil, cmp.Or(err, io.EOF)
		}
		before, after, err := view.rowsOf(records.Requested) // It selects every one of these rows again.
		if err != nil {
			return nil, err
		}
		defer before.Release()
		defer after.Release()
		return array.NewRecordBatch(schema, append(slices.Clone(after.Columns()), records.Text), after.NumRows()), nil
	}, stop)
}

// Rows streams the selected rows of some files, with all of the table's columns and with their new values.
// It calls open for each of files in turn. The caller releases the result.
func (m *Move) Rows(ctx context.Context, files []int, open func(file int) (formats.Table, error)) array.RecordReader {
	var fields []int
	for field := range m.change.table.stored.NumFields() {
		if !m.change.table.isFileColumn(field) {
			fields = append(fields, field)
		}
	}
	rows := &movedRows{view: m.change.view(fields), files: files, open: open}
	return feed.Reader(rows.view.schema, func() (arrow.RecordBatch, error) { return rows.next(ctx) }, rows.closeScan)
}

// movedRows is the source of [Move.Rows].
type movedRows struct {
	view  updateView
	files []int // those that are yet to be opened
	open  func(file int) (formats.Table, error)
	scan  *orderedScan // nil between two files
}

func (r *movedRows) next(ctx context.Context) (arrow.RecordBatch, error) {
	for {
		if r.scan == nil {
			if err := r.scanNextFile(ctx); err != nil {
				return nil, err
			}
		}
		batch, err := r.scan.next()
		if err != nil {
			return nil, err
		}
		if batch == nil {
			r.closeScan()
			continue
		}
		before, after, err := r.view.rowsOf(batch)
		batch.Release()
		releaseIfAny(before)
		if after != nil || err != nil {
			return after, err
		}
	}
}

// scanNextFile returns [io.EOF] if no file is left.
func (r *movedRows) scanNextFile(ctx context.Context) error {
	if len(r.files) == 0 {
		return io.EOF
	}
	file, err := r.open(r.files[0])
	if err != nil {
		return err
	}
	r.files = r.files[1:]
	r.scan, err = startScan(ctx, file, r.view.selection.request)
	return err
}

func (r *movedRows) closeScan() {
	if r.scan != nil {
		r.scan.close()
		r.scan = nil
	}
}
