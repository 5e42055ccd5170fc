package database

import (
	"context"
	"slices"
)

// A shadowSession is a Session that shows the database as the steps of a rehearsal have left it so far.
type shadowSession struct {
	Session
	rehearsal *rehearsal
}

func (s shadowSession) Dialect() Dialect { return s.rehearsal.dialect }

func (s shadowSession) Catalog() Catalog {
	return shadowCatalog{Catalog: s.Session.Catalog(), rehearsal: s.rehearsal}
}

func (s shadowSession) CheckReferences(ctx context.Context, name Name) (bool, error) {
	if s.rehearsal.shadows[name].isCreated() {
		return true, nil
	}
	return s.Session.CheckReferences(ctx, name)
}

// CheckAlter asks the database about the stored table. If earlier steps have altered the table, it asks about one
// alteration that does all that they and a do, and so may return their losses again.
func (s shadowSession) CheckAlter(ctx context.Context, a *Alteration) ([]string, error) {
	sh := s.rehearsal.shadows[a.Old.Name]
	if sh.isCreated() {
		return nil, nil
	} else if sh == nil || !sh.isAltered {
		return s.Session.CheckAlter(ctx, a)
	} else if a.Replaces {
		return nil, a.Refuse("an earlier effect of the transaction changes them too, so a replace cannot be previewed; leave that effect out")
	}
	after := *sh.stored
	after.Columns = nil
	combined := &Alteration{Old: sh.stored, New: &after, AltersOnly: a.AltersOnly, Renames: map[string]string{}}
	for _, stored := range sh.stored.Columns {
		c, stays := a.New.Column(sh.currentNames[stored.Name])
		if !stays {
			continue
		}
		if name := a.FinalName(c.Name); name != stored.Name {
			combined.Renames[stored.Name] = name
		}
		c.Name = stored.Name
		after.Columns = append(after.Columns, c)
	}
	return s.Session.CheckAlter(ctx, combined)
}

// A shadowCatalog is the Catalog of a shadowSession.
type shadowCatalog struct {
	Catalog
	rehearsal *rehearsal
}

func (cat shadowCatalog) Traits(ctx context.Context, t *Table) (Traits, error) {
	if sh := cat.rehearsal.shadows[t.Name]; sh.isOpen() {
		return sh.traits, nil
	}
	return cat.Catalog.Traits(ctx, t)
}

func (cat shadowCatalog) Dependents(ctx context.Context, t *Table) ([]Dependent, error) {
	if cat.rehearsal.shadows[t.Name].isCreated() {
		return nil, nil
	}
	dependents, err := cat.Catalog.Dependents(ctx, t)
	return slices.DeleteFunc(dependents, func(d Dependent) bool { return cat.rehearsal.dropped[d.Owner] }), err
}

// ForeignKeys returns the keys that outlast the steps so far, as keys between the shadows of their tables.
func (cat shadowCatalog) ForeignKeys(ctx context.Context, name Name, inheritors bool) (keys []ForeignKey, _ error) {
	rh := cat.rehearsal
	parent := rh.shadows[name]
	if parent.isCreated() {
		return nil, nil
	}
	stored, err := cat.Catalog.ForeignKeys(ctx, name, inheritors)
	if err != nil {
		return nil, err
	}
	for _, key := range stored {
		if rh.dropped[key.Child] {
			continue
		}
		child := rh.shadows[key.Child]
		if child != nil && key.acts() && key.Child != rh.active { // Whether the step's own shadow is open is up to bind.
			if err := child.open(); err != nil {
				return nil, err
			}
		}
		width := len(key.Columns)
		if child.isOpen() {
			key.ChildRows, key.Columns = child.rows, survivingNames(key.Columns, child.currentNames)
		}
		if parent.isOpen() {
			key.ParentRows, key.Referenced = parent.rows, survivingNames(key.Referenced, parent.currentNames)
		}
		if len(key.Columns) == width && len(key.Referenced) == width {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
