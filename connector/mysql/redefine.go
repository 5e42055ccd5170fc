package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// A redefinition is an item that consists of one ALTER TABLE or DROP TABLE. Such a statement is atomic, but cannot be
// in the transaction that writes the ledger. So the item takes three steps:
//
//  1. A marker with the item's ID is added to the table's comment.
//  2. A transaction adds the item to the ledger.
//  3. The statement runs. It removes the marker, along with the table or as one of its clauses.
//
// While a table has the marker, the ledger may list an item that has not taken effect. After a crash, the next session
// to lock the table removes that item from the ledger, and then removes the marker.
type redefinition struct {
	*database.Alteration
	statement string

	// check, if set, runs just before the statement, while lock holds the table.
	lock  string
	check func() error
}

// pendingMarker starts the marker. The item's ID follows it, and ends the comment.
const pendingMarker = "berth-pending:"

var markedComment = regexp.MustCompile(`(?s)^(.*?) ?` + pendingMarker + `([0-9a-z.-]+)$`)

// A redefiner runs the steps of a [redefinition], and recovers from a crash between them.
type redefiner struct{ *session }

func (s *session) Drop(ctx context.Context, a *database.Alteration) error {
	table := quoteTable(a.Old.Name)
	return redefiner{s}.begin(ctx, &redefinition{
		Alteration: a, statement: "DROP TABLE " + table,
		lock: table + " AS t WRITE", check: func() error { return a.CheckAllRows(s) },
	})
}

func (s redefiner) alter(ctx context.Context, p *alterPlan) error {
	table := quoteTable(p.Old.Name)
	clauses := append(slices.Clone(p.finish), "COMMENT = "+commentOf(p.Old.Identity, p.Old))
	r := &redefinition{Alteration: p.Alteration, statement: "ALTER TABLE " + table + " " + strings.Join(clauses, ", ")}
	if slices.ContainsFunc(p.New.Columns, func(c database.Column) bool { return c.Action.Retypes() }) {
		r.lock, r.check = table+" WRITE", func() error { return p.CheckValues(ctx, s.session) }
	}
	return s.begin(ctx, r)
}

// begin runs the first two steps, except for the commit.
func (s redefiner) begin(ctx context.Context, r *redefinition) error {
	marked := *r.Old
	marked.Comment += " " + pendingMarker + r.Item
	err := database.ExecAll(ctx, s.session, commentStatements(&marked)...)
	if err == nil {
		err = r.Fill(quoteTable(r.Old.Name))
	}
	if err != nil && s.Exec(ctx, "ROLLBACK") == nil {
		_ = s.recover(ctx, r.Old.Name) // If this fails, the next writer recovers.
	}
	s.redefining = r
	return err
}

// finish runs the last step, after the commit. Its error matches a sentinel only if the item has been retracted.
func (s redefiner) finish(ctx context.Context, r *redefinition) error {
	err := s.runStatement(ctx, r)
	if err == nil {
		if r.New == nil {
			_ = database.ForgetCheckpoint(ctx, s.session, r.Old.Name) // If it stays, it has the ID of no table.
		}
		return nil
	}
	if s.recover(ctx, r.Old.Name) != nil {
		return errors.New(err.Error())
	}
	return err
}

func (s redefiner) runStatement(ctx context.Context, r *redefinition) error {
	if r.check == nil {
		return s.Exec(ctx, r.statement)
	}
	if err := s.Exec(ctx, "LOCK TABLES "+r.lock); err != nil {
		return fmt.Errorf("locking %q to check its rows, which needs the LOCK TABLES privilege: %w", r.Old.Table, err)
	}
	defer func() {
		if s.Exec(ctx, "UNLOCK TABLES") != nil {
			s.Close() // The lock must not outlive the item.
		}
	}()
	if err := r.check(); err != nil {
		return err
	}
	return s.Exec(ctx, r.statement)
}

// recover retracts the item whose marker a table has, if any. It is idempotent. The caller must hold the table's
// advisory lock, and must not be in a transaction.
func (s redefiner) recover(ctx context.Context, name database.Name) error {
	comment, err := database.Text(ctx, s.session, "SELECT table_comment FROM information_schema.tables WHERE "+named("table_schema", "table_name", name))
	found := markedComment.FindStringSubmatch(comment)
	if found == nil {
		return err
	}
	original, item := found[1], found[2]
	if err := database.Retract(ctx, s.session, name, item); err != nil {
		return err
	}
	return s.Exec(ctx, "ALTER TABLE "+quoteTable(name)+" COMMENT = "+database.QuoteText(original))
}
