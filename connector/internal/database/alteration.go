package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database/ddl"
	"github.com/berthdata/berth/effects"
)

// An Action is what an item does to one column of a table that exists.
type Action string

// The actions. Plans store their text.
const (
	Keep        Action = ""
	Add         Action = "add"
	Drop        Action = "drop"
	Convert     Action = "convert"      // The column gets another type and keeps its values.
	RetypeEmpty Action = "retype_empty" // The column gets another type, and holds only NULL.
	Discard     Action = "discard"      // The column gets another type, and the item replaces all its values.
)

// Retypes reports whether the action gives another type to a column that stays.
func (a Action) Retypes() bool { return a == Convert || a == RetypeEmpty || a == Discard }

// An Alteration changes the columns of a table that exists. Each column of New has
// its Action, and the columns of Old that New lacks are dropped.
type Alteration struct {
	Old, New *Table

	// Replaces says that every row is deleted, and that the table takes the key and the column order of New.
	// Otherwise the key and the order stay, and added columns come last.
	Replaces bool

	// AltersOnly says that the item writes no row. It must then happen wholly or not at all, and must be refused if it
	// would break a view or another table's foreign key.
	AltersOnly bool

	// Renames maps names in New to the names that those columns get last, all at once. It needs AltersOnly.
	Renames map[string]string

	// Item identifies the item. It and the functions below are set only for [Session.Alter].
	Item string

	// Recheck locks the rows that the item changes, and fails if they are not as Preview
	// saw them. It must be called in the transaction that commits, before Fill.
	Recheck func() error

	// CheckAllRows fails if, as another session sees the table, any row differs from what Preview saw. It is
	// for an Alteration that Replaces. Its query gives the table the alias t.
	CheckAllRows func(other Session) error

	// Fill writes the rows, the checkpoint and the ledger. With Replaces, it deletes no row.
	Fill func(into string) error
}

// Action returns the action for a column of Old. A generated column that is replaced by an ordinary column of
// the same name counts as dropped.
func (a *Alteration) Action(name string) Action {
	_, existed := a.Old.Column(name)
	c, stays := a.New.Column(name)
	if existed && (!stays || c.Action == Add && a.Replaces) {
		return Drop
	}
	return c.Action
}

// ChangesFamily reports whether a column gets a type of another family, in which its default and any expression
// that uses it would make no sense. All number types are one family, for example.
func (a *Alteration) ChangesFamily(name string) bool {
	from, _ := a.Old.Column(name)
	to, _ := a.New.Column(name)
	return to.Action.Retypes() && !isConvertible(from.fullType(), to.fullType())
}

// Breaks reports whether an index or a constraint on the given columns has to be dropped. If it has an
// expression, it can stay only if the columns' types stay in the same family.
func (a *Alteration) Breaks(columns []string, hasExpression bool) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		return a.Action(name) == Drop || hasExpression && a.ChangesFamily(name)
	})
}

// RetypesAny reports whether any of the given columns gets another type.
func (a *Alteration) RetypesAny(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return a.Action(name).Retypes() })
}

// ChangesKey reports whether the table gets another primary key, or loses its own.
func (a *Alteration) ChangesKey() bool {
	return !slices.Equal(a.Old.Key, a.New.Key) || a.Breaks(a.Old.Key, false)
}

// BrokenViews finds the views that the alteration would break, in a database that lets a view outlive the
// columns it uses. The query must select the name and the definition of each view. BrokenViews returns a loss
// for each view that mentions both the table and a dropped column. With AltersOnly, it refuses the alteration
// instead, and does so for a renamed column too.
func (a *Alteration) BrokenViews(ctx context.Context, s Querier, query string) (losses []string, _ error) {
	dropped := slices.DeleteFunc(namesOf(a.Old.Columns), func(name string) bool {
		_, stays := a.New.Column(name)
		return stays && a.Renames[name] == ""
	})
	if len(dropped) == 0 {
		return nil, nil
	}
	views, err := Texts(ctx, s, 2, query)
	sources := []string{a.Old.Table} // the table and, with AltersOnly, the views that may pass its columns on
	for i := 0; a.AltersOnly && i < len(sources); i++ {
		for _, view := range views {
			if ddl.Mentions(view[1], sources[i:i+1]) != nil && !slices.Contains(sources, view[0]) {
				sources = append(sources, view[0])
			}
		}
	}
	for _, view := range views {
		if used := ddl.Mentions(view[1], dropped); used != nil && ddl.Mentions(view[1], sources) != nil {
			if a.AltersOnly {
				return nil, a.Refuse("the view %q uses the column %q; drop the view first, and create it again afterwards", view[0], used[0])
			}
			losses = append(losses, fmt.Sprintf("the view %q on the column %q", view[0], used[0]))
		}
	}
	return losses, err
}

