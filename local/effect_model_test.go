package local_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

type modelRow struct {
	ID    int64
	Zone  string
	Note  *string
	Score *int64
}

// A partRow lacks the note.
type partRow struct {
	Score *int64
	Zone  string
	ID    int64
}

// A model is a table as a plain slice.
type model struct {
	*rand.Rand
	key          []string
	storeAppends bool // as it does on Iceberg
	rows         []modelRow
}

func (m *model) find(rows []modelRow, r modelRow) int {
	return slices.IndexFunc(rows, func(o modelRow) bool { return o.ID == r.ID && (len(m.key) == 1 || o.Zone == r.Zone) })
}

var modelTexts = []string{"", "007", "a,b", "x\n\"y\"", " é ", "NULL"}

// some returns rows with distinct keys, of which the table may have some.
func (m *model) some() (rows []modelRow) {
	for range m.IntN(7) {
		r := modelRow{ID: m.Int64N(16) - 3, Zone: modelTexts[m.IntN(3)]}
		if m.IntN(3) > 0 {
			r.Note = &modelTexts[m.IntN(len(modelTexts))]
		}
		if m.IntN(3) > 0 {
			r.Score = new(m.Int64N(10))
		}
		if m.find(rows, r) < 0 {
			rows = append(rows, r)
		}
	}
	return rows
}

// step changes the model, and returns the effect that does the same, with the
// counts of its plan. An effect that has to be refused has none.
func (m *model) step() (effects.Effect, *effects.RowChanges) {
	given, counts, before := m.some(), new(effects.RowChanges), len(m.rows)
	switch kind := m.IntN(18); kind {
	case 0:
		if m.storeAppends {
			return m.step()
		}
		m.rows = slices.Clone(given)
		return effects.StoreRows{Table: "t", Rows: connector.FromSlice(given)}, counts
	case 1:
		m.rows = slices.Clone(given)
		return effects.CreateTable{Table: "t", Rows: connector.FromSlice(given), Key: m.key, Replace: true}, counts
	case 2, 3:
		if slices.ContainsFunc(given, func(r modelRow) bool { return m.find(m.rows, r) >= 0 }) {
			counts = nil
		} else {
			m.rows, counts.Appended = append(m.rows, given...), int64(len(given))
		}
		return effects.AppendRows{Table: "t", Rows: connector.FromSlice(given)}, counts
	case 4, 5:
		m.upsert(given, false, counts)
		return effects.UpsertRows{Table: "t", Rows: connector.FromSlice(given)}, counts
	case 6:
		var parts []partRow
		for _, r := range given {
			parts = append(parts, partRow{r.Score, r.Zone, r.ID})
		}
		m.upsert(given, true, counts)
		return effects.UpsertRows{Table: "t", Rows: connector.FromSlice(parts)}, counts
	case 7:
		least := m.Int64N(10)
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.Score != nil && *r.Score >= least })
		counts.Deleted = int64(before - len(m.rows))
		return effects.DeleteRows{Table: "t", Where: connector.Not(connector.Lt("score", least))}, counts
	case 10, 11:
		least := m.Int64N(10)
		return m.updateWithConstants(effects.UpdateRows{Where: connector.Ge("score", least)}, func(r modelRow) bool { return r.Score != nil && *r.Score >= least })
	case 12:
		return m.updateWithConstants(effects.UpdateRows{All: true}, func(modelRow) bool { return true })
	case 13:
		set := []effects.Assignment{effects.AssignFrom("note", "note"), effects.AssignFrom("score", "score")}
		return effects.UpdateRows{Table: "t", Rows: connector.FromSlice(given), Set: set}, m.update(func(r *modelRow) bool {
			i := m.find(given, *r)
			if i >= 0 {
				r.Note, r.Score = given[i].Note, given[i].Score
			}
			return i >= 0
		})
	case 14, 15:
		return m.updateByExpression()
	case 16:
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool {
			return slices.ContainsFunc(given, func(g modelRow) bool { return cmp.Equal(g.Note, r.Note) && g.Zone == r.Zone })
		})
		counts.Deleted = int64(before - len(m.rows))
		return effects.DeleteRows{Table: "t", Keys: connector.FromSlice(given), Match: []string{"note", "zone"}}, counts
	case 17:
		m.rows, counts.Deleted = nil, int64(before)
		return effects.DeleteRows{Table: "t", All: true, Purge: m.IntN(3) == 0}, counts
	default:
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return m.find(given, r) >= 0 })
		counts.Deleted = int64(before - len(m.rows))
		return effects.DeleteRows{Table: "t", Keys: connector.FromSlice(given), Purge: kind == 8}, counts
	}
}

