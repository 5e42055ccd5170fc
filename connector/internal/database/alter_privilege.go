package database

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// checkMayAlter refuses, at Preview, a change that needs an ALTER TABLE which the user may not run. The error lists
// the statements for the table's owner. Once the owner has run those, the change needs no ALTER TABLE.
func (p previewer) checkMayAlter() error {
	needsTableID := p.Checkpoint > 0 && p.old != nil && p.dialect.tableID(p.old) == "''"
	if p.dialect.MayAlter == nil || p.alteration == nil && !needsTableID && !p.Drops || p.shadows[p.Name].isCreated() {
		return nil
	}
	if mayAlter, err := p.dialect.MayAlter(p.ctx, p.old); mayAlter || err != nil {
		return err
	}
	if p.Drops {
		return connector.Errorf(connector.ErrUnsupported, "the user may not alter the table %q, and so may not drop it; run this as the table's owner", p.dialect.sourceName(p.Name))
	}
	wanted := *p.table
	a := &Alteration{Old: p.old, New: &wanted, Replaces: p.Define != nil, AltersOnly: p.AltersOnly, Renames: p.Renames}
	needs := a.describe()
	if needsTableID {
		wanted.Comment = strings.TrimSpace(wanted.Comment + " " + tableIDPrefix + strings.ToLower(rand.Text()))
		needs = append(needs, "add the ID of its checkpoint to its comment")
	}
	refusal := fmt.Sprintf("the user may not alter the table %q, which is needed to %s", p.dialect.sourceName(p.Name), strings.Join(needs, ", and to "))
	if a.Replaces || slices.ContainsFunc(wanted.Columns, func(c Column) bool { return c.Action == Discard }) {
		// If the owner ran these statements without loading the new rows, they would destroy the old values.
		return connector.Errorf(connector.ErrUnsupported, "%s; run this once as the table's owner", refusal)
	}
	statements, err := p.dialect.AlterStatements(p.ctx, a)
	if err != nil {
		return err
	}
	return connector.Errorf(connector.ErrUnsupported, "%s; have its owner run this, and then try again: %s;", refusal, strings.Join(statements, "; "))
}

// describe returns a phrase for each kind of change that the alteration makes.
func (a *Alteration) describe() (phrases []string) {
	var added, retyped, renamed, dropped []string
	for _, c := range a.New.Columns {
		if c.Action != Add && a.Renames[c.Name] != "" {
			renamed = append(renamed, c.Name)
		}
		if c.Action == Add {
			added = append(added, a.FinalName(c.Name))
		} else if c.Action.Retypes() {
			retyped = append(retyped, c.Name)
		}
	}
	for _, c := range a.Old.Columns {
		if a.Action(c.Name) == Drop {
			dropped = append(dropped, c.Name)
		}
	}
	addPhrase := func(verb string, names []string) {
		if len(names) == 1 {
			phrases = append(phrases, verb+" the column "+Quote(names[0]))
		} else if len(names) > 1 {
			phrases = append(phrases, verb+" the columns "+List(names, Quote))
		}
	}
	addPhrase("add", added)
	addPhrase("change the type of", retyped)
	addPhrase("rename", renamed)
	addPhrase("drop", dropped)
	if a.Replaces {
		phrases = append(phrases, "give it the column order and the key of the new rows")
	}
	return phrases
}
