package database

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// Inspect implements [outbox.Target]. It first takes the table's lock, which proves that the interrupted
// transaction has ended on the server, and then reads the ledger. The item was not applied if another item has
// its number, or if the ledger ends just before that number.
func (t target) Inspect(ctx context.Context, job outbox.Job[change]) (status effects.Status, reason string, err error) {
	c := job.State
	err = t.withSession(ctx, Recovering, func(s Session) error {
		if err := s.Lock(ctx, c.Name); err != nil {
			return err
		}
		rows, err := ledgerEntries(ctx, s, c.Name, fmt.Sprintf(`AND "number" >= %d ORDER BY "number" LIMIT 2`, c.Number-1))
		at := func(number int64) int {
			return slices.IndexFunc(rows, func(row []string) bool { return row[0] == strconv.FormatInt(number, 10) })
		}
		endsJustBefore := len(rows) == 1 && at(c.Number-1) == 0 || len(rows) == 0 && c.Number == 1
		switch own := at(c.Number); {
		case own >= 0 && rows[own][1] == job.IdempotencyKey:
			status = effects.Applied
		case own >= 0 || endsJustBefore:
			status, reason = effects.Failed, "not applied: its transaction did not commit"
		default:
			reason = "the table " + Ledger + " has lost the rows that would show whether the item was applied"
		}
		return err
	})
	return status, reason, err
}
