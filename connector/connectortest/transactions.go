package connectortest

import (
	"errors"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const transactionsRule = "A connector must either refuse a Transaction at Preview with ErrUnsupported, or apply all of its effects or none. " +
	"Each effect must see what the earlier ones have done."

func testTransactions(s suite) {
	// previewOrSkip ends the test if the connector has no transactions, and none are claimed.
	previewOrSkip := func(f *fixture, items ...effects.Effect) *effects.Plan {
		plan, err := f.write.tryPreview(effects.Transaction{Items: items})
		if errors.Is(err, connector.ErrUnsupported) && !f.claims.Transactions {
			f.Skip("transactions are not claimed")
		}
		must(f, "previewing a transaction", err)
		if len(plan.Items) != 1 || len(plan.Items[0].Items) != len(items) {
			f.Fatalf("a transaction must be one item, whose Items describe its %d effects, but the plan is:\n%s", len(items), plan)
		}
		return plan
	}
	previewForTwoTables := func(f *fixture) *effects.Plan {
		f.sources.require(people, effects.AppendRows{})
		f.write.fill(keyless)
		return previewOrSkip(f, effects.AppendRows{Table: keyless, Rows: rowsOf(newPerson)}, effects.AppendRows{Table: people, Rows: rowsOf(newPerson)})
	}
	s.runSeeded("All", people, func(f *fixture) {
		plan := previewForTwoTables(f)
		f.write.apply(plan)
		f.otherConnection().write.apply(plan)
		wantEqual(f, "the first table of a transaction", f.read.table(keyless), []row{newPerson})
		wantEqual(f, "the second table of a transaction", f.read.table(people), append(initialPeople(), newPerson))
	})
	s.runSeeded("None", people, func(f *fixture) {
		plan := previewForTwoTables(f)
		f.otherConnection().write.interfere(people)
		wantApplyConflict(f, plan)
		wantEqual(f, "the first table of a transaction whose second table conflicts", f.read.table(keyless), nil)
	})
	s.runSeeded("InOrder", people, func(f *fixture) {
		f.sources.require(people, effects.DeleteRows{}, effects.AppendRows{})
		f.write.apply(previewOrSkip(f,
			effects.DeleteRows{Table: people, Where: connector.Ge("id", 2)},
			effects.AppendRows{Table: people, Rows: rowsOf(renamedPerson)},
		))
		wantEqual(f, "the rows after a key is deleted and appended again", f.read.table(people), []row{initialPeople()[0], renamedPerson})
	})
}
