package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A cascade follows the foreign keys that act on the rows which a change deletes or updates.
//
// It is a graph whose nodes are the actions of those keys. Each action has a scratch table with the referenced
// values that trigger it. The tables are refilled until none of them grows. That follows a cycle of foreign keys to
// its end, and counts a row once even if it is reached twice.
type cascade struct {
	*boundChange
	sets   []rowSet
	keys   map[Name][]ForeignKey // indexed by the table that they refer to
	locked map[string]bool       // the tables that have been locked; nil at Preview, which locks nothing
}

// A keyAction is the ON DELETE or the ON UPDATE of one foreign key.
type keyAction struct {
	key      ForeignKey
	parent   Name
	onDelete bool

	values, spare string // scratch tables, which swap places at each refill
	count         int64  // the number of rows in values

	// repointed is a scratch table that identifies the rows whose reference the change itself updates, so that the
	// action does not reach them. It has their referenced columns. Only the ON DELETE action of a self reference
	// has such a table.
	repointed     string
	repointedRows int64
}

func (a *keyAction) deletes() bool { return a.onDelete && a.key.OnDelete == Cascade }

// watches returns the parent's columns whose change triggers the action.
func (a *keyAction) watches() []string {
	if a.onDelete {
		return a.key.PartitionKey
	}
	return a.key.Referenced
}

// follows reports whether the rows that the earlier action changes trigger a.
func (a *keyAction) follows(earlier *keyAction) bool {
	if earlier.count == 0 || earlier.key.Child != a.parent {
		return false
	} else if earlier.deletes() {
		return a.onDelete
	}
	return hasAny(earlier.key.Columns, a.watches())
}

// reaches returns the SQL condition for the child rows, with the alias t, that the action deletes or changes.
func (a *keyAction) reaches() string {
	reached := a.isTriggeredBy(qualified("t", a.key.Columns))
	if a.repointedRows == 0 {
		return reached
	}
	isSameRow := allEqual(qualified("r", a.key.Referenced), qualified("t", a.key.Referenced))
	return fmt.Sprintf("(%s AND NOT EXISTS (SELECT 1 FROM %s r WHERE %s))", reached, a.repointed, isSameRow)
}

// isTriggeredBy returns the SQL condition that the given expressions, one for each column of the foreign key,
// refer to a parent row that triggers the action.
func (a *keyAction) isTriggeredBy(references []string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s k WHERE %s)", a.values, allEqual(qualified("k", a.key.Referenced), references))
}

// A cascadeCount counts the rows of one table that foreign key actions delete, or that they change.
type cascadeCount struct {
	Table   Name  `json:"table"`
	Deleted bool  `json:"deleted,omitempty"`
	Rows    int64 `json:"rows"`
}

// followCascades counts the rows that foreign keys would delete or change. With lock,
// no other writer can add to them before the transaction ends.
func (l lossCounter) followCascades(lock bool) ([]cascadeCount, error) {
	c := &cascade{boundChange: l.boundChange, sets: l.rowSets(), keys: map[Name][]ForeignKey{}}
	if len(c.sets) == 0 || l.Drops { // No other table refers to one that is dropped.
		return nil, nil
	} else if err := l.loadRelations(); err != nil {
		return nil, err
	}
	if lock {
		c.locked = map[string]bool{}
	}
	c.actions = nil
	c.addActions(l.Name, l.relations.incoming)
	counts, err := c.run()
	if errors.Is(err, connector.ErrInvalid) {
		return nil, connector.Errorf(connector.ErrUnsupported, "foreign keys would carry the change of %q into other tables, and the rows there cannot be counted; "+
			"connect as a user who may read all of their rows: %v", l.dialect.sourceName(l.Name), err)
	}
	if err != nil {
		return nil, err
	}
	return counts, c.checkReferences(counts)
}

// checkReferences looks for foreign keys that the user cannot see, on each table that loses rows.
func (c *cascade) checkReferences(counts []cascadeCount) error {
	var tables []Name
	if slices.ContainsFunc(c.sets, func(set rowSet) bool { return set.deletes }) {
		tables = append(tables, c.Name)
	}
	for _, n := range counts {
		if n.Deleted && !slices.Contains(tables, n.Table) {
			tables = append(tables, n.Table)
		}
	}
	for _, table := range tables {
		if isSure, err := c.session.CheckReferences(c.ctx, table); err != nil {
			return err
		} else if !isSure {
			c.unverified = append(c.unverified, table)
		}
	}
	return nil
}

func (c *cascade) addActions(parent Name, keys []ForeignKey) {
	c.keys[parent] = keys
	for _, key := range keys {
		if key.OnDelete != Restrict {
			c.actions = append(c.actions, &keyAction{key: key, parent: parent, onDelete: true})
		}
		if key.OnUpdate != Restrict {
			c.actions = append(c.actions, &keyAction{key: key, parent: parent})
		}
	}
}

