package iceberg

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Merge inserts rows, and then deletes or updates some of those that the table had before.
// Since the new rows come first, a caller can stream them and remember only their keys.
type Merge struct {
	// Insert, unless it is nil, gives the new rows. They have the table's schema, and are released for the caller.
	Insert func() (array.RecordReader, error)

	// Searches is called once the new rows have been read. No two searches may change the same row.
	Searches func() []Search

	// Clears removes every row that the table had. A search then serves only to count them, and
	// must find them all. Without one they are counted from the manifests.
	Clears bool
}

// A Search finds some rows of a table, and tells what becomes of them.
type Search struct {
	// Request names the fields that Match needs, and the files that it could match.
	formats.Request

	// Match is called once for each row of those files, on many goroutines and in no order.
	Match func(batch arrow.RecordBatch) (Change, error)

	// Sample, unless it is nil, is shown a few of the rows that change, as they were and with every field.
	Sample func(rows arrow.RecordBatch)
}

// A Change is what becomes of some rows of a batch.
type Change struct {
	formats.Change

	// Reinserted is how many of the removed rows have a new row in their place, and so count as updated.
	Reinserted int
}

// Merge stages one snapshot with all the changes of m. Like [Table.Edit], it copies the files in which
// a row changes. The new rows get files of their own, so that replacing them later copies nothing else.
func (t *Table) Merge(ctx context.Context, to Target, m Merge) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	inserted, err := d.writeRows(opened(m.Insert))
	if err != nil {
		return Result{}, err
	}
	e := newEditor(d)
	defer e.release()
	searches := m.Searches()
	for _, search := range searches {
		if err := e.search(search); err != nil {
			return Result{}, err
		}
	}
	var r revision
	if m.Clears {
		d.markReplaced()
		e.countChanges()
		if r, err = d.removalOfAll(); err == nil && len(searches) == 0 {
			err = d.countAllAsDeleted()
		}
	} else if r, err = e.revision(); err == nil {
		r.added, err = d.writeRows(e.copied)
	}
	if err != nil {
		return Result{}, err
	}
	r.added = append(r.added, inserted...)
	return e.commitRows(r, m.Insert != nil)
}

// removalOfAll returns a revision that removes every data file and delete file.
func (d *draft) removalOfAll() (revision, error) {
	p, err := d.plan(formats.Request{})
	if err != nil {
		return revision{}, err
	}
	r := revision{manifests: p.manifests, removed: p.deletes}
	for _, task := range p.tasks {
		r.removed = append(r.removed, task.entry)
	}
	return r, nil
}

// countAllAsDeleted reports the live rows of every data file as deleted. It opens only the files that have deletes.
func (d *draft) countAllAsDeleted() error {
	p, err := d.plan(formats.Request{})
	if err != nil {
		return err
	}
	noColumns := selectionOf(d.schema.Fields, formats.Request{Allocator: pool.Allocator})
	countRows := func(p piece) (int64, error) { return p.batch.NumRows(), nil }
	for _, t := range p.tasks {
		live := t.rows
		if t.hasDeletes() {
			live = 0
			for rows, err := range pieces(d.fetcher, []*task{t}, noColumns, countRows, func(int64) {}) {
				if err != nil {
					return err
				}
				live += rows
			}
		}
		d.result.Changed = append(d.result.Changed, FileChange{Path: d.fileKey(t.location), Deleted: live})
	}
	return nil
}

// IdentifierColumns returns the names of the table's identifier fields, which are its primary
// key. It returns nil if the table has none, or if one of them lies within a struct.
func (t *Table) IdentifierColumns() (names []string) {
	for _, id := range t.schema.Identifiers {
		route := routeTo(t.schema.Fields, id)
		if len(route) != 1 {
			return nil
		}
		names = append(names, route[0].Name)
	}
	return names
}
