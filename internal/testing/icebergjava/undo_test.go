package icebergjava_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// undoLast undoes the plan that was applied last.
func (t table) undoLast() {
	t.Helper()
	log, err := t.conn.Log(t.Context())
	t.must(err)
	t.do(effects.Undo{Plan: log[len(log)-1].Plan})
}

func (s session) readsAfterAnUndo(t *testing.T) {
	tab := s.newTable(t)
	columns := withID(column("kind", text), column("n", integer))
	tab.create(tab.rows(columns, `{"id":1,"kind":"a","n":1}`), "kind", "n")
	for _, effect := range []effects.Effect{
		effects.AppendRows{Table: "t", Rows: tab.rows(columns, `{"id":2,"kind":"b","n":2}`)},
		effects.AlterTable{Table: "t", Add: connector.Columns{{Name: "note", Type: connector.String}}},
		effects.CreateTable{Table: "t", Replace: true, Partition: []string{"day"}, Rows: tab.rows(withID(column("day", long)), `{"id":3,"day":7}`)},
		effects.CreateTable{Table: "t", Replace: true, Partition: []string{"kind", "n"}, Rows: tab.rows(withID(column("kind", text), column("n", long)), `{"id":4,"kind":"c","n":5000000000}`)},
	} {
		tab.do(effect)
		for range 3 { // an undo, a redo and an undo
			tab.undoLast()
		}
	}
	tab.do(effects.AppendRows{Table: "t", Rows: tab.rows(columns, `{"id":5,"kind":"d","n":5}`)})
	tab.inJava("rewrite manifests", 0)
	tab.inJava("expire", 0)
	tab.compareHistory()
}
