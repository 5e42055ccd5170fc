package database

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// checkMayAlter refuses, at Preview, a change that needs an ALTER TABLE which the user has no right
// to run. The error has the statements for the table's owner, after which the change needs none.
func (e *boundChange) checkMayAlter() error {
	needsBrand := e.Checkpoint > 0 && e.old != nil && e.dialect.tableID(e.old) == "''"
	if e.dialect.MayAlter == nil || e.alteration == nil && !needsBrand {
		return nil
	}
	if mayAlter, err := e.dialect.MayAlter(e.ctx, e.old); mayAlter || err != nil {
		return err
	}
	wanted := *e.table
	a := &Alteration{Old: e.old, New: &wanted, Replaces: e.Define != nil}
	needs := a.describe()
	if needsBrand {
		wanted.Comment = strings.TrimSpace(wanted.Comment + " " + tableIDPrefix + strings.ToLower(rand.Text()))
		needs = append(needs, "add the ID of its checkpoint to its comment")
	}
	refusal := fmt.Sprintf("the user may not alter the table %q, which is needed to %s", e.dialect.sourceName(e.Name), strings.Join(needs, ", and to "))
	if a.Replaces || slices.ContainsFunc(wanted.Columns, func(c Column) bool { return c.Action == Discard }) {
		// Run apart from the new rows, the statements would destroy the old values.
		return connector.Errorf(connector.ErrUnsupported, "%s; run this once as the table's owner", refusal)
	}
	statements, err := e.dialect.AlterStatements(e.ctx, a)
	if err != nil {
		return err
	}
	return connector.Errorf(connector.ErrUnsupported, "%s; have its owner run this, and then try again: %s;", refusal, strings.Join(statements, "; "))
}

// describe returns a phrase for each kind of change that the alteration makes.
func (a *Alteration) describe() (phrases []string) {
	var added, retyped, dropped []string
	for _, c := range a.New.Columns {
		if c.Action == Add {
			added = append(added, c.Name)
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
	addPhrase("drop", dropped)
	if a.Replaces {
		phrases = append(phrases, "give it the column order and the key of the new rows")
	}
	return phrases
}
