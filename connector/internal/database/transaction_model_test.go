package database_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// A modelTable is what a table of people should hold, as a list of rows.
type modelTable struct {
	name   string
	hasKey bool
	rows   []person
}

// randomEffect returns an effect on the table, and applies it to the model. It also returns how many rows the effect
// deletes, updates and appends.
func (m *modelTable) randomEffect(r *rand.Rand) (_ effects.Effect, want [3]int64) {
	const ids = 8
	names := []string{"a", "A", "a ", "it's", `\`, ""}
	name, id := names[r.IntN(len(names))], r.Int64N(ids)
	var given []person
	for _, id := range r.Perm(ids)[:r.IntN(4)] {
		given = append(given, person{int64(id), names[r.IntN(len(names))]})
	}
	withID := func(rows []person, id int64) int {
		return slices.IndexFunc(rows, func(p person) bool { return p.ID == id })
	}
	remove := func(isSelected func(person) bool) {
		want[0] = int64(len(m.rows))
		m.rows = slices.DeleteFunc(m.rows, isSelected)
		want[0] -= int64(len(m.rows))
	}
	switch choice := r.IntN(12); {
	case choice < 2:
		remove(func(p person) bool { return p.Name == name || p.ID == id })
		return effects.DeleteRows{Table: m.name, Where: connector.Or(connector.Eq("name", name), connector.Eq("id", id))}, want
	case choice < 3:
		remove(func(p person) bool {
			return slices.ContainsFunc(given, func(g person) bool { return g.Name == p.Name })
		})
		return effects.DeleteRows{Table: m.name, Keys: people(given...), Match: []string{"name"}}, want
	case choice < 4:
		want[0], want[2], m.rows = int64(len(m.rows)), int64(len(given)), slices.Clone(given)
		return effects.StoreRows{Table: m.name, Rows: people(given...)}, want
	case choice < 6:
		for i, p := range m.rows {
			if p.ID >= id {
				m.rows[i].Name = name
				want[1]++
			}
		}
		return effects.UpdateRows{Table: m.name, Where: connector.Ge("id", id), Set: set(effects.Assign("name", name))}, want
	case choice < 9:
		for i, p := range m.rows {
			if at := withID(given, p.ID); at >= 0 {
				m.rows[i].Name = given[at].Name
				want[1]++
			}
		}
		if choice == 6 || !m.hasKey {
			return effects.UpdateRows{Table: m.name, Rows: people(given...), Match: []string{"id"}, Set: set(effects.AssignFrom("name", "name"))}, want
		}
		added := slices.DeleteFunc(slices.Clone(given), func(p person) bool { return withID(m.rows, p.ID) >= 0 })
		m.rows, want[2] = append(m.rows, added...), int64(len(added))
		return effects.UpsertRows{Table: m.name, Rows: people(given...)}, want
	}
	given = slices.DeleteFunc(given, func(p person) bool { return m.hasKey && withID(m.rows, p.ID) >= 0 })
	m.rows, want[2] = append(m.rows, given...), int64(len(given))
	return effects.AppendRows{Table: m.name, Rows: people(given...)}, want
}

// addTo adds n to the count of each of the table's rows.
func (m *modelTable) addTo(counts map[string]int, n int) {
	for _, p := range m.rows {
		counts[fmt.Sprint(m.name, " ", p.ID, " ", p.Name)] += n
	}
}

func TestRandomTransactionsAgreeWithAModel(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		tables := []*modelTable{{name: `k"eyed'; --`, hasKey: true}, {name: "t"}}
		f.sql("CREATE TABLE "+database.Quote(tables[0].name)+" (id int PRIMARY KEY, name varchar(9))", "CREATE TABLE t (id int, name varchar(9))")
		for seed := range uint64(testenv.Effort(12, 100)) {
			r := rand.New(rand.NewPCG(seed, 0))
			balance := map[string]int{} // the rows before, plus the diff, less the rows after
			for _, table := range tables {
				table.addTo(balance, 1)
			}
			var transaction effects.Transaction
			var want [][3]int64
			for range 1 + r.IntN(7) {
				effect, counts := tables[r.IntN(len(tables))].randomEffect(r)
				transaction.Items, want = append(transaction.Items, effect), append(want, counts)
			}
			plan := f.preview(transaction)
			for i, step := range plan.Items[0].Items {
				if counts(step) != want[i] {
					f.Fatalf("seed %d: effect %d changes %v rows, want %v, in\n%s", seed, i+1, counts(step), want[i], plan)
				}
			}
			var current string
			for _, line := range f.diffOf(plan) {
				switch change, row, _ := strings.Cut(line, " "); effects.Change(change) {
				case effects.Insert, effects.UpdateAfter:
					balance[current+" "+row]++
				case effects.Delete, effects.UpdateBefore:
					balance[current+" "+row]--
				default:
					current = line
				}
			}
			_, err := f.Apply(f.Context(), plan)
			f.must(err)
			for _, table := range tables {
				f.wantRows(table.name, people(table.rows...))
				table.addTo(balance, -1)
			}
			if maps.DeleteFunc(balance, func(_ string, n int) bool { return n == 0 }); len(balance) > 0 {
				f.Fatalf("seed %d: the diff is off by %v, in\n%s", seed, balance, plan)
			}
		}
	})
}
