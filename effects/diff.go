package effects

import (
	"context"
	"iter"

	"github.com/berthdata/berth/connector"
)

// A Differ is an [Applier] that can show every row that a plan would change. A [Plan] itself shows
// only counts and a few samples.
type Differ interface {
	// Diff yields the changes of the items of plan that are not yet applied, with one TableDiff for each
	// table, in the order of the plan. In a database, the tables in which an item's foreign keys change
	// rows follow those that it names. Diff changes nothing. An error ends the sequence.
	//
	// It yields nothing for an item that only writes, moves or removes a file that is not a table, and
	// nothing for a purge, whose rows are never shown. It fails with connector.ErrConflict if a table has
	// changed since the preview, because the item could then not be applied.
	Diff(ctx context.Context, plan *Plan) iter.Seq2[TableDiff, error]
}

// A TableDiff has the rows that one item of a plan would add to a table, change in it, and remove from it.
// For a transaction, it has the net result of all the effects on that table.
type TableDiff struct {
	Item  string // the ID of the item
	Table string // the table's name, or its path if it has none

	// Rows has the column [ChangeColumn], and then the table's columns. It is valid until the
	// sequence moves on, which releases it. The caller may release it sooner.
	Rows *connector.Reader
}

// ChangeColumn is the first column of [TableDiff.Rows]. It is a string that holds a [Change].
const ChangeColumn = "_change"

// A Change says what happens to one row of a [TableDiff].
type Change string

// The changes. An updated row appears twice: as UpdateBefore, and in the next row as UpdateAfter.
const (
	Insert       Change = "insert"
	Delete       Change = "delete"
	UpdateBefore Change = "update_before"
	UpdateAfter  Change = "update_after"
)

// A ChangedRow is one row of a [TableDiff] as Go values. It is meant to be encoded as JSON.
type ChangedRow struct {
	Item   string `json:"item"`
	Table  string `json:"table"`
	Change Change `json:"change"`

	// Row has the table's columns, in the Go types that [connector.Rows] gives them in a map.
	Row map[string]any `json:"row"`
}

// ChangedRows yields the rows of all the tables in the result of [Differ.Diff]. An error ends the sequence.
func ChangedRows(diffs iter.Seq2[TableDiff, error]) iter.Seq2[ChangedRow, error] {
	return func(yield func(ChangedRow, error) bool) {
		for diff, err := range diffs {
			if err != nil {
				yield(ChangedRow{}, err)
				return
			}
			for row, err := range connector.Rows[map[string]any](diff.Rows) {
				if err != nil {
					yield(ChangedRow{}, err)
					return
				}
				change, _ := row[ChangeColumn].(string)
				delete(row, ChangeColumn)
				if !yield(ChangedRow{Item: diff.Item, Table: diff.Table, Change: Change(change), Row: row}, nil) {
					return
				}
			}
		}
	}
}
