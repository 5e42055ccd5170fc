package database

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

func isUnsure(c Column) bool { return c.MayAlterValues }

func (e *boundChange) needsScratchTable() bool {
	return e.comparesKeys() || e.old != nil && (e.refusesLookalikes() || slices.ContainsFunc(e.given, isUnsure))
}

// tryInScratchTable loads the rows into a scratch table at Preview, and refuses them if the database changes a value or takes
// two keys for equal.
func (e *boundChange) tryInScratchTable(rows array.RecordReader) error {
	var unsure []Column
	if e.Use != deleteRows {
		unsure = slices.DeleteFunc(slices.Clone(e.given), func(c Column) bool { return !c.MayAlterValues })
	}
	twins, err := e.loadRows(rows, unsure)
	if err != nil {
		return err
	}
	for i, c := range unsure {
		if err := e.checkUnaltered(c, twins[i]); err != nil {
			return err
		}
	}
	if !e.refusesLookalikes() {
		return nil
	}
	return e.refuseIfAny("the database takes several keys of the rows for %s, since it ignores case, accents or trailing spaces", "s", "FROM "+e.givenTable+" s"+e.duplicateKeys())
}

// checkUnaltered fails if any value of the column c differs from the exact copy in the column twin.
func (e *boundChange) checkUnaltered(c, twin Column) error {
	query := fmt.Sprintf("SELECT %s FROM %s s WHERE %s <> %s LIMIT 1", twin.read("s"), e.givenTable, c.exact("s"), twin.exact("s"))
	return eachBatch(e.ctx, e.session, query, schemaOf([]Column{twin}), func(batch arrow.RecordBatch) error {
		text, err := render.Text(batch.Column(0))
		if err != nil {
			return err
		}
		return connector.Errorf(connector.ErrInvalid, "column %q is %s, which would not keep %.80q as it is", c.Name, c.Native, text(nil, 0))
	})
}

// loadRows loads rows into a scratch table that has the column types of the real table. For each column in
// twinned it adds an exact copy, in a type that changes no value, and it returns those copies.
func (e *boundChange) loadRows(rows array.RecordReader, twinned []Column) (twins []Column, err error) {
	columns, err := e.neededColumns(twinned)
	if err != nil {
		return nil, err
	}
	ordinal, err := e.session.Column(connector.Column{Name: ordinalColumn, Type: connector.Int64}, nil)
	if err != nil {
		return nil, err
	}
	for i, c := range twinned {
		twin, err := e.session.Column(connector.Column{Name: fmt.Sprint("_berth_", i), Type: c.Type}, nil)
		if err != nil {
			return nil, err
		}
		twin.Wire = c.Wire
		twins = append(twins, twin)
	}
	extra := append(slices.Clone(twins), ordinal)
	schema := wireSchema(slices.Concat(columns, extra))
	places := mapSlice(slices.Concat(columns, twinned), func(c Column) int { return slices.Index(e.Given, c.Name) })
	picked := feed.Reader(schema, func() (arrow.RecordBatch, error) {
		batch, err := nextOf(rows)
		if err != nil {
			return nil, err
		}
		ordinals := countFrom(e.scratchRows, batch.NumRows())
		defer ordinals.Release()
		e.scratchRows += batch.NumRows()
		return array.NewRecordBatch(schema, append(mapSlice(places, batch.Column), ordinals), batch.NumRows()), nil
	}, nil)
	defer picked.Release()
	e.loaded, e.scratchColumns = true, columns
	return twins, e.session.Scratch(e.ctx, e.scratchLayout(columns, e.key, extra), picked)
}

// ordinalColumn numbers the rows of a scratch table from 0, in the order in which they were staged.
const ordinalColumn = "_berth_row"

func countFrom(first, n int64) arrow.Array {
	b := array.NewInt64Builder(pool.Zeroed(pool.Allocator))
	defer b.Release()
	b.Reserve(int(n))
	for i := range n {
		b.UnsafeAppend(first + i)
	}
	return b.NewArray()
}

// neededColumns returns the staged columns that a scratch table must have. That is
// all of them only if rows are updated from it, or paired by their content.
func (e *boundChange) neededColumns(twinned []Column) ([]Column, error) {
	updatesRows := !e.isPreview() && e.Seen.Rows > 0 && !e.reinserts()
	if e.Use != insertRows && (e.Pairing == nil || e.pairsByContent() || updatesRows) {
		return e.given, nil
	}
	needed := slices.Concat(namesOf(e.key), namesOf(twinned))
	if e.Use == mergeRows && e.isPreview() { // Whether foreign keys act on an update depends on the new values.
		if err := e.loadRelations(); err != nil {
			return nil, err
		}
		for _, key := range e.relations.incoming {
			needed = slices.Concat(needed, key.Referenced, key.PartitionKey)
			if e.isSelfReference(key) {
				needed = append(needed, key.Columns...)
			}
		}
	}
	return columnsNamed(e.given, needed), nil
}

// scratchLayout returns a scratch table with some columns of the table and then extra ones.
func (e *boundChange) scratchLayout(columns, key, extra []Column) Scratch {
	// A column that the item adds or retypes cannot be copied from the table as it is now.
	unchanged := slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return c.Action != Keep })
	selected := cmp.Or(Names(unchanged), "CAST(NULL AS char(1)) AS _berth_unused")
	return Scratch{Name: e.givenTable, Like: fmt.Sprintf("SELECT %s FROM %s LIMIT 0", selected, e.into), Columns: columns, Key: key, Extra: extra}
}
