package local_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/local"
)

// A transactionProof is one transaction on tables of every kind and on files, with what its
// undisturbed run has shown. It compares what a Run sees, since a commit has new names on every run.
type transactionProof struct {
	*testing.T
	transaction   func() effects.Transaction
	start         *vfstest.Sim
	plan          *effects.Plan // previewed on start
	before, after string        // as view gives them
	files         [2][]string   // before and after
	ops           []vfstest.Op  // of Apply
}

var provenTransactions = map[string]func() effects.Transaction{
	"inbox": func() effects.Transaction {
		return inOne(
			effects.StoreRows{Table: "index", Rows: otherPrices()},
			effects.AppendRows{Table: "ice", Rows: numberedAs(4, "n4")},
			effects.Move{Path: "in/a", Destination: "done/new/a"},
			effects.Move{Path: "in/b", Destination: "done/b", Overwrite: true},
			effects.CreateTable{Table: "made", Format: "csv", Rows: firstPrices()},
		)
	},
	"two Iceberg tables": func() effects.Transaction {
		return inOne(
			effects.DeleteRows{Table: "ice", Where: connector.Eq("id", 1)},
			effects.CreateTable{Table: "made", Format: "iceberg", Rows: numberedRows(1)},
			effects.AppendRows{Table: "ice", Rows: numberedAs(1, "again")},
			effects.UpsertRows{Table: "parts", Rows: connector.FromSlice([]numbered{{1, "changed"}, {9, "n9"}})},
			effects.Move{Path: "in/a", Destination: "done/a"},
			writeText("in/a", "next a"),
		)
	},
	"alter and update": func() effects.Transaction {
		var items []effects.Effect
		for _, table := range []string{"old", "parts", "ice"} {
			items = append(items,
				effects.AlterTable{Table: table, Add: connector.Columns{{Name: "note", Type: connector.String}}},
				effects.UpdateRows{Table: table, Set: []effects.Assignment{effects.Assign("note", "01")}, Where: connector.Eq("id", 2)})
		}
		return inOne(append(items, effects.DeleteFile{Path: "in/b"})...)
	},
	"drop and create": func() effects.Transaction {
		return inOne(
			effects.DropTable{Table: "old"},
			effects.DropTable{Table: "old_ice"},
			effects.CreateTable{Table: "old_ice", Format: "iceberg", Rows: otherPrices()},
			effects.AppendRows{Table: "ice", Rows: numberedAs(4, "n4")},
			effects.Move{Path: "in/a", Destination: "done/a"},
		)
	},
	"purge": func() effects.Transaction {
		return inOne(
			effects.DeleteRows{Table: "ice", Where: connector.Eq("id", 2), Purge: true},
			effects.DeleteRows{Table: "parts", Where: connector.Eq("id", 2), Purge: true},
			effects.Move{Path: "in/a", Destination: "done/a"},
		)
	},
}

func eachTransactionProof(t *testing.T, prove func(*transactionProof)) {
	for name, transaction := range provenTransactions {
		if !testenv.Effort(name == "inbox", true) {
			continue // The others run under .ci/run.
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &transactionProof{T: t, transaction: transaction, start: vfstest.New()}
			p.must("setting up", vfstest.Tree{"in/a": "a", "in/b": "b", "done/b": "older b", "parts/1.csv": "id,name\n1,n1\n2,n2\n"}.Write(p.start))
			setUp, err := p.open(p.start).Preview(t.Context(),
				effects.StoreRows{Table: "index", Rows: firstPrices()},
				effects.StoreRows{Table: "ice", Rows: numberedRows(3)},
				effects.CreateTable{Table: "old", Format: "csv", Rows: numberedRows(2)},
				effects.CreateTable{Table: "old_ice", Format: "iceberg", Rows: numberedRows(2)})
			p.must("setting up", err)
			_, err = p.open(p.start).Apply(t.Context(), setUp)
			p.must("setting up", err)
			p.plan, err = p.open(p.start).Preview(t.Context(), transaction())
			p.must("previewing", err)
			p.start.SyncAll()

			sim := p.start.Kill()
			if status := p.apply(sim, func(op vfstest.Op) error { p.ops = append(p.ops, op); return nil }); status != effects.Applied {
				t.Fatalf("undisturbed, it is %s", status)
			}
			p.before, p.after, p.files = p.view(p.start), p.view(sim), [2][]string{p.fileNames(p.start), p.fileNames(sim)}
			prove(p)
		})
	}
}

