package query

import (
	"fmt"
	"strconv"

	"github.com/berthdata/berth/query/internal/syntax"
)

// itemIDs gives each effect of a program an ID that tells which statement it comes from, and that no
// effect of another statement has. It leaves a program of one statement to the connector, which
// numbers the items.
type itemIDs struct {
	statement syntax.Position // the one whose effects are being built
	rows      int             // how many IDs forRow has given it
	owners    map[string]int  // the number of the statement that has each ID
}

func newItemIDs() *itemIDs { return &itemIDs{owners: map[string]int{}} }

func (ids *itemIDs) startStatement(position syntax.Position) { ids.statement, ids.rows = position, 0 }

// forStatement returns the ID for the only effect of a statement, such as "2".
func (ids *itemIDs) forStatement() string {
	if ids.statement.IsAlone {
		return ""
	}
	return ids.claim(strconv.Itoa(ids.statement.Number))
}

// forRow returns the ID for one of a statement's effects. That is the one that the program asks for, or
// if it asks for none, one such as "2.1".
func (ids *itemIDs) forRow(requested string) string {
	ids.rows++
	switch {
	case ids.statement.IsAlone:
		return requested
	case requested != "":
		return ids.claim(requested)
	}
	return ids.claim(fmt.Sprintf("%d.%d", ids.statement.Number, ids.rows))
}

// forTransaction returns the ID for the transaction that ends with the statement, such as "1-3".
func (ids *itemIDs) forTransaction() string {
	id := fmt.Sprintf("%d-%d", ids.statement.Transaction, ids.statement.Number)
	for ids.owners[id] != 0 {
		id = "transaction:" + id
	}
	return ids.claim(id)
}

// claim returns id, with the statement's number in front if another statement has taken it. An ID that
// one statement repeats stays repeated, for Preview to refuse.
func (ids *itemIDs) claim(id string) string {
	number := ids.statement.Number
	for ids.owners[id] != 0 && ids.owners[id] != number {
		id = fmt.Sprintf("%d:%s", number, id)
	}
	ids.owners[id] = number
	return id
}
