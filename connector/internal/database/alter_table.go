package database

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// resolveAlterTable turns an AlterTable into steps and renames. The steps use the names that the columns have now. So
// a new column whose name is still taken is added under another name, and renamed with the others.
func (c *change) resolveAlterTable(ctx context.Context, s Session, e effects.AlterTable, old *Table, declaredKey []string) error {
	d := s.Dialect()
	checked, err := plans.AlterColumns(nestedTypesOf(old.Columns), slices.Concat(old.Key, declaredKey), e)
	if err != nil {
		return fmt.Errorf("altering %q: %w", d.sourceName(old.Name), err)
	}
	c.Renames = map[string]string{}
	for _, dropped := range checked.Dropped {
		c.Alter = append(c.Alter, columnStep{Name: dropped.Name, Action: Drop, Was: old.column(dropped.Name).Native})
	}
	for i, column := range checked.Columns {
		name := cmp.Or(column.Was.Name, column.Name)
		if column.Was.Name == "" {
			if slices.ContainsFunc(old.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }) {
				name = fmt.Sprint("_berth_added_", i)
			}
			c.Alter = append(c.Alter, columnStep{Name: name, Action: Add, Type: storedType(d, column.Type)})
		} else if column.Widened {
			if err := c.planWidening(ctx, s, old, connector.Column{Name: name, Type: storedType(d, column.Type)}); err != nil {
				return err
			}
		}
		if name == column.Name {
			continue
		} else if slices.Contains(declaredKey, name) {
			return connector.Errorf(connector.ErrInvalid, `the column %q cannot be renamed, because the connection declares it in the "key" of %q; remove that declaration first`,
				name, d.sourceName(old.Name))
		} else if err := d.checkName(column.Name); err != nil {
			return err
		}
		c.Renames[name] = column.Name
	}
	return nil
}

// storedType returns t, or JSON in place of structs and maps if the database has none.
func storedType(d Dialect, t connector.Type) connector.Type {
	if _, err := d.Column(connector.Column{Type: t}, nil); err != nil && t.IsNested() {
		if flat, err := connector.TypeOf(t.Arrow()); err == nil {
			return flat
		}
	}
	return t
}

// alterTableChanges returns the ColumnChanges of an AlterTable, in the types that the database will have.
func (p previewer) alterTableChanges() []effects.ColumnChange {
	var altered plans.Alteration
	for _, c := range p.table.Columns {
		column := plans.AlteredColumn{Column: connector.Column{Name: cmp.Or(p.Renames[c.Name], c.Name), Type: c.fullType()}}
		if was, existed := p.old.Column(c.Name); existed {
			// A column that Berth has no type for is shown as text, so that it does not look new.
			column.Type = cmp.Or(column.Type, connector.String)
			column.Was = connector.Column{Name: was.Name, Type: cmp.Or(was.fullType(), connector.String)}
		}
		altered.Columns = append(altered.Columns, column)
	}
	for _, c := range columnsExcept(p.old.Columns, namesOf(p.table.Columns)) {
		altered.Dropped = append(altered.Dropped, connector.Column{Name: c.Name, Type: cmp.Or(c.fullType(), connector.String)})
	}
	return altered.Changes()
}

// FinalName returns the name that a column of New has after the renames.
func (a *Alteration) FinalName(name string) string { return cmp.Or(a.Renames[name], name) }

// RenameStatements returns the statements that rename columns of the table with the given SQL name, in a database
// that renames one column at a time. A column whose new name is still taken first gets a temporary one.
func RenameStatements(table string, renames map[string]string) []string {
	rename := func(from, to string) string {
		return fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, Quote(from), Quote(to))
	}
	var first, last []string
	names := slices.Sorted(maps.Keys(renames))
	for i, from := range names {
		to := renames[from]
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, to) }) {
			temporary := fmt.Sprint("_berth_renamed_", i)
			first, last = append(first, rename(from, temporary)), append(last, rename(temporary, to))
		} else {
			first = append(first, rename(from, to))
		}
	}
	return append(first, last...)
}

// renamed returns the definition that a table has once it has been altered, and its columns have been renamed.
func renamed(t *Table, renames map[string]string) *Table {
	after := *t
	after.Key = mapSlice(t.Key, func(name string) string { return cmp.Or(renames[name], name) })
	after.Columns = mapSlice(t.Columns, func(c Column) Column {
		c.Name = cmp.Or(renames[c.Name], c.Name)
		c.Action, c.Pending, c.IsAllNull = Keep, "", false
		return c
	})
	return &after
}

// A Dependent is an object of the database that depends on a table.
type Dependent struct {
	What string // a phrase such as `the view "recent"`

	// Blocks says that the object is not part of the table, so that the table cannot be dropped while it exists.
	Blocks bool

	// Owner is the other table that the object is part of, if any.
	Owner Name
}

// droppedWithTable returns the objects that go with a table that is dropped. It refuses the drop if any other object
// depends on the table.
func (l lossCounter) droppedWithTable() (lost []string, _ error) {
	dependents, err := l.session.Catalog().Dependents(l.ctx, l.old)
	for _, d := range dependents {
		if d.Blocks {
			return nil, connector.Errorf(connector.ErrUnsupported, "%q cannot be dropped, because %s depends on it; drop that first", l.dialect.sourceName(l.Name), d.What)
		}
		lost = append(lost, d.What)
	}
	return lost, err
}

// ForeignKeyDependents describes the foreign keys that refer to a table. It leaves out those of the table
// itself, which do not keep it from being dropped.
func ForeignKeyDependents(table Name, keys []ForeignKey) (dependents []Dependent) {
	for _, key := range keys {
		if key.Child != table {
			dependents = append(dependents, Dependent{What: fmt.Sprintf("a foreign key of %q", key.Child.Table), Blocks: true, Owner: key.Child})
		}
	}
	return dependents
}
