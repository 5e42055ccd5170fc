package iceberg

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// The table properties that maintenance sets.
const (
	// maintainedProperty is the table's last sequence number when it was last maintained.
	maintainedProperty = "berth.maintenance.sequence-number"

	// keepProperty is how many snapshots the main branch keeps, if the table has no history.expire properties.
	keepProperty = "berth.maintenance.keep-snapshots"
)

const (
	maintenanceInterval = 20        // snapshots
	maintainedPastFiles = 10        // earlier metadata files that a table with keepProperty is left with
	fewestJoined        = 4         // files that are worth a compaction
	tinyFile            = 256 << 10 // bytes that are always cheap to copy
)

// MaintenanceDue tells whether the table has had enough snapshots since [Table.Maintain] last ran.
func (t *Table) MaintenanceDue() bool {
	return t.meta.lastSequence-t.meta.number(maintainedProperty, 0) >= maintenanceInterval && t.CheckWritable() == nil
}

// Maintain stages the routine upkeep of a table as one commit. It joins small data files and manifests,
// and expires snapshots by the first of these rules that the table has:
//
//   - gc.enabled is false: none expires.
//   - A history.expire property is set: as [Table.Expire] does by default.
//   - berth.maintenance.keep-snapshots is set: the main branch keeps that many.
//
// Without any of them no snapshot expires. A table's first maintenance sets the last property to keep, unless that is 0.
func (t *Table) Maintain(ctx context.Context, to Target, keep int) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if t.meta.properties[maintainedProperty] != "" {
		keep = 0 // The table's owner may have removed the property.
	}
	limit := t.meta.number(keepProperty, int64(keep))
	if limit > 0 {
		d.next.setProperty(keepProperty, strconv.FormatInt(limit, 10))
		d.pastFiles = maintainedPastFiles
	}
	if err := d.joinSmallFiles(); err != nil {
		return Result{}, err
	}
	rules := d.retentionByProperties()
	hasRules := t.meta.properties[maxAgeProperty] != "" || t.meta.properties[minSnapshotsProperty] != ""
	if !hasRules {
		rules.keep, rules.capsMain = limit, true
	}
	if t.checkOwnsFiles() == nil && rules.keep > 0 {
		if _, err := d.expire(rules); err != nil {
			return Result{}, err
		}
	}
	sequence := t.meta.lastSequence
	if d.result.Snapshot != 0 {
		sequence++
	}
	d.next.setProperty(maintainedProperty, strconv.FormatInt(sequence, 10))
	return d.finish(time.Time{})
}

// joinSmallFiles adds a snapshot with fewer data files and manifests, if there are enough to join.
func (d *draft) joinSmallFiles() error {
	p, err := d.plan(formats.Request{})
	if err != nil {
		return err
	}
	tasks := d.toJoin(p.tasks)
	small := slices.DeleteFunc(slices.Clone(p.manifests), func(m *manifest) bool { return m.size >= smallManifest })
	if len(tasks) == 0 && len(small) < fewestJoined {
		return nil
	}
	r := revision{operation: "replace", manifests: p.manifests, merge: true}
	for _, task := range tasks {
		r.removed = append(r.removed, task.entry)
	}
	if r.added, err = d.writeRows(d.liveRowsOf(tasks)); err != nil {
		return err
	}
	_, err = d.addSnapshot(r)
	return err
}

// toJoin returns the small files that are worth copying, partition by partition and the oldest first.
//
// A file is copied only together with smaller ones that have as many bytes in all. Each copy thus at least
// doubles the file that a row is in, so a row is copied a few times in its life, and not at every maintenance.
func (d *draft) toJoin(all []*task) (tasks []*task) {
	var order []partition
	groups := map[partition][]*task{}
	for _, task := range all {
		if p := task.partition(); task.size < d.targetSize()/2 && task.spec.ID == d.spec.ID {
			if groups[p] = append(groups[p], task); len(groups[p]) == 1 {
				order = append(order, p)
			}
		}
	}
	for _, p := range order {
		bySize := slices.SortedStableFunc(slices.Values(groups[p]), func(a, b *task) int { return cmp.Compare(a.size, b.size) })
		var smaller, largest int64
		for _, task := range bySize {
			if task.size <= max(smaller, tinyFile) {
				largest = task.size
			}
			smaller += task.size
		}
		if joined := slices.DeleteFunc(groups[p], func(t *task) bool { return t.size > largest }); len(joined) >= fewestJoined {
			tasks = append(tasks, joined...)
		}
	}
	return tasks
}

// Creator returns the [Target.Effect] of the change that created the table. It returns "" if another
// engine created the table, or if that can no longer be told, as after its first snapshot has expired.
func (t *Table) Creator() string {
	first := find(t.meta.snapshots, func(s *snapshot) bool { return s.Sequence == 1 && s.Parent == nil })
	if first == nil || !first.isOurs() || !t.wasCreatedWith(first) {
		return ""
	}
	return first.summary()[EffectKey]
}

// wasCreatedWith tells whether the first snapshot came with the first metadata file. Other engines create a table without one.
func (t *Table) wasCreatedWith(first *snapshot) bool {
	if int64(t.file.number) == t.meta.lastSequence { // Every metadata file has brought a snapshot.
		return true
	}
	if !strings.EqualFold(t.meta.properties[tidyProperty], "true") { // New sets it.
		return false
	}
	var log []pastFile
	var err error // With a damaged log, the properties decide.
	if get(t.meta.document, "metadata-log", &log, &err); len(log) > 0 && path.Base(log[0].Location) == ownFile(1).name {
		return log[0].Time == first.Time
	}
	for name := range t.meta.properties {
		if name != tidyProperty && name != checkpointProperty {
			return false
		}
	}
	return true
}
