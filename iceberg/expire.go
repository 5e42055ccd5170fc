package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Expire stages the end of the snapshots from before a time, and of the files that
// only they need. It spares the last keep of each branch, and every tag. Where
// before or keep is zero the table's properties tell, by default five days and one.
//
// It removes no file outside the table's folder. It removes old metadata files
// only if the table has write.metadata.delete-after-commit.enabled set to true.
func (t *Table) Expire(ctx context.Context, to Target, before time.Time, keep int) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if err := t.checkOwnsFiles(); err != nil {
		return Result{}, err
	}
	rules := d.retentionByProperties()
	if !before.IsZero() {
		rules.before = before
	}
	rules.keep = cmp.Or(int64(keep), rules.keep)
	if d.result.Removed, err = d.expire(rules); err != nil {
		return Result{}, err
	}
	return d.finish(rules.before)
}

// The table properties that say which snapshots expire.
const (
	maxAgeProperty       = "history.expire.max-snapshot-age-ms"
	minSnapshotsProperty = "history.expire.min-snapshots-to-keep"
)

// A retention says which snapshots stay. A tagged one always does.
type retention struct {
	before time.Time // those from this time on stay
	keep   int64     // and so many of the latest of each branch

	// capsMain leaves the main branch only its latest keep snapshots, however young the
	// others are. Any other branch then keeps all of its own, unless it has rules.
	capsMain bool
}

// retentionByProperties returns the table's own rules, with Iceberg's defaults for those that it lacks.
func (d *draft) retentionByProperties() retention {
	return retention{
		before: time.UnixMilli(d.now - d.meta.number(maxAgeProperty, 5*secondsPerDay*1000)),
		keep:   d.meta.number(minSnapshotsProperty, 1),
	}
}

// expire ends the snapshots that rules do not keep, and returns how many files it retires with them.
func (d *draft) expire(rules retention) (files int, _ error) {
	kept, err := d.spare(rules)
	if err != nil {
		return 0, err
	}
	unneeded, err := d.unneededFiles(kept)
	if err != nil {
		return 0, err
	}
	// A snapshot that this commit adds has only new files, and those of the current one, which is kept.
	kept[d.result.Snapshot] = true
	if err := d.forget(kept); err != nil {
		return 0, d.badMetadata("%v", err)
	}
	for _, name := range unneeded {
		if err := d.Stage.Retire(name); err != nil {
			return 0, err
		}
	}
	return len(unneeded), nil
}

// checkOwnsFiles refuses a table whose files must not be removed.
func (t *Table) checkOwnsFiles() error {
	if strings.EqualFold(t.meta.properties["gc.enabled"], "false") {
		return connector.Errorf(connector.ErrUnsupported, "%s has gc.enabled set to false: other tables may share its files", t.folder.Path)
	}
	return nil
}

// pathInFolder returns the path in the store of a location that lies in the table's folder.
func (t *Table) pathInFolder(location string) (name string, inside bool) {
	name, err := t.resolve(location)
	return name, err == nil && (t.folder.Path == "." || strings.HasPrefix(name, t.folder.Path+"/"))
}

// A ref is a branch or a tag. A branch may have rules of its own.
type ref struct {
	Snapshot int64  `json:"snapshot-id"`
	Type     string `json:"type"`
	Keep     int64  `json:"min-snapshots-to-keep"`
	MaxAge   int64  `json:"max-snapshot-age-ms"`
}

