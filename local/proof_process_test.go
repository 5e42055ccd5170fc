package local_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

const proofRole = "BERTH_PROOF_ROLE"

// A proofChild is the test that started it, run again in a process of its own
// with a role to play in the current folder.
type proofChild struct {
	*exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

func startChild(t *testing.T, root, role string) proofChild {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), proofRole+"="+role), os.Stderr
	child := proofChild{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return child
}

func (c proofChild) await(t *testing.T, want string) {
	t.Helper()
	if line, err := c.out.ReadString('\n'); line != want+"\n" {
		t.Fatalf("the child says %q, %v; want %q", line, err, want)
	}
}

// kill returns what else the child had said.
func (c proofChild) kill() string {
	_ = c.Process.Kill() // It may have ended.
	said, _ := io.ReadAll(c.out)
	_ = c.Wait()
	return string(said)
}

func TestProofProcessKilledAtRandom(t *testing.T) {
	if role := os.Getenv(proofRole); role != "" {
		conn, plan := openOn(proofPlans()[role].config(), must(vfs.Open("."))), new(effects.Plan)
		plan = must(plan, json.NewDecoder(os.Stdin).Decode(plan))
		fmt.Println("applying")
		must(conn.Apply(t.Context(), plan))
		fmt.Println("applied")
		return
	}
	t.Parallel()
	plans, names := proofPlans(), []string{}
	for name := range plans {
		names = append(names, name)
	}
	slices.Sort(names)
	random, span, runs := rand.New(rand.NewPCG(5, 6)), 5*time.Millisecond, 0
	for kills := 0; kills < testenv.Effort(15, 200); runs++ {
		name := names[runs*7%len(names)]
		s, root := plans[name].scenario(t), t.TempDir()
		fsys := must(vfs.Open(root))
		fsys = must(fsys, s.Files.Write(fsys))
		plan := must(s.Open(fsys).Preview(t.Context(), s.Effects(fsys)...))

		child := startChild(t, root, name)
		must(child.in.Write(must(json.Marshal(plan))))
		child.await(t, "applying")
		time.Sleep(time.Duration(random.Int64N(int64(span))))
		switch said := child.kill(); { // The span follows the time that an Apply takes here.
		case said == "":
			span, kills = span*21/20, kills+1
		case strings.HasPrefix(said, "applied\n"):
			span = span*4/5 + 1
		default:
			t.Fatalf("%s: %s", name, said)
		}
		if err := errors.Join(must(s.Verifier(t.Context()))(fsys, plan), fsys.Close()); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	t.Log(runs, "runs")
}

type tally struct {
	ID    string
	Count int64
}

func tallyConfig(format string) local.Config {
	return local.Config{Tables: map[string]local.Table{
		"t": {Path: "t." + format, Key: []string{"id"}},
		"u": {Path: "u." + format, Key: []string{"id"}},
	}}
}

// addAndCount upserts a new row, and the total that it read plus one.
func addAndCount(ctx context.Context, conn *local.Conn, id string) error {
	run := must(conn.Begin(ctx, connector.RunOptions{}))
	defer run.Close()
	reader := must(run.Read(ctx, connector.Scan{Source: "t", Where: connector.Eq("id", "total")}))
	rows := []tally{{id, 1}}
	for total, err := range connector.Rows[tally](reader) {
		rows = append(rows, tally{"total", must(total, err).Count + 1})
	}
	plan, err := conn.Preview(ctx, effects.UpsertRows{Table: "t", Rows: connector.FromSlice(rows), IfVersion: reader.Origin().Version})
	if err != nil {
		return err
	}
	_, err = conn.Apply(ctx, plan)
	return must(err, conn.Discard(ctx, plan)) // Discard would refuse an unknown item.
}

func TestProofEightProcessesUpsertingLoseNoRow(t *testing.T) {
	const writers = 8
	each := testenv.Effort(2, 10)
	if format, writer, isChild := strings.Cut(os.Getenv(proofRole), " "); isChild {
		conn := openOn(tallyConfig(format), must(vfs.Open(".")))
		fmt.Println("ready")
		must(fmt.Scanln())
		for done := 0; done < each; {
			if err := addAndCount(t.Context(), conn, fmt.Sprint(writer, "-", done)); err == nil {
				done++
			} else if !errors.Is(err, connector.ErrConflict) {
				t.Fatal(err)
			}
		}
		return
	}
	t.Parallel()
	for _, format := range proofFormats {
		f := localtest.New(t, tallyConfig(format), nil)
		want := []tally{{"total", int64(writers * each)}}
		localtest.Store(f, "t", []tally{{"total", 0}})
		var children []proofChild
		for i := range writers {
			children = append(children, startChild(t, f.Root(), fmt.Sprint(format, " w", i)))
			children[i].await(t, "ready")
			for n := range each {
				want = append(want, tally{fmt.Sprint("w", i, "-", n), 1})
			}
		}
		for _, child := range children {
			must(fmt.Fprintln(child.in))
		}
		for _, child := range children {
			if said, _ := io.ReadAll(child.out); child.Wait() != nil {
				t.Errorf("%s: %s", format, said)
			}
		}
		got := localtest.Rows[tally](f, "t")
		slices.SortFunc(got, func(a, b tally) int { return strings.Compare(a.ID, b.ID) })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", format, got, want)
		}
	}
}

// A stallingFS stops for good before it publishes the table t.
type stallingFS struct{ vfs.FS }

func (s stallingFS) Rename(from, to string, mode vfs.RenameMode) error {
	if to != "t.csv" {
		return s.FS.Rename(from, to, mode)
	}
	fmt.Println("holding")
	_, err := fmt.Scanln() // Nothing is ever sent.
	return err
}

func TestProofOnlyALiveWriterOfTheSameTableIsWaitedFor(t *testing.T) {
	upsert := func(conn *local.Conn, table, id string) *effects.Plan {
		return must(conn.Preview(t.Context(), effects.UpsertRows{Table: table, Rows: connector.FromSlice([]tally{{id, 1}})}))
	}
	if os.Getenv(proofRole) != "" {
		conn := openOn(tallyConfig("csv"), stallingFS{must(vfs.Open("."))})
		must(conn.Apply(t.Context(), upsert(conn, "t", "child")))
		return
	}
	t.Parallel()
	f := localtest.New(t, tallyConfig("csv"), localtest.Files{"t.csv": "id,count\nold,0\n", "u.csv": "id,count\nold,0\n"})
	child := startChild(t, f.Root(), "holder")
	child.await(t, "holding")

	must(f.Apply(t.Context(), upsert(f.Conn, "u", "parent")))
	localtest.WantRows(f, "t", []tally{{"old", 0}}) // Nor does a reader wait.

	plan := upsert(f.Conn, "t", "parent")
	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if outcomes, err := f.Apply(impatient, plan); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while the child holds the table: %q, %v", outcomes, err)
	}
	child.kill()
	must(f.Apply(t.Context(), plan))
	f.WantFiles("", localtest.Files{"t.csv": "id,count\nold,0\nparent,1\n", "u.csv": "id,count\nold,0\nparent,1\n"})
}
