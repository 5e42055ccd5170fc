package local

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A stored text file and its types arrive together, whenever the power goes.
func TestStoreRowsSurvivesPowerCuts(t *testing.T) {
	type code struct{ Code string }
	open := func(fsys vfs.FS) *Conn {
		conn, err := OpenSimulated(Config{Tables: map[string]Table{"t": {Path: "t.csv"}}}, fsys)
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}
	cases, err := crashtest.Scenario{
		Files: vfstest.Tree{"t.csv": "Code\n11\n"},
		Open:  func(fsys vfs.FS) effects.Applier { return open(fsys) },
		Effects: func(vfs.FS) []effects.Effect {
			return []effects.Effect{effects.StoreRows{Table: "t", Rows: connector.FromSlice([]code{{"12"}})}}
		},
		Check: func(fsys vfs.FS, published []bool) error {
			schema, err := inspector{runner: open(fsys).runner}.currentSchema(t.Context(), "t", Table{Path: "t.csv"})
			if err == nil && (schema.Field(0).Type.Name() == "utf8") != published[0] {
				err = fmt.Errorf("published is %v, and the table has %v", published[0], schema)
			}
			return err
		},
	}.PowerCuts(t.Context(), 8, 0)
	if err != nil || cases == 0 {
		t.Errorf("after %d cases: %v", cases, err)
	}
}