// update applies set to each row, which reports whether it selects the row. If that would repeat
// a key, update changes nothing and returns no counts.
func (m *model) update(set func(*modelRow) bool) *effects.RowChanges {
	rows, counts := slices.Clone(m.rows), new(effects.RowChanges)
	for i := range rows {
		if set(&rows[i]) {
			counts.Updated++
		}
		if m.find(rows[:i], rows[i]) >= 0 {
			return nil
		}
	}
	m.rows = rows
	return counts
}

func (m *model) updateWithConstants(effect effects.UpdateRows, selects func(modelRow) bool) (effects.Effect, *effects.RowChanges) {
	note, zone, setsZone := modelTexts[m.IntN(len(modelTexts))], modelTexts[m.IntN(3)], m.IntN(2) == 0
	effect.Table, effect.Set = "t", []effects.Assignment{effects.Assign("note", note), effects.AssignNull("score")}
	if setsZone {
		effect.Set[1] = effects.Assign("zone", zone)
	}
	return effect, m.update(func(r *modelRow) bool {
		if !selects(*r) {
			return false
		}
		if r.Note = &note; setsZone {
			r.Zone = zone
		} else {
			r.Score = nil
		}
		return true
	})
}

// updateByExpression does what SQL does for SET id = id + step, zone = f(id), note = NULL WHERE g(id, score).
func (m *model) updateByExpression() (effects.Effect, *effects.RowChanges) {
	type computed struct {
		ID      int64
		Score   *int64
		NewID   int64  `berth:"new_id"`
		NewZone string `berth:"new_zone"`
	}
	var given []computed
	step, skipped := m.Int64N(3), m.Int64N(6)
	evaluate := func(r modelRow) (_ computed, selected bool) {
		return computed{r.ID, r.Score, r.ID + step, modelTexts[r.ID&1]}, r.Score == nil || (r.ID+*r.Score)%3 != skipped
	}
	for _, r := range m.rows {
		if c, selected := evaluate(r); selected && !slices.ContainsFunc(given, func(o computed) bool { return cmp.Equal(o, c) }) {
			given = append(given, c)
		}
	}
	set := []effects.Assignment{effects.AssignFrom("id", "new_id"), effects.AssignFrom("zone", "new_zone"), effects.AssignNull("note")}
	return effects.UpdateRows{Table: "t", Rows: connector.FromSlice(given), Match: []string{"score", "id"}, Set: set}, m.update(func(r *modelRow) bool {
		c, selected := evaluate(*r)
		if selected {
			r.ID, r.Zone, r.Note = c.NewID, c.NewZone, nil
		}
		return selected
	})
}

func (m *model) upsert(given []modelRow, withoutNote bool, counts *effects.RowChanges) {
	for _, r := range given {
		i := m.find(m.rows, r)
		if i < 0 {
			i, m.rows = len(m.rows), append(m.rows, modelRow{})
			counts.Appended++
		} else {
			counts.Updated++
		}
		if withoutNote {
			r.Note = m.rows[i].Note
		}
		m.rows[i] = r
	}
}

