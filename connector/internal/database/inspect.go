package database

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// Inspect implements [outbox.Target]. It first takes the locks of the item's tables, which proves that the interrupted
// transaction has ended on the server, and then reads the ledger. The rows of all those tables commit together, so
// any one of them decides.
func (t target) Inspect(ctx context.Context, job outbox.Job[change]) (status effects.Status, reason string, err error) {
	recorded := job.State.recordedSteps()
	if len(recorded) == 0 {
		return effects.Failed, "not applied: it had nothing to change", nil
	}
	err = t.withSession(ctx, Recovering, func(s Session) error {
		err := s.Lock(ctx, job.State.lockOrder()...)
		for i := 0; i < len(recorded) && err == nil && status == effects.Unknown; i++ {
			status, reason, err = inspectLedger(ctx, s, recorded[i], job.IdempotencyKey)
		}
		return err
	})
	return status, reason, err
}

// inspectLedger looks for an item among the ledger's rows about one table. The item was not applied if another item
// has its number, or if the ledger ends just before that number.
func inspectLedger(ctx context.Context, s Session, c change, item string) (_ effects.Status, reason string, _ error) {
	rows, err := ledgerEntries(ctx, s, c.Name, fmt.Sprintf(`AND "number" >= %d ORDER BY "number" LIMIT 2`, c.Number-1))
	if err != nil {
		return effects.Unknown, "", err
	}
	at := func(number int64) int {
		return slices.IndexFunc(rows, func(row []string) bool { return row[0] == strconv.FormatInt(number, 10) })
	}
	endsJustBefore := len(rows) == 1 && at(c.Number-1) == 0 || len(rows) == 0 && c.Number == 1
	switch own := at(c.Number); {
	case own >= 0 && rows[own][1] == item:
		return effects.Applied, "", nil
	case own >= 0 || endsJustBefore:
		return effects.Failed, "not applied: its transaction did not commit", nil
	}
	return effects.Unknown, "the table " + Ledger + " has lost the rows that would show whether the item was applied", nil
}
