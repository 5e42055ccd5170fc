package iceberg

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Compact stages one snapshot with the same rows in fewer files. It joins the
// small files of each partition, and the small manifests. It also copies each
// file that has deletes, after which no delete file is needed.
func (t *Table) Compact(ctx context.Context, to Target) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	p, err := d.plan(formats.Request{})
	if err != nil {
		return Result{}, err
	}
	tasks := d.toCompact(p.tasks)
	r := revision{operation: "replace", manifests: p.manifests, removed: p.deletes, merge: true}
	for _, task := range tasks {
		r.removed = append(r.removed, task.entry)
	}
	if r.added, err = d.writeRows(d.liveRowsOf(tasks)); err != nil {
		return Result{}, err
	}
	return d.commit(r)
}

// liveRowsOf yields the rows of some files that no delete file has removed.
func (d *draft) liveRowsOf(tasks []*task) batches {
	keep := func(p piece) (arrow.RecordBatch, error) { p.batch.Retain(); return p.batch, nil }
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range pieces(d.fetcher, tasks, d.everything(false), keep, release) {
			more := batch == nil && err == nil || yield(batch, err)
			if release(batch); !more {
				return
			}
		}
	}
}

// toCompact returns files partition by partition, so that each is written in one go.
func (d *draft) toCompact(all []*task) (tasks []*task) {
	var order []partition
	groups := map[partition][]*task{}
	for _, task := range all {
		if p := task.partition(); task.size < d.targetSize()/4*3 || task.hasDeletes() {
			if groups[p] = append(groups[p], task); len(groups[p]) == 1 {
				order = append(order, p)
			}
		}
	}
	for _, p := range order {
		if group := groups[p]; len(group) > 1 || slices.ContainsFunc(group, (*task).hasDeletes) {
			tasks = append(tasks, group...)
		}
	}
	return tasks
}
