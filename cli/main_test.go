package cli

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"berth": Main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands})
}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	// backdate FILE makes a file two days old.
	"backdate": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.Chtimes(ts.MkAbs(args[0]), time.Time{}, time.Now().Add(-48*time.Hour)))
	},
	// expand FILE fills in the ${VARIABLES} of a file.
	"expand": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
	},
	// vanishes FILE waits for a file to go.
	"vanishes": func(ts *testscript.TestScript, _ bool, args []string) {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(ts.MkAbs(args[0])); err != nil {
				return
			}
		}
		ts.Fatalf("%s is still there", args[0])
	},
	// zip FOLDER FILE packs a folder into an archive, such as a workbook.
	"zip": func(ts *testscript.TestScript, _ bool, args []string) {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		ts.Check(errors.Join(archive.AddFS(os.DirFS(ts.MkAbs(args[0]))), archive.Close()))
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), content.Bytes(), 0o600))
	},
	// planid NAME sets a variable to the first ID of a plan in the last command's output.
	"planid": func(ts *testscript.TestScript, _ bool, args []string) {
		id := regexp.MustCompile(`\d{8}-\d{6}-[a-z2-7]{12}`).FindString(ts.ReadFile("stdout"))
		if id == "" {
			ts.Fatalf("the output names no plan")
		}
		ts.Setenv(args[0], id)
	},
	// exits CODE ARGS... runs berth, which must fail with that exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec("berth", args[1:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
			ts.Fatalf("got %v, want exit status %s", err, args[0])
		}
	},
}
