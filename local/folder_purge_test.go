package local_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

var unionByName = local.Table{Key: []string{"email"}, Options: formats.Options{UnionByName: true}}

const secretCSV = "id,email\n1," + secretEmail + "\n2,bo@example.com\n"

// deleteWhere puts the secret in place of each ? in the filter.
func deleteWhere(filter string, purge bool) effects.DeleteRows {
	return effects.DeleteRows{Table: "t", Where: must(connector.ParseFilter(strings.ReplaceAll(filter, "?", "'"+secretEmail+"'"))), Purge: purge}
}

// wantSkips checks the SKIPS lines of a plan. Each must begin with the text that is given for it.
func wantSkips(t *testing.T, plan *effects.Plan, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(plan.String()) {
		if skipped, ok := strings.CutPrefix(strings.TrimSpace(line), "SKIPS "); ok {
			got = append(got, strings.TrimSpace(skipped))
		}
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the plan skips %q; want %q", got, want)
	}
	if plan.Items[0].Purge && strings.Contains(plan.String(), "no trace") != (len(want) == 0) {
		t.Errorf("the plan promises the wrong thing:\n%s", plan)
	}
}

func TestDeleteRefusesAColumnSpelledOtherwise(t *testing.T) {
	for _, spelling := range []string{"Email", "EMAIL", "E-Mail", "e_mail"} {
		f := folderFixture(t, unionByName, tree{"d/a.csv": secretCSV, "d/b.csv": strings.Replace(secretCSV, "email", spelling, 1)})
		for _, purge := range []bool{false, true} {
			refusal := fmt.Sprintf(`d/b.csv has no column "email", but has %q`, spelling)
			f.wantRefusal(deleteWhere("email = ?", purge), connector.ErrInvalid, refusal)
			f.wantRefusal(deleteWhere("email IS NULL", purge), connector.ErrInvalid, refusal)
			keys := connector.FromSlice([]struct{ Email string }{{secretEmail}})
			f.wantRefusal(effects.DeleteRows{Table: "t", Keys: keys, Purge: purge}, connector.ErrInvalid, refusal)
		}
		// This is what the refusal advises.
		wantSkips(t, f.carryOut(deleteWhere(fmt.Sprintf("email = ? OR %q = ?", spelling), true)))
		wantSecretHolders(t, f.Root())
	}
}

func TestDeleteRefusesAPartitionSpelledOtherwise(t *testing.T) {
	f := folderFixture(t, unionByName, tree{"d/email=ann/a.csv": "id\n1\n", "d/Email=ann/b.csv": "id\n2\n"})
	f.wantRefusal(deleteWhere("email = 'ann'", false), connector.ErrInvalid, `d/Email=ann/b.csv has no column "email"`)
}

func TestPurgeRefusesAMemberWithoutTheColumn(t *testing.T) {
	f := folderFixture(t, unionByName, tree{"d/a.csv": secretCSV, "d/b.jsonl": `{"id":1,"contact":"` + secretEmail + `"}`})
	f.wantRefusal(deleteWhere("email = ?", true), connector.ErrInvalid, "AND _file <> 'd/b.jsonl'")
	f.wantRefusal(deleteWhere("email = ? AND id = 1", true), connector.ErrInvalid, `d/b.jsonl has no column "email"`)
	wantSkips(t, must(f.Preview(t.Context(), deleteWhere("email = ?", false))), `d/b.jsonl: it has no column "email"`)
	wantSkips(t, must(f.Preview(t.Context(), deleteWhere("email = ? OR contact = ?", true))), "d/a.csv: it has no", "d/b.jsonl: it has no")
	f.carryOut(deleteWhere("email = ? AND _file <> 'd/b.jsonl'", true))
	wantSecretHolders(t, f.Root(), "d/b.jsonl")
}

func TestDeleteListsColumnsThatItMayHaveMisread(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{"d/a.csv": "id,name\n7,a\n", "d/b.csv": "id,name\n7.0,b\nnone,c\n"})
	wantSkips(t, f.carryOut(deleteWhere("id = '7'", true)), `d: its files disagree on the type of "id"`)
	wantSkips(t, f.carryOut(deleteWhere("name = 'c'", true)))
	f = folderFixture(t, local.Table{}, tree{"d/a.csv": "email,email\nann,bo\nbo,ann\n"})
	wantSkips(t, f.carryOut(deleteWhere("email = 'ann'", true)), `d/a.csv: its column "email_2"`)
}

func TestPurgeSeesJSONKeysAfterTheSample(t *testing.T) {
	table := unionByName
	table.Sample = 1
	f := folderFixture(t, table, tree{"d/a.csv": secretCSV, "d/b.jsonl": `{"id":1}` + "\n" + `{"id":2,"email":"` + secretEmail + `"}`})
	f.wantRefusal(deleteWhere("email = ?", true), connector.ErrInvalid, "set sample to -1")

	// With declared columns, a read leaves out such a key.
	table.Columns = connector.Columns{{Name: "email", Type: connector.String}}
	f = folderFixture(t, table, tree{"d/a.csv": secretCSV, "d/b.jsonl": `{"email":"bo"}` + "\n" + `{"Email":"` + secretEmail + `"}`})
	wantSkips(t, f.carryOut(deleteWhere("email = ?", true)), `d/b.jsonl: its column "Email"`)
}

