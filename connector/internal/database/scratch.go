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
	return e.comparesKeys() || e.old != nil && (e.rowMatcher().refusesLookalikes() || slices.ContainsFunc(e.given, isUnsure))
}

// tryInScratchTable loads the rows into a scratch table at Preview, and refuses them if the database changes a value or takes
// two keys for equal.
func (p previewer) tryInScratchTable(rows array.RecordReader) error {
	var unsure []Column
	if p.Use != deleteRows {
		unsure = slices.DeleteFunc(slices.Clone(p.given), func(c Column) bool { return !c.MayAlterValues })
	}
	twins, err := p.scratchLoader().loadRows(rows, unsure)
	if err != nil {
		return err
	}
	for i, c := range unsure {
		if err := p.checkUnaltered(c, twins[i]); err != nil {
			return err
		}
	}
	matcher := p.rowMatcher()
	if !matcher.refusesLookalikes() {
		return nil
	}
	const reason = "the database takes several keys of the rows for %s, since it ignores case, accents or trailing spaces"
	return matcher.refuseIfAny(reason, "s", "FROM "+p.givenTable+" s"+matcher.duplicateKeys())
}

// checkUnaltered fails if any value of the column c differs from the exact copy in the column twin.
func (p previewer) checkUnaltered(c, twin Column) error {
	query := fmt.Sprintf("SELECT %s FROM %s s WHERE %s <> %s LIMIT 1", twin.read("s"), p.givenTable, c.exact("s"), twin.exact("s"))
	return eachBatch(p.ctx, p.session, query, schemaOf([]Column{twin}), func(batch arrow.RecordBatch) error {
		text, err := render.Text(batch.Column(0))
		if err != nil {
			return err
		}
		return connector.Errorf(connector.ErrInvalid, "column %q is %s, which would not keep %.80q as it is", c.Name, c.Native, text(nil, 0))
	})
}

// A scratchLoader creates and fills the scratch tables of a change.
type scratchLoader struct{ *boundChange }

func (e *boundChange) scratchLoader() scratchLoader { return scratchLoader{e} }

// loadRows loads rows into a scratch table that has the column types of the real table. For each column in
// twinned it adds an exact copy, in a type that changes no value, and it returns those copies.
func (l scratchLoader) loadRows(rows array.RecordReader, twinned []Column) (twins []Column, err error) {
	columns, err := l.neededColumns(twinned)
	if err != nil {
		return nil, err
	}
	ordinal, err := l.session.Column(connector.Column{Name: ordinalColumn, Type: connector.Int64}, nil)
	if err != nil {
		return nil, err
	}
	for i, c := range twinned {
		twin, err := l.session.Column(connector.Column{Name: fmt.Sprint("_berth_", i), Type: c.Type}, nil)
		if err != nil {
			return nil, err
		}
		twin.Wire = c.Wire
		twins = append(twins, twin)
	}
	extra := append(slices.Clone(twins), ordinal)
	schema := wireSchema(slices.Concat(columns, extra))
	places := mapSlice(slices.Concat(columns, twinned), func(c Column) int { return slices.Index(l.Given, c.Name) })
	picked := feed.Reader(schema, func() (arrow.RecordBatch, error) {
		batch, err := nextOf(rows)
		if err != nil {
			return nil, err
		}
		ordinals := countFrom(l.scratchRows, batch.NumRows())
		defer ordinals.Release()
		l.scratchRows += batch.NumRows()
		return array.NewRecordBatch(schema, append(mapSlice(places, batch.Column), ordinals), batch.NumRows()), nil
	}, nil)
	defer picked.Release()
	l.loaded, l.scratchColumns = true, columns
	return twins, l.session.Scratch(l.ctx, l.scratchLayout(columns, l.key, extra), picked)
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
func (l scratchLoader) neededColumns(twinned []Column) ([]Column, error) {
	updatesRows := !l.isPreview() && l.Seen.Rows > 0 && !l.reinserts()
	if l.Use != insertRows && (l.Pairing == nil || l.pairsByContent() || updatesRows) {
		return l.given, nil
	}
	needed := slices.Concat(namesOf(l.key), namesOf(twinned))
	if l.Use == mergeRows && l.isPreview() { // Whether foreign keys act on an update depends on the new values.
		if err := l.loadRelations(); err != nil {
			return nil, err
		}
		for _, key := range l.relations.incoming {
			needed = slices.Concat(needed, key.Referenced, key.PartitionKey)
			if l.isSelfReference(key) {
				needed = append(needed, key.Columns...)
			}
		}
	}
	return columnsNamed(l.given, needed), nil
}

// scratchLayout returns a scratch table with some columns of the table and then extra ones.
func (l scratchLoader) scratchLayout(columns, key, extra []Column) Scratch {
	// A column that the item adds or retypes cannot be copied from the table as it is now.
	unchanged := slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return c.Action != Keep })
	selected := cmp.Or(Names(unchanged), "CAST(NULL AS char(1)) AS _berth_unused")
	return Scratch{Name: l.givenTable, Like: fmt.Sprintf("SELECT %s FROM %s LIMIT 0", selected, l.into), Columns: columns, Key: key, Extra: extra}
}
