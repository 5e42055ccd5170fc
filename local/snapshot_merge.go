package local

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A snapshotMerge carries out the row changes of one [effects.ReplaceRows] on a [formats.Merger].
//
// A table format cannot change a row in place, so every new row is inserted, and the rows that it pairs
// with are removed afterwards. That lets the new rows stream, while only their keys are held.
// If the table has columns that the new rows lack, a [carrier] first copies their values over.
type snapshotMerge struct {
	shape
	effect effects.ReplaceRows
	table  formats.Merger

	rows     array.RecordReader // in the table's types, or nil
	selected *search            // the rows that Where or All select, or nil
	edits    []*change          // one for each of effect.Edits

	keys      *givenKeys    // of effect.Key, or nil
	paired    []atomic.Bool // for each of keys, whether the table has it
	tableKeys *givenKeys    // of the key that the table's entry declares, if that is another

	lacking []int          // the fields of the table that rows lack
	removed []atomic.Int64 // for each of lacking, its values in the rows that are removed
	carrier *carrier       // nil if no value has to be carried over

	inserted, reinserted atomic.Int64
	firstRows            arrow.RecordBatch // for the samples; it needs no release
	samples              []effects.Sample
}

// sampledRows is how many of the first new rows are kept, for the samples of a plan.
const sampledRows = 100

func (m *snapshotMerge) release() {
	for _, edit := range m.edits {
		edit.release()
	}
	if m.rows != nil {
		m.rows.Release()
	}
	m.carrier.close()
}

// bind checks the effect against the table, and reads its edits.
func (m *snapshotMerge) bind(ctx context.Context) (err error) {
	if m.effect.All {
		m.selected = m.searchAll()
	} else if m.effect.Where != nil {
		if m.selected, err = m.searchWhere(m.effect.Where); err != nil {
			return err
		}
	}
	for _, edit := range m.effect.Edits {
		bound, err := m.bindEdit(edit)
		if err != nil {
			return err
		}
		m.edits = append(m.edits, bound)
	}
	if m.effect.Rows == nil {
		return nil
	}
	if err := m.bindRows(); err != nil {
		return err
	}
	m.carrier, err = m.newCarrier(ctx)
	return err
}

func (m *snapshotMerge) bindEdit(edit effects.RowEdit) (*change, error) {
	for _, f := range edit.Rows.Schema().Fields() {
		if _, err := column.Find(m.native, f.Name); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "an edit does not suit the table: %v", err)
		}
		if m.isKey(f.Name) && !slices.Contains(edit.Match, f.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "an edit cannot set the column %q, which is in the table's key", f.Name)
		}
	}
	if edit.Delete {
		return deletingKeys(m.keyedBy(edit.Match), edit.Rows)
	}
	return upserting(m.keyedBy(edit.Match), edit.Rows)
}

func (m *snapshotMerge) bindRows() (err error) {
	key := m.effect.Key
	if len(key) > 0 {
		if m.keys, err = m.keyedBy(key).newKeys(); err != nil {
			return err
		}
	}
	if len(m.key) > 0 && !slices.Equal(slices.Sorted(slices.Values(m.key)), slices.Sorted(slices.Values(key))) {
		if m.tableKeys, err = m.newKeys(); err != nil {
			return err
		}
	}
	if m.rows, err = m.keyedBy(slices.Concat(m.key, key)).cast(m.effect.Rows); err != nil {
		return err
	}
	for i, f := range m.native.Fields() {
		if !m.rows.Schema().HasField(f.Name) {
			m.lacking = append(m.lacking, i)
		}
	}
	m.removed = make([]atomic.Int64, len(m.lacking))
	return nil
}

// keyedBy returns the shape with another key.
func (s shape) keyedBy(key []string) shape {
	s.key = key
	return s
}

func (m *snapshotMerge) merge(ctx context.Context) formats.Merge {
	merge := formats.Merge{Searches: m.searches, Clears: m.effect.All}
	if m.rows != nil {
		merge.Insert = func() (array.RecordReader, error) { return m.newRows(ctx) }
	}
	return merge
}

