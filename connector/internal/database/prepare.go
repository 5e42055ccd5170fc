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
	r, err := requestOf(effect)
	if err != nil {
		return item, c, err
	}
	err = t.withSession(ctx, Previewing, func(s Session) error {
		name, err := s.Dialect().parseSourceName(r.table)
		if err != nil {
			return err
		}
		st, err := readTableState(ctx, s, name)
		if err != nil {
			return err
		}
		if c, err = t.resolve(ctx, s, r, st); err != nil {
			return err
		}
		e, err := bindChange(ctx, s, c, st.table)
		if err != nil {
			return err
		}
		if c.DefinitionLosses, err = e.lossCounter().definitionLosses(); err != nil {
			return err
		}
		if err := (previewer{e}).checkMayAlter(); err != nil {
			return err
		}
		sources, err := previewer{e}.possibleSources(r.rows, t.origin(s.Dialect(), st))
		if err != nil {
			return err
		}
		if item, err = (previewer{e}).preview(r, stage); err == nil {
			err = checkSources(sources, r.table)
		}
		c.Edits, c.Unpaired, c.Cascaded = e.Edits, e.Unpaired, e.Cascaded
		item.Losses = append(item.Losses, c.DefinitionLosses...)
		item.ID, item.Format, c.Seen = r.id, t.opts.Format, e.Seen
		return err
	})
	return item, c, err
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
	if r.rows != nil {
		if err := p.stage(r.rows, stage); err != nil {
			return item, err
		}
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
	item = effects.Item{Preview: effects.Targeted, Table: source, Path: source, Key: p.Key, Where: p.Where, Checkpoint: p.Checkpoint, ColumnChanges: p.columnChanges()}
	if p.old != nil {
		item.Changes = []effects.RowChanges{counts}
	}
	if p.Pairing != nil && !p.Pairing.SelectedOnly {
		item.Key = p.Pairing.Key
	}
	if item.Losses, err = p.lossCounter().rowLosses(r.keeps); err != nil {
		return item, err
	}
	if p.old == nil || p.Clear {
		item.Rows, item.Columns = new(p.stagedCount), nestedTypesOf(readable(p.table.Columns))
		if p.Use != mergeRows {
			return item, nil
		}
	}
	if !r.noSamples {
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
	rs, err := newRowStager(p.ctx, rows, p.given, p.joinKey(), stage)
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
	rs.lenient = p.Use == deleteRows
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
	}
	return plans.ColumnChanges(nestedTypesOf(readable(p.old.Columns)), nestedTypesOf(readable(p.table.Columns)))
}
