package connectortest

import (
	"cmp"
	"database/sql"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A valueRow is a row of createdTable, whose column value these tests convert to other types.
type valueRow[T comparable] struct {
	ID    int64
	Value sql.Null[T]
}

func withValue[T comparable](id int64, value T) valueRow[T] { return valueRow[T]{id, notNull(value)} }

func withNull[T comparable](id int64) valueRow[T] { return valueRow[T]{ID: id} }

func createValueTable[T comparable](f *fixture, rows ...valueRow[T]) {
	f.Helper()
	f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(rows...), Checkpoint: "created"})
}

// wantValueTable checks the type of the column value, and the rows.
func wantValueTable[T comparable](f *fixture, valueType connector.Type, want ...valueRow[T]) {
	f.Helper()
	checkpoint, err := f.write.checkpointer().Checkpoint(f.Context(), createdTable)
	must(f, "Checkpoint", err)
	wantEqual(f, "the table's columns", checkpoint.Columns, connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "value", Type: valueType}})
	f.read.withRun(func(run connector.Run) {
		got := mustRead[valueRow[T]](f, run, connector.Scan{Source: createdTable})
		slices.SortFunc(got, func(a, b valueRow[T]) int { return cmp.Compare(a.ID, b.ID) })
		wantEqual(f, "the table's rows", got, want)
	})
}

func retypeValue(to connector.Type) effects.ReplaceRows {
	return effects.ReplaceRows{Table: createdTable, Alter: []effects.ColumnChange{{Name: "value", To: to}}}
}

// wantLossyRetypeRefused checks that the column value cannot be converted to a type that would change a value.
func wantLossyRetypeRefused(f *fixture, to connector.Type) {
	f.Helper()
	_, err := f.write.tryPreview(retypeValue(to))
	wantError(f, "converting a column to "+to.String()+", which would change a value,", err, connector.ErrInvalid)
}

const alteringRule = "ReplaceRows.Alter must add, drop and retype columns, and the plan must list those changes. " +
	"A new type that would change a value in a row that stays must be refused with ErrInvalid."

func testAltering(s suite) {
	s.runReplacing("AddsAndDrops", func(f *fixture) {
		createValueTable(f, withValue(1, "old"))
		// A change with no To drops the column.
		plan := f.write.preview(effects.ReplaceRows{Table: createdTable, Alter: []effects.ColumnChange{{Name: "value"}, {Name: "other", To: connector.Date}}})
		wantEqual(f, "the plan's ColumnChanges", plan.Items[0].ColumnChanges,
			[]effects.ColumnChange{{Name: "other", To: connector.Date}, {Name: "value", From: connector.String}})
		wantEqual(f, "the plan's Losses", plan.Items[0].Losses, nil)
		wantValueTable(f, connector.String, withValue(1, "old"))
		f.write.apply(plan)

		// A column that is added again does not get its old values back.
		f.write.do(effects.ReplaceRows{
			Table: createdTable, Alter: []effects.ColumnChange{{Name: "other"}, {Name: "value", To: connector.String}},
			Where: connector.Eq("value", "old"), Rows: rowsOf(withValue(2, "new")),
		})
		wantValueTable(f, connector.String, withNull[string](1), withValue(2, "new"))
		wantCheckpoint(f, createdTable, "created")
	})
	s.runReplacing("SameTypeChangesNothing", func(f *fixture) {
		plan := f.write.preview(effects.ReplaceRows{Table: people, Alter: []effects.ColumnChange{{Name: "score", To: connector.Int64}}, Checkpoint: "same"})
		wantEqual(f, "the plan's ColumnChanges when the type stays the same", plan.Items[0].ColumnChanges, nil)
		f.write.apply(plan)
		wantEqual(f, "the table's rows", f.read.state().tables[people], initialPeople())
	})
	s.runReplacing("IntegerToFloat", func(f *fixture) {
		createValueTable(f, withValue[int64](1, 1<<53), withValue[int64](2, 7), withNull[int64](3))
		effect := retypeValue(connector.Float64)
		effect.Where, effect.Rows = connector.Lt("value", 7.5), rowsOf(withValue(4, 2.5))
		f.write.do(effect)
		wantValueTable(f, connector.Float64, withValue[float64](1, 1<<53), withNull[float64](3), withValue(4, 2.5))
	})
	s.runReplacing("IntegerToDecimals", func(f *fixture) {
		createValueTable(f, withValue[int64](1, 1<<53+1)) // No float64 holds this.
		wantLossyRetypeRefused(f, connector.Float64)
		wantLossyRetypeRefused(f, connector.Decimal(10, 2))
		f.write.do(retypeValue(connector.Decimal(18, 2)))
		f.write.do(retypeValue(connector.Decimal(30, 4)))
		wantValueTable(f, connector.Decimal(30, 4), withValue(1, "9007199254740993.0000"))
	})
	s.runReplacing("DateToTimestamp", func(f *fixture) {
		type dateRow struct {
			ID    int64
			Value time.Time `berth:",date"`
		}
		midnight := time.Date(2020, 1, 22, 0, 0, 0, 0, time.UTC)
		f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(dateRow{1, midnight})})
		f.write.do(retypeValue(connector.Timestamp))
		wantValueTable(f, connector.Timestamp.WithDigits(6), withValue(1, midnight))
	})
	s.runReplacing("NullsToAnyType", func(f *fixture) {
		createValueTable(f, withNull[string](1))
		f.write.do(retypeValue(connector.Bool))
		wantValueTable(f, connector.Bool, withNull[bool](1))
	})
	s.runReplacing("AllToAnyType", func(f *fixture) {
		createValueTable(f, withValue(1, "007"))
		wantLossyRetypeRefused(f, connector.Int64)

		// The same change is fine if the effect also deletes every row.
		effect := retypeValue(connector.Int64)
		effect.All, effect.KeepColumns, effect.Rows = true, true, rowsOf(withValue[int64](2, 8))
		f.write.do(effect)
		wantValueTable(f, connector.Int64, withValue[int64](2, 8))
	})
}
