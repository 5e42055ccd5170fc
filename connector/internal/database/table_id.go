package database

import (
	"context"
	"regexp"
	"strings"
)

// A table ID identifies one incarnation of a table. It changes when the table is dropped and recreated, and
// survives a dump and a restore. Each checkpoint records the ID, so a new table never inherits the checkpoint
// of an old one with the same name.
//
// PostgreSQL has such an ID: the table's regclass. In the other databases, the ID is a word with this prefix in
// the table's comment. The checkpoints table stores it in the column "brand".
const tableIDPrefix = "berth-checkpoint:"

var tableIDPattern = regexp.MustCompile(tableIDPrefix + `[0-9a-z.-]+`)

// tableID returns the ID of a table as an SQL expression. It is the empty string literal if the table has no ID
// yet.
func (d Dialect) tableID(t *Table) string {
	if d.TableIDType != "" {
		return "CAST(" + QuoteText(d.Table(t.Name)) + " AS " + d.TableIDType + ")"
	}
	return QuoteText(tableIDPattern.FindString(t.Comment))
}

// adviceOnLostTableID returns advice for a table that has no checkpoint although an earlier table of its name had one.
// The usual cause is that a new comment has overwritten the ID.
func adviceOnLostTableID(ctx context.Context, s Session, t *Table) (string, error) {
	if s.Dialect().TableIDType != "" {
		return "", nil
	}
	last, err := Texts(ctx, s, 1, `SELECT "brand"`+internalRowsOf(s, Checkpoints, t.Name)+` ORDER BY "generation" DESC LIMIT 1`)
	if len(last) == 0 {
		return "", err
	}
	return "if its comment was changed, put the word " + last[0][0] + " back in it", nil
}

// assignTableID gives an ID to a table that is about to get its first checkpoint. It must run before the rest of the
// change, because changing a comment may commit the transaction.
func (cm committer) assignTableID(item string) error {
	if cm.Checkpoint == 0 || cm.dialect.tableID(cm.table) != "''" {
		return nil
	}
	cm.table.Comment = strings.TrimSpace(cm.table.Comment + " " + tableIDPrefix + item)
	if cm.table != cm.old {
		return nil // Creating or altering the table writes the comment.
	}
	return ExecAll(cm.ctx, cm.session, cm.dialect.Comment(cm.table)...)
}
