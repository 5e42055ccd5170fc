package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

const (
	sampleRows = 3 // how many rows a plan shows in each role

	// rememberedRows is how many of the first staged rows are kept for samples. A scratch
	// table cannot supply those, since Preview loads only the columns that it compares.
	rememberedRows = 100
)

// samples returns the first rows that change.
func (p previewer) samples() (samples []effects.Sample, err error) {
	add := func(role effects.Role, row string) {
		shown := 0
		for _, sample := range samples {
			if sample.Role == role {
				shown++
			}
		}
		if shown < sampleRows {
			samples = append(samples, effects.Sample{Role: role, Row: row})
		}
	}
	for _, set := range p.rowSets() {
		if set.deletes && err == nil {
			err = p.sampleDeleted(set, add)
		}
	}
	var paired []int64
	for _, source := range append(slices.Clone(p.parts), p.boundChange) {
		paired = nil
		if err == nil && source.Seen.Rows > 0 && !source.mainSet().deletes {
			paired, err = previewer{source}.sampleUpdated(add)
		}
	}
	if errors.Is(err, connector.ErrUnsupported) { // A row that cannot be shown can still be changed.
		samples, err = nil, nil
		if p.Use == mergeRows && p.Seen.Rows > 0 {
			return nil, nil
		}
	}
	for i, row := range p.firstRows {
		if p.Use != deleteRows && !slices.Contains(paired, int64(i)) {
			add(effects.Appended, row)
		}
	}
	return samples, err
}

// storedSamples returns the first rows of a table that is created, or whose rows are all replaced.
func (p previewer) storedSamples() []effects.Sample {
	first := p.firstRows[:min(len(p.firstRows), sampleRows)]
	if len(first) == 0 {
		return nil
	}
	return mapSlice(first, func(row string) effects.Sample { return effects.Sample{Role: effects.Stored, Row: row} })
}

// shownColumns returns the columns that a sample of a stored row has.
func (p previewer) shownColumns() []Column { return columnsExcept(readable(p.old.Columns), p.Unknown) }

func (p previewer) sampleDeleted(set rowSet, add func(effects.Role, string)) error {
	shown := p.shownColumns()
	if len(shown) == 0 {
		return nil
	}
	query := fmt.Sprintf("SELECT %s %s LIMIT %d", selection(shown, "t"), set.from(p.into), sampleRows)
	return eachBatch(p.ctx, p.session, query, schemaOf(shown), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			add(effects.Deleted, plans.FormatRow(batch, row))
		}
		return nil
	})
}

// sampleUpdated adds samples of updated rows, each with its old and its new values. It returns the ordinals of the
// first staged rows that update a stored row.
func (p previewer) sampleUpdated(add func(effects.Role, string)) (ordinals []int64, err error) {
	before, after := p.shownColumns(), columnsNamed(p.scratch.columns, p.Given)
	ordinal := Column{Name: ordinalColumn, Type: connector.Int64}
	limit := sampleRows
	if p.Use == mergeRows && p.Seen.Rows < p.stagedCount { // The ordinals that are missing belong to appended rows.
		limit = rememberedRows
	}
	query := fmt.Sprintf("SELECT %s %s ORDER BY %s LIMIT %d",
		strings.TrimPrefix(selection(before, "t")+", "+selection(append(slices.Clone(after), ordinal), "s"), ", "), p.affectedRows(), ordinal.qualifiedBy("s"), limit)
	err = eachBatch(p.ctx, p.session, query, schemaOf(slices.Concat(before, after, []Column{ordinal})), func(batch arrow.RecordBatch) error {
		old := array.NewRecordBatch(schemaOf(before), batch.Columns()[:len(before)], batch.NumRows())
		defer old.Release()
		set := array.NewRecordBatch(schemaOf(after), batch.Columns()[len(before):len(before)+len(after)], batch.NumRows())
		defer set.Release()
		for row, n := range batch.Column(len(before) + len(after)).(*array.Int64).Int64Values() {
			ordinals = append(ordinals, n)
			add(effects.Updated, plans.FormatRow(old, row))
			if n < int64(len(p.firstRows)) {
				add(effects.Set, p.firstRows[n])
			} else {
				add(effects.Set, plans.FormatRow(set, row))
			}
		}
		return nil
	})
	if limit == sampleRows && p.Use == mergeRows { // Every staged row is paired.
		for n := range len(p.firstRows) {
			ordinals = append(ordinals, int64(n))
		}
	}
	return ordinals, err
}
