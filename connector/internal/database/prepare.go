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
		if c.DefinitionLosses, err = e.definitionLosses(); err != nil {
			return err
		}
		if err := e.checkMayAlter(); err != nil {
			return err
		}
		sources, err := e.possibleSources(r.rows, t.origin(s.Dialect(), st))
		if err != nil {
			return err
		}
		if item, err = e.preview(r, stage); err == nil {
			err = checkSources(sources, r.table)
		}
		c.Edits, c.Unpaired, c.Cascaded = e.Edits, e.Unpaired, e.Cascaded
		item.Losses = append(item.Losses, c.DefinitionLosses...)
		item.ID, item.Format, c.Seen = r.id, t.opts.Format, e.Seen
		return err
	})
	return item, c, err
}

func (e *boundChange) preview(r request, stage io.Writer) (item effects.Item, err error) {
	if r.checkpoint != "" {
		if _, err := io.WriteString(stage, r.checkpoint); err != nil {
			return item, err
		}
	}
	if err := e.stageRowEdits(r.edits, stage); err != nil {
		return item, err
	}
	if r.rows != nil {
		if err := e.stage(r.rows, stage); err != nil {
			return item, err
		}
	}
	if e.Seen, err = e.matchRows(""); err != nil {
		return item, err
	}
	if e.Unpaired, err = e.digestOf(e.unpairedSet(), ""); err != nil {
		return item, err
	}
	source, counts := e.dialect.sourceName(e.Name), e.rowChanges()
	if err := e.checkComplete(); err != nil && counts.Appended > 0 {
		return item, err
	}
	item = effects.Item{Preview: effects.Targeted, Table: source, Path: source, Key: e.Key, Where: e.Where, Checkpoint: e.Checkpoint, ColumnChanges: e.columnChanges()}
	if e.old != nil {
		item.Changes = []effects.RowChanges{counts}
	}
	if e.Pairing != nil && !e.Pairing.SelectedOnly {
		item.Key = e.Pairing.Key
	}
	if item.Losses, err = e.rowLosses(r.keeps); err != nil {
		return item, err
	}
	if e.old == nil || e.Clear {
		item.Rows, item.Columns = new(e.stagedCount), nestedTypesOf(readable(e.table.Columns))
		if e.Use != mergeRows {
			return item, nil
		}
	}
	if !r.noSamples {
		item.Samples, err = e.samples()
	}
	return item, err
}

func (e *boundChange) rowChanges() effects.RowChanges {
	counts := effects.RowChanges{Path: e.dialect.sourceName(e.Name)}
	for _, set := range e.rowSets() {
		if set.deletes {
			counts.Deleted += set.rows
		} else {
			counts.Updated += set.rows
		}
	}
	switch e.Use {
	case insertRows:
		counts.Appended = e.stagedCount
	case mergeRows:
		counts.Appended = e.stagedCount - e.Seen.Rows
	}
	return counts
}

// stage converts rows to the table's types, and writes them to the staging file for Commit.
func (e *boundChange) stage(given array.RecordReader, stage io.Writer) error {
	request := plans.RequestColumns
	if e.Use == deleteRows {
		request = plans.RequestKeys
	}
	rows, err := request(given, nestedTypesOf(readable(e.given)), nil)
	if err != nil {
		return err
	}
	in, err := newRowStager(e.ctx, rows, e.given, e.joinKey(), stage)
	if err != nil {
		return err
	}
	defer in.release()
	err = e.stageAll(in)
	e.stagedCount, e.firstRows = in.staged, in.samples
	return err
}

// stageAll stages all rows. Where only the database can tell whether they fit, it also loads them into a scratch
// table.
func (e *boundChange) stageAll(in *rowStager) error {
	in.lenient = e.Use == deleteRows
	rows := feed.Reader(in.schema, in.Next, nil)
	defer rows.Release()
	if !e.needsScratchTable() {
		return cmp.Or(drain(in, func(arrow.RecordBatch) error { return nil }), in.stage.Close())
	}
	if err := e.tryInScratchTable(rows); err != nil {
		return cmp.Or(rows.Err(), err)
	}
	return in.stage.Close()
}

// checkComplete refuses new rows that lack a column which cannot be left out.
func (e *boundChange) checkComplete() error {
	for _, c := range e.table.Columns {
		if c.NotNull && !c.Default && !slices.Contains(e.Given, c.Name) {
			return connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table requires", c.Name)
		}
	}
	return nil
}

func (e *boundChange) columnChanges() []effects.ColumnChange {
	if e.old == nil {
		return nil
	}
	return plans.ColumnChanges(nestedTypesOf(readable(e.old.Columns)), nestedTypesOf(readable(e.table.Columns)))
}
