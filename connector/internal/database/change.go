package database

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A change is what Prepare stores in a plan for Commit. Commit defines or alters the table, then deletes the
// selected rows, and then writes the staged rows.
type change struct {
	Name    Name     `json:"name"`
	Version string   `json:"version"` // the table's version at Preview
	Number  int64    `json:"number"`  // the item's number in the ledger
	Key     []string `json:"key,omitempty"`

	// PrimaryKey is added to the table if it has none. Only server databases do this.
	PrimaryKey []string `json:"primary_key,omitempty"`

	Define connector.Columns `json:"define,omitempty"`
	Alter  []columnStep      `json:"alter,omitempty"`
	Evolve connector.Columns `json:"evolve,omitempty"` // what plans of format 1 have in place of Alter
	Clear  bool              `json:"clear,omitempty"`  // delete every row
	Where  string            `json:"where,omitempty"`  // delete the rows that match this filter
	Use    rowAction         `json:"use,omitempty"`
	Given  []string          `json:"given,omitempty"` // the names of the staged columns

	// Checkpoint is the length of the checkpoint, which is staged before the rows.
	Checkpoint int `json:"checkpoint,omitempty"`

	// KeepsTypes says that the rows of a Define were staged for the existing table's column types. Plans of
	// format 1 staged them for the types of a new table.
	KeepsTypes bool `json:"keeps_types,omitempty"`

	// DefinitionLosses are the indexes, constraints and defaults that the plan showed as lost. It is nil only
	// in plans of format 1, which showed none.
	DefinitionLosses []effects.Loss `json:"definition_losses"`

	Pairing *pairing  `json:"pairing,omitempty"`
	Edits   []rowEdit `json:"edits,omitempty"`

	// AssumesNoTriggers says that rows which the effect pairs are deleted and loaded again,
	// because at Preview the table had no trigger that could tell this from an update.
	AssumesNoTriggers bool `json:"assumes_no_triggers,omitempty"`

	// Seen is the digest, at Preview, of the rows that a merge updates or that any other change deletes.
	// Unpaired is the digest of the rows that a merge deletes.
	Seen     rowsDigest `json:"seen"`
	Unpaired rowsDigest `json:"unpaired,omitzero"`

	// Cascaded counts the rows that the plan showed as deleted or changed by foreign keys.
	Cascaded []cascadeCount `json:"cascaded,omitempty"`

	// Match is set if the staged rows select stored rows by columns that need not be a key.
	Match *matching `json:"match,omitempty"`

	// AltersOnly says that the change is an AlterTable, which writes no row. Renames happen after Alter, all at once.
	AltersOnly bool              `json:"alters_only,omitempty"`
	Renames    map[string]string `json:"renames,omitempty"`

	// Drops says that the table is dropped. Clear is then set too, unless there is no such table.
	Drops bool `json:"drops,omitempty"`

	// Steps are the changes of a transaction, which has no other field but Name. See transactionStep.
	Steps []change `json:"steps,omitempty"`
	transactionStep
}

// A transactionStep has the fields of a change that only the steps of a transaction use. Of the steps on one table,
// only the first has a Number, so that the table gets one row in the ledger.
type transactionStep struct {
	Bytes  int64 `json:"bytes,omitempty"`   // the length of the step's section of the staging file
	NoRows bool  `json:"no_rows,omitempty"` // the effect has no row to insert

	// Shadowed says that Preview saw the table through a [shadow], so that its digests are of the rows' values.
	// They leave out the columns in Unknown.
	Shadowed bool     `json:"shadowed,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
}

// steps returns the changes that an item consists of.
func (c change) steps() []change {
	if len(c.Steps) > 0 {
		return c.Steps
	}
	return []change{c}
}

// doesNothing reports whether the change drops a table that does not exist.
func (c *change) doesNothing() bool { return c.Drops && !c.Clear }

// discardsAllRows reports whether no stored row outlasts the change.
func (c *change) discardsAllRows() bool { return c.Clear && c.Use != mergeRows }

// A rowAction says what a change does with its staged rows. Plans store its text.
type rowAction string

const (
	insertRows rowAction = "insert"
	mergeRows  rowAction = "merge"  // update the rows with the same keys, and insert the rest
	updateRows rowAction = "amend"  // update the rows with the same keys, and ignore the rest
	deleteRows rowAction = "remove" // delete the rows with the same keys
	assignRows rowAction = "assign" // set the staged columns in the rows that Match or Where selects, or else in all rows
)

// A target is the [outbox.Target] of a Conn.
type target struct{ *Conn }

// databaseHash identifies the database. Each table version ends in it, so that versions of different databases never
// match.
func (c *Conn) databaseHash() string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(c.opts.DatabaseID)))
}

// define returns the definition of a new table.
func define(s Session, name Name, columns connector.Columns, key []string) (*Table, error) {
	t := &Table{Name: name, Key: key}
	for _, c := range columns {
		if err := s.Dialect().checkName(c.Name); err != nil {
			return nil, err
		}
		made, err := s.Dialect().Column(c, key)
		if err != nil {
			return nil, err
		}
		t.Columns = append(t.Columns, made)
	}
	return t, checkDistinct(columns.Names(), 0)
}

// checkDistinct refuses column names that differ only in case. The first existing names belong to the table
// already, and are not checked against each other.
func checkDistinct(names []string, existing int) error {
	byLowerCase := map[string]string{}
	for i, name := range names {
		if other, taken := byLowerCase[strings.ToLower(name)]; taken && i >= existing {
			return connector.Errorf(connector.ErrInvalid, "the columns %q and %q need names that differ by more than case", other, name)
		}
		byLowerCase[strings.ToLower(name)] = name
	}
	return nil
}
