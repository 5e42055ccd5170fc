package iceberg

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berthdata/berth/formats"
)

// withSnapshots returns a table with so many snapshots, each of which adds a row.
func withSnapshots(t *testing.T, count int) *fixture {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":1}`))
	for id := 2; id <= count; id++ {
		m.append(fmt.Sprintf(`{"id":%d}`, id))
	}
	return m
}

// wantSequences checks which snapshots are left, and that each still has its rows.
func (m *fixture) wantSequences(rowsAtLast int64, want ...int64) {
	m.Helper()
	var got []int64
	for _, s := range m.table().meta.snapshots {
		got = append(got, s.SequenceNumber)
		if rows, _, err := m.scan(formats.TimeTravel{Snapshot: s.ID}, ""); err != nil || int64(len(rows)) != min(s.SequenceNumber, rowsAtLast) {
			m.Errorf("the snapshot with the sequence number %d has %v, %v", s.SequenceNumber, rows, err)
		}
	}
	if !slices.Equal(got, want) {
		m.Errorf("the snapshots have the sequence numbers %v, want %v", got, want)
	}
}

func TestMaintenanceFollowsTheTablesRules(t *testing.T) {
	all := []int64{1, 2, 3, 4, 5, 6, 7}
	for name, c := range map[string]struct {
		keep       int
		properties map[string]string
		refs       map[string]snapshotRef // by sequence number
		want       []int64
	}{
		"no rule":            {want: all},
		"a limit":            {keep: 2, want: []int64{5, 6, 7}},
		"a recorded limit":   {keep: 2, properties: map[string]string{keepProperty: "3"}, want: []int64{4, 5, 6, 7}},
		"a removed limit":    {keep: 2, properties: map[string]string{maintainedProperty: "1"}, want: all},
		"shared files":       {keep: 2, properties: map[string]string{"gc.enabled": "false"}, want: all},
		"an age":             {keep: 2, properties: map[string]string{maxSnapshotAgeProperty: "3600000"}, want: all},
		"an age and a count": {properties: map[string]string{maxSnapshotAgeProperty: "1", minSnapshotsProperty: "3"}, want: []int64{4, 5, 6, 7}},
		"a tag":              {keep: 2, refs: map[string]snapshotRef{"v1": {SnapshotID: 2, Type: "tag"}}, want: []int64{2, 5, 6, 7}},
		"a branch":           {keep: 1, refs: map[string]snapshotRef{"audit": {SnapshotID: 3, Type: "branch"}}, want: []int64{1, 2, 3, 6, 7}},
		"rules of main":      {keep: 1, refs: map[string]snapshotRef{"main": {SnapshotID: 6, Type: "branch", MinSnapshotsToKeep: 3}}, want: []int64{4, 5, 6, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			m := withSnapshots(t, 6)
			meta := m.table().meta
			m.editMetadata(func(d jsonObject) {
				for key, value := range c.properties {
					d.setProperty(key, value)
				}
				refs := map[string]snapshotRef{"main": {SnapshotID: meta.currentSnapshotID, Type: "branch"}}
				for name, r := range c.refs {
					r.SnapshotID = meta.snapshots[r.SnapshotID-1].ID
					refs[name] = r
				}
				d["refs"], d["last-updated-ms"] = toJSON(refs), toJSON(meta.lastUpdatedMillis+1000) // A commit's clock never goes back.
			})
			must(m.table().Maintain(t.Context(), m.target(), c.keep))
			m.wantSequences(6, c.want...)
		})
	}
}

func TestMaintenanceIsDueEverySoManySnapshots(t *testing.T) {
	m := withSnapshots(t, maintenanceInterval-1)
	if m.table().MaintenanceDue() {
		t.Error("it is due too early")
	}
	if m.append(`{"id":0}`); !m.table().MaintenanceDue() {
		t.Error("it is not due")
	}
	result := must(m.table().Maintain(t.Context(), m.target(), 5))
	manifests := must(m.table().newReader(t.Context()).manifests.list(m.table().snapshot))
	if result.Removed != maintenanceInterval || result.Added != 1 || len(manifests) != 1 || m.table().MaintenanceDue() {
		t.Errorf("it gives %+v and %d manifests, or is still due", result, len(manifests))
	}
	if files := m.names("t/metadata/*.json"); len(files) > maintainedPreviousVersions+1 {
		t.Errorf("the metadata files are %q", files)
	}
}

func TestMaintenanceCopiesALargerFileOnlyWithAsManyNewBytes(t *testing.T) {
	m := withSnapshots(t, 1)
	tx := must(newTransaction(t.Context(), m.table(), m.target()))
	joined := func(kilobytes ...int64) int {
		var tasks []*scanTask
		for _, size := range kilobytes {
			tasks = append(tasks, &scanTask{manifestEntry: &manifestEntry{DataFile: must(newParquetFile("f", 1, size<<10)).Build(), spec: tx.spec}})
		}
		return len(filesToMerge(tasks, tx.spec.ID, tx.targetFileSize()))
	}
	if got := []int{joined(3000, 1, 1, 1), joined(3000, 1, 1, 1, 1), joined(3000, 1000, 1000, 1000), joined(1<<20, 1<<20, 1<<20, 1<<20)}; !slices.Equal(got, []int{0, 4, 4, 0}) {
		t.Errorf("it joins %v files", got)
	}
}

func TestCreatorIsEmptyForATableThatAnotherEngineCreated(t *testing.T) {
	m := withSnapshots(t, 2)
	m.editMetadata(func(jsonObject) {})
	if got := m.table().Creator(); got != "test" {
		t.Errorf("after a commit with no snapshot, the creator is %q", got)
	}

	m = withSnapshots(t, 1)
	empty := m.table().meta
	for _, key := range []string{"snapshots", "snapshot-log", "refs", "current-snapshot-id", "last-sequence-number"} {
		delete(empty.raw, key)
	}
	empty.raw["last-updated-ms"] = toJSON(empty.lastUpdatedMillis - 1)
	m.files["t/metadata/v1.metadata.json"] = empty.raw.encode()
	must(m.table().Edit(t.Context(), m.target(), formats.Edit{}))
	if got := m.table().Creator(); got != "" {
		t.Errorf("the creator is %q", got)
	}
}
