package database_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
)

// The name has the quotes, escapes and placeholders of every database, and of package fmt.
func TestNamesAndValuesStayTextInEveryChange(t *testing.T) {
	const odd, other = "a\"b'c`%s $1 ?;--\\", "%d\"v"
	each(t, everyKind, func(f *fixture) {
		table := database.Quote(odd)
		f.sql("CREATE TABLE "+table+" ("+database.Quote(odd)+" int PRIMARY KEY, "+database.Quote(other)+" varchar(30) DEFAULT '%s')",
			"CREATE INDEX by_other ON "+table+" ("+database.Quote(other)+")", "INSERT INTO "+table+" VALUES (1, 'a'), (2, 'deleted value')")
		second, err := f.begin().Read(f.Context(), connector.Scan{Source: odd, Where: connector.Eq(odd, 2)})
		f.must(err)
		plan := f.preview(effects.Transaction{Items: []effects.Effect{
			effects.UpdateRows{Table: odd, Where: connector.Eq(other, "a"), Set: set(effects.Assign(odd, 5), effects.Assign(other, odd))},
			effects.UpdateRows{Table: odd, Rows: second, Match: []string{other}, Set: set(effects.Assign(odd, 6))},
			effects.DeleteRows{Table: odd, Where: connector.Eq(other, "deleted value")},
		}})
		var changes int
		for _, err := range effects.ChangedRows(f.Diff(f.Context(), plan)) {
			f.must(err)
			changes++
		}
		if _, err = f.Apply(f.Context(), plan); err != nil || changes != 3 {
			f.Fatalf("the diff has %d rows, and Apply gives %v", changes, err)
		}
		f.wantRows(odd, people(person{5, odd}))

		files, _ := filepath.Glob(filepath.Join(f.server.Plans, "*", "*", "*", "*"))
		for _, file := range files {
			if content, _ := os.ReadFile(file); strings.Contains(string(content), "deleted value") {
				f.Errorf("%s still has a deleted value", file)
			}
		}
		if len(files) == 0 {
			f.Error("the plan has left no files to examine")
		}
	})
}

func TestNamesStayTextInAnAlterAndADrop(t *testing.T) {
	const odd, other = "a\"b'c`%s $1 ?;--\\", "%d\"v"
	each(t, everyKind, func(f *fixture) {
		table := database.Quote(odd)
		f.sql("CREATE TABLE "+table+" ("+database.Quote(odd)+" int PRIMARY KEY, "+database.Quote(other)+" varchar(30))",
			"CREATE INDEX by_other ON "+table+" ("+database.Quote(other)+")", "INSERT INTO "+table+" VALUES (1, 'ada')")
		f.do(effects.AlterTable{Table: odd, Rename: map[string]string{odd: other, other: odd}, Add: connector.Columns{{Name: odd + "2", Type: connector.String}}})
		f.do(effects.AlterTable{Table: odd, Widen: connector.Columns{{Name: other, Type: connector.Int64}}, Drop: []string{odd + "2"}})
		f.wantRows(odd, people(ada))
		f.do(effects.DropTable{Table: odd})
		_, err := f.read(connector.Scan{Source: odd})
		f.wantError(err, connector.ErrNotFound, "")
	})
}
