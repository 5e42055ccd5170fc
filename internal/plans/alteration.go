package plans

import (
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An Alteration is an [effects.AlterTable] that has been checked against the columns of a table.
type Alteration struct {
	// Columns are those of the altered table, in order: the ones that stay, and then the added ones.
	Columns []AlteredColumn

	// Dropped are the columns that go, in the table's order.
	Dropped connector.Columns

	// Key is the table's key under its new names.
	Key []string
}

// An AlteredColumn is a column of a table after an [Alteration].
type AlteredColumn struct {
	connector.Column

	// Was is the column that holds its values before the alteration. It is zero for an added column.
	Was connector.Column

	// Widened is set if the effect gives the column a type. That may be the type that it already has,
	// which still widens a column that is stored in a narrower form, such as a 32-bit integer.
	Widened bool

	// CheckValues is set if the new type holds only some values of the old one, as float64 does of int64.
	// The connector must then refuse the effect unless every stored value converts exactly.
	CheckValues bool
}

// IsAdded reports whether the column is new, and so is NULL in every row.
func (c AlteredColumn) IsAdded() bool { return c.Was.Type == connector.Type{} }

// IsRenamed reports whether the column had another name.
func (c AlteredColumn) IsRenamed() bool { return !c.IsAdded() && c.Name != c.Was.Name }

// AlterColumns applies an effect that has passed [effects.Validate] to the columns and the key of a table.
// It fails with connector.ErrInvalid if the effect names a column that the table lacks, drops a column of the key
// or the last column, gives two columns one name, or asks for a type that is not wider.
func AlterColumns(before connector.Columns, key []string, e effects.AlterTable) (*Alteration, error) {
	if err := checkAlteredNames(before.Names(), key, e); err != nil {
		return nil, err
	}
	a := &Alteration{}
	for _, old := range before {
		if slices.Contains(e.Drop, old.Name) {
			a.Dropped = append(a.Dropped, old)
			continue
		}
		column := AlteredColumn{Column: old, Was: old}
		if name, renamed := e.Rename[old.Name]; renamed {
			column.Name = name
		}
		if i := slices.Index(e.Widen.Names(), old.Name); i >= 0 {
			if err := column.widenTo(e.Widen[i].Type); err != nil {
				return nil, err
			}
		}
		a.Columns = append(a.Columns, column)
	}
	if len(a.Columns) == 0 && len(a.Dropped) > 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "a table must keep at least one of its columns; to remove them all, drop the table")
	}
	for _, added := range e.Add {
		if err := added.Type.Validate(); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the column %q: %w", added.Name, err)
		}
		a.Columns = append(a.Columns, AlteredColumn{Column: added})
	}
	for _, name := range key {
		if column, ok := a.Successor(name); ok {
			name = column.Name
		}
		a.Key = append(a.Key, name)
	}
	return a, a.checkNewNames()
}

// checkAlteredNames checks the names by which an effect refers to existing columns.
func checkAlteredNames(existing, key []string, e effects.AlterTable) error {
	requests := []struct {
		verb  string
		names []string
	}{
		{"drop", e.Drop},
		{"rename", slices.Sorted(maps.Keys(e.Rename))},
		{"widen", e.Widen.Names()},
	}
	for _, request := range requests {
		for i, name := range request.names {
			if !slices.Contains(existing, name) {
				return connector.Errorf(connector.ErrInvalid, "the table has no column %q to %s; its columns are %.400q", name, request.verb, existing[:min(len(existing), 20)])
			}
			if slices.Contains(request.names[:i], name) {
				return connector.Errorf(connector.ErrInvalid, "the column %q is listed twice to %s", name, request.verb)
			}
		}
	}
	for _, name := range e.Drop {
		if slices.Contains(key, name) {
			return connector.Errorf(connector.ErrInvalid, "the column %q cannot be dropped, since it is part of the table's key", name)
		}
	}
	return nil
}

// checkNewNames refuses a new name that another column has. That includes a name in another letter case,
// since SQL could not tell the two columns apart.
func (a *Alteration) checkNewNames() error {
	for i, column := range a.Columns {
		if !column.IsAdded() && !column.IsRenamed() {
			continue
		}
		if strings.ContainsRune(column.Name, 0) {
			return connector.Errorf(connector.ErrInvalid, "%q cannot name a column, since it contains NUL", column.Name)
		}
		for j, other := range a.Columns {
			switch {
			case i == j:
			case other.Name == column.Name:
				return connector.Errorf(connector.ErrInvalid, "the table would have two columns named %q; choose another name", column.Name)
			case strings.EqualFold(other.Name, column.Name):
				return connector.Errorf(connector.ErrInvalid, "the table would have the columns %q and %q, which differ only in letter case; choose another name", other.Name, column.Name)
			}
		}
	}
	return nil
}

// Successor returns what becomes of the column that has a name before the alteration. It returns
// false if that column is dropped or does not exist.
func (a *Alteration) Successor(oldName string) (AlteredColumn, bool) {
	i := slices.IndexFunc(a.Columns, func(c AlteredColumn) bool { return !c.IsAdded() && c.Was.Name == oldName })
	if i < 0 {
		return AlteredColumn{}, false
	}
	return a.Columns[i], true
}

// After returns the names and types of the altered table's columns.
func (a *Alteration) After() connector.Columns {
	columns := make(connector.Columns, len(a.Columns))
	for i, c := range a.Columns {
		columns[i] = c.Column
	}
	return columns
}

// Changes returns the ColumnChanges of the plan's item: the columns that are renamed, widened or added,
// and then the ones that are dropped. It is empty if every column keeps its name and its type.
func (a *Alteration) Changes() (changes []effects.ColumnChange) {
	for _, c := range a.Columns {
		switch {
		case c.IsRenamed():
			changes = append(changes, effects.ColumnChange{Name: c.Name, From: c.Was.Type, To: c.Type, RenamedFrom: c.Was.Name})
		case c.Type != c.Was.Type:
			changes = append(changes, typeChanges(c.Name, c.Was.Type, c.Type)...)
		}
	}
	for _, c := range a.Dropped {
		changes = append(changes, effects.ColumnChange{Name: c.Name, From: c.Type})
	}
	return changes
}