func (p *transactionProof) must(when string, err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%s: %v", when, err)
	}
}

func (p *transactionProof) open(sim *vfstest.Sim) *local.Conn {
	key := []string{"id"}
	conn, err := local.OpenSimulated(local.Config{Root: "/lake", Tables: map[string]local.Table{
		"index": {Path: "index.csv"}, "parts": {Path: "parts", Key: key}, "ice": {Path: "db/ice", Format: "iceberg", Key: key},
	}}, sim)
	p.must("opening", err)
	return conn
}

// apply applies the plan with before watching each operation, and returns what the host is told.
func (p *transactionProof) apply(sim *vfstest.Sim, before func(vfstest.Op) error) effects.Status {
	sim.Before = before
	outcomes, _ := p.open(sim).Apply(p.Context(), p.plan) // The status says enough.
	if sim.Before = nil; outcomes == nil {
		return effects.Unknown
	}
	return outcomes[0].Status
}

// view describes the tables, with their types, and the files, as one Run sees them on a read-only root.
func (p *transactionProof) view(sim *vfstest.Sim) (text string) {
	readOnly := sim.Direct()
	readOnly.Before = func(op vfstest.Op) error {
		if op.Writes {
			p.Errorf("a read tries to %s", op)
		}
		return nil
	}
	run, err := p.open(readOnly).Begin(p.Context(), connector.RunOptions{})
	p.must("beginning", err)
	defer run.Close()
	for _, name := range []string{"index", "parts", "ice", "made", "old", "old_ice"} {
		reader, err := run.Read(p.Context(), connector.Scan{Source: name})
		if errors.Is(err, connector.ErrNotFound) {
			continue
		}
		p.must("reading "+name, err)
		columns, _ := connector.ColumnsOf(reader.Schema())
		rows, err := arrowtest.Rows(reader)
		p.must("reading "+name, err)
		text += fmt.Sprintln(name, columns, rows)
	}
	type listed struct{ Content connector.ContentRef }
	listing, err := run.Read(p.Context(), connector.Scan{Source: connector.Contents, Path: "{in,done}/**"})
	p.must("listing", err)
	for file, err := range connector.Rows[listed](listing) {
		p.must("listing", err)
		object, err := run.Open(p.Context(), file.Content)
		p.must("opening "+file.Content.Resource, err)
		content, err := io.ReadAll(object)
		p.must("reading "+file.Content.Resource, errors.Join(err, object.Close()))
		text += fmt.Sprintf("%s: %s\n", file.Content.Resource, content)
	}
	return text
}

// fileNames leaves out the hints, which may lag.
func (p *transactionProof) fileNames(sim *vfstest.Sim) []string {
	tree, err := vfstest.ReadTree(sim.Direct(), ".")
	p.must("listing files", err)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(name string) bool { return strings.HasSuffix(name, ".text") })
}

// recover checks a disk against what the host was told, and then finishes the work as a host would.
func (p *transactionProof) recover(when string, sim *vfstest.Sim, told effects.Status) {
	view, truth, files := p.view(sim), effects.Failed, p.files[0]
	if view == p.after {
		truth, files = effects.Applied, p.files[1]
	} else if view != p.before {
		p.Fatalf("%s: a Run sees a mixture:\n%s", when, view)
	}
	if told != effects.Unknown && told != truth {
		p.Fatalf("%s: the host was told %s, but the transaction is %s", when, told, truth)
	}
	outcomes, err := p.open(sim).Reconcile(p.Context(), p.plan.ID)
	p.must(when, err)
	if status := outcomes[0].Status; status != truth && (status != effects.Waiting || truth != effects.Failed) {
		p.Fatalf("%s: reconciling says %s, but the transaction is %s", when, outcomes[0], truth)
	}
	if names := p.fileNames(sim); !slices.Equal(names, files) || p.view(sim) != view {
		p.Fatalf("%s: recovered as %s with the files %q, and:\n%s", when, truth, names, p.view(sim))
	}
	if truth == effects.Failed && (p.apply(sim, nil) != effects.Applied || p.view(sim) != p.after) {
		p.Fatalf("%s: applying again leaves:\n%s", when, p.view(sim))
	}
}

