package iceberg

import (
	"cmp"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// A Snapshot is one state of a table.
type Snapshot struct {
	ID        int64
	Parent    int64 // 0 if it has none
	Time      time.Time
	Operation string // "append", "delete", "overwrite" or "replace"
	Current   bool

	// Summary is what its writer recorded about it, such as "added-records". Berth adds [EffectKey].
	Summary map[string]string
}

// EffectKey is the key of a snapshot's summary that names the effect that made it.
const EffectKey = "berth.effect"

// Snapshots lists the snapshots that have not expired, oldest first.
func (t *Table) Snapshots() []Snapshot {
	ordered := slices.Clone(t.meta.snapshots)
	slices.SortStableFunc(ordered, func(a, b *snapshot) int {
		return cmp.Or(cmp.Compare(a.SequenceNumber, b.SequenceNumber), cmp.Compare(a.TimestampMillis, b.TimestampMillis))
	})
	list := make([]Snapshot, len(ordered))
	for i, s := range ordered {
		summary := s.summary()
		list[i] = Snapshot{
			ID:        s.ID,
			Time:      time.UnixMilli(s.TimestampMillis).UTC(),
			Operation: summary["operation"],
			Current:   s.ID == t.meta.currentSnapshotID,
			Summary:   summary,
		}
		if s.ParentID != nil {
			list[i].Parent = *s.ParentID
		}
	}
	return list
}

// selectSnapshot returns the snapshot that the options ask for, and the schema to read it with.
// A snapshot that is chosen by ID or by time is read with the schema that it was written with.
func (m *tableMetadata) selectSnapshot(options Options) (_ *snapshot, _ *schema, err error) {
	id, hasTime := options.Snapshot, !options.AsOf.IsZero()
	switch {
	case id == 0 && !hasTime:
		return m.snapshotByID(m.currentSnapshotID), m.currentSchema(), nil
	case id != 0 && hasTime:
		return nil, nil, connector.Errorf(connector.ErrInvalid, `"snapshot" and "as_of" cannot both be set`)
	case hasTime:
		if id, err = m.snapshotIDAsOf(options.AsOf); err != nil {
			return nil, nil, err
		}
	}
	s := m.snapshotByID(id)
	if s == nil {
		return nil, nil, connector.Errorf(connector.ErrNotFound, "the table has no snapshot %d: it has expired, or never existed", id)
	}
	if s.SchemaID != nil {
		return s, cmp.Or(m.schemaByID(*s.SchemaID), m.currentSchema()), nil
	}
	return s, m.currentSchema(), nil
}

// snapshotIDAsOf returns the snapshot that was current at a time. It uses the snapshot log, because
// after a rollback the newest snapshot is not the current one.
func (m *tableMetadata) snapshotIDAsOf(at time.Time) (int64, error) {
	var log []snapshotLogEntry
	if err := m.get("snapshot-log", &log); err != nil {
		return 0, err
	}
	for _, entry := range slices.Backward(log) {
		if entry.TimestampMillis <= at.UnixMilli() {
			return entry.SnapshotID, nil
		}
	}
	return 0, connector.Errorf(connector.ErrNotFound, "the table's history does not reach back to %s", at.Format(time.RFC3339Nano))
}
