package iceberg

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/fault"
)

// Edit stages one snapshot that deletes, updates and appends rows. It copies the
// live rows of each file in which a row changes, so it writes no delete files,
// and what those had removed stays removed.
func (t *Table) Edit(ctx context.Context, to Target, edit formats.Edit) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if edit.Purge {
		return Result{}, connector.Errorf(connector.ErrUnsupported,
			"an edit cannot purge an Iceberg table, whose older snapshots keep the rows; call Table.Purge")
	}
	e, r := &editor{draft: d, Edit: edit, hits: map[*task][]hit{}}, revision{operation: "append"}
	defer e.release()
	if edit.Match == nil {
		r.manifests, err = d.manifests(t.snapshot)
	} else {
		r.manifests, err = e.search()
	}
	if err != nil {
		return Result{}, err
	}
	for _, task := range e.changed {
		r.removed = append(r.removed, task.entry)
	}
	parts := []batches{e.copied, opened(edit.Append)}
	if !to.Piecemeal {
		parts = []batches{joined(parts)}
	}
	for _, rows := range parts {
		added, err := d.writeRows(rows)
		if err != nil {
			return Result{}, err
		}
		r.added = append(r.added, added...)
	}
	if r.removed != nil && r.added != nil {
		r.operation = "overwrite"
	} else if r.removed != nil || edit.Append == nil {
		r.operation = "delete"
	}
	return d.commit(r)
}

// An editor first finds the rows that change, and then copies their files.
type editor struct {
	*draft
	formats.Edit
	changed []*task
	hits    map[*task][]hit // in order
}

// A hit is a formats.Change by the positions of its rows in their file.
type hit struct {
	task      *task
	positions *roaring64.Bitmap // nil if there are none
	with      arrow.RecordBatch
}

func (h hit) release() { release(h.with) }

func (e *editor) release() {
	for _, hits := range e.hits {
		for _, h := range hits {
			h.release()
		}
	}
}

// search returns the manifests of the snapshot that it searched.
func (e *editor) search() ([]*manifest, error) {
	p, err := e.plan(e.Request)
	if err != nil {
		return nil, err
	}
	s := selectionOf(e.schema.Fields, e.Request)
	s.numbered = true
	for h, err := range pieces(e.fetcher, p.tasks, s, e.match, hit.release) {
		if err != nil || h.positions == nil {
			if h.release(); err != nil {
				return nil, err
			}
			continue
		}
		if e.hits[h.task] == nil {
			name, _ := e.resolve(h.task.location) // It has been opened.
			e.changed, e.result.Changed = append(e.changed, h.task), append(e.result.Changed, FileChange{Path: name})
		}
		e.hits[h.task] = append(e.hits[h.task], h)
		if counts := &e.result.Changed[len(e.changed)-1]; h.with == nil {
			counts.Deleted += int64(h.positions.GetCardinality())
		} else {
			counts.Updated += int64(h.positions.GetCardinality())
		}
	}
	return p.manifests, nil
}

func (e *editor) match(p piece) (hit, error) {
	change, err := e.Match(p.batch)
	h := hit{task: p.task, with: change.With}
	if len(change.Rows) > 0 {
		h.positions = roaring64.New()
	}
	for _, row := range change.Rows {
		h.positions.Add(uint64(p.position(row)))
	}
	return h, err
}