// Refuse returns the error for an alteration that the database cannot carry out safely.
func (a *Alteration) Refuse(format string, args ...any) error {
	return connector.Errorf(connector.ErrUnsupported, "the columns of %q cannot be changed: %s", a.Old.Table, fmt.Sprintf(format, args...))
}

// Column returns the column that has exactly this name.
func (t *Table) Column(name string) (Column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

// fullType is the type of a column with its structs and maps.
func (c Column) fullType() connector.Type { return cmp.Or(c.Nested, c.Type) }

// planned returns the new column made, marked with the action that produces it. Until the table has been
// altered, queries read the column through its Pending expression.
func planned(d Dialect, action Action, existing, made Column) Column {
	made.Action, made.NotNull = action, existing.NotNull
	made.Default = existing.Default && isConvertible(existing.fullType(), made.fullType())
	if action == Convert {
		made.Pending = d.Cast(existing.qualifiedBy("t"), existing, made)
	} else {
		made.IsAllNull, made.Pending = true, d.Cast("NULL", made, made)
	}
	return made
}

// alteredTable returns the table that results from applying steps to old.
func alteredTable(s Session, old *Table, steps []columnStep) (*Table, error) {
	d, t := s.Dialect(), *old
	t.Columns = slices.Clone(old.Columns)
	added := 0
	for _, step := range steps {
		existing, exists := old.Column(step.Name)
		at := slices.Index(namesOf(t.Columns), step.Name)
		if step.Action == Drop {
			t.Columns = slices.Delete(t.Columns, at, at+1)
			continue
		}
		if err := d.checkName(step.Name); err != nil {
			return nil, err
		}
		made, err := s.Dialect().Column(connector.Column{Name: step.Name, Type: step.Type}, old.Key)
		if err != nil {
			return nil, err
		}
		made = planned(d, step.Action, existing, made)
		if exists {
			t.Columns[at] = made
		} else {
			t.Columns, added = append(t.Columns, made), added+1
		}
	}
	if len(t.Columns) == 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "%q would be left with no column", d.sourceName(old.Name))
	}
	return &t, checkDistinct(namesOf(t.Columns), len(t.Columns)-added)
}

// replacementTable returns the table that replaces old. An existing column that can hold the new column's
// values keeps its native type, unless the plan staged its rows for the new column's type.
func replacementTable(s Session, old *Table, c change) (*Table, error) {
	key := c.keyOfNewTable()
	t, err := define(s, c.Name, c.Define, key)
	if err != nil {
		return nil, err
	}
	t.Identity = old.Identity
	for i, made := range t.Columns {
		existing, exists := old.Column(made.Name)
		joinsKey := slices.Contains(key, made.Name) && !slices.Contains(old.Key, made.Name)
		needsLength := joinsKey && made.Chars+made.Bytes > 0 && existing.Chars == 0 // MySQL has no key on a long text.
		switch {
		case !exists || existing.Wire == nil:
			t.Columns[i] = planned(s.Dialect(), Add, Column{}, made)
		case existing.servesAs(made) && !needsLength && (c.KeepsTypes || loadsAlike(existing, made)):
			t.Columns[i] = existing
		default:
			t.Columns[i] = planned(s.Dialect(), Discard, existing, made)
		}
		// A column that was NOT NULL as part of the old key becomes nullable when it leaves the key.
		if !c.KeepsTypes || slices.Contains(old.Key, made.Name) && !slices.Contains(key, made.Name) {
			t.Columns[i].NotNull = false
		}
	}
	return t, nil
}

// planColumns returns the table as it will be after the change. It also returns the alteration that turns the old
// table into that one, or nil if the table is new or keeps its columns.
func (c *change) planColumns(s Session, old *Table) (table *Table, _ *Alteration, err error) {
	if c.Evolve != nil {
		if c.Alter, err = stepsForEvolve(s, old, c.Evolve); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case c.Define != nil && old == nil:
		table, err = define(s, c.Name, c.Define, c.keyOfNewTable())
		return table, nil, err
	case c.Define != nil:
		table, err = replacementTable(s, old, *c)
	case c.Alter != nil || len(c.Renames) > 0:
		table, err = alteredTable(s, old, c.Alter)
	default:
		return old, nil, nil
	}
	return table, &Alteration{Old: old, New: table, Replaces: c.Define != nil, AltersOnly: c.AltersOnly, Renames: c.Renames}, err
}

