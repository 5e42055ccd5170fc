package connectortest

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An unscored is a [row] that lacks the column score.
type unscored struct {
	ID   int64
	Name string
}

func unscoredRows(rows ...unscored) array.RecordReader { return connector.FromSlice(rows) }

// change applies an effect on the table created, and checks what its plan counts.
func (p *place) change(e effects.ReplaceRows, deleted, updated, appended, lostValues int64) {
	p.Helper()
	e.Table = created
	plan := p.preview(e)
	var got [4]int64
	for _, changes := range plan.Items[0].Changes {
		got[0], got[1], got[2] = got[0]+changes.Deleted, got[1]+changes.Updated, got[2]+changes.Appended
	}
	for _, loss := range plan.Items[0].Losses {
		got[3] += loss.Rows
	}
	wantEqual(p, "the deleted, updated and appended rows, and the lost values", got[:], []int64{deleted, updated, appended, lostValues})
	p.apply(plan)
}

func (p *place) wantCreated(want ...row) {
	p.Helper()
	p.inRun(func(run connector.Run) {
		wantEqual(p, "the rows", sorted(p.rows(run, connector.Scan{Source: created})), want)
	})
}

// testPairing has the uses of [effects.ReplaceRows] that change rows in place.
func testPairing(s suite) {
	ada, bob, eve := scored(1, "ada", 10), scored(2, "bob", 20), scored(3, "eve", 30)
	test := func(name string, test func(*place)) {
		s.replacing(name, func(p *place) {
			p.do(effects.ReplaceRows{Table: created, Key: []string{"id"}, Rows: rowsOf(ada, bob, eve)})
			test(p)
		})
	}
	test("Key", func(p *place) {
		rows := unscoredRows(unscored{1, "ann"}, unscored{2, "rob"}, unscored{4, "kim"})
		p.change(effects.ReplaceRows{Key: []string{"id"}, Where: connector.Gt("id", 1), Rows: rows}, 1, 2, 1, 1)
		p.wantCreated(scored(1, "ann", 10), scored(2, "rob", 20), row{ID: 4, Name: "kim"})
	})
	test("RepeatedKey", func(p *place) {
		p.do(effects.ReplaceRows{Table: created, Rows: rowsOf(scored(4, "ada", 0))})
		for key, rows := range map[string]array.RecordReader{"id": rowsOf(bob, bob), "name": rowsOf(ada)} {
			_, err := p.applier().Preview(p.Context(), effects.ReplaceRows{Table: created, Key: []string{key}, Rows: rows})
			if !errors.Is(err, connector.ErrInvalid) {
				p.Errorf("with the key %q repeated, got %v, want %v", key, err, connector.ErrInvalid)
			}
		}
	})
	test("Match", func(p *place) {
		rows := unscoredRows(unscored{1, "ada"}, unscored{5, "bob"}, unscored{6, "EVE"})
		p.change(effects.ReplaceRows{Match: []string{"name"}, Where: connector.Gt("id", 1), Rows: rows}, 1, 1, 2, 1)
		p.do(effects.ReplaceRows{Table: created, Where: connector.And(connector.Eq("id", 1), connector.IsNull("score"))})
		p.wantCreated(ada, scored(5, "bob", 20), row{ID: 6, Name: "EVE"})
	})
	test("KeepColumns", func(p *place) {
		p.change(effects.ReplaceRows{All: true, KeepColumns: true, Key: []string{"id"}, Rows: unscoredRows(unscored{2, "rob"})}, 2, 1, 0, 2)
		p.wantCreated(scored(2, "rob", 20))
	})
	test("Edits", func(p *place) {
		p.do(effects.ReplaceRows{Table: created, Rows: rowsOf(scored(4, "eve", 40))})
		p.change(effects.ReplaceRows{Rows: rowsOf(scored(5, "kim", 50)), Edits: []effects.RowEdit{
			{Match: []string{"id"}, Rows: unscoredRows(unscored{2, "rob"}, unscored{9, "nobody"})},
			{Match: []string{"name"}, Delete: true, Rows: connector.FromSlice([]struct{ Name string }{{"eve"}})},
		}}, 2, 1, 1, 0)
		p.wantCreated(ada, scored(2, "rob", 20), scored(5, "kim", 50))
	})
}