// run refills the actions until none of them reaches more rows, and then counts the rows that they reach.
func (c *cascade) run() ([]cascadeCount, error) {
	for queue := slices.Clone(c.actions); len(queue) > 0; {
		action := queue[0]
		queue = queue[1:]
		if grew, err := c.refill(action); err != nil {
			return nil, err
		} else if !grew {
			continue
		}
		if err := c.findRepointed(action); err != nil {
			return nil, err
		}
		if err := c.shadows[action.key.Child].copyRows(action.reaches()); err != nil {
			return nil, err
		}
		if _, known := c.keys[action.key.Child]; !known {
			keys, err := c.session.Catalog().ForeignKeys(c.ctx, action.key.Child, false)
			if err != nil {
				return nil, err
			}
			c.addActions(action.key.Child, keys)
		}
		for _, next := range c.actions {
			if next.follows(action) && !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	return c.countReached()
}

// findRepointed fills a.repointed. It does nothing if the action needs no such table, or if the table is filled
// already.
func (c *cascade) findRepointed(a *keyAction) (err error) {
	if a.repointed != "" || !a.onDelete || a.parent != c.Name || !c.relations.isSelfReference(a.key) {
		return nil
	}
	columns := mapSlice(a.key.Referenced, func(name string) Column { return Column{Name: name} })
	selected := "SELECT " + strings.Join(qualified("t", a.key.Referenced), ", ") + " "
	if a.repointed, err = c.deriveTable(selected+"FROM "+c.into+" t LIMIT 0", columns); err != nil {
		return err
	}
	for _, set := range c.sets {
		from := set.repointed(c.dialect.RowSQL, c.into, a.key)
		if from == "" {
			continue
		}
		added, err := c.session.Modify(c.ctx, fmt.Sprintf("INSERT INTO %s (%s) %s%s", a.repointed, Names(columns), selected, from))
		if err != nil {
			return err
		}
		a.repointedRows += added
	}
	return nil
}

// sources returns the FROM and WHERE clauses of each set of parent rows that triggers an action.
func (c *cascade) sources(a *keyAction) (sources []string) {
	for _, set := range c.sets {
		watched := columnsNamed(set.sets, a.watches())
		generated := slices.ContainsFunc(columnsNamed(c.table.Columns, a.watches()), func(c Column) bool { return c.Wire == nil })
		switch {
		case a.parent != c.Name:
		case set.deletes && a.onDelete, len(set.sets) > 0 && generated: // Any update may change a generated column.
			sources = append(sources, set.from(a.key.ParentRows))
		case len(watched) > 0:
			sources = append(sources, set.from(a.key.ParentRows)+" AND "+c.dialect.RowSQL.anyDiffers(watched))
		}
	}
	for _, earlier := range c.actions {
		if a.follows(earlier) {
			sources = append(sources, "FROM "+a.key.ParentRows+" t WHERE "+earlier.reaches())
		}
	}
	return sources
}

// refill collects the referenced values that trigger an action, and reports whether there are more than before.
func (c *cascade) refill(a *keyAction) (grew bool, err error) {
	sources := c.sources(a)
	if len(sources) == 0 {
		return false, nil
	}
	if lock := c.dialect.RowSQL.LockReferenced; lock != "" && c.locked != nil && !c.locked[a.key.ParentRows] {
		c.locked[a.key.ParentRows] = true
		if err := c.exec(lock, a.key.ParentRows); err != nil {
			return false, err
		}
	}
	columns := mapSlice(a.key.Referenced, func(name string) Column { return Column{Name: name} })
	selected := "SELECT " + List(columns, func(c Column) string { return c.qualifiedBy("t") }) + " "
	if a.spare == "" {
		a.spare, err = c.deriveTable(selected+"FROM "+a.key.ParentRows+" t LIMIT 0", columns)
	} else {
		err = c.exec("DELETE FROM %s", a.spare)
	}
	var count int64
	for i := 0; i < len(sources) && err == nil; i++ {
		var added int64
		added, err = c.session.Modify(c.ctx, fmt.Sprintf("INSERT INTO %s (%s) %s%s", a.spare, Names(columns), selected, sources[i]))
		count += added
	}
	if analyze := c.dialect.RowSQL.Analyze; analyze != "" && err == nil && count > 0 {
		err = c.exec(analyze, a.spare)
	}
	grew = count > a.count
	a.values, a.spare, a.count = a.spare, a.values, count
	return grew, err
}

// countReached counts the rows that the actions reach. Each row counts once, and it counts as deleted if any action
// deletes it. Rows that the change itself deletes are left out.
func (c *cascade) countReached() (counts []cascadeCount, _ error) {
	var ordered []*keyAction
	for _, deletes := range []bool{true, false} {
		for _, a := range c.actions {
			if a.count > 0 && a.deletes() == deletes {
				ordered = append(ordered, a)
			}
		}
	}
	locking := ""
	if c.locked != nil {
		locking = c.dialect.RowSQL.LockReferences
	}
	for i, a := range ordered {
		terms := []string{a.reaches()}
		for _, earlier := range ordered[:i] {
			if earlier.key.Child == a.key.Child {
				terms = append(terms, "NOT "+earlier.reaches())
			}
		}
		reached := strings.Join(terms, " AND ")
		rows, err := c.count("FROM " + a.key.ChildRows + " t WHERE " + reached + locking)
		for _, set := range c.sets {
			if err == nil && rows > 0 && set.deletes && c.relations.covers(a.key.Child) {
				var own int64
				own, err = c.count(set.from(a.key.ChildRows) + " AND " + reached + locking)
				rows -= own
			}
		}
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(counts, func(n cascadeCount) bool { return n.Table == a.key.Child && n.Deleted == a.deletes() }); at >= 0 {
			counts[at].Rows += rows
		} else if rows > 0 {
			counts = append(counts, cascadeCount{Table: a.key.Child, Deleted: a.deletes(), Rows: rows})
		}
	}
	return counts, nil
}
