package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berthdata/berth/connector/internal/database"
)

// replaceByCopy fills an empty, altered copy of a table, which Commit swaps in.
func (s tableSwapper) replaceByCopy(ctx context.Context, p *alterPlan) error {
	if err := p.Recheck(); err != nil {
		return err
	}
	d, name := s.Dialect(), p.Old.Name
	// The copy starts with the comment of the old table, which names another item. Recovery would retract that item
	// if the copy had the name for a new table, so it gets that name only together with its own comment.
	unnamed := d.Table(workingTableName("old", name))
	createStatements := []string{
		"CREATE TABLE " + unnamed + " LIKE " + d.Table(name),
		"ALTER TABLE " + unnamed + " " + strings.Join(append(p.finish, "COMMENT = "+commentOf(p.Item, p.New), "RENAME TO "+d.Table(workingTableName("new", name))), ", "),
	}
	return s.build(ctx, swap{name: name, checkOld: p.CheckAllRows}, createStatements, p.Fill)
}

// swapIn renames the new table into the place of the old one, unless another program has written to the old
// one.
//
// MariaDB refuses a RENAME from a session that has locked a table. So a second session locks the table, checks
// it, and unlocks it only once the RENAME is waiting. The server then runs the RENAME ahead of any waiting
// writer.
func (s tableSwapper) swapIn(ctx context.Context, pending *swap) error {
	d := s.Dialect()
	table := d.Table(pending.name)
	// This session is idle while the other reads the whole table.
	if err := s.Exec(ctx, "SET wait_timeout = 3600"); err != nil {
		return err
	}
	guard, err := open(ctx, s.server)
	if err != nil {
		return err
	}
	defer guard.Close()
	if err := guard.Begin(ctx, database.Writing); err != nil {
		return err
	}
	if err := guard.Exec(ctx, "LOCK TABLES "+table+" AS t WRITE"); err != nil {
		return err
	}
	if err := pending.checkOld(guard); err != nil {
		return err
	}
	renamed := make(chan error, 1)
	go func() {
		renamed <- s.Exec(ctx, fmt.Sprintf("RENAME TABLE %s TO %s, %s TO %[1]s", table, d.Table(workingTableName("old", pending.name)), d.Table(workingTableName("new", pending.name))))
	}()
	for {
		isWaiting, err := database.Text(ctx, guard, "SELECT 1 FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock' AND id = "+s.id)
		if isWaiting != "" || err != nil {
			guard.Close() // That unlocks the table.
			if failure := <-renamed; failure != nil {
				return errors.Join(failure, err)
			}
			return nil
		}
		select {
		case err := <-renamed:
			return err
		case <-time.After(time.Millisecond):
		}
	}
}
