package rowedit

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A Move is an update of some partition columns. A row with a new value in one of those belongs in
// another file, so the writer removes it with [Move.Removal] and adds it again from [Move.Rows].
//
// One edit of a file either deletes rows or updates them. So if any row leaves a file, all the
// rows that the update selects in that file leave it.
type Move struct {
	change *Change
	fields []int // the partition columns that are set
}

// NewMove returns nil unless change is an update that sets one of the partition columns.
func NewMove(change *Change, partitionColumns []string) *Move {
	if !change.IsUpdate() {
		return nil
	}
	m := &Move{change: change}
	for i, field := range change.table.stored.Fields() {
		if change.Sets(field.Name) && slices.Contains(partitionColumns, field.Name) {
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
	err := m.change.scanUpdated(ctx, file, m.fields, func(before, after arrow.RecordBatch) error {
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

// Rows returns the selected rows of some files, with all of the table's columns and with their
// new values. It streams them. The caller releases the result.
func (m *Move) Rows(ctx context.Context, files iter.Seq2[formats.Table, error]) array.RecordReader {
	var fields []int
	var schemaFields []arrow.Field
	for i, field := range m.change.table.stored.Fields() {
		if !m.change.table.isFileColumn(i) {
			fields, schemaFields = append(fields, i), append(schemaFields, field)
		}
	}
	next, stop := iter.Pull2(func(yield func(arrow.RecordBatch, error) bool) {
		for file, err := range files {
			if err == nil {
				err = m.change.scanUpdated(ctx, file, fields, func(_, after arrow.RecordBatch) error {
					if !yield(after, nil) {
						return errStopScan
					}
					return nil
				})
			}
			if err != nil {
				if !errors.Is(err, errStopScan) {
					yield(nil, err)
				}
				return
			}
		}
	})
	return feed.Reader(arrow.NewSchema(schemaFields, nil), func() (arrow.RecordBatch, error) {
		batch, err, more := next()
		if !more {
			return nil, io.EOF
		} else if err == nil {
			batch.Retain()
		}
		return batch, err
	}, stop)
}
