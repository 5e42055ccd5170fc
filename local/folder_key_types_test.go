package local_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

func monthFolders(t *testing.T, table local.Table) fixture {
	return folderFixture(t, table, tree{"d/m=01/a.csv": "id\n1\n", "d/m=02/a.csv": "id\n2\n", "d/m=10/a.csv": "id\n3\n"})
}

func TestADeleteKeepsTheTypeOfAPartitionColumn(t *testing.T) {
	for _, c := range []struct {
		effect effects.DeleteRows
		left   []string
	}{
		{effects.DeleteRows{Table: "t", Where: connector.Eq("m", "01")}, []string{"m=02/a.csv", "m=10/a.csv"}},
		{effects.DeleteRows{Table: "t", Where: connector.Lt("id", 3)}, []string{"m=02/a.csv", "m=10/a.csv"}},
		{effects.DeleteRows{Table: "t", All: true}, []string{"m=02/a.csv"}},
	} {
		f := monthFolders(t, local.Table{})
		f.carryOut(c.effect)
		f.wantNames(c.left...)
		other := f.reopen(local.Config{Tables: map[string]local.Table{"t": {Path: "d"}}})
		if shown, err := other.shown(connector.Scan{}); !strings.HasPrefix(shown, "id:int64 m:string") {
			t.Errorf("another connection reads %q, %v", shown, err)
		}
	}

	f := monthFolders(t, local.Table{Options: formats.Options{Columns: connector.Columns{{Name: "m", Type: connector.String}}}})
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Lt("id", 3)})
	f.wantNames("m=10/a.csv")
}

func TestAPurgeSaysThatAPartitionColumnChangesItsType(t *testing.T) {
	f := monthFolders(t, local.Table{})
	notes := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Lt("id", 3), Purge: true}).Items[0].Notes
	f.wantNames("m=10/a.csv")
	if !slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "read back as int64") }) {
		t.Errorf("got the notes %q", notes)
	}
}