// newRows returns the rows to insert, with all of the table's columns.
func (m *snapshotMerge) newRows(ctx context.Context) (array.RecordReader, error) {
	m.rows.Retain()
	rows := mapRows(m.rows, m.rows.Schema(), func(batch arrow.RecordBatch) (arrow.RecordBatch, error) { return retained(batch, m.remember(batch)) })
	if m.carrier != nil {
		defer rows.Release()
		return m.carrier.complete(ctx, rows)
	}
	return mapRows(rows, m.native, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		if batch.NumRows() > 0 {
			if err := m.checkComplete(batch.Schema()); err != nil {
				return nil, err
			}
		}
		return m.widen(batch), nil
	}), nil
}

// remember keeps the keys of some new rows, and refuses one that is NULL or repeated.
func (m *snapshotMerge) remember(batch arrow.RecordBatch) error {
	for _, keys := range []*givenKeys{m.keys, m.tableKeys} {
		if keys != nil {
			if err := keys.add(batch); err != nil {
				return err
			}
		}
	}
	if m.inserted.Add(batch.NumRows()); m.firstRows == nil && batch.NumRows() > 0 {
		m.firstRows = column.TakeBatch(memory.DefaultAllocator, batch, firstRowNumbers(min(int(batch.NumRows()), sampledRows)))
	}
	return nil
}

// searches returns one search for each part of the effect, so that each opens only the files that it may match.
func (m *snapshotMerge) searches() (all []formats.Search) {
	for _, edit := range m.edits {
		if edit.updates == nil {
			all = append(all, m.removing(edit.search, nil, m.sampleDeleted))
		} else {
			all = append(all, m.updating(edit))
		}
	}
	switch {
	case m.keys == nil && m.selected == nil:
	case m.keys == nil && m.effect.All && len(m.lacking) == 0: // No file has to be opened.
	case m.keys == nil && m.carrier != nil:
		all = append(all, m.removing(m.selected.withFields(m.carrier.matchFields), m.carrier.countMatches, nil))
	case m.keys == nil:
		all = append(all, m.removing(m.selected, nil, m.sampleDeleted))
	default:
		m.paired = make([]atomic.Bool, m.keys.len)
		byKey := m.keys.search()
		countPairs := func(batch arrow.RecordBatch, _ []int32) (int, error) { return m.countPairs(byKey, batch) }
		if m.effect.All {
			return append(all, m.removing(m.selected.withFields(byKey.Fields), countPairs, nil))
		}
		all = append(all, m.removing(byKey, countPairs, func(rows arrow.RecordBatch) { m.samplePaired(byKey, rows) }))
		if m.selected != nil {
			all = append(all, m.removing(m.selected.without(byKey), nil, m.sampleDeleted))
		}
	}
	return all
}

// removing removes the rows that s finds, and counts their values in the columns that the new rows lack.
// Unless it is nil, countPairs tells how many of some such rows have a new row in their place.
func (m *snapshotMerge) removing(s *search, countPairs func(arrow.RecordBatch, []int32) (int, error), sample func(arrow.RecordBatch)) formats.Search {
	s = s.withFields(m.lacking)
	return formats.Search{Request: s.Request, Sample: sample, Match: func(batch arrow.RecordBatch) (c formats.MergeChange, err error) {
		if c.Rows, _, err = s.find(batch); len(c.Rows) == 0 || err != nil {
			return c, err
		}
		for i, field := range m.lacking {
			m.removed[i].Add(countValues(s.columnOf(batch, field), c.Rows))
		}
		if countPairs != nil {
			c.Reinserted, err = countPairs(batch, c.Rows)
			m.reinserted.Add(int64(c.Reinserted))
		}
		return c, err
	}}
}

// updating sets columns in the rows that an edit matches.
func (m *snapshotMerge) updating(edit *change) formats.Search {
	return formats.Search{Request: edit.search.Request, Sample: edit.sampleChanged, Match: func(batch arrow.RecordBatch) (c formats.MergeChange, err error) {
		var keys []int32
		if c.Rows, keys, err = edit.search.find(batch); len(c.Rows) > 0 && err == nil {
			c.With = column.TakeBatch(pool.Allocator, edit.updates, keys)
		}
		return c, err
	}}
}

// countPairs counts the rows of a batch that have one of the new keys, and refuses a key that several rows have.
func (m *snapshotMerge) countPairs(byKey *search, batch arrow.RecordBatch) (int, error) {
	rows, keys, err := byKey.find(batch)
	for i, key := range keys {
		if m.paired[key].Swap(true) {
			key := pickColumns(batch, m.keys.isKey)
			defer key.Release()
			return 0, connector.Errorf(connector.ErrInvalid,
				"several rows of the table have the key %s; delete all but one of them", plans.SpellRow(key, int(rows[i])))
		}
	}
	return len(rows), err
}

