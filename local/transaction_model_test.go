package local_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// modelFiles are the paths among which files move. Each is, or may become, a table or a member of one.
// The names of the created tables end in "ice", so that [fixture.observed] leaves out their files if they are Iceberg tables.
var modelFiles = []string{"ice.csv", "second_ice.csv", "d/x.csv", "spare.csv"}

// randomStep returns a description of an effect, and a function that makes that effect afresh.
func randomStep(r *rand.Rand) (string, func() effects.Effect) {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	table, format, id := pick("ice", "ice", "ice", "second_ice", "folder"), pick("csv", "parquet", "iceberg"), r.Int64N(1000)
	from, to := pick(modelFiles...), pick(modelFiles...)
	old, renamed := "id", "code"
	if r.IntN(2) == 0 {
		old, renamed = renamed, old
	}
	steps := map[string]func() effects.Effect{
		"create": func() effects.Effect {
			return effects.CreateTable{Table: table, Format: format, Key: []string{"id"}, Rows: numberedAs(id, "007")}
		},
		"replace": func() effects.Effect {
			return effects.CreateTable{Table: table, Replace: true, Rows: numberedAs(id, "1")}
		},
		"append": func() effects.Effect { return effects.AppendRows{Table: table, Rows: numberedAs(id, "2")} },
		"delete": func() effects.Effect { return effects.DeleteRows{Table: table, Where: connector.Eq("name", "2")} },
		"rename": func() effects.Effect {
			return effects.AlterTable{Table: table, Rename: map[string]string{old: renamed}}
		},
		"drop":   func() effects.Effect { return effects.DropTable{Table: table} },
		"move":   func() effects.Effect { return effects.Move{Path: from, Destination: to, Overwrite: true} },
		"write":  func() effects.Effect { return writeText(to, fmt.Sprintf("id,name\n%d,3\n", id)) },
		"remove": func() effects.Effect { return effects.DeleteFile{Path: from} },
	}
	name := pick("create", "create", "replace", "append", "delete", "rename", "drop", "drop", "move", "move", "write", "remove")
	return strings.Join([]string{name, table, format, from, to}, " "), steps[name]
}

// tablesAndTypes returns what a reader finds in each table and in each of modelFiles.
func (f fixture) tablesAndTypes() map[string]string {
	state := map[string]string{}
	for name, description := range f.observed() {
		if strings.HasPrefix(name, "table ") && name != "table folder" { // The order of a folder's rows depends on random names.
			state[name] = description
		}
	}
	for _, path := range modelFiles {
		if content, err := os.ReadFile(f.path(path)); err == nil {
			state[path] = string(content) + f.describePath(path)
		}
	}
	return state
}

// A transaction must leave what its effects leave one by one, and its undo must restore what was there before.
// Without the undo setting, it must leave no staged or displaced file.
func TestATransactionAgreesWithItsEffectsOneByOne(t *testing.T) {
	for seed := range uint64(testenv.Effort(2, 12)) {
		r := rand.New(rand.NewPCG(seed, 16))
		config := local.Config{Undo: oneDay * connector.Duration(seed%2), DefaultFormat: "csv", Tables: map[string]local.Table{"folder": {Path: "d/", Format: "csv"}}}
		together, oneByOne := newFixture(t, config, nil), newFixture(t, config, nil)
		var history []string
		for range 10 {
			var tx effects.Transaction
			for length := 2 + r.IntN(4); len(tx.Items) < length; {
				description, effect := randomStep(r)
				if plan, err := oneByOne.Preview(t.Context(), effect()); err == nil {
					must(oneByOne.Apply(t.Context(), plan))
					tx.Items, history = append(tx.Items, effect()), append(history, description)
				}
			}
			history = append(history, "COMMIT")
			when := fmt.Sprintf("seed %d, after\n%s\n", seed, strings.Join(history, "\n"))
			before := together.observed()
			plan, err := together.Preview(t.Context(), tx)
			if err == nil {
				_, err = together.Apply(t.Context(), plan)
			}
			if diff := cmp.Diff(oneByOne.tablesAndTypes(), together.tablesAndTypes()); diff != "" || err != nil {
				t.Fatal(when, err, diff)
			}
			if config.Undo == 0 {
				if left := must(filepath.Glob(together.path(".berth/v1/plans/*/[0-9]*"))); len(left) > 0 {
					t.Fatal(when, "these are left: ", left)
				}
				continue
			}
			after := together.observed()
			undo, err := together.Preview(t.Context(), effects.Undo{Plan: plan.ID})
			if err != nil && cmp.Equal(before, after) { // The effects have canceled each other.
				continue
			} else if err != nil {
				t.Fatal(when, err)
			}
			must(together.Apply(t.Context(), undo))
			together.wantObserved(before, when+"and an undo")
			together.undo(undo)
			together.wantObserved(after, when+"and a redo")
		}
	}
}