// definitionLosses returns the indexes, constraints and defaults that an alteration or a drop
// destroys, or refuses it. The result is never nil.
func (l lossCounter) definitionLosses() ([]effects.Loss, error) {
	losses := []effects.Loss{}
	var lost []string
	var err error
	if l.Drops {
		lost, err = l.droppedWithTable()
	} else if l.alteration != nil {
		lost, err = l.session.CheckAlter(l.ctx, l.alteration)
		if len(l.old.Key) > 0 && l.alteration.ChangesKey() {
			lost = append(lost, "the primary key ("+List(l.old.Key, Quote)+")")
		}
	}
	for _, what := range lost {
		losses = append(losses, effects.Loss{Table: l.dialect.sourceName(l.Name), What: what})
	}
	return losses, err
}

// alter has the session carry out the alteration or drop the table, unless that would now destroy more than the plan showed.
func (cm committer) alter(item string, recheck func() error, fill func(into string) error) error {
	if cm.dialect.LockTable != "" {
		if err := cm.exec(cm.dialect.LockTable, cm.into); err != nil {
			return err
		}
	}
	losses, err := cm.lossCounter().definitionLosses()
	if err != nil {
		return err
	}
	for _, loss := range losses {
		if cm.DefinitionLosses != nil && !slices.Contains(cm.DefinitionLosses, loss) {
			return connector.Errorf(connector.ErrConflict, "the item would now also remove %s, which the plan did not show; preview it again", loss)
		}
	}
	a, carryOut := cm.alteration, cm.session.Alter
	if cm.Drops {
		a, carryOut = &Alteration{Old: cm.old}, cm.session.Drop
	}
	a.Item, a.Recheck, a.Fill = item, recheck, fill
	a.CheckAllRows = func(other Session) error {
		all := boundChange{change: change{Clear: true}, transaction: newTransaction(cm.ctx, other), old: cm.old, table: cm.table, into: cm.dialect.Table(cm.Name)}
		seen, err := all.rowMatcher().matchRows("")
		if err == nil && seen != cm.Seen {
			return connector.Errorf(connector.ErrConflict, "another writer has changed rows of %q while the item was replacing them", cm.dialect.sourceName(cm.Name))
		}
		return err
	}
	return carryOut(cm.ctx, a)
}

// hashedTable returns the table with only the columns that go into a row's hash. MySQL commits an ALTER TABLE
// before the rows, so the hash has to be the same before and after the alteration.
func (m rowMatcher) hashedTable() *Table {
	if m.Alter == nil {
		return m.old
	}
	t := *m.old
	t.Columns = nil
	for _, c := range m.old.Columns {
		switch after, _ := m.table.Column(c.Name); after.Action {
		case Add:
		case Convert:
			t.Columns = append(t.Columns, after)
		default:
			t.Columns = append(t.Columns, c)
		}
	}
	return &t
}

// versionBeforeSteps returns the version that the table would have if an earlier, failed attempt at this change
// had not left some of its steps behind. That happens only in MySQL, where ALTER TABLE commits by itself.
func versionBeforeSteps(s Session, st tableState, steps []columnStep) string {
	if st.table == nil || !s.Dialect().CommitsDDL {
		return st.version
	}
	before := *st.table
	before.Columns = slices.Clone(before.Columns)
	for _, step := range steps {
		at := slices.Index(namesOf(before.Columns), step.Name)
		if at < 0 || step.Action == Drop || step.Action == Discard {
			continue
		}
		made, err := s.Dialect().Column(connector.Column{Name: step.Name, Type: step.Type}, before.Key)
		switch {
		case err != nil || !before.Columns[at].servesAs(made) || !loadsAlike(before.Columns[at], made):
		case step.Action == Add:
			before.Columns = slices.Delete(before.Columns, at, at+1)
		default:
			before.Columns[at].Native = step.Was
		}
	}
	return st.versionOf(&before)
}

// CheckValues fails with a conflict if, since Preview, another program has written a value
// that the alteration would change. The caller must have locked the table. Its queries use no alias.
func (a *Alteration) CheckValues(ctx context.Context, s Session) error {
	for _, c := range a.New.Columns {
		existing, exists := a.Old.Column(c.Name)
		switch {
		case !exists || a.Replaces:
		case c.Action == Add, c.Action == RetypeEmpty:
			if holds, err := holdsValue(ctx, s, a.Old.Name, existing); err != nil {
				return err
			} else if holds {
				return connector.Errorf(connector.ErrConflict, "another writer has put values in the column %q, which was empty at the preview; preview it again", c.Name)
			}
		case c.Action == Convert:
			if err := checkConversion(ctx, s, a.Old.Name, existing, c); isLossy(err) {
				return connector.Errorf(connector.ErrConflict, "another writer has changed the table since the preview: %v", err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// loadsAlike reports whether rows that were staged for the column made can be loaded into existing.
func loadsAlike(existing, made Column) bool {
	return existing.Wire != nil && arrow.TypeEqual(existing.Wire, made.Wire) && existing.Tag == made.Tag && existing.Chars <= made.Chars && existing.MayAlterValues == made.MayAlterValues
}
