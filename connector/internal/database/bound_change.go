package database

import (
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A boundChange is a change that is bound to a transaction and to the table's present definition. It says which
// sets of rows the change deletes and updates (row_set.go). Prepare and Commit each make one, and pass it to the
// types that do the work: [previewer], [lossCounter], [committer], [rowMatcher] and [rowWriter].
//
// In all SQL that this package writes, t is the alias of the table, and s that of a scratch table: a temporary
// table with the staged rows.
type boundChange struct {
	change
	*transaction

	old, table *Table      // the table before the change (nil if there is none) and after it
	alteration *Alteration // nil unless a table that exists gets other columns
	given, key []Column
	matched    []matchColumn // one for each column of Match
	where      string        // the change's filter as SQL
	into       string        // the table's name as SQL; while MySQL swaps in a copy, the copy's name

	parts  []*boundChange // one for each element of Edits
	isPart bool           // this is a row edit of another change, so its key may match many rows

	// unverified lists the tables that lose rows, and to which a hidden foreign key may refer.
	unverified []Name
	relations  *relations   // nil until loadRelations
	actions    []*keyAction // the foreign key actions that the change may trigger; set by followCascades
	newRows    insertion    // set by loadNewRows

	stagedRows  *io.SectionReader // nil at Preview
	stagedCount int64             // how many rows Preview has staged
	firstRows   []string          // the first staged rows, formatted as samples
	scratch     scratchTable

	// isRehearsed says that the change will be written to shadows, so that its scratch table needs every staged column.
	isRehearsed bool
}

// bindChange binds a change to a transaction. old is the present definition of its table, or nil if there is none.
func bindChange(tx *transaction, c change, old *Table) (e *boundChange, err error) {
	e = &boundChange{change: c, transaction: tx, old: old, into: tx.dialect.Table(c.Name)}
	if e.table, e.alteration, err = e.planColumns(tx.session, old); err != nil {
		return nil, err
	} else if old != nil {
		e.table.Comment = old.Comment
	}
	e.scratch = newScratchTable(tx.scratchName("given"))
	if err := e.resolveColumns(); err != nil {
		return nil, err
	}
	if err := e.planRowEdits(); err != nil {
		return nil, err
	}
	if c.Where != "" {
		e.where, err = filterCompiler{e}.condition()
	}
	return e, err
}

// resolveColumns finds the staged columns and the key in the table.
func (e *boundChange) resolveColumns() (err error) {
	if e.given, err = e.table.pick(e.Given); err != nil {
		return connector.Errorf(connector.ErrInvalid, "the rows do not fit %s: %v", e.dialect.sourceName(e.Name), err)
	}
	if e.key, err = e.table.pick(e.joinKey()); err != nil {
		return connector.Errorf(connector.ErrInvalid, "%s lacks part of its key: %v", e.dialect.sourceName(e.Name), err)
	}
	for i, c := range e.given {
		isKey := slices.Contains(e.joinKey(), c.Name) || e.Use == assignRows && slices.Contains(e.Key, c.Name)
		e.given[i].NotNull = c.NotNull && e.Use != deleteRows || isKey
	}
	if e.Match != nil {
		e.matched, err = e.Match.columns(e.dialect, e.table)
	}
	return err
}

// stagedColumns returns the columns of the staged rows: the given ones, and then those that are only matched.
func (e *boundChange) stagedColumns() []Column {
	return slices.Concat(e.given, mapSlice(e.matched, func(m matchColumn) Column { return m.staged }))
}

// useTable makes the change and its parts read and write the table with the given SQL name.
func (e *boundChange) useTable(into string) {
	for _, part := range e.withParts() {
		part.into = into
	}
}

// join returns the builder of the SQL that joins the staged rows with the stored rows.
func (e *boundChange) join() rowJoin {
	return rowJoin{
		pairing: e.Pairing, key: e.key, given: e.given, givenNames: e.Given,
		old: e.old, table: e.table, replaced: e.replacedRows(), sql: e.dialect.RowSQL,
	}
}

// loadRelations sets e.relations, unless an earlier call has.
func (e *boundChange) loadRelations() (err error) {
	if e.relations == nil {
		e.relations, err = relationsOf(e.ctx, e.session, e.old)
	}
	return err
}

// isPreview reports whether the change was bound by Prepare, and not by Commit.
func (e *boundChange) isPreview() bool { return e.stagedRows == nil }

func (e *boundChange) withParts() []*boundChange { return append(slices.Clone(e.parts), e) }
