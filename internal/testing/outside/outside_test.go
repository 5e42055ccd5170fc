package outside

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const berthModule = "github.com/berthdata/berth"

func TestOutsideModule(t *testing.T) {
	module := copyModule(t)
	bin := t.TempDir()
	runGo(t, module, "test", "-vet=all", "./...")
	runGo(t, module, "build", "-o", bin, "./cmd/berth")

	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		return nil
	}})
}

// copyModule makes a module of testdata/module in a temporary directory. The module requires
// what Berth requires, so that building it downloads nothing more.
func copyModule(t *testing.T) string {
	root, err := filepath.Abs("../../..")
	must(t, err)
	dependOnSources(t, root)
	module := t.TempDir()
	must(t, os.CopyFS(module, os.DirFS("testdata/module")))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(module, name), content, 0o600))
	}
	runGo(t, module, "mod", "edit", "-module=example.com/outside", "-require="+berthModule+"@v0.0.0", "-replace="+berthModule+"="+root)
	return module
}

// dependOnSources lists Berth's directories, so that go test does not reuse a cached result after a file in them has changed.
func dependOnSources(t *testing.T, root string) {
	must(t, filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	}))
}

func runGo(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