func TestDeleteListsEachFileThatItDoesNotSearch(t *testing.T) {
	others := []string{
		"d/.a.csv.swp", "d/.trash/a.csv", "d/_SUCCESS", "d/_temporary/0/a.csv", "d/a.csv.bak", "d/a.csv.tmp", "d/a.zip",
		"d/b.txt", "d/c.txt", "d/d.txt", "d/e.txt", "d/linked", "d/~$a.xlsx",
	}
	for _, path := range []string{"d", "d/*", "d/**"} {
		for _, purge := range []bool{false, true} {
			f := folderFixture(t, local.Table{Path: path}, tree{"d/a.csv": secretCSV, "d/.a.csv.crc": "crc\x00", "elsewhere/a.csv": secretCSV})
			f.must(os.Symlink("../elsewhere", f.path("d/linked")))
			for _, name := range others {
				if name != "d/linked" {
					f.write(name, secretCSV)
				}
			}
			plan, _ := applyListed(t, f.Conn, deleteWhere("email = ?", purge))
			wantSkips(t, plan, others...)
		}
	}
}

func TestDeleteByAGlobListsOnlyWhatLiesUnderIt(t *testing.T) {
	files := tree{"d/a.csv": secretCSV, "d/.b.csv": secretCSV, "d/c.jsonl": "{}", "d/old/a.csv": secretCSV}
	f := folderFixture(t, local.Table{Path: "d/*.csv"}, files)
	wantSkips(t, f.carryOut(deleteWhere("email = ?", true)), "d/.b.csv")
	f = folderFixture(t, local.Table{Path: "d/[ao]*"}, files)
	wantSkips(t, f.carryOut(deleteWhere("email = ?", true)), "d/old/a.csv")
}

func TestDeleteListsTitlesAndFooters(t *testing.T) {
	for _, path := range []string{"d", "d/a.csv"} {
		table := local.Table{Path: path, Options: formats.Options{SkipFooter: 1}}
		f := folderFixture(t, table, tree{"d/a.csv": "Export for " + secretEmail + "\n\n" + secretCSV + "Sent to " + secretEmail + "\n"})
		plan := f.carryOut(deleteWhere("email = ?", true))
		wantSkips(t, plan, "d/a.csv: not searched: the lines above line 3", "d/a.csv: not searched: the footer")
		if strings.Contains(plan.String(), "secret") {
			t.Errorf("the plan shows the value:\n%s", plan)
		}
	}
}

func TestDeleteListsSheetsThatAreNotRead(t *testing.T) {
	table := local.Table{Options: formats.Options{Sheet: "People"}}
	f := folderFixture(t, table, tree{"d/b.xlsx": string(must(os.ReadFile("testdata/two_sheets.xlsx")))})
	wantSkips(t, f.carryOut(deleteWhere("email = ?", true)), `d/b.xlsx: not searched: the sheet "Archive"`)
}

// Polars wrote the file. Its column of addresses is an enum of the secret and one other.
func TestPurgeListsTheMembersOfAnEnum(t *testing.T) {
	f := folderFixture(t, local.Table{}, tree{"d/a.parquet": string(must(os.ReadFile("testdata/enum.parquet")))})
	wantSkips(t, f.carryOut(deleteWhere("email = ?", true)), "d/a.parquet: not searched: the members of a Polars enum")
}

func TestFolderPurgeDropsUnusedDictionaryEntries(t *testing.T) {
	categories := string(must(os.ReadFile("testdata/categories.parquet")))
	f := folderFixture(t, local.Table{}, tree{"d/y=1/a.csv": secretCSV, "d/y=2/b.parquet": categories})
	f.carryOut(deleteWhere("email = ? AND y = 1", true))
	wantSecretHolders(t, f.Root())
	f.wantShown("id:int64 email:string y:int64 = 2 | bo@example.com | 1; 2 | bo@example.com | 2; 3 | NULL | 2; 4 | bo@example.com | 2")
	if item := f.carryOut(deleteWhere("email = ?", true)).Items[0]; item.Changes != nil {
		t.Errorf("a second purge rewrites %+v", item.Changes)
	}
}

func TestFolderEffectsListWhatTheyRemove(t *testing.T) {
	files := tree{"d/y=0/.a.csv.crc": "crc\x00"}
	for year := range 8 {
		files[fmt.Sprintf("d/y=%d/a.csv", year)] = secretCSV
	}
	f := folderFixture(t, local.Table{}, files)
	if _, removed := applyListed(t, f.Conn, deleteWhere("y = 0", false)); len(removed) != 3 {
		t.Errorf("the delete removes %q", removed)
	}
	store := effects.StoreRows{Table: "t", Rows: connector.FromSlice([]struct{ ID, Y int64 }{{1, 1}})}
	if _, removed := applyListed(t, f.Conn, store); len(removed) != 13 {
		t.Errorf("the store removes %q", removed)
	}
}
