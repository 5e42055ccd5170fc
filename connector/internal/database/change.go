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
}

// A rowAction says what a change does with its staged rows. Plans store its text.
type rowAction string

const (
	insertRows rowAction = "insert"
	mergeRows  rowAction = "merge"  // update the rows with the same keys, and insert the rest
	updateRows rowAction = "amend"  // update the rows with the same keys, and ignore the rest
	deleteRows rowAction = "remove" // delete the rows with the same keys
)

// A target is the [outbox.Target] of a Conn.
type target struct{ *Conn }

// databaseHash identifies the database. Each table version ends in it, so that versions of different databases never
// match.
func (c *Conn) databaseHash() string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(c.opts.DatabaseID)))
}

// A boundChange is a change that is bound to a session and to the table's present definition. It builds the SQL
// fragments that select the affected rows. Prepare and Commit each make one, and pass it to the types that do
// the work: [previewer], [lossCounter], [committer], [rowMatcher], [scratchLoader] and [rowWriter].
//
// In all SQL that this package writes, t is the alias of the table, and s that of a scratch table: a temporary
// table with the staged rows.
type boundChange struct {
	change
	session Session
	ctx     context.Context
	dialect Dialect

	old, table *Table      // the table before the change (nil if there is none) and after it
	alteration *Alteration // nil unless a table that exists gets other columns
	given, key []Column
	where      string // the change's filter as SQL
	into       string // the table's name as SQL; while MySQL swaps in a copy, the copy's name
	loaded     bool   // the scratch table has the staged rows

	parts  []*boundChange // one for each element of Edits
	isPart bool           // this edit is one of another's parts, so its key may match many rows

	// unverified lists the tables that lose rows, and to which a hidden foreign key may refer.
	unverified []Name
	relations  *relations   // nil until loadRelations
	actions    []*keyAction // the foreign key actions that the change may trigger; set by followCascades
	newRows    insertion    // set by loadNewRows

	stagedRows  *io.SectionReader // nil at Preview
	stagedCount int64             // how many rows Preview has staged
	firstRows   []string          // the first staged rows, formatted as samples

	givenTable     string   // the scratch table into which the staged rows are loaded
	scratchTable   string   // the scratch table that is joined with the table: givenTable, or the result of pairByContent
	scratchColumns []Column // the staged columns that the scratch tables have
	scratchRows    int64
	derived        int // how many tables deriveTable has made
}

func bindChange(ctx context.Context, s Session, c change, old *Table) (e *boundChange, err error) {
	e = &boundChange{change: c, session: s, ctx: ctx, dialect: s.Dialect(), old: old, table: old, into: s.Dialect().Table(c.Name)}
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
		e.where, err = filterCompiler{e}.condition()
	}
	return e, err
}

// define returns the definition of a new table.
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

func (e *boundChange) exec(format string, args ...any) error {
	return e.session.Exec(e.ctx, fmt.Sprintf(format, args...))
}

// isEnforced reports whether the database has a unique constraint on the key.
func (e *boundChange) isEnforced() bool {
	return sameSet(namesOf(e.key), e.table.Key) || e.Pairing != nil && e.Pairing.Enforced
}
