package database

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/plans"
)

// Prepare implements [outbox.Target]. It stages the rows of an effect and describes what they would change.
func (t target) Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (item effects.Item, c change, err error) {
	if transaction, ok := effect.(effects.Transaction); ok {
		return t.prepareTransaction(ctx, transaction, stage)
	}
	r, err := requestOf(effect)
	if err != nil {
		return item, c, err
	}
	err = t.withSession(ctx, Previewing, func(s Session) error {
		rh, err := rehearseRequests(ctx, s, []request{r})
		if err == nil {
			item, c, err = t.prepareStep(rh, 0, r, stage)
		}
		return err
	})
	return item, c, err
}

// prepareStep prepares the effect that is step i of a rehearsal.
func (t target) prepareStep(rh *rehearsal, i int, r request, stage io.Writer) (item effects.Item, c change, err error) {
	stored, current := rh.steps[i].stored, rh.currentState(i)
	sh := rh.shadows[stored.name]
	if r.change.AltersOnly || r.evolves || len(r.alter) > 0 { // A new type has to fit the values of every row.
		if err := sh.copyAll(); err != nil {
			return item, c, err
		}
	}
	if c, err = t.resolve(rh.ctx, rh.session, r, current); err != nil {
		return item, c, err
	}
	if c.doesNothing() {
		item = effects.Item{ID: r.id, Table: rh.dialect.sourceName(c.Name), Format: t.opts.Format, Notes: []string{"there is no such table, so nothing is dropped"}}
		c.Number = 0
		return item, c, nil
	}
	if sh != nil {
		c.Shadowed, c.Unknown = true, slices.Clone(sh.unknown)
	}
	e, err := rh.bind(i, c)
	if err != nil {
		return item, c, err
	}
	p := previewer{e}
	if err := p.checkSelectsByKnownColumns(); err != nil {
		return item, c, err
	}
	if err := p.checkTextComparisons(); err != nil {
		return item, c, err
	}
	if c.DefinitionLosses, err = e.lossCounter().definitionLosses(); err != nil {
		return item, c, err
	}
	if err := p.checkMayAlter(); err != nil {
		return item, c, err
	}
	sources, err := p.possibleSources(r.rows, stored.table, t.origin(rh.dialect, stored))
	if err != nil {
		return item, c, err
	}
	if item, err = p.preview(r, stage); err != nil {
		return item, c, err
	}
	notes, err := p.notes(r, stored.table)
	if err != nil {
		return item, c, err
	}
	item.Notes = append(item.Notes, notes...)
	if err := checkSources(sources, r.table); err != nil {
		return item, c, err
	}
	c.Edits, c.Seen, c.Unpaired, c.Cascaded = e.Edits, e.Seen, e.Unpaired, e.Cascaded
	item.ID, item.Format, item.Losses = r.id, t.opts.Format, append(item.Losses, c.DefinitionLosses...)
	if len(rh.steps) == 1 {
		return item, c, nil
	}
	c.NoRows = e.stagedCount == 0
	if err := rh.checkStep(i, e); err != nil {
		return item, c, err
	}
	return item, c, rh.perform(e)
}

// A previewer stages the rows of a change, and describes what the change would do. It writes only scratch tables.
type previewer struct{ *boundChange }