func TestTransactionsSurvivePowerCuts(t *testing.T) {
	eachTransactionProof(t, func(p *transactionProof) {
		sim, random, cases := p.start.Kill(), rand.New(rand.NewPCG(1, 2)), 0
		crash := func(when string, told effects.Status) {
			for _, wreck := range append(sim.Direct().PowerCuts(random, testenv.Effort(1, 4)), sim.Direct().Kill()) {
				p.recover(when, wreck, told)
				cases++
			}
		}
		crash("at the end", p.apply(sim, func(op vfstest.Op) error {
			if op.Writes && (op.To != "" || testenv.Effort(false, true)) {
				crash("before "+op.String(), effects.Unknown)
			}
			return nil
		}))
		p.Log(cases, "cases")
	})
}

// An operation that writes fails, or happens and then reports a failure.
func TestTransactionsSurviveFaults(t *testing.T) {
	eachTransactionProof(t, func(p *transactionProof) {
		for at, op := range p.ops {
			if !op.Writes || (op.To == "" && testenv.Effort(true, false)) {
				continue
			}
			for _, fault := range []error{syscall.EIO, vfstest.Late{Err: syscall.EIO}} {
				sim := p.start.Kill()
				told := p.apply(sim, p.atWrite(at, func() error { return fault }))
				p.recover(fmt.Sprintf("%T at %s", fault, op), sim, told)
			}
		}
	})
}

// atWrite returns a watcher that calls act in place of the write at an index of p.ops. It counts only
// writes, since reads may run in parallel.
func (p *transactionProof) atWrite(index int, act func() error) func(vfstest.Op) error {
	left := len(slices.DeleteFunc(slices.Clone(p.ops[:index+1]), func(op vfstest.Op) bool { return !op.Writes }))
	return func(op vfstest.Op) error {
		if !op.Writes {
			return nil
		}
		if left--; left == 0 {
			return act()
		}
		return nil
	}
}

// A writer that ignores the locks takes the next version of an Iceberg table, or replaces a file. Its
// work is never lost, and the transaction is whole unless it says that it is unknown.
func TestTransactionsSurviveRogueWriters(t *testing.T) {
	eachTransactionProof(t, func(p *transactionProof) {
		start, err := vfstest.ReadTree(p.start, ".")
		p.must("reading", err)
		rogues := vfstest.Tree{"db/ice/metadata/v2.metadata.json": start["db/ice/metadata/v1.metadata.json"] + " ", "in/a": "theirs"}
		for name, content := range rogues {
			for at, op := range p.ops {
				if !op.Writes || (op.To == "" && testenv.Effort(true, false)) {
					continue
				}
				sim, left, files := p.start.Kill(), "", []string(nil)
				told := p.apply(sim, p.atWrite(at, func() error {
					if _, err := sim.Direct().Lstat(name); err == nil && start[name] == "" {
						return nil // A commit never replaces another.
					}
					undisturbed := p.start.Kill()
					p.must("writing", errors.Join(vfstest.Tree{name: content}.Write(sim.Direct()), vfstest.Tree{name: content}.Write(undisturbed)))
					left, files = p.view(undisturbed), p.fileNames(undisturbed)
					return nil
				}))
				if left == "" {
					continue
				}
				when := fmt.Sprintf("%s is written before %s, and the transaction is %s", name, op, told)
				public, _ := vfstest.ReadTree(sim, ".")
				private, _ := vfstest.ReadTree(sim, ".berth")
				isCommit := start[name] == ""
				switch {
				case public.Find(content) == "" && (told != effects.Unknown || private.Find(content) == ""):
					p.Errorf("%s: that content is lost", when)
				case told == effects.Failed && (p.view(sim) != left || !slices.Equal(p.fileNames(sim), files)):
					p.Errorf("%s: it has left:\n%s", when, p.view(sim))
				case isCommit && told != effects.Failed:
					p.Errorf("%s: its first commit file should have decided", when)
				}
			}
		}
	})
}
