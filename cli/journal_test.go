package cli

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func TestResolve(t *testing.T) {
	for _, status := range []string{"applied", "failed"} {
		f := localtest.New(t, local.Config{}, localtest.Files{"notes": "old"})
		plan, err := f.Preview(t.Context(), effects.WriteFile{Path: "notes", Content: strings.NewReader("new"), Overwrite: true})
		if err != nil {
			t.Fatal(err)
		}
		f.Crash(localtest.AfterRename, func(conn *local.Conn) error {
			_, err := conn.Apply(t.Context(), plan)
			return err
		})
		f.Write(localtest.Files{"notes": "theirs"})
		testscript.Run(t, testscript.Params{Dir: "testdata/crashed", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "ROOT="+f.Root(), "PLAN="+plan.ID, "STATUS="+status)
			return nil
		}})
	}
}