// preview stages the checkpoint, the row edits and the new rows, in that order, and returns the plan's item.
func (p previewer) preview(r request, stage io.Writer) (item effects.Item, err error) {
	if r.checkpoint != "" {
		if _, err := io.WriteString(stage, r.checkpoint); err != nil {
			return item, err
		}
	}
	if err := p.stageRowEdits(r.edits, stage); err != nil {
		return item, err
	}
	if p.isUpdateOrMatch() {
		err = p.stageUpdateOrMatch(r, stage)
	} else if r.rows != nil {
		err = p.stage(r.rows, stage)
	}
	if err != nil {
		return item, err
	}
	if p.Seen, err = p.rowMatcher().matchRows(""); err != nil {
		return item, err
	}
	if p.Unpaired, err = p.rowMatcher().digestOf(p.unpairedSet(), ""); err != nil {
		return item, err
	}
	source, counts := p.dialect.sourceName(p.Name), p.rowChanges()
	if err := p.checkComplete(); err != nil && counts.Appended > 0 {
		return item, err
	}
	item = effects.Item{Preview: effects.Targeted, Table: source, Path: source, Key: p.Key, Where: cmp.Or(p.Where, r.condition), Checkpoint: p.Checkpoint, ColumnChanges: p.columnChanges()}
	for _, assignment := range r.set {
		item.Set = append(item.Set, assignment.String())
	}
	if p.Match != nil {
		item.Key = p.Match.Columns
	}
	if p.old != nil && !p.AltersOnly {
		item.Changes = []effects.RowChanges{counts}
	}
	if p.Pairing != nil && !p.Pairing.SelectedOnly {
		item.Key = p.Pairing.Key
	}
	if item.Losses, err = p.lossCounter().rowLosses(r.keeps); err != nil {
		return item, err
	}
	if p.AltersOnly {
		item.Columns = nestedTypesOf(readable(renamed(p.table, p.Renames).Columns))
	}
	replacesRows := (p.old == nil || p.Clear) && !r.onlyDeletes
	if replacesRows {
		item.Rows, item.Columns = new(p.stagedCount), nestedTypesOf(readable(p.table.Columns))
	}
	switch {
	case r.noSamples:
	case replacesRows && p.Use != mergeRows:
		item.Samples = p.storedSamples()
	default:
		item.Samples, err = p.samples()
	}
	return item, err
}

func (p previewer) rowChanges() effects.RowChanges {
	counts := effects.RowChanges{Path: p.dialect.sourceName(p.Name)}
	for _, set := range p.rowSets() {
		if set.deletes {
			counts.Deleted += set.rows
		} else {
			counts.Updated += set.rows
		}
	}
	switch p.Use {
	case insertRows:
		counts.Appended = p.stagedCount
	case mergeRows:
		counts.Appended = p.stagedCount - p.Seen.Rows
	}
	return counts
}

// stage converts rows to the table's types, and writes them to the staging file for Commit.
func (p previewer) stage(given array.RecordReader, stage io.Writer) error {
	request := plans.RequestColumns
	if p.Use == deleteRows {
		request = plans.RequestKeys
	}
	rows, err := request(given, nestedTypesOf(readable(p.given)), nil)
	if err != nil {
		return err
	}
	return p.stageParsed(rows, stage)
}

// stageParsed is stage for rows whose parser has been told the table's types.
func (p previewer) stageParsed(rows array.RecordReader, stage io.Writer) error {
	rs, err := newRowStager(p.ctx, rows, p.stagedColumns(), p.joinKey(), stage)
	if err != nil {
		return err
	}
	defer rs.release()
	err = p.stageAll(rs)
	p.stagedCount, p.firstRows = rs.staged, rs.samples
	return err
}

// stageAll stages all rows. Where only the database can tell whether they fit, it also loads them into a scratch
// table.
func (p previewer) stageAll(rs *rowStager) error {
	if rs.lenientMatch = namesOf(rs.columns[len(p.given):]); p.Use == deleteRows {
		rs.lenientKey = p.Given
	}
	rows := feed.Reader(rs.schema, rs.Next, nil)
	defer rows.Release()
	if !p.needsScratchTable() {
		return cmp.Or(drain(rs, func(arrow.RecordBatch) error { return nil }), rs.stage.Close())
	}
	if err := p.tryInScratchTable(rows); err != nil {
		return cmp.Or(rows.Err(), err)
	}
	return rs.stage.Close()
}

// checkComplete refuses new rows that lack a NOT NULL column which has no default.
func (p previewer) checkComplete() error {
	for _, c := range p.table.Columns {
		if c.NotNull && !c.Default && !slices.Contains(p.Given, c.Name) {
			return connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table requires", c.Name)
		}
	}
	return nil
}

func (p previewer) columnChanges() []effects.ColumnChange {
	if p.old == nil {
		return nil
	} else if p.AltersOnly {
		return p.alterTableChanges()
	}
	return plans.ColumnChanges(nestedTypesOf(readable(p.old.Columns)), nestedTypesOf(readable(p.table.Columns)))
}
