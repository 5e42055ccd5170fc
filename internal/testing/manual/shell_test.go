package manual

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed testdata/berth.sh
var prelude string

// safeLine matches the lines that a shell block may have: blank lines, indented lines, comments,
// and commands that are safe to run.
var safeLine = regexp.MustCompile(`^(\s|#|(berth|cat|cd|cp|echo|go|mkdir|printf) )`)

// A shell runs the commands of one page, in that page's own directory.
type shell struct {
	t      *testing.T
	dir    string
	env    []string
	output string // of the last commands
}

// installCommand builds berth. It returns an environment in which berth is on the PATH, $BERTH is
// the repository's root, and Go downloads nothing.
func installCommand(t *testing.T) []string {
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", bin, root+"/cmd/berth").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	clone, err := filepath.Abs(root)
	must(t, err)
	return append(os.Environ(), "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"), "BERTH="+clone, "GOPROXY=off", "GOSUMDB=off")
}

func newShell(t *testing.T, env []string, fixture *txtar.Archive) *shell {
	s := &shell{t: t, dir: t.TempDir(), env: env}
	must(t, txtar.Write(fixture, s.dir))
	if setup, err := os.ReadFile(filepath.Join(s.dir, "setup.sh")); err == nil {
		must(t, s.run(string(setup)))
	}
	return s
}

func (s *shell) save(name, text string) error {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func (s *shell) run(commands string) error { return s.bash(s.dir, "", commands) }

// parse checks only the flags of some commands. It runs them in a directory with no configuration,
// so that they cannot reach a server.
func (s *shell) parse(commands string) error { return s.bash(s.t.TempDir(), "parsed", commands) }

func (s *shell) bash(dir, mark, commands string) error {
	for line := range strings.Lines(commands) {
		if !safeLine.MatchString(line) {
			return fmt.Errorf("%q is not run; see internal/testing/manual/doc.go for the marks of a block", line)
		}
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-c", prelude+commands)
	bash.Dir, bash.Env, bash.WaitDelay = dir, append([]string{"MARK=" + mark}, s.env...), time.Second
	out, err := bash.Output()
	if s.output = string(out); err != nil {
		return fmt.Errorf("%w, after:\n%s", err, out)
	}
	return nil
}
