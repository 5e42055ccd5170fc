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

func mayAlterValues(c Column) bool { return c.MayAlterValues }

func (p previewer) needsScratchTable() bool {
	return p.isRehearsed || p.comparesKeys() || p.old != nil && (p.rowMatcher().refusesLookalikes() || slices.ContainsFunc(p.given, mayAlterValues))
}

// tryInScratchTable loads the rows into a scratch table at Preview. It refuses them if the database changes a
// value, or treats two different keys as equal.
func (p previewer) tryInScratchTable(rows array.RecordReader) error {
	var unsure []Column
	if p.Use != deleteRows {
		unsure = slices.DeleteFunc(slices.Clone(p.given), func(c Column) bool { return !c.MayAlterValues })
	}
	copies, err := p.loadRows(rows, unsure)
	if err != nil {
		return err
	}
	for i, c := range unsure {
		if err := p.checkUnaltered(c, copies[i]); err != nil {
			return err
		}
	}
	matcher := p.rowMatcher()
	if !matcher.refusesLookalikes() {
		return nil
	}
	const reason = "the database treats several keys of the new rows as equal to %s, since it ignores case, accents or trailing spaces"
	return matcher.refuseIfAny(reason, "s", "FROM "+p.scratch.name+" s"+matcher.duplicateKeys())
}

// checkUnaltered fails if any value of the column c differs from the exact copy in the column exactCopy.
func (p previewer) checkUnaltered(c, exactCopy Column) error {
	query := fmt.Sprintf("SELECT %s FROM %s s WHERE %s <> %s LIMIT 1", exactCopy.read("s"), p.scratch.name, c.exact("s"), exactCopy.exact("s"))
	return eachBatch(p.ctx, p.session, query, schemaOf([]Column{exactCopy}), func(batch arrow.RecordBatch) error {
		text, err := render.Text(batch.Column(0))
		if err != nil {
			return err
		}
		return connector.Errorf(connector.ErrInvalid, "column %q is %s, which would not keep %.80q as it is", c.Name, c.Native, text(nil, 0))
	})
}

// A scratchTable is a temporary table that holds staged rows, so that the database can join them with the stored
// rows.
type scratchTable struct {
	name   string
	joined string // the table that statements join: name, or the table that pairByContent has derived from it

	isLoaded bool
	columns  []Column // the staged columns that it has
	rows     int64
}

func newScratchTable(name string) scratchTable { return scratchTable{name: name, joined: name} }

// A scratchSpec says which columns a scratch table gets.
type scratchSpec struct {
	like    string   // the SQL name of the table whose column types are copied
	staged  []string // the names of all staged columns, in their order
	columns []Column // the staged columns to load
	key     []Column
	copied  []Column // the columns that also get an exact copy, in a type that changes no value
}

// load creates the table and loads rows into it. It returns the copy of each column in spec.copied.
func (t *scratchTable) load(tx *transaction, spec scratchSpec, rows array.RecordReader) (copies []Column, err error) {
	columns, copied := spec.columns, spec.copied
	ordinal, err := tx.dialect.Column(connector.Column{Name: ordinalColumn, Type: connector.Int64}, nil)
	if err != nil {
		return nil, err
	}
	for i, c := range copied {
		exactCopy, err := tx.dialect.Column(connector.Column{Name: fmt.Sprint("_berth_", i), Type: c.Type}, nil)
		if err != nil {
			return nil, err
		}
		exactCopy.Wire = c.Wire
		copies = append(copies, exactCopy)
	}
	extra := append(slices.Clone(copies), ordinal)
	schema := wireSchema(slices.Concat(columns, extra))
	places := mapSlice(slices.Concat(columns, copied), func(c Column) int { return slices.Index(spec.staged, c.Name) })
	picked := feed.Reader(schema, func() (arrow.RecordBatch, error) {
		batch, err := nextOf(rows)
		if err != nil {
			return nil, err
		}
		ordinals := countFrom(t.rows, batch.NumRows())
		defer ordinals.Release()
		t.rows += batch.NumRows()
		return array.NewRecordBatch(schema, append(mapSlice(places, batch.Column), ordinals), batch.NumRows()), nil
	}, nil)
	defer picked.Release()
	t.isLoaded, t.columns = true, columns
	return copies, tx.session.Loader().Scratch(tx.ctx, spec.layout(t.name, extra), picked)
}

// loadRows loads rows into the change's scratch table, and returns an exact copy of each column in copied.
func (e *boundChange) loadRows(rows array.RecordReader, copied []Column) (copies []Column, _ error) {
	columns, err := e.neededColumns(copied)
	if err != nil {
		return nil, err
	}
	spec := scratchSpec{like: e.into, staged: namesOf(e.stagedColumns()), columns: columns, key: e.key, copied: copied}
	if e.Match != nil {
		spec.key = indexable(e.matched)
	}
	return e.scratch.load(e.transaction, spec, rows)
}

// loadStagedRows loads the staged rows into the scratch table.
func (e *boundChange) loadStagedRows() error {
	return replay(e.stagedRows, func(rows array.RecordReader) error {
		_, err := e.loadRows(rows, nil)
		return err
	})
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
// all of them only if rows are written from it, or paired by their content.
func (e *boundChange) neededColumns(copied []Column) ([]Column, error) {
	updatesRows := !e.isPreview() && e.Seen.Rows > 0 && !e.reinserts()
	if e.isRehearsed || e.Use != insertRows && (e.Pairing == nil || e.pairsByContent() || updatesRows) {
		return e.stagedColumns(), nil
	}
	needed := slices.Concat(namesOf(e.key), namesOf(copied))
	if e.Use == mergeRows && e.isPreview() { // Whether foreign keys act on an update depends on the new values.
		if err := e.loadRelations(); err != nil {
			return nil, err
		}
		for _, key := range e.relations.incoming {
			needed = slices.Concat(needed, key.Referenced, key.PartitionKey)
			if e.relations.isSelfReference(key) {
				needed = append(needed, key.Columns...)
			}
		}
	}
	return columnsNamed(e.given, needed), nil
}

// layout returns the layout of a scratch table that has the columns of the spec, and then the extra ones.
func (spec scratchSpec) layout(name string, extra []Column) Scratch {
	// A column that the item adds or retypes cannot be copied from the table as it is now.
	unchanged := slices.DeleteFunc(slices.Clone(spec.columns), func(c Column) bool { return c.Action != Keep })
	selected := List(unchanged, func(c Column) string { return Quote(cmp.Or(c.typedLike, c.Name)) + " AS " + Quote(c.Name) })
	selected = cmp.Or(selected, "CAST(NULL AS char(1)) AS _berth_unused")
	return Scratch{Name: name, Like: fmt.Sprintf("SELECT %s FROM %s LIMIT 0", selected, spec.like), Columns: spec.columns, Key: spec.key, Extra: extra}
}
