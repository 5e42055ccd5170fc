package local_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

const withSecret = "id,name\n1,Secret\n2,b\n3,c\n"

var purgeSecret = effects.DeleteRows{Table: "t", Where: connector.Eq("name", "Secret"), Purge: true}

func secretFixture(t *testing.T, path string) *localtest.Fixture {
	tables := map[string]local.Table{"t": {Path: path, Key: []string{"id"}}}
	return localtest.New(t, local.Config{Tables: tables}, localtest.Files{"d/t.csv": withSecret})
}

func wantSecretIn(t *testing.T, f *localtest.Fixture, files int) {
	t.Helper()
	var found []string
	root := os.DirFS(f.Root())
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(root, name); strings.Contains(string(data), "Secret") {
			found = append(found, name)
		}
		return err
	})
	if err != nil || len(found) != files {
		t.Errorf("the value is in %q, %v; want %d files", found, err, files)
	}
}

func TestAPurgeEmptiesThePlansThatItOutdates(t *testing.T) {
	for _, path := range []string{"d/t.csv", "d", "d/*.csv"} {
		for _, deletedBefore := range []bool{false, true} {
			f := secretFixture(t, path)
			preview := func(items ...effects.Effect) *effects.Plan { return must(f.Preview(t.Context(), items...)) }
			failed := preview(effects.DeleteRows{Table: "t", Keys: idRows(2)})
			must(f.Apply(t.Context(), preview(effects.DeleteRows{Table: "t", Keys: idRows(3)})))
			if _, err := f.Apply(t.Context(), failed); err == nil {
				t.Fatal("a stale plan was applied")
			}
			waiting := preview(effects.DeleteRows{Table: "t", Keys: idRows(2)}, effects.WriteFile{Path: "other", Content: strings.NewReader("other")})
			if deletedBefore {
				must(f.Apply(t.Context(), preview(effects.DeleteRows{Table: "t", Where: purgeSecret.Where})))
			}
			must(f.Apply(t.Context(), preview(purgeSecret)))
			wantSecretIn(t, f, 0)
			outcomes, _ := f.Apply(t.Context(), waiting)
			if len(outcomes) != 2 || outcomes[0].Status != effects.Failed || !outcomes[0].Conflict || outcomes[1].Status != effects.Applied {
				t.Errorf("%s: the waiting plan gives %q", path, outcomes)
			}
		}
	}
}

func TestAPurgeOfNothingSparesAPlanThatCanBeApplied(t *testing.T) {
	for _, path := range []string{"d/t.csv", "d"} {
		f := secretFixture(t, path)
		waiting := must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: idRows(1)}))
		must(f.Apply(t.Context(), must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: idRows(9), Purge: true}))))
		must(f.Apply(t.Context(), waiting))
		f.WantFiles("d/*", localtest.Files{"d/t.csv": "id,name\n2,b\n3,c\n"})
	}
}

func TestAPurgeSparesWhatAnUnknownItemDisplaced(t *testing.T) {
	f := secretFixture(t, "d/t.csv")
	crashIn(t, f, localtest.AfterRename, effects.DeleteRows{Table: "t", Keys: idRows(2)})
	f.Write(localtest.Files{"d/t.csv": "id,name\n1,Secret\n"})
	plan := must(f.Preview(t.Context(), purgeSecret))
	outcomes, _ := f.Apply(t.Context(), plan)
	wantSecretIn(t, f, 2)
	if len(outcomes) != 1 || outcomes[0].Status != effects.Failed {
		t.Fatalf("beside an unknown item the purge gives %q", outcomes)
	}
	cut := must(f.Reconcile(t.Context()))[0]
	must(f.Resolve(t.Context(), cut.Plan, cut.Item, effects.Applied))
	must(f.Apply(t.Context(), plan))
	wantSecretIn(t, f, 1)
}

func TestAPurgeIsFinishedAfterACrash(t *testing.T) {
	var plan *effects.Plan
	localtest.EachCrash(t, func(t *testing.T) *localtest.Fixture {
		f := secretFixture(t, "d/t.csv")
		must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: idRows(2)}))
		plan = must(f.Preview(t.Context(), purgeSecret))
		return f
	}, func(conn *local.Conn) error {
		_, err := conn.Apply(t.Context(), plan)
		return err
	}, func(t *testing.T, f *localtest.Fixture) {
		if outcomes := must(f.Reconcile(t.Context(), plan.ID)); outcomes[0].Status != effects.Applied {
			must(f.Apply(t.Context(), plan))
		}
		wantSecretIn(t, f, 0)
	})
}

func TestADeleteOfNothingIsNeverUnknownAfterACrash(t *testing.T) {
	var plan *effects.Plan
	localtest.EachCrash(t, func(t *testing.T) *localtest.Fixture {
		f := secretFixture(t, "d/t.csv")
		plan = must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Keys: idRows(9), Purge: true}))
		return f
	}, func(conn *local.Conn) error {
		_, err := conn.Apply(t.Context(), plan)
		return err
	}, func(t *testing.T, f *localtest.Fixture) {
		if outcomes := must(f.Reconcile(t.Context(), plan.ID)); outcomes[0].Status == effects.Unknown {
			t.Errorf("got %q", outcomes)
		}
		must(f.Apply(t.Context(), plan))
		f.WantFiles("d/*", localtest.Files{"d/t.csv": withSecret})
	})
}
