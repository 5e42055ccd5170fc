package database

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A change is an item as Preview leaves it for Commit. Its steps come in the order
// of its fields: define or alter the table, delete rows, use the staged ones.
type change struct {
	Name    Name     `json:"name"`
	Version string   `json:"version"` // of the table at Preview
	Number  int64    `json:"number"`  // in the ledger
	Key     []string `json:"key,omitempty"`

	// PrimaryKey is given to a table on a server that has none.
	PrimaryKey []string `json:"primary_key,omitempty"`

	Define connector.Columns `json:"define,omitempty"`
	Alter  []columnStep      `json:"alter,omitempty"`
	Evolve connector.Columns `json:"evolve,omitempty"` // what earlier versions stored in place of Alter
	Clear  bool              `json:"clear,omitempty"`  // it deletes every row
	Where  string            `json:"where,omitempty"`  // or those of this filter
	Use    use               `json:"use,omitempty"`
	Given  []string          `json:"given,omitempty"` // the staged columns

	// Checkpoint is how many bytes are staged before the rows.
	Checkpoint int `json:"checkpoint,omitempty"`

	// KeepsTypes says that the rows of a Define were staged for the table's own column types.
	// Earlier versions staged them for those of a new table.
	KeepsTypes bool `json:"keeps_types,omitempty"`

	// DefinitionLosses are the indexes, constraints and defaults that the plan showed as
	// lost. It is nil only in the plans of earlier versions, which showed none.
	DefinitionLosses []effects.Loss `json:"definition_losses"`

	Pairing *pairing  `json:"pairing,omitempty"`
	Edits   []rowEdit `json:"edits,omitempty"`

	// AssumesNoTriggers says that rows which the effect pairs are deleted and loaded again,
	// because at Preview the table had no trigger that could tell this from an update.
	AssumesNoTriggers bool `json:"assumes_no_triggers,omitempty"`

	// Seen tallies the rows that a merge updates, or that another change deletes.
	// Unpaired tallies those that a merge deletes.
	Seen     tally `json:"seen"`
	Unpaired tally `json:"unpaired,omitzero"`

	// Cascaded counts the rows that the plan showed as deleted or changed by foreign keys.
	Cascaded []cascaded `json:"cascaded,omitempty"`
}

// A use is what becomes of the staged rows.
type use string

const (
	insert use = "insert"
	merge  use = "merge"  // they update the rows that have their keys, and the rest are inserted
	amend  use = "amend"  // they update the rows that have their keys, and the rest are ignored
	remove use = "remove" // they are the keys of rows to delete
)

// A target is the [outbox.Target] of a Conn.
type target struct{ *Conn }

// placeID is part of each version, and tells which database that is of.
func (c *Conn) placeID() string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(c.opts.Place))) }

// An edit is a change in a session, with the tables and columns that it names.
type edit struct {
	change
	s   Session
	ctx context.Context
	d   Dialect

	old, table *Table      // as it is, or nil, and as it will be
	alteration *Alteration // nil unless a table that exists gets other columns
	given, key []Column
	where      string // as SQL
	into       string // the table as SQL; while it is being swapped, the new one
	loaded     bool   // the scratch table has the staged rows

	parts  []*edit // one for each of Edits
	isPart bool    // its key may match many rows

	// unverified lists the tables that lose rows, and to which a hidden foreign key may refer.
	unverified []Name
	relations  *relations   // nil until loadRelations
	actions    []*keyAction // of the foreign keys that the change may set off; set by followCascades
	newRows    insertion    // set by loadNewRows

	stagedRows  *io.SectionReader // nil at Preview
	stagedCount int64             // how many rows Preview has staged
	firstRows   []string          // the first of those, as samples

	givenTable     string   // the scratch table into which the staged rows are loaded
	scratchTable   string   // the one that is joined with the table: givenTable, or the result of pairByContent
	scratchColumns []Column // the staged columns that they have
	scratchRows    int64
	derived        int // how many tables deriveTable has made
}

func newEdit(ctx context.Context, s Session, c change, old *Table) (e *edit, err error) {
	e = &edit{change: c, s: s, ctx: ctx, d: s.Dialect(), old: old, table: old, into: s.Dialect().Table(c.Name)}
	if err = e.planColumns(); err != nil {
		return nil, err
	} else if old != nil {
		e.table.Comment = old.Comment
	}
	e.givenTable, e.scratchTable = ScratchTable, ScratchTable
	if err := e.pickColumns(); err != nil {
		return nil, err
	}
	if err := e.planRowEdits(); err != nil {
		return nil, err
	}
	if c.Where != "" {
		e.where, err = e.condition()
	}
	return e, err
}

// define returns a new table.
func define(s Session, name Name, columns connector.Columns, key []string) (*Table, error) {
	t := &Table{Name: name, Key: key}
	for _, c := range columns {
		if err := s.Dialect().checkName(c.Name); err != nil {
			return nil, err
		}
		made, err := s.Column(c, key)
		if err != nil {
			return nil, err
		}
		t.Columns = append(t.Columns, made)
	}
	return t, checkDistinct(columns.Names(), 0)
}

// checkDistinct refuses a name that only case tells from an earlier one, unless it is among the first so many.
func checkDistinct(names []string, settled int) error {
	spelled := map[string]string{}
	for i, name := range names {
		if other, taken := spelled[strings.ToLower(name)]; taken && i >= settled {
			return connector.Errorf(connector.ErrInvalid, "the columns %q and %q need names that differ by more than case", other, name)
		}
		spelled[strings.ToLower(name)] = name
	}
	return nil
}

func (e *edit) exec(format string, args ...any) error {
	return e.s.Exec(e.ctx, fmt.Sprintf(format, args...))
}

// isEnforced tells whether the database itself keeps the key unique.
func (e *edit) isEnforced() bool {
	return sameSet(namesOf(e.key), e.table.Key) || e.Pairing != nil && e.Pairing.Enforced
}
