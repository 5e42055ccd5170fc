package iceberg

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Purge stages one commit that deletes rows and erases them from the table's folder:
//
//   - Its snapshot has no delete files and no deleted manifest entries. Each data file
//     is copied that has a matching row, deletes, a dropped column or an unused
//     dictionary entry.
//   - Every other snapshot expires, unless a tag or another branch names it. If such a
//     snapshot holds a matching row, Purge fails with [connector.ErrInvalid].
//   - The files that the remaining snapshots do not need are retired, along with all
//     earlier metadata files and all statistics files.
//
// It does this even if no current row matches, since an earlier delete leaves its rows
// in the history. The edit must only delete. The function matches tells whether a batch
// of the edit's fields has a row to erase. Unlike Edit.Match, it is also shown rows of
// the history, and may see a row more than once.
func (t *Table) Purge(ctx context.Context, to Target, edit formats.Edit, matches func(arrow.RecordBatch) (bool, error)) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if edit.Match == nil || edit.Append != nil {
		return Result{}, connector.Errorf(connector.ErrInvalid, "a purge of %s must match rows, and append none", t.folder.Path)
	}
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if err := t.checkOwnsFiles(); err != nil {
		return Result{}, err
	}
	d.purging = true
	p := &purger{draft: d, request: edit.Request, matches: matches, needed: map[string]bool{}, searched: map[string]bool{}}
	kept, err := p.keepRefs()
	if err != nil {
		return Result{}, err
	}
	if err := p.deleteRows(edit); err != nil {
		return Result{}, err
	}
	kept[d.result.Snapshot] = true
	history, err := p.filesOfHistory()
	if err != nil {
		return Result{}, err
	}
	if err := p.retireUnneeded(history); err != nil {
		return Result{}, err
	}
	if err := d.forget(kept); err != nil {
		return Result{}, t.badMetadata("%v", err)
	}
	for _, key := range statisticsKeys {
		delete(d.next, key)
	}
	return d.finish(time.Time{})
}

// A purger is the state of one call of [Table.Purge].
type purger struct {
	*draft
	request formats.Request
	matches func(arrow.RecordBatch) (bool, error)

	needed   map[string]bool // by fileKey: the files that the remaining snapshots need
	searched map[string]bool // by fileKey: the data and delete files that hold no matching row
}

// fileKey is the same for all spellings of a location. For a file under the root it is its path.
func (t *Table) fileKey(location string) string {
	if name, err := t.resolve(location); err == nil {
		return name
	}
	return plainScheme(location)
}

// keepRefs returns the IDs of the snapshots that tags and other branches name, after
// checking that none of them holds a matching row.
func (p *purger) keepRefs() (_ map[int64]bool, err error) {
	var refs map[string]ref
	if get(p.next, "refs", &refs, &err); err != nil {
		return nil, p.badMetadata("%v", err)
	}
	kept := map[int64]bool{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		s := p.meta.snapshot(refs[name].Snapshot)
		if name == "main" || s == nil || kept[s.ID] {
			continue
		}
		kept[s.ID] = true
		holder, err := p.keepSnapshot(s)
		if p.ctx.Err() != nil {
			return nil, context.Cause(p.ctx)
		}
		const advice = "remove it with the engine that made it, and purge again"
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "%s: the %s %q may hold the rows, and cannot be searched (%v); %s",
				p.folder.Path, refs[name].Type, name, err, advice)
		} else if holder != "" {
			return nil, connector.Errorf(connector.ErrInvalid, "%s: the %s %q holds the rows, in %s; %s", p.folder.Path, refs[name].Type, name, holder, advice)
		}
	}
	return kept, nil
}

// keepSnapshot marks the files of a snapshot as needed. If one of them holds a matching
// row, or values from it, keepSnapshot stops and returns that file.
func (p *purger) keepSnapshot(s *snapshot) (holder string, _ error) {
	manifests, err := p.manifests(s)
	if err != nil {
		return "", err
	}
	p.needed[p.fileKey(s.ManifestList)] = true
	var live []*entry
	if err := p.eachManifest(manifests, func(_ *manifest, entries []*entry) { live = append(live, entries...) }); err != nil {
		return "", err
	}
	partitions := map[partition]bool{}
	for _, e := range live {
		key := p.fileKey(e.location)
		if holds, err := p.fileHolds(e); holds || err != nil {
			return key, err
		}
		if !p.needed[key] && e.content == dataContent {
			if err := p.noteLeftovers(e); err != nil {
				return "", err
			}
		}
		p.needed[key], partitions[e.partition()] = true, true
	}
	for _, m := range manifests {
		key := p.fileKey(m.location)
		if holds, err := p.manifestHolds(m, partitions); holds || err != nil {
			return key, err
		}
		p.needed[key] = true
	}
	return "", nil
}

// deleteRows adds the snapshot without the matching rows, and marks its files as needed.
func (p *purger) deleteRows(edit formats.Edit) error {
	e := newEditor(p.draft)
	defer e.release()
	if err := e.search(searchOf(edit)); err != nil {
		return err
	}
	e.countChanges()
	all, err := p.plan(formats.Request{})
	if err != nil {
		return err
	}
	r := revision{operation: "delete", manifests: all.manifests, removed: all.deletes}
	var copied []*task // without a matching row, but with bytes that no live row accounts for
	mustGo := func(t *task) (bool, error) {
		if e.byLocation[t.location] != nil || t.hasDeletes() {
			return true, nil
		}
		file, err := p.inspect(t.entry)
		return file.hasLeftovers, err
	}
	err = parallel.InOrder(p.ctx, all.tasks, mustGo, func(t *task, goes bool) error {
		if !goes {
			p.needed[p.fileKey(t.location)] = true
			return nil
		}
		if r.removed = append(r.removed, t.entry); e.byLocation[t.location] == nil {
			copied = append(copied, t)
		}
		return nil
	}, nil)
	if err != nil {
		return err
	}
	if r.added, err = p.writeRows(joined([]batches{e.copied, p.liveRowsOf(copied)})); err != nil {
		return err
	}
	if r.added != nil {
		r.operation = "overwrite"
	}
	manifests, err := p.addSnapshot(r)
	for _, m := range manifests {
		p.needed[p.fileKey(m.location)] = true
	}
	return err
}