// run carries out random effects on the table t, and compares it with the model after each one.
// It ignores the order of the rows unless ordered is set.
func (m *model) run(f fixture, steps int, ordered bool) {
	f.t.Helper()
	options := []cmp.Option{cmpopts.EquateEmpty()}
	if !ordered {
		options = append(options, cmpopts.SortSlices(func(a, b modelRow) bool { return a.ID < b.ID || a.ID == b.ID && a.Zone < b.Zone }))
	}
	for step := range steps {
		effect, want := m.step()
		if want == nil {
			f.wantRefusal(effect, connector.ErrInvalid, " key")
		} else if changes := f.carryOut(effect).Items[0].Changes; effect.Kind() != "store_rows" && effect.Kind() != "create_table" {
			var got effects.RowChanges
			for _, file := range changes {
				got.Deleted, got.Updated, got.Appended = got.Deleted+file.Deleted, got.Updated+file.Updated, got.Appended+file.Appended
			}
			if got != *want {
				f.t.Fatalf("step %d, %s: got %+v, want %+v", step, effect.Kind(), changes, want)
			}
		}
		var got []modelRow
		for row, err := range connector.Rows[modelRow](f.readSource(connector.Scan{Source: "t"})) {
			f.must(err)
			got = append(got, row)
		}
		if diff := cmp.Diff(m.rows, got, options...); diff != "" {
			f.t.Fatalf("step %d, %s:\n%s", step, effect.Kind(), diff)
		}
	}
}

func TestTableEffectsAgreeWithAModel(t *testing.T) {
	for i, format := range []string{"csv", "tsv", "jsonl", "parquet"} {
		for _, key := range [][]string{{"id"}, {"zone", "id"}} {
			t.Run(fmt.Sprint(format, key), func(t *testing.T) {
				f := inMemory(t, local.Config{DefaultFormat: format})
				m := &model{Rand: rand.New(rand.NewPCG(uint64(i), uint64(len(key)))), key: key}
				f.carryOut(effects.CreateTable{Table: "t", Key: key, Rows: connector.FromSlice(m.rows)})
				m.run(f, 120, true)
			})
		}
	}
}

func TestEffectsOnOtherLayoutsAgreeWithAModel(t *testing.T) {
	zoneIsText := formats.Options{Columns: connector.Columns{{Name: "zone", Type: connector.String}}}
	for i, c := range []struct {
		table   local.Table
		first   string // the member that gives a folder its partition columns
		ordered bool
	}{
		{table: local.Table{Path: "t.json"}, ordered: true},
		{table: local.Table{Path: "t.csv.gz"}, ordered: true},
		{table: local.Table{Path: "t/*.csv"}, ordered: true},
		{table: local.Table{Path: "t/*.parquet"}, ordered: true},
		{table: local.Table{Path: "t/", Options: zoneIsText}, first: "t/zone=a/part-0.jsonl"},
		{table: local.Table{Path: "t/", Options: zoneIsText}, first: "t/zone=a/part-0.parquet"},
		{table: local.Table{Path: "t", Format: "iceberg"}},
		{table: local.Table{Path: "t", Format: "iceberg", Partition: []string{"zone"}}},
	} {
		t.Run(fmt.Sprint(c.table.Path, c.first, c.table.Format, c.table.Partition), func(t *testing.T) {
			c.table.Key = [][]string{{"id"}, {"zone", "id"}}[i%2]
			if c.first != "" { // An upsert does not move a row to another folder, so it must not be able to change the zone.
				c.table.Key = []string{"zone", "id"}
			}
			f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": c.table}})
			m := &model{Rand: rand.New(rand.NewPCG(uint64(i), 3)), key: c.table.Key, storeAppends: c.table.Format == "iceberg"}
			if c.first != "" {
				f.carryOut(effects.WriteFile{Path: c.first, Rows: idRows[int64](1)})
			}
			f.storeRows("t", connector.FromSlice(m.rows))
			m.run(f, 100, c.ordered)
		})
	}
}
