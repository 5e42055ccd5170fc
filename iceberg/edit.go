package iceberg

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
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
	e := newEditor(d)
	defer e.release()
	if edit.Match != nil {
		if err := e.search(searchOf(edit)); err != nil {
			return Result{}, err
		}
	}
	r, err := e.revision()
	if err != nil {
		return Result{}, err
	}
	if r.added, err = d.writeRows(joined([]batches{e.copied, opened(edit.Append)})); err != nil {
		return Result{}, err
	}
	return e.commitRows(r, edit.Append != nil)
}

// searchOf returns the part of an edit that finds rows.
func searchOf(edit formats.Edit) Search {
	return Search{Request: edit.Request, Sample: edit.Sample, Match: func(batch arrow.RecordBatch) (Change, error) {
		change, err := edit.Match(batch)
		return Change{Change: change}, err
	}}
}

// An editor first finds the rows that change, in any number of searches, and then copies their files.
type editor struct {
	*draft
	parentManifests []*manifest // nil until a search has read them
	changed         []*changedFile
	byLocation      map[string]*changedFile
}

func newEditor(d *draft) *editor { return &editor{draft: d, byLocation: map[string]*changedFile{}} }

// A changedFile is a data file that the next snapshot lacks.
type changedFile struct {
	*task
	hits    []hit // in order within each search
	touched *roaring64.Bitmap
	removed int64 // how many of its rows are not copied
	counts  FileChange
}

// A hit is a Change by the positions of its rows in their file.
type hit struct {
	task       *task
	positions  *roaring64.Bitmap // nil if there are none
	with       arrow.RecordBatch
	reinserted int64
	sampler    *sampler
}

func (h hit) release() { release(h.with) }

func (e *editor) release() {
	for _, file := range e.changed {
		for _, h := range file.hits {
			h.release()
		}
	}
}

// search reads the files that may match, and records what becomes of their rows.
func (e *editor) search(search Search) error {
	p, err := e.plan(search.Request)
	if err != nil {
		return err
	}
	e.parentManifests = p.manifests
	s, samples := selectionOf(e.schema.Fields, search.Request), &sampler{show: search.Sample}
	s.numbered = true
	match := func(p piece) (hit, error) {
		change, err := search.Match(p.batch)
		h := hit{task: p.task, with: change.With, reinserted: int64(change.Reinserted), sampler: samples}
		if len(change.Rows) > 0 {
			h.positions = roaring64.New()
		}
		for _, row := range change.Rows {
			h.positions.Add(uint64(p.position(row)))
		}
		return h, err
	}
	for h, err := range pieces(e.fetcher, p.tasks, s, match, hit.release) {
		if err != nil || h.positions == nil {
			h.release()
		} else {
			err = e.record(h)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record takes over a hit.
func (e *editor) record(h hit) error {
	file := e.fileOf(h.task)
	file.hits = append(file.hits, h)
	if file.touched.Intersects(h.positions) {
		return connector.Errorf(connector.ErrInvalid,
			"a row of %s would be changed twice; edits must not touch the rows that are replaced, or each other's", file.counts.Path)
	}
	file.touched.Or(h.positions)
	rows := int64(h.positions.GetCardinality())
	if h.with != nil {
		file.counts.Updated += rows
		return nil
	}
	file.removed += rows
	file.counts.Updated += h.reinserted
	file.counts.Deleted += rows - h.reinserted
	return nil
}

// fileOf marks a data file as changed.
func (e *editor) fileOf(t *task) *changedFile {
	file := e.byLocation[t.location]
	if file == nil {
		file = &changedFile{task: t, touched: roaring64.New(), counts: FileChange{Path: e.fileKey(t.location)}}
		e.changed, e.byLocation[t.location] = append(e.changed, file), file
	}
	return file
}

// countChanges reports the files in which a search has found rows.
func (e *editor) countChanges() {
	for _, file := range e.changed {
		if len(file.hits) > 0 {
			e.result.Changed = append(e.result.Changed, file.counts)
		}
	}
}

// revision returns the removal of the changed files. If a column gets new values, every file is one of them.
func (e *editor) revision() (r revision, err error) {
	e.countChanges()
	if len(e.conversions) > 0 {
		all, err := e.plan(formats.Request{})
		if err != nil {
			return r, err
		}
		for _, t := range all.tasks {
			e.fileOf(t)
		}
		r.removed, e.parentManifests = all.deletes, all.manifests
	}
	for _, file := range e.changed {
		r.removed = append(r.removed, file.entry)
	}
	if r.manifests = e.parentManifests; r.manifests == nil {
		r.manifests, err = e.manifests(e.snapshot)
	}
	return r, err
}

// commitRows commits a revision under the operation that describes it.
func (e *editor) commitRows(r revision, appends bool) (Result, error) {
	switch {
	case r.removed != nil && r.added != nil:
		r.operation = "overwrite"
	case r.removed != nil || !appends:
		r.operation = "delete"
	default:
		r.operation = "append"
	}
	return e.commit(r)
}
