package rowedit

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
)

// A Merge is the row changes of one [effects.ReplaceRows], checked against a table.
//
// A table format cannot change a row in place. So every new row is inserted, and the old rows
// that they replace are removed afterwards. A new row and the old row that it replaces are called paired.
// They have the same Key or, without a Key, the same values in the Match columns. In that order the new rows can be
// streamed, and only their keys stay in memory. If the table has columns that the new rows
// lack, a [carrier] first copies their values over from the old rows.
//
// The caller gives [Merge.Operation] to the table, and then calls [Merge.Report],
// [Merge.CheckKeysAreNew] and [Merge.Release].
type Merge struct {
	schema Schema
	effect effects.ReplaceRows
	table  formats.Merger

	rows      array.RecordReader // the new rows in the table's types; nil if there are none
	selection *search            // the rows that Where or All select; nil if neither is set
	edits     []*Change          // one for each of effect.Edits

	keys      *keySet       // the values of effect.Key in the new rows; nil if there is no Key
	paired    []atomic.Bool // by number in keys, whether the table has that key
	tableKeys *keySet       // the values of the table's configured key, if that differs from effect.Key

	missingFields []int          // the fields of the table that the new rows lack
	removedValues []atomic.Int64 // for each of missingFields, how many values the removed rows had
	carrier       *carrier       // nil if no value has to be carried over

	inserted   atomic.Int64 // all the new rows
	reinserted atomic.Int64 // the new rows that take the place of a removed row
	sampler    mergeSampler
}

// NewMerge checks an effect against a table, and reads the effect's Edits.
func NewMerge(ctx context.Context, schema Schema, table formats.Merger, effect effects.ReplaceRows) (*Merge, error) {
	m := &Merge{schema: schema, effect: effect, table: table}
	bound := false
	defer func() { // It is deferred because the caller's readers may panic.
		if !bound {
			m.Release()
		}
	}()
	if err := m.bind(ctx); err != nil {
		return nil, err
	}
	bound = true
	return m, nil
}

// Release frees the rows and the temporary files that the Merge holds.
func (m *Merge) Release() {
	for _, edit := range m.edits {
		edit.Release()
	}
	if m.rows != nil {
		m.rows.Release()
	}
	if m.carrier != nil {
		m.carrier.close()
	}
}

func (m *Merge) bind(ctx context.Context) (err error) {
	if m.effect.All {
		m.selection = m.schema.searchAll()
	} else if m.effect.Where != nil {
		if m.selection, err = m.schema.searchWhere(m.effect.Where); err != nil {
			return err
		}
	}
	for _, edit := range m.effect.Edits {
		change, err := bindRowEdit(m.schema, edit)
		if err != nil {
			return err
		}
		m.edits = append(m.edits, change)
	}
	if m.effect.Rows == nil {
		return nil
	}
	if err := m.bindRows(); err != nil {
		return err
	}
	return m.bindCarrier(ctx)
}

func bindRowEdit(table Schema, edit effects.RowEdit) (*Change, error) {
	for _, field := range edit.Rows.Schema().Fields() {
		if _, err := column.Find(table.stored, field.Name); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "an edit has a column that the table lacks: %v", err)
		}
		if table.isKey(field.Name) && !slices.Contains(edit.Match, field.Name) {
			return nil, connector.Errorf(connector.ErrInvalid, "an edit cannot set the column %q, which is in the table's key", field.Name)
		}
	}
	if edit.Delete {
		return DeleteKeys(table.withKey(edit.Match), edit.Rows)
	}
	return Upsert(table.withKey(edit.Match), edit.Rows)
}

func (m *Merge) bindRows() (err error) {
	effectKey, tableKey := m.effect.Key, m.schema.key
	if len(effectKey) > 0 {
		if m.keys, err = newKeySet(m.schema.withKey(effectKey)); err != nil {
			return err
		}
	}
	sortedTableKey := slices.Sorted(slices.Values(tableKey))
	sortedEffectKey := slices.Sorted(slices.Values(effectKey))
	sameKey := slices.Equal(sortedTableKey, sortedEffectKey)
	if len(tableKey) > 0 && !sameKey {
		if m.tableKeys, err = newKeySet(m.schema); err != nil {
			return err
		}
	}
	withBothKeys := m.schema.withKey(slices.Concat(tableKey, effectKey))
	if m.rows, err = withBothKeys.cast(m.effect.Rows); err != nil {
		return err
	}
	for i, field := range m.schema.stored.Fields() {
		if !m.rows.Schema().HasField(field.Name) {
			m.missingFields = append(m.missingFields, i)
		}
	}
	m.removedValues = make([]atomic.Int64, len(m.missingFields))
	return nil
}

