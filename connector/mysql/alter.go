package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// ALTER TABLE commits by itself in MySQL, so a table is altered in three phases:
//
//   - Phase 1 is an ALTER that adds columns and widens them. It changes no value.
//   - Phase 2 is a transaction that writes the rows and the ledger.
//   - Phase 3 is an ALTER that drops columns and gives others their final types.
//
// If there is a phase 3, or phase 1 has to relax a constraint, a journal is written first. The journal is a
// table with the clauses that finish the alteration and the clauses that undo it. After a crash, the next
// session to lock the table finishes the alteration if the ledger has the item, and otherwise undoes it. If
// there is no journal, the changes of phase 1 stay after a failure.

// Each row of the journal applies to one of these outcomes of the transaction.
const committed, rolledBack = "committed", "rolled back"

func (s *session) Alter(ctx context.Context, a *database.Alteration) error {
	plan, err := s.alterPlanner().planAlter(ctx, a)
	if err != nil {
		return err
	} else if a.AltersOnly {
		return redefiner{s}.alter(ctx, plan)
	} else if plan.swaps {
		return tableSwapper{s}.replaceByCopy(ctx, plan)
	}
	hasJournal := len(plan.finish)+len(plan.undo) > 0
	if hasJournal {
		err = alterer{s}.writeJournal(ctx, plan)
	}
	if err == nil {
		err = alterer{s}.prepare(ctx, plan)
	}
	isPrepared := err == nil
	if err == nil {
		err = alterer{s}.writeRows(ctx, a)
	}
	if err == nil {
		if hasJournal {
			s.altering = &a.Old.Name
		}
		return nil
	}
	if s.Exec(ctx, "ROLLBACK") != nil || (alterer{s}).replayJournal(ctx, a.Old.Name) != nil {
		return fmt.Errorf("%w; no row of %q has changed, but it may have gained or widened columns, which the next item on it will keep or undo", err, a.Old.Table)
	}
	if isPrepared && !a.Replaces && slices.ContainsFunc(a.New.Columns, staysAfterFailure) {
		return fmt.Errorf("%w; no row of %q has changed, but it keeps the columns that were added or widened, since MySQL cannot roll that back", err, a.Old.Table)
	}
	return err
}

func staysAfterFailure(c database.Column) bool {
	return c.Action != database.Keep && c.Action != database.Discard
}

// An alterer runs the phases of an alteration, and keeps its journal.
type alterer struct{ *session }

// prepare runs phase 1. If that retypes a column, the table stays locked from the check of its values until the
// ALTER, so that no other program can write a value that the ALTER would round.
func (s alterer) prepare(ctx context.Context, p *alterPlan) (err error) {
	table := quoteTable(p.Old.Name)
	if slices.ContainsFunc(p.New.Columns, func(c database.Column) bool { return c.Action == database.Convert || c.Action == database.RetypeEmpty }) {
		if err := s.Exec(ctx, "LOCK TABLES "+table+" WRITE"); err != nil {
			return fmt.Errorf("locking %q to change the type of a column, which needs the LOCK TABLES privilege: %w", p.Old.Table, err)
		}
		defer func() {
			if unlockErr := s.Exec(ctx, "UNLOCK TABLES"); unlockErr != nil {
				s.Close() // The lock must not outlive the item.
				err = errors.Join(err, unlockErr)
			}
		}()
	}
	if err := p.CheckValues(ctx, s.session); err != nil {
		return err
	}
	clauses := p.firstClauses()
	if len(clauses) == 0 {
		return nil
	}
	return s.Exec(ctx, "ALTER TABLE "+table+" "+strings.Join(clauses, ", "))
}

// firstClauses returns the clauses of phase 1, which also sets the table's comment.
func (p *alterPlan) firstClauses() []string {
	if p.New.Comment == p.Old.Comment {
		return p.prepare
	}
	return append(slices.Clone(p.prepare), "COMMENT = "+commentOf(p.Old.Identity, p.New))
}

// writeRows runs phase 2, except for the commit.
func (s alterer) writeRows(ctx context.Context, a *database.Alteration) error {
	table := quoteTable(a.Old.Name)
	if err := s.Exec(ctx, "START TRANSACTION"); err != nil {
		return err
	}
	if err := a.Recheck(); err != nil {
		return err
	}
	if a.Replaces {
		if err := s.Exec(ctx, "DELETE FROM "+table); err != nil {
			return err
		}
	}
	return a.Fill(table)
}

