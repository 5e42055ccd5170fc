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