// bindCarrier sets m.carrier, unless no paired row can have a value to keep.
func (m *Merge) bindCarrier(ctx context.Context) error {
	pairsByMatch := len(m.effect.Match) > 0 && m.selection != nil
	pairsRows := m.keys != nil || pairsByMatch
	if len(m.missingFields) == 0 || !pairsRows {
		return nil
	}
	// In these cases the old rows that can be paired are known before the new rows are read.
	if pairsByMatch || m.effect.All {
		var names []string
		for _, field := range m.missingFields {
			names = append(names, m.schema.stored.Field(field).Name)
		}
		if hasValues, err := m.schema.HasValues(ctx, m.table, m.effect.Where, names...); err != nil || !hasValues {
			return err
		}
	}
	var matchFields []int
	if pairsByMatch {
		for _, name := range m.matchColumns() {
			matchFields = append(matchFields, m.schema.stored.FieldIndices(name)[0])
		}
	}
	m.carrier = newCarrier(m.schema, m.missingFields, matchFields)
	return nil
}

// matchColumns returns the columns that pair rows when the effect has no Key. A key of the
// table is preferred to effect.Match, if the new rows have all of its columns.
func (m *Merge) matchColumns() []string {
	rowsLack := func(name string) bool { return !m.rows.Schema().HasField(name) }
	for _, key := range [][]string{m.table.IdentifierColumns(), m.schema.key} {
		if len(key) > 0 && !slices.ContainsFunc(key, rowsLack) {
			return key
		}
	}
	return m.effect.Match
}

// Operation returns the argument for [formats.Merger.Merge].
func (m *Merge) Operation(ctx context.Context) formats.Merge {
	operation := formats.Merge{Searches: m.searches, Clears: m.effect.All}
	if m.rows != nil {
		operation.Insert = func() (array.RecordReader, error) { return m.newRows(ctx) }
	}
	return operation
}

// newRows returns the rows to insert, with all of the table's columns.
func (m *Merge) newRows(ctx context.Context) (array.RecordReader, error) {
	m.rows.Retain()
	rows := observeBatches(m.rows, m.rows.Schema(), m.recordNewRows)
	if m.carrier == nil {
		return mapBatches(rows, m.schema.stored, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
			if batch.NumRows() > 0 {
				if err := m.schema.checkRequiredColumns(batch.Schema()); err != nil {
					return nil, err
				}
			}
			return m.schema.fillMissingColumns(batch), nil
		}), nil
	}
	defer rows.Release()
	if err := m.carrier.spoolNewRows(ctx, rows); err != nil {
		return nil, err
	}
	candidates := m.selection
	if m.keys != nil {
		candidates = m.keys.search() // Only now does m.keys have every key.
	}
	if err := m.carrier.spoolOldValues(ctx, m.table, candidates); err != nil {
		return nil, err
	}
	return m.carrier.completedRows(ctx)
}

// recordNewRows counts a batch of new rows and keeps their keys. It refuses a key that is NULL or repeated.
func (m *Merge) recordNewRows(batch arrow.RecordBatch) error {
	for _, set := range []*keySet{m.keys, m.tableKeys} {
		if set == nil {
			continue
		}
		if err := set.add(batch); err != nil {
			return err
		}
	}
	m.inserted.Add(batch.NumRows())
	m.sampler.keepFirstRows(batch)
	return nil
}

// searches returns a separate search for each part of the effect, so that each opens only the
// files that it may match.
func (m *Merge) searches() (all []formats.Search) {
	for _, edit := range m.edits {
		if edit.IsDelete() {
			all = append(all, m.removeRows(edit.search, nil, m.sampler.addDeleted))
		} else {
			all = append(all, updateRows(edit))
		}
	}
	if m.keys != nil {
		return append(all, m.removalsWithKey()...)
	}
	return append(all, m.removalsWithoutKey()...)
}