func (s alterer) writeJournal(ctx context.Context, p *alterPlan) error {
	var rows []string
	add := func(outcome, unlessAnyRow string, clauses []string) {
		if len(clauses) > 0 {
			values := []string{p.Item, p.New.Comment, outcome, unlessAnyRow, strings.Join(clauses, ", ")}
			rows = append(rows, fmt.Sprintf("(%d, %s)", len(rows), database.List(values, database.QuoteText)))
		}
	}
	add(committed, "", p.finish)
	add(rolledBack, "", p.undo)
	var hasValue, drops []string
	for _, name := range p.added {
		hasValue, drops = append(hasValue, database.Quote(name)+" IS NOT NULL"), append(drops, "DROP COLUMN "+database.Quote(name))
	}
	add(rolledBack, strings.Join(hasValue, " OR "), drops)
	journal := quoteTable(workingTableName("alter", p.Old.Name))
	return database.ExecAll(ctx, s.session,
		"DROP TABLE IF EXISTS "+journal, // No journal exists yet. This fails early if the user could not drop it later.
		"CREATE TABLE "+journal+" (step int PRIMARY KEY, item text, table_comment text, outcome text, unless_any_row longtext, clauses longtext) ENGINE = InnoDB CHARACTER SET utf8mb4",
		"INSERT INTO "+journal+" VALUES "+strings.Join(rows, ", "))
}

// replayJournal finishes or undoes the alteration of a table, if there is a journal for it. It is idempotent.
// The caller must hold the table's lock, and must not be in a transaction.
func (s alterer) replayJournal(ctx context.Context, name database.Name) error {
	journal := workingTableName("alter", name)
	if found, err := s.catalog().Has(ctx, journal); !found {
		return err
	}
	table := quoteTable(name)
	steps, err := database.Texts(ctx, s.session, 5, "SELECT item, outcome, unless_any_row, clauses, table_comment FROM "+quoteTable(journal)+" ORDER BY step")
	if err != nil {
		return err
	}
	current, err := s.catalog().find(ctx, name)
	if err != nil {
		return err
	}
	for _, step := range steps {
		item, outcome, unlessAnyRow, clauses, comment := step[0], step[1], step[2], step[3], step[4]
		// If the table has since been dropped and recreated, the new one must not lose columns. Only the comment
		// shows that.
		if current == nil || outcome == committed && current.Comment != comment {
			continue
		}
		isCommitted, err := database.IsRecorded(ctx, s.session, name, item)
		if err != nil {
			return err
		} else if isCommitted != (outcome == committed) {
			continue
		}
		if unlessAnyRow != "" {
			found, err := database.Text(ctx, s.session, "SELECT 1 FROM "+table+" WHERE "+unlessAnyRow+" LIMIT 1")
			if found != "" || errors.Is(err, connector.ErrChanged) { // ErrChanged means that the columns do not exist.
				continue
			} else if err != nil {
				return err
			}
		}
		if _, err := s.link.ExecContext(ctx, "ALTER TABLE "+table+" "+clauses, nil); err != nil && !isDoneAlready(err) {
			return fmt.Errorf("an earlier item on %q was %s, and ALTER TABLE %s %s has yet to run; remove what stops it, or drop the table %s to keep the columns as they are: %w",
				name.Table, outcome, table, clauses, journal.Table, classify(ctx, err))
		}
	}
	return s.Exec(ctx, "DROP TABLE "+quoteTable(journal))
}

// isDoneAlready recognizes the errors of an ALTER TABLE that runs for the second time.
func isDoneAlready(err error) bool {
	const noColumn, secondPrimaryKey, nothingToDrop, noConstraint = 1054, 1068, 1091, 3940
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{noColumn, secondPrimaryKey, nothingToDrop, noConstraint}, refusal.Number)
}

// commentOf returns a table's comment as an SQL string. If an item creates the table, the comment names that
// item.
func commentOf(item string, t *database.Table) string {
	if item == "" {
		return database.QuoteText(t.Comment)
	}
	return database.QuoteText(strings.TrimSpace(commentMarker + item + " " + t.Comment))
}
