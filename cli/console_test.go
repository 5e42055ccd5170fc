package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berthdata/berth/effects"
)

func TestEscaperGivesTheSameTextHoweverItIsSplit(t *testing.T) {
	const text = "é日本\x1b[2J\r\n\u009b\u202e\xff\tend\r\xe6"
	const want = `é日本\x1b[2J` + "\n" + `\u009b\u202e\xff` + "\tend" + `\r\xe6`
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		e := &escaper{w: &got}
		for i := 0; i < len(text); i += size {
			fmt.Fprint(e, text[i:min(i+size, len(text))])
		}
		if e.flush(); got.String() != want {
			t.Errorf("in pieces of %d: got %q, want %q", size, got.String(), want)
		}
	}
}

func TestGridStreams(t *testing.T) {
	var out strings.Builder
	g := newGrid(&out, "a", "b")
	for range 100 * measuredRows {
		g.add("1", "2")
	}
	if out.Len() == 0 || g.held != nil {
		t.Error("the rows were held back")
	}
	g.add("wider", "2")
	g.add("1", "2")
	if err := g.flush(); err != nil || !strings.HasSuffix(out.String(), "1  2\nwider  2\n1      2\n") {
		t.Errorf("ends in %q, %v", out.String()[out.Len()-30:], err)
	}
}

func TestProgressBarIsClearedForMessages(t *testing.T) {
	var out strings.Builder
	c := &console{errOut: &out, showsProgress: true}
	c.progress(1e6, 2e6)
	c.messagef("done")
	if want := "\r[===============               ]  50% of 2.0 MB\x1b[K\r\x1b[Kdone\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestUnknownOutcomeHasItsExitCode(t *testing.T) {
	var out strings.Builder
	c := &console{out: &out, errOut: &out}
	err := c.showOutcomes([]effects.Outcome{{Status: effects.Applied}, {}}, nil)
	if code := reportError(t.Context(), c, err); code != exitUnknown {
		t.Errorf("exit code %d after %q", code, out.String())
	}
}

func TestOnlyAClosedOutputIsNoFailure(t *testing.T) {
	for cause, want := range map[error]int{
		&os.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.EPIPE}:                 exitSuccess,
		&os.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.ENOSPC}:                exitFailed,
		&os.PathError{Op: "write", Path: "mounted/a.csv", Err: syscall.EPIPE}:                  exitFailed,
		&net.OpError{Op: "write", Net: "tcp", Err: os.NewSyscallError("write", syscall.EPIPE)}: exitFailed,
	} {
		var out strings.Builder
		code := reportError(t.Context(), &console{out: &out, errOut: &out}, fmt.Errorf("storing: %w", cause))
		if code != want || (out.Len() == 0) != (want == exitSuccess) {
			t.Errorf("%v: exit code %d after %q", cause, code, out.String())
		}
	}
}

// A keyboard supplies the user's answer.
type keyboard func() string

func (k keyboard) Read(p []byte) (int, error) { return copy(p, k()), nil }

func TestAnswersAtATerminal(t *testing.T) {
	for answer, want := range map[string]int{"y": exitSuccess, " YES": exitSuccess, "": exitFailed, "no": exitFailed, "Ctrl-C": exitFailed} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, "a.csv"), []byte("id\n1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		var out strings.Builder
		c := &console{out: &out, errOut: &out, interactive: true, in: keyboard(func() string {
			if answer == "Ctrl-C" {
				interrupt()
			}
			return answer + "\n"
		})}
		code := reportError(ctx, c, run(ctx, c, []string{"--root", root, "store", "b.csv", "--from", "a.csv"}))
		interrupt()
		_, err := os.Stat(filepath.Join(root, "b.csv"))
		if code != want || errors.Is(err, os.ErrNotExist) != (want == exitFailed) || !strings.Contains(out.String(), "[y/N]") {
			t.Errorf("%q: exit code %d, %v, after:\n%s", answer, code, err, out.String())
		}
	}
}
