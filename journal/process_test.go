package journal_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
)

const childRole = "BERTH_JOURNAL_TEST_CHILD"

// runAsChild turns the test binary into a host of the current folder, if child started it.
func runAsChild() {
	role := os.Getenv(childRole)
	if role == "" {
		return
	}
	fsys, err := vfs.Open(".")
	if err == nil && role == "apply" {
		err = applyInput(fsys)
	} else if err == nil {
		err = appendLines(fsys, role)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func child(t *testing.T, root, role string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), childRole+"="+role), os.Stderr
	return cmd
}

// applyInput prints a line before it applies the plan on its input, and one after.
func applyInput(fsys vfs.FS) error {
	plan := new(effects.Plan)
	if err := json.NewDecoder(os.Stdin).Decode(plan); err != nil {
		return err
	}
	fmt.Println("starting")
	_, err := open(fsys).Apply(context.Background(), plan)
	fmt.Println("done")
	return err
}

func TestProcessKilledAtRandom(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"several", "tables"} {
		t.Run(name, func(t *testing.T) { killAtRandom(t, scenario(plans[name])) })
	}
}

func killAtRandom(t *testing.T, s crashtest.Scenario) {
	verify, err := s.Verifier(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	random, span, midway := rand.New(rand.NewPCG(3, 4)), 5*time.Millisecond, 0
	for range effort(8, 100) {
		f, root := onDisk(t, s.Files)
		plan := f.preview(s.Effects(f.fs)...)
		input, err := json.Marshal(plan)
		f.must(err)
		cmd := child(t, root, "apply")
		cmd.Stdin = bytes.NewReader(input)
		out, err := cmd.StdoutPipe()
		f.must(err)
		f.must(cmd.Start())
		lines := bufio.NewScanner(out)
		lines.Scan()
		time.Sleep(time.Duration(random.Int64N(int64(span))))
		_ = cmd.Process.Kill()
		if lines.Scan() { // The span follows the time that an Apply takes here.
			span = span*4/5 + 1
		} else {
			span, midway = span*21/20, midway+1
		}
		_ = cmd.Wait()
		f.must(verify(f.fs, plan))
	}
	t.Log(midway, "were killed during Apply")
}

const writers, linesEach = 8, 5

// appendLines adds lines to a shared file by rewriting it, and retries on conflict.
func appendLines(fsys vfs.FS, writer string) error {
	ctx, host := context.Background(), open(fsys)
	for done := 0; done < linesEach; {
		info, err := fsys.Lstat("shared")
		if err != nil {
			return err
		}
		old, err := os.ReadFile("shared")
		if err != nil {
			return err
		}
		plan, err := host.Preview(ctx, put("shared", fmt.Sprintf("%s%s-%d\n", old, writer, done)).over().at(info.IdentityVersion()))
		if err == nil {
			var outcomes []effects.Outcome
			if outcomes, err = host.Apply(ctx, plan); statusesOf(outcomes) == "unknown" {
				return errors.New(outcomes[0].String())
			}
			if err := host.Discard(ctx, plan); err != nil {
				return err
			}
		}
		if err == nil {
			done++
		} else if !errors.Is(err, connector.ErrConflict) {
			return err
		}
	}
	return nil
}

func TestProcessesThatRetryOnConflictLoseNothing(t *testing.T) {
	t.Parallel()
	f, root := onDisk(t, tree{"shared": ""})
	var children []*exec.Cmd
	for i := range writers {
		children = append(children, child(t, root, fmt.Sprint("writer", i)))
		f.must(children[i].Start())
	}
	for _, cmd := range children {
		f.must(cmd.Wait())
	}
	content, err := os.ReadFile(root + "/shared")
	f.must(err)
	for i := range writers * linesEach {
		if line := fmt.Sprintf("writer%d-%d\n", i/linesEach, i%linesEach); strings.Count(string(content), line) != 1 {
			t.Errorf("want %q once in %q", line, content)
		}
	}
}
