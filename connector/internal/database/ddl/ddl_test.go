package ddl_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector/internal/database/ddl"
)

func TestClausesSplitOnlyOutsideQuotesAndBrackets(t *testing.T) {
	got := ddl.Clauses("CREATE TABLE \"a (b\" (\n  \"x, \"\"y\" DECIMAL(5, 2) DEFAULT('it''s, )'),\n  CHECK (x IN [1, 2])\n) COMMENT='(c)'")
	want := []ddl.Clause{{`"x, ""y"`, "DECIMAL(5, 2)", "DEFAULT('it''s, )')"}, {"CHECK", "(x IN [1, 2])"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMentionsSkipsStringsAndFunctions(t *testing.T) {
	got := ddl.Mentions(`lower("A b") <> 'c' AND d > 0`, []string{"lower", "a b", "c", "d"})
	if want := []string{"a b", "d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStandardStringsLeavesNamesAlone(t *testing.T) {
	got := ddl.StandardStrings(`"it's \n" COMMENT 'a\\n\'b''\n'`)
	if want := `"it's \n" COMMENT 'a\n''b''` + "\n'"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadsTable(t *testing.T) {
	for query, want := range map[string]bool{
		`SELECT * FROM orders`:                              true,
		`SELECT * FROM a, main."Orders" AS o`:               true,
		`SELECT (SELECT 1 FROM a JOIN orders ON (x)), b`:    true,
		`SELECT count(*) AS orders FROM a WHERE orders > 1`: false,
		`SELECT 'FROM orders' FROM other.orders`:            false,
		`SELECT * FROM a AS orders`:                         false,
	} {
		if got := ddl.ReadsTable("CREATE VIEW v AS "+query, "orders", "main"); got != want {
			t.Errorf("%s: got %t", query, got)
		}
	}
}

func TestRenameInIndex(t *testing.T) {
	got := ddl.RenameInIndex(`CREATE INDEX a ON b(a, "b", (lower(lower) || 'a'));`, map[string]string{"a": "b", "b": `"`, "lower": "c"})
	if want := `CREATE INDEX a ON b("b", """", (lower("c") || 'a'));`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
