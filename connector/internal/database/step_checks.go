package database

import (
	"slices"

	"github.com/berthdata/berth/connector"
)

// A Step describes one effect of a transaction to [Dialect.CheckOrder].
type Step struct {
	Table  Name
	Source string // the table's name for a message

	Inserts, Updates, Deletes bool // it does so to at least one row
	Creates, Alters, Drops    bool

	Children []Name // the tables whose foreign keys refer to the table
}

// checkStep refuses a step of a transaction that cannot be applied with the others as all or nothing, or whose
// preview would not be true.
func (rh *rehearsal) checkStep(i int, e *boundChange) error {
	if err := rh.checkIsAtomic(i, e); err != nil {
		return err
	}
	if err := (previewer{e}).checkAvoidsTriggeredRows(); err != nil {
		return err
	}
	if rh.dialect.CheckOrder == nil {
		return nil
	}
	counts := previewer{e}.rowChanges()
	step := Step{
		Table: e.Name, Source: counts.Path, Inserts: counts.Appended > 0, Updates: counts.Updated > 0, Deletes: counts.Deleted > 0,
		Creates: e.old == nil, Alters: e.alteration != nil, Drops: e.Drops,
	}
	if e.relations != nil {
		step.Children = mapSlice(e.relations.incoming, func(key ForeignKey) Name { return key.Child })
	}
	for _, earlier := range rh.done {
		if err := rh.dialect.CheckOrder(earlier, step); err != nil {
			return err
		}
	}
	rh.done = append(rh.done, step)
	return nil
}

// checkIsAtomic refuses a step that needs a statement which would commit the transaction. The one exception is a new
// table that all the steps are about, since it gets its name only after the commit.
func (rh *rehearsal) checkIsAtomic(i int, e *boundChange) error {
	if !rh.dialect.CommitsDDL {
		return nil
	}
	var need string
	switch {
	case e.old == nil:
		if !slices.ContainsFunc(rh.steps, func(step rehearsedStep) bool { return step.stored.name != e.Name }) && i == 0 {
			return nil
		}
		need = "creates"
	case e.Drops:
		need = "drops"
	case e.alteration != nil:
		need = "changes the columns of"
	case len(e.PrimaryKey) > 0:
		need = "adds a primary key to"
	case e.Checkpoint > 0 && e.dialect.tableID(e.old) == "''":
		need = "adds the ID of its first checkpoint to the comment of"
	default:
		return nil
	}
	return connector.Errorf(connector.ErrUnsupported, "it %s %q, which MySQL commits by itself, so the transaction could not be all or nothing; make that effect an item of its own",
		need, e.dialect.sourceName(e.Name))
}

// checkSelectsByKnownColumns refuses a change that selects rows by a column to which the database will have given
// values in an earlier step.
func (p previewer) checkSelectsByKnownColumns() error {
	if len(p.Unknown) == 0 {
		return nil
	}
	var tested []string
	if p.Where != "" {
		filter, err := connector.ParseFilter(p.Where)
		if err != nil {
			return err
		}
		columns, err := p.table.filterColumns(filter)
		if err != nil {
			return err
		}
		tested = namesOf(columns)
	}
	for _, part := range p.withParts() {
		switch {
		case part.Match != nil:
			tested = append(tested, part.Match.Columns...)
		case part.pairsByContent():
			tested = slices.Concat(tested, part.Pairing.Match, part.Pairing.NullableKey)
		case part.Use != insertRows && part.Use != "":
			tested = append(tested, namesOf(part.key)...)
		}
	}
	for _, name := range tested {
		if slices.Contains(p.Unknown, name) {
			return connector.Errorf(connector.ErrUnsupported, "it selects rows of %q by the column %q, which the database fills in for an earlier effect, so Preview cannot know its values; "+
				"select by other columns, put this effect first, or make it an item of its own", p.dialect.sourceName(p.Name), name)
		}
	}
	return nil
}

// checkAvoidsTriggeredRows refuses a change to rows that an earlier step writes, if a trigger may give them other
// values than the shadow has.
func (p previewer) checkAvoidsTriggeredRows() error {
	sh := p.shadows[p.Name]
	if !sh.isOpen() || !sh.traits.HasTriggers {
		return nil
	}
	for _, set := range p.rowSets() {
		if found, err := p.hasRow(set.from(p.into) + " AND t." + copyColumn + " IS NULL"); err != nil {
			return err
		} else if found {
			return connector.Errorf(connector.ErrUnsupported, "it changes rows that an earlier effect writes to %q, and Preview cannot know what that table's triggers do to them; "+
				"combine the two effects, or put them in separate items", p.dialect.sourceName(p.Name))
		}
	}
	return nil
}
