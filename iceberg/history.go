package iceberg

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// EffectKey is the key of a snapshot's summary that names the effect that made it.
const EffectKey = "berth.effect"

// Snapshots lists the snapshots that have not expired, oldest first.
func (t *table) Snapshots() []formats.Snapshot {
	ordered := slices.Clone(t.meta.snapshots)
	slices.SortStableFunc(ordered, func(a, b *snapshot) int {
		return cmp.Or(cmp.Compare(a.SequenceNumber, b.SequenceNumber), cmp.Compare(a.TimestampMillis, b.TimestampMillis))
	})
	var list []formats.Snapshot
	for _, s := range ordered {
		summary := s.summary()
		described := formats.Snapshot{
			ID:        s.ID,
			Time:      time.UnixMilli(s.TimestampMillis).UTC(),
			Operation: summary["operation"],
			Current:   s.ID == t.meta.currentSnapshotID,
			Effect:    summary[EffectKey],
			Rows:      optionalTotal(summary, "total-records"),
			DataFiles: optionalTotal(summary, "total-data-files"),
			Summary:   summary,
		}
		if s.ParentID != nil {
			described.Parent = *s.ParentID
		}
		list = append(list, described)
	}
	return list
}

// optionalTotal returns a total from a snapshot's summary, or nil if its writer did not record it.
func optionalTotal(summary map[string]string, key string) *int64 {
	n, err := strconv.ParseInt(summary[key], 10, 64)
	if err != nil {
		return nil
	}
	return &n
}

// selectSnapshot returns the snapshot that the options ask for, and the schema to read it with.
// A snapshot that is chosen by ID or by time is read with the schema that it was written with.
func (m *tableMetadata) selectSnapshot(options formats.TimeTravel) (_ *snapshot, _ *schema, err error) {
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
