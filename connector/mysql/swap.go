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

// A swap stands in for a transaction around CREATE TABLE, which MySQL lacks. The new
// table is loaded under another name, with the item in its comment. Its rows and the
// item's row in the ledger commit together, and one RENAME then puts it in place.
//
// So for as long as the new table has that other name, the ledger is wrong about its
// item. Whoever locks the table next takes the item out again, and then drops it.
type swap struct {
	name database.Name

	// checkOld fails if the table that is replaced has changed. It is nil if there is none.
	checkOld func(database.Session) error
}

// aside returns a name beside a table's, which is the same for all writers.
func aside(role string, name database.Name) database.Name {
	return database.Name{Schema: name.Schema, Table: fmt.Sprintf("_berth_%s_%.12x", role, sha256.Sum256([]byte(name.Schema+"\x00"+name.Table)))}
}

func (s *session) Lock(ctx context.Context, name database.Name) error {
	got, err := database.Text(ctx, s, fmt.Sprintf("SELECT GET_LOCK('%s', %d)", aside("lock", name).Table, database.LockSeconds))
	if got != "1" {
		return cmp.Or(err, connector.Errorf(connector.ErrConflict, "another writer has kept %q locked for %d seconds", name.Table, database.LockSeconds))
	}
	if err := s.tidy(ctx, name); err != nil {
		return err
	}
	if err := s.replayJournal(ctx, name); err != nil {
		return err
	}
	return s.Exec(ctx, "START TRANSACTION")
}

// tidy undoes a swap that has not come to its RENAME, and finishes one that has.
func (s *session) tidy(ctx context.Context, name database.Name) error {
	for _, role := range []string{"new", "old"} {
		left, err := s.find(ctx, aside(role, name))
		if left != nil && role == "new" {
			err = database.Retract(ctx, s, name, left.Identity)
		}
		if left != nil && err == nil {
			err = s.Exec(ctx, "DROP TABLE "+s.Dialect().Table(left.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Create(ctx context.Context, t *database.Table, item string, fill func(into string) error) error {
	d, next := s.Dialect(), &database.Table{Name: aside("new", t.Name), Columns: t.Columns, Key: t.Key}
	return s.build(ctx, swap{name: t.Name}, []string{"CREATE TABLE " + d.Definition(next) + " COMMENT = " + commentOf(item, t)}, fill)
}

// build makes the new table of a swap by some statements, and fills it.
func (s *session) build(ctx context.Context, next swap, making []string, fill func(into string) error) error {
	err := database.ExecAll(ctx, s, append(making, "START TRANSACTION")...)
	if err == nil {
		err = fill(s.Dialect().Table(aside("new", next.name)))
	}
	if err != nil && s.Exec(ctx, "ROLLBACK") == nil {
		_ = s.tidy(ctx, next.name) // Or else the next writer does.
	}
	s.swap = &next
	return err
}

func (s *session) Commit(ctx context.Context) error {
	if err := s.Exec(ctx, "COMMIT"); err != nil {
		return errors.New(err.Error()) // No error of a COMMIT is known to rule it out.
	}
	if s.altering != nil {
		if err := s.replayJournal(ctx, *s.altering); err != nil {
			return errors.New(err.Error()) // The rows have committed, so this must not look like a refusal.
		}
	}
	if s.swap == nil {
		return nil
	}
	d, name := s.Dialect(), s.swap.name
	var err error
	if s.swap.checkOld != nil {
		err = s.swapIn(ctx, s.swap)
	} else {
		err = s.Exec(ctx, "RENAME TABLE "+d.Table(aside("new", name))+" TO "+d.Table(name))
	}
	if untidy := s.tidy(ctx, name); err != nil && untidy != nil {
		return errors.New(err.Error())
	}
	return err
}

// checkUnchanged refuses a table that was swapped in after the snapshot, in which it
// would be empty. MySQL notices that only if it was also created after.
func (s *session) checkUnchanged(ctx context.Context, t *database.Table) error {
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
	if seen, err := database.IsRecorded(ctx, s, t.Name, t.Identity); seen || err != nil {
		return err
	}
	other, err := open(ctx, s.server)
	if err != nil {
		return err
	}
	defer other.Close()
	if later, err := database.IsRecorded(ctx, other, t.Name, t.Identity); !later { // The table has come without its ledger.
		return err
	}
	return changed
}
