package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

func (f *fixture) alter(changes ...effects.ColumnChange) {
	f.Helper()
	f.apply(f.to, effects.ReplaceRows{Table: "in", Alter: changes})
}

func TestTypeChangedByHandOverridesTheDeclaredOne(t *testing.T) {
	for name, field := range map[string]ingest.Field{
		"plain":       {Name: "n", Type: connector.Int64},
		"substituted": {Name: "n", Type: connector.Int64, Substitute: map[string]string{"none": "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, ingest.Load{Fields: []ingest.Field{field}}, func(f *fixture) {
				f.write("a.csv", "n 5 ")
				f.run()
				f.alter(effects.ColumnChange{Name: "n", To: connector.Float64})
				f.write("b.csv", "n 2.5 ")
				f.run()
				f.run(refresh)
				f.write("c.csv", "n 3.5 ")
				f.run()
				f.want("n", "2.5 3.5 5.0")
			})
		})
	}
}

func TestEveryColumnRenamedByHand(t *testing.T) {
	inEveryDatabase(t, ingest.Load{Table: "sites"}, func(f *ddlFixture) {
		f.write("a.csv", "v a ")
		f.run()
		f.exec("ALTER TABLE sites RENAME COLUMN v TO w")
		f.Fields = []ingest.Field{{Name: "v", Rename: "w"}}
		f.write("b.csv", "v b ")
		f.run()
		f.want("w", "a b")
	})
}

// The undo log has the displaced row under the column's old name, and must not bring it back with NULL.
func TestColumnRenamedByHandWhileALineIsCut(t *testing.T) {
	load := byK
	load.Table = "sites"
	inEveryDatabase(t, load, func(f *ddlFixture) {
		f.write("a.csv", "v,k ann,1 cy,1")
		f.run()
		f.exec("ALTER TABLE sites RENAME COLUMN v TO w")
		f.Fields = []ingest.Field{{Name: "v", Rename: "w"}}
		f.write("a.csv", "v,k ann,1 cy,123 ")
		f.fails(plain, connector.ErrInvalid, "cut short", "full refresh")
		f.run(refresh)
		f.want("k,w", "1,ann 123,cy")
	})
}
