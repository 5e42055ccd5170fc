package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/feed"
	"github.com/berthdata/berth/internal/plans"
)

// sampleRows is how many rows a plan shows in each role.
const sampleRows = 3

// Prepare is the first half of [outbox.Target].
func (t target) Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (item effects.Item, c change, err error) {
	r, err := requestOf(effect)
	if err != nil {
		return item, c, err
	}
	err = t.with(ctx, Previewing, func(s Session) error {
		name, err := s.Dialect().parse(r.table)
		if err != nil {
			return err
		}
		st, err := stateOf(ctx, s, name)
		if err != nil {
			return err
		}
		if c, err = t.resolve(ctx, s, r, st); err != nil {
			return err
		}
		e, err := newEdit(ctx, s, c, st.table)
		if err != nil {
			return err
		}
		if c.DefinitionLosses, err = e.definitionLosses(); err != nil {
			return err
		}
		item, err = e.preview(r, stage)
		item.Losses = append(item.Losses, c.DefinitionLosses...)
		item.ID, item.Format, c.Seen = r.id, t.opts.Format, e.Seen
		return err
	})
	return item, c, err
}

func (e *edit) preview(r request, stage io.Writer) (item effects.Item, err error) {
	if r.checkpoint != "" {
		if _, err := io.WriteString(stage, r.checkpoint); err != nil {
			return item, err
		}
	}
	in := new(intake)
	if r.rows != nil {
		request := plans.RequestColumns
		if e.Use == remove {
			request = plans.RequestKeys
		}
		rows, err := request(r.rows, nestedTypesOf(readable(e.given)), nil)
		if err != nil {
			return item, err
		}
		if in, err = newIntake(e.ctx, rows, e.given, e.Key, stage); err != nil {
			return item, err
		}
		defer in.release()
		if err := e.takeIn(in); err != nil {
			return item, err
		}
	}
	if e.Seen, err = e.survey(""); err != nil {
		return item, err
	}
	source := e.d.spell(e.Name)
	counts := effects.RowChanges{Path: source, Deleted: e.Seen.Rows, Appended: in.staged}
	switch e.Use {
	case merge:
		counts = effects.RowChanges{Path: source, Updated: e.Seen.Rows, Appended: in.staged - e.Seen.Rows}
	case remove:
		counts.Appended = 0
	}
	if err := e.checkComplete(); err != nil && counts.Appended > 0 {
		return item, err
	}
	item = effects.Item{Preview: effects.Targeted, Table: source, Path: source, Key: e.Key, Where: e.Where, Checkpoint: e.Checkpoint, ColumnChanges: e.columnChanges()}
	if e.old != nil {
		item.Changes = []effects.RowChanges{counts}
	}
	if e.old != nil && e.old.Cascades && counts.Deleted > 0 {
		item.Notes = []string{"foreign keys cascade from this table, so rows of other tables may change too"}
	}
	if e.old == nil || e.Clear {
		item.Rows, item.Columns = new(in.staged), nestedTypesOf(readable(e.table.Columns))
		return item, nil
	}
	item.Samples, err = e.samples(in.samples)
	return item, err
}

// takeIn stages all the rows, and has the database try what only it can judge.
func (e *edit) takeIn(in *intake) error {
	in.lenient = e.Use == remove
	rows := feed.Reader(in.schema, in.Next, nil)
	defer rows.Release()
	if !e.needsTrial() {
		return cmp.Or(drain(in, func(arrow.RecordBatch) error { return nil }), in.stage.Close())
	}
	if err := e.try(rows); err != nil {
		return cmp.Or(rows.Err(), err)
	}
	return in.stage.Close()
}

// checkComplete refuses new rows that lack a column which cannot be left out.
func (e *edit) checkComplete() error {
	for _, c := range e.table.Columns {
		if c.NotNull && !c.Default && !slices.Contains(e.Given, c.Name) {
			return connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table requires", c.Name)
		}
	}
	return nil
}

func (e *edit) columnChanges() []effects.ColumnChange {
	if e.old == nil {
		return nil
	}
	return plans.ColumnChanges(nestedTypesOf(readable(e.old.Columns)), nestedTypesOf(readable(e.table.Columns)))
}

// samples returns the first rows that change, given the first that were staged.
func (e *edit) samples(staged []string) (samples []effects.Sample, err error) {
	var appended []effects.Sample
	if e.Use == insert || e.Use == merge && e.Seen.Rows == 0 {
		appended = each(staged, func(row string) effects.Sample { return effects.Sample{Role: effects.Appended, Row: row} })
	}
	if e.Seen.Rows == 0 {
		return appended, nil
	}
	shown := readable(e.old.Columns)
	columns, selected, roles := shown, selection(shown, "t"), []effects.Role{effects.Deleted}
	if e.Use == merge {
		columns, selected, roles = slices.Concat(shown, e.given), selected+", "+selection(e.given, "s"), []effects.Role{effects.Updated, effects.Set}
	}
	err = eachBatch(e.ctx, e.s, fmt.Sprintf("SELECT %s %s LIMIT %d", selected, e.touched(), sampleRows), schemaOf(columns), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			for i, role := range roles {
				first, end := i*len(shown), max(len(shown), i*len(columns))
				part := array.NewRecordBatch(schemaOf(columns[first:end]), batch.Columns()[first:end], batch.NumRows())
				samples = append(samples, effects.Sample{Role: role, Row: plans.SpellRow(part, row)})
				part.Release()
			}
		}
		return nil
	})
	if errors.Is(err, connector.ErrUnsupported) { // A row that cannot be shown can still be changed.
		return appended, nil
	}
	return append(samples, appended...), err
}