// countValues counts those of some rows that are not NULL.
func countValues(values arrow.Array, rows []int32) (count int64) {
	if values.NullN() == values.Len() {
		return 0
	}
	for _, row := range rows {
		if values.IsValid(int(row)) {
			count++
		}
	}
	return count
}

// checkTableKey refuses new rows that have the declared key of a row which stays.
func (m *snapshotMerge) checkTableKey(ctx context.Context) error {
	if m.tableKeys == nil || m.effect.All {
		return nil
	}
	taken := m.tableKeys.search()
	if m.selected != nil {
		taken = taken.without(m.selected)
	}
	if m.keys != nil {
		taken = taken.without(m.keys.search())
	}
	for _, edit := range m.edits {
		if edit.updates == nil {
			taken = taken.without(edit.search)
		}
	}
	key, err := taken.first(ctx, m.table)
	if key != "" {
		return connector.Errorf(connector.ErrInvalid, "the table already has the key %s; an upsert would update its row", key)
	}
	return err
}

// report tells an item what the merge has staged.
func (m *snapshotMerge) report(item *effects.Item, result formats.CommitResult) {
	for _, file := range result.Changed {
		item.Changes = append(item.Changes, effects.RowChanges{Path: file.Path, Deleted: file.Deleted, Updated: file.Updated})
	}
	if appended := m.inserted.Load() - m.reinserted.Load(); appended > 0 || item.Changes == nil {
		item.Changes = append(item.Changes, effects.RowChanges{Path: item.Path, Appended: appended})
	}
	for i, field := range m.lacking {
		if lost := m.removed[i].Load() - m.carrier.carriedValues(i); lost > 0 {
			what := fmt.Sprintf("%d values in the column %q", lost, m.native.Field(field).Name)
			if lost == 1 {
				what = fmt.Sprintf("1 value in the column %q", m.native.Field(field).Name)
			}
			item.Losses = append(item.Losses, effects.Loss{Table: item.Table, What: what, Rows: lost})
		}
	}
	if m.effect.All {
		item.Rows, item.Notes = &result.Rows, append(item.Notes, everyRow)
	} else if !m.effect.NoSamples {
		item.Samples = m.allSamples()
	}
}

func (m *snapshotMerge) sampleDeleted(rows arrow.RecordBatch) {
	for row := range int(rows.NumRows()) {
		m.samples = append(m.samples, effects.Sample{Role: effects.Deleted, Row: plans.SpellRow(rows, row)})
	}
}

// samplePaired shows rows as they were, and their new values if those are among the first rows.
func (m *snapshotMerge) samplePaired(byKey *search, rows arrow.RecordBatch) {
	found, keys, _ := byKey.find(rows) // It has found them before.
	for i, row := range found {
		m.samples = append(m.samples, effects.Sample{Role: effects.Updated, Row: plans.SpellRow(rows, int(row))})
		if int64(keys[i]) < m.firstRows.NumRows() {
			m.samples = append(m.samples, effects.Sample{Role: effects.Set, Row: plans.SpellRow(m.firstRows, int(keys[i]))})
		}
	}
}

// allSamples returns up to [formats.SampleRows] samples of each role.
func (m *snapshotMerge) allSamples() (samples []effects.Sample) {
	var all []effects.Sample
	for _, edit := range m.edits {
		all = append(all, edit.samples...)
	}
	all = append(all, m.samples...)
	pairsByMatch := m.keys == nil && m.carrier != nil // Which of the new rows are paired is not kept.
	for row := 0; m.firstRows != nil && !pairsByMatch && row < int(m.firstRows.NumRows()); row++ {
		if m.paired == nil || !m.paired[row].Load() {
			all = append(all, effects.Sample{Role: effects.Appended, Row: plans.SpellRow(m.firstRows, row)})
		}
	}
	seen := map[effects.Role]int{}
	for _, sample := range all {
		if seen[sample.Role]++; sample.Role == effects.Set {
			seen[effects.Set] = seen[effects.Updated] // It goes with the row before it.
		}
		if seen[sample.Role] <= formats.SampleRows {
			samples = append(samples, sample)
		}
	}
	return samples
}