// spare returns the IDs of the snapshots that stay.
func (d *draft) spare(rules retention) (_ map[int64]bool, err error) {
	var refs map[string]ref
	if get(d.meta.document, "refs", &refs, &err); err != nil {
		return nil, d.badMetadata("%v", err)
	}
	kept, byID := map[int64]bool{}, map[int64]*snapshot{}
	for _, s := range d.meta.snapshots {
		byID[s.ID], kept[s.ID] = s, !time.UnixMilli(s.Time).Before(rules.before)
	}
	if rules.capsMain {
		for _, s := range ancestry(byID, d.meta.currentSnapshot) {
			kept[s.ID] = false
		}
	}
	keepLatest := func(r ref, count int64) {
		for n, s := range ancestry(byID, r.Snapshot) {
			if kept[s.ID] = kept[s.ID] || int64(n) < count || d.now-s.Time < r.MaxAge; r.Type == "tag" {
				return
			}
		}
	}
	keepLatest(ref{Snapshot: d.meta.currentSnapshot}, rules.keep)
	for name, r := range refs {
		if rules.capsMain && name != "main" && r.Keep == 0 && r.MaxAge == 0 {
			r.Keep = math.MaxInt64
		}
		keepLatest(r, max(rules.keep, r.Keep))
	}
	return kept, nil
}

// ancestry returns a snapshot and those before it, the newest first, as far back as they have not expired.
func ancestry(byID map[int64]*snapshot, id int64) (line []*snapshot) {
	for s := byID[id]; s != nil && len(line) < len(byID); s = byID[*s.Parent] { // The bound ends a cycle in damaged metadata.
		if line = append(line, s); s.Parent == nil {
			break
		}
	}
	return line
}

// A statisticsFile is an entry of either list of them.
type statisticsFile struct {
	Snapshot int64  `json:"snapshot-id"`
	Location string `json:"statistics-path"`
}

var statisticsKeys = []string{"statistics", "partition-statistics"}

// unneededFiles returns the paths in the table's folder that no kept snapshot reaches, and some other does.
func (d *draft) unneededFiles(kept map[int64]bool) (unneeded []string, err error) {
	if !slices.Contains(slices.Collect(maps.Values(kept)), false) {
		return nil, nil
	}
	needed := map[string]bool{} // by path, since a location has several spellings
	reach := func(location string, need bool) {
		if name, inside := d.pathInFolder(location); inside {
			needed[name] = needed[name] || need
		}
	}
	var manifests []*manifest
	inUse := map[string]bool{}
	err = parallel.InOrder(d.ctx, d.meta.snapshots, d.manifests, func(s *snapshot, list []*manifest) error {
		reach(s.ManifestList, kept[s.ID])
		for _, m := range list {
			if _, seen := inUse[m.location]; !seen {
				manifests = append(manifests, m)
			}
			inUse[m.location] = inUse[m.location] || kept[s.ID]
		}
		return nil
	}, nil)
	if err != nil {
		return nil, err
	}
	err = d.eachManifest(manifests, func(m *manifest, entries []*entry) {
		reach(m.location, inUse[m.location])
		for _, e := range entries {
			reach(e.location, inUse[m.location])
		}
	})
	for _, key := range statisticsKeys {
		var files []statisticsFile
		_ = json.Unmarshal(d.next[key], &files) // forget reports a damaged list.
		for _, f := range files {
			reach(f.Location, kept[f.Snapshot])
		}
	}
	maps.DeleteFunc(needed, func(_ string, need bool) bool { return need })
	return slices.Sorted(maps.Keys(needed)), err
}

// forget takes the other snapshots out of the metadata.
func (d *draft) forget(kept map[int64]bool) (err error) {
	for _, s := range d.Snapshots() {
		if !kept[s.ID] {
			d.result.Ended = append(d.result.Ended, effects.ExpiredSnapshot{ID: s.ID, Time: s.Time, Operation: s.Operation})
		}
	}
	d.result.Expired = len(d.result.Ended)
	for _, key := range append([]string{"snapshots", "snapshot-log"}, statisticsKeys...) {
		var items []json.RawMessage
		var about []logEntry
		get(d.next, key, &items, &err)
		if get(d.next, key, &about, &err); err != nil || items == nil {
			continue
		}
		left := items[:0]
		for i, item := range items {
			switch {
			case kept[about[i].Snapshot]:
				left = append(left, item)
			case key == "snapshot-log": // With a gap, a read by time would find a snapshot that was no longer current.
				left = left[:0]
			}
		}
		d.next[key] = jsonOf(left)
	}
	return err
}
