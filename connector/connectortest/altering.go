package connectortest

import (
	"cmp"
	"database/sql"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A valued is a row with one value, whose type the tests of Alter change.
type valued[T comparable] struct {
	ID    int64
	Value sql.Null[T]
}

func withValue[T comparable](id int64, value T) valued[T] {
	return valued[T]{id, sql.Null[T]{V: value, Valid: true}}
}

func createValued[T comparable](p *place, rows ...valued[T]) {
	p.Helper()
	p.do(effects.ReplaceRows{Table: created, Rows: connector.FromSlice(rows), Checkpoint: "created"})
}

func wantValued[T comparable](p *place, valueType connector.Type, want ...valued[T]) {
	p.Helper()
	state, err := p.checkpointer().Checkpoint(p.Context(), created)
	p.must(err)
	wantEqual(p, "the columns", state.Columns, connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "value", Type: valueType}})
	p.inRun(func(run connector.Run) {
		got, err := read[valued[T]](p.Context(), run, connector.Scan{Source: created})
		p.must(err)
		slices.SortFunc(got, func(a, b valued[T]) int { return cmp.Compare(a.ID, b.ID) })
		wantEqual(p, "the rows", got, want)
	})
}

func retypeValue(to connector.Type) effects.ReplaceRows {
	return effects.ReplaceRows{Table: created, Alter: []effects.ColumnChange{{Name: "value", To: to}}}
}

// wantLossy wants an effect refused because a value would change.
func (p *place) wantLossy(effect effects.ReplaceRows) {
	p.Helper()
	_, err := p.applier().Preview(p.Context(), effect)
	p.wantError("a type that changes a value", err, connector.ErrInvalid)
}

// testAltering covers [effects.ReplaceRows.Alter].
func testAltering(s suite) {
	s.replacing("AddsAndDrops", func(p *place) {
		createValued(p, withValue(1, "old"))
		plan := p.preview(effects.ReplaceRows{Table: created, Alter: []effects.ColumnChange{{Name: "value"}, {Name: "other", To: connector.Date}}})
		wantEqual(p, "the changes", plan.Items[0].ColumnChanges, []effects.ColumnChange{{Name: "other", To: connector.Date}, {Name: "value", From: connector.String}})
		wantEqual(p, "the losses", plan.Items[0].Losses, nil)
		wantValued(p, connector.String, withValue(1, "old"))
		p.apply(plan)

		// A column that comes back does not get its old values back.
		p.do(effects.ReplaceRows{
			Table: created, Alter: []effects.ColumnChange{{Name: "other"}, {Name: "value", To: connector.String}},
			Where: connector.Eq("value", "old"), Rows: connector.FromSlice([]valued[string]{withValue(2, "new")}),
		})
		wantValued(p, connector.String, valued[string]{ID: 1}, withValue(2, "new"))
		p.wantCheckpoint(created, "created")
	})
	s.replacing("SameTypeChangesNothing", func(p *place) {
		plan := p.preview(effects.ReplaceRows{Table: people, Alter: []effects.ColumnChange{{Name: "score", To: connector.Int64}}, Checkpoint: "same"})
		wantEqual(p, "the changes", plan.Items[0].ColumnChanges, nil)
		p.apply(plan)
		wantEqual(p, "the rows", p.state().tables[people], initial().tables[people])
	})
	s.replacing("IntegerToFloat", func(p *place) {
		createValued(p, withValue[int64](1, 1<<53), withValue[int64](2, 7), valued[int64]{ID: 3})
		effect := retypeValue(connector.Float64)
		effect.Where, effect.Rows = connector.Lt("value", 7.5), connector.FromSlice([]valued[float64]{withValue(4, 2.5)})
		p.do(effect)
		wantValued(p, connector.Float64, withValue[float64](1, 1<<53), valued[float64]{ID: 3}, withValue(4, 2.5))
	})
	s.replacing("IntegerToDecimals", func(p *place) {
		createValued(p, withValue[int64](1, 1<<53+1))
		p.wantLossy(retypeValue(connector.Float64))
		p.wantLossy(retypeValue(connector.Decimal(10, 2)))
		p.do(retypeValue(connector.Decimal(18, 2)))
		p.do(retypeValue(connector.Decimal(30, 4)))
		wantValued(p, connector.Decimal(30, 4), withValue(1, "9007199254740993.0000"))
	})
	s.replacing("DateToTimestamp", func(p *place) {
		type dated struct {
			ID    int64
			Value time.Time `berth:",date"`
		}
		midnight := time.Date(2020, 1, 22, 0, 0, 0, 0, time.UTC)
		p.do(effects.ReplaceRows{Table: created, Rows: connector.FromSlice([]dated{{1, midnight}})})
		p.do(retypeValue(connector.Timestamp))
		wantValued(p, connector.Timestamp.WithDigits(6), withValue(1, midnight))
	})
	s.replacing("NullsToAnyType", func(p *place) {
		createValued(p, valued[string]{ID: 1})
		p.do(retypeValue(connector.Bool))
		wantValued(p, connector.Bool, valued[bool]{ID: 1})
	})
	s.replacing("AllToAnyType", func(p *place) {
		createValued(p, withValue(1, "007"))
		effect := retypeValue(connector.Int64)
		p.wantLossy(effect)
		effect.All, effect.KeepColumns, effect.Rows = true, true, connector.FromSlice([]valued[int64]{withValue[int64](2, 8)})
		p.do(effect)
		wantValued(p, connector.Int64, withValue[int64](2, 8))
	})
}
