package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A swap makes CREATE TABLE atomic, since MySQL has no transactional DDL. The new table is loaded under a
// temporary name, with the item in its comment. Its rows and the item's row in the ledger commit together, and
// one RENAME then puts the table in place.
//
// So while the temporary table exists, the ledger lists an item that has not taken effect. After a crash, the
// next session to lock the table removes that item from the ledger, and then drops the temporary table.
type swap struct {
	name database.Name

	// checkOld fails if the table that is replaced has changed. It is nil if there is none.
	checkOld func(database.Session) error
}

// workingTableName returns the name of a working table for the given table. Every writer computes the same name.
func workingTableName(role string, name database.Name) database.Name {
	return database.Name{Schema: name.Schema, Table: fmt.Sprintf("_berth_%s_%.12x", role, sha256.Sum256([]byte(name.Schema+"\x00"+name.Table)))}
}

func (s *session) Lock(ctx context.Context, names ...database.Name) error {
	for _, name := range names {
		if err := s.lockAndRecover(ctx, name); err != nil {
			return err
		}
	}
	return s.Exec(ctx, "START TRANSACTION")
}

// lockAndRecover takes a table's advisory lock, and finishes or undoes whatever an interrupted item has left of its work.
func (s *session) lockAndRecover(ctx context.Context, name database.Name) error {
	got, err := database.Text(ctx, s, fmt.Sprintf("SELECT GET_LOCK('%s', %d)", workingTableName("lock", name).Table, database.LockSeconds))
	if got != "1" {
		return cmp.Or(err, connector.Errorf(connector.ErrConflict, "another writer has kept %q locked for %d seconds", name.Table, database.LockSeconds))
	}
	if err := (tableSwapper{s}).recoverSwap(ctx, name); err != nil {
		return err
	}
	if err := (alterer{s}).replayJournal(ctx, name); err != nil {
		return err
	}
	return redefiner{s}.recover(ctx, name)
}

// A tableSwapper builds the new table of a [swap], renames it into place, and recovers from a crash in between.
type tableSwapper struct{ *session }

// recoverSwap recovers from an interrupted swap. It undoes the swap if the RENAME has not happened, and finishes it
// otherwise.
func (s tableSwapper) recoverSwap(ctx context.Context, name database.Name) error {
	for _, role := range []string{"new", "old"} {
		left, err := s.catalog().find(ctx, workingTableName(role, name))
		if left != nil && role == "new" {
			err = database.Retract(ctx, s.session, name, left.Identity)
		}
		if left != nil && err == nil {
			err = s.Exec(ctx, "DROP TABLE "+quoteTable(left.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Create(ctx context.Context, t *database.Table, item string, fill func(into string) error) error {
	d, next := s.Dialect(), &database.Table{Name: workingTableName("new", t.Name), Columns: t.Columns, Key: t.Key}
	return tableSwapper{s}.build(ctx, swap{name: t.Name}, []string{"CREATE TABLE " + d.Definition(next) + " COMMENT = " + commentOf(item, t)}, fill)
}

// build creates the new table of a swap with the given statements, and fills it.
func (s tableSwapper) build(ctx context.Context, next swap, createStatements []string, fill func(into string) error) error {
	err := database.ExecAll(ctx, s.session, append(createStatements, "START TRANSACTION")...)
	if err == nil {
		err = fill(quoteTable(workingTableName("new", next.name)))
	}
	if err != nil && s.Exec(ctx, "ROLLBACK") == nil {
		_ = s.recoverSwap(ctx, next.name) // If this fails, the next writer recovers.
	}
	s.swap = &next
	return err
}

func (s *session) Commit(ctx context.Context) error {
	if err := s.Exec(ctx, "COMMIT"); err != nil {
		return errors.New(err.Error()) // The commit may have happened, so the error must match no sentinel.
	}
	if s.redefining != nil {
		return redefiner{s}.finish(ctx, s.redefining)
	}
	if s.altering != nil {
		if err := (alterer{s}).replayJournal(ctx, *s.altering); err != nil {
			return errors.New(err.Error()) // The rows have committed, so this must not look like a refusal.
		}
	}
	if s.swap == nil {
		return nil
	}
	d, name := s.Dialect(), s.swap.name
	var err error
	if s.swap.checkOld != nil {
		err = tableSwapper{s}.swapIn(ctx, s.swap)
	} else {
		err = s.Exec(ctx, "RENAME TABLE "+d.Table(workingTableName("new", name))+" TO "+d.Table(name))
	}
	if recoveryErr := (tableSwapper{s}).recoverSwap(ctx, name); err != nil && recoveryErr != nil {
		return errors.New(err.Error())
	}
	return err
}

// checkUnchanged fails if the table was swapped in after the snapshot was taken, because it would look empty in
// that snapshot. MySQL detects that only if the table was also created after the snapshot.
func (s tableSwapper) checkUnchanged(ctx context.Context, t *database.Table) error {
	isCurrent, err := s.isCurrent(ctx, t)
	if err != nil {
		return err
	}
	changed := connector.Errorf(connector.ErrChanged, "%q was replaced after the Run began", t.Table)
	if !isCurrent {
		return changed
	} else if t.Identity == "" {
		return nil
	}
	if seen, err := database.IsRecorded(ctx, s.session, t.Name, t.Identity); seen || err != nil {
		return err
	}
	other, err := open(ctx, s.server)
	if err != nil {
		return err
	}
	defer other.Close()
	if later, err := database.IsRecorded(ctx, other, t.Name, t.Identity); !later { // The table was copied here without its ledger.
		return err
	}
	return changed
}