func (m *Merge) removalsWithoutKey() []formats.Search {
	switch {
	case m.selection == nil:
		return nil
	case m.effect.All && len(m.missingFields) == 0:
		return nil // The table is cleared, and there are no lost values to count, so no file is opened.
	case m.carrier != nil:
		withMatchColumns := m.selection.alsoReading(m.carrier.matchFields)
		return []formats.Search{m.removeRows(withMatchColumns, m.carrier.countPairs, nil)}
	}
	return []formats.Search{m.removeRows(m.selection, nil, m.sampler.addDeleted)}
}

func (m *Merge) removalsWithKey() []formats.Search {
	m.paired = make([]atomic.Bool, m.keys.count)
	byKey := m.keys.search()
	countPairs := func(batch arrow.RecordBatch, _ []int32) (int, error) { return m.countPairsByKey(byKey, batch) }
	if m.effect.All {
		withKeyColumns := m.selection.alsoReading(byKey.request.Fields)
		return []formats.Search{m.removeRows(withKeyColumns, countPairs, nil)}
	}
	samplePaired := func(rows arrow.RecordBatch) { m.sampler.addPaired(byKey, rows) }
	removals := []formats.Search{m.removeRows(byKey, countPairs, samplePaired)}
	if m.selection != nil {
		removals = append(removals, m.removeRows(m.selection.except(byKey), nil, m.sampler.addDeleted))
	}
	return removals
}

// A pairCounter returns how many of the given rows of a batch have a new row to take their place.
type pairCounter func(batch arrow.RecordBatch, rows []int32) (int, error)

// removeRows removes the rows that s finds, and counts their values in the columns that the new
// rows lack. countPairs and sample may be nil.
func (m *Merge) removeRows(s *search, countPairs pairCounter, sample func(arrow.RecordBatch)) formats.Search {
	s = s.alsoReading(m.missingFields)
	match := func(batch arrow.RecordBatch) (change formats.MergeChange, err error) {
		change.Rows, _, err = s.find(batch)
		if len(change.Rows) == 0 || err != nil {
			return change, err
		}
		for i, field := range m.missingFields {
			m.removedValues[i].Add(countNonNull(s.columnOf(batch, field), change.Rows))
		}
		if countPairs != nil {
			change.Reinserted, err = countPairs(batch, change.Rows)
			m.reinserted.Add(int64(change.Reinserted))
		}
		return change, err
	}
	return formats.Search{Request: s.request, Match: match, Sample: sample}
}

// updateRows sets columns in the rows that an edit matches. Unlike an upsert, it lets one key
// match several rows, and it appends nothing.
func updateRows(edit *Change) formats.Search {
	match := func(batch arrow.RecordBatch) (formats.MergeChange, error) {
		change, _, err := edit.changeOf(batch)
		return formats.MergeChange{Change: change}, err
	}
	return formats.Search{Request: edit.search.request, Match: match, Sample: edit.sampleChanged}
}

// countPairsByKey counts the rows of a batch that have the key of a new row. It refuses a key
// that several rows of the table have.
func (m *Merge) countPairsByKey(byKey *search, batch arrow.RecordBatch) (int, error) {
	rows, keyNumbers, err := byKey.find(batch)
	for i, number := range keyNumbers {
		if wasPaired := m.paired[number].Swap(true); wasPaired {
			keyColumns := SelectColumns(batch, m.keys.table.isKey)
			defer keyColumns.Release()
			return 0, connector.Errorf(connector.ErrInvalid,
				"several rows of the table have the key %s; delete all but one of them", plans.FormatRow(keyColumns, int(rows[i])))
		}
	}
	return len(rows), err
}

// CheckKeysAreNew fails if a new row has the same configured key as an old row that stays.
func (m *Merge) CheckKeysAreNew(ctx context.Context) error {
	if m.tableKeys == nil || m.effect.All {
		return nil
	}
	var removals []*search
	if m.selection != nil {
		removals = append(removals, m.selection)
	}
	if m.keys != nil {
		removals = append(removals, m.keys.search())
	}
	for _, edit := range m.edits {
		if edit.IsDelete() {
			removals = append(removals, edit.search)
		}
	}
	return m.tableKeys.checkAbsentFrom(ctx, m.table, removals...)
}
