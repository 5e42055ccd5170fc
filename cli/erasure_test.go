package cli

import (
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berthdata/berth/internal/testing/erasuretest"
)

func init() {
	// [!] holds FOLDER VALUE checks whether any file below a folder has a value, even compressed.
	scriptCommands["holds"] = func(ts *testscript.TestScript, negated bool, args []string) {
		holders, err := erasuretest.Holders(ts.MkAbs(args[0]), args[1])
		ts.Check(err)
		if negated == (len(holders) > 0) {
			ts.Fatalf("the files that hold %q are %q", args[1], holders)
		}
	}
}
