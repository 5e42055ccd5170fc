package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

func writeTo(path string) effects.Effect {
	return effects.WriteFile{Path: path, Content: strings.NewReader("x")}
}

func transactionOn(paths ...string) (transaction effects.Transaction) {
	for _, path := range paths {
		transaction.Items = append(transaction.Items, writeTo(path))
	}
	return transaction
}

// afterEachPowerCut runs do, and calls check with the worlds that a power cut could leave before each
// change to the disk, and at the end.
func afterEachPowerCut(w *world, do func(), check func(*world)) {
	random := rand.New(rand.NewPCG(3, 4))
	cut := func() {
		for _, disk := range w.disk.PowerCuts(random, 6) {
			check(w.restartOn(disk))
		}
	}
	w.disk.Before = func(op vfstest.Op) error {
		if op.Writes {
			cut()
		}
		return nil
	}
	do()
	w.disk.Before = nil
	cut()
}

func TestTransactionIsDescribedAndChecked(t *testing.T) {
	box := newWorld().outbox()
	transaction := transactionOn("a", "b", "a")
	transaction.ID = "all"
	plan, err := box.Preview(t.Context(), transaction)
	if err != nil {
		t.Fatal(err)
	}
	outcomes, err := box.Apply(t.Context(), plan)
	want := []effects.Step{{Item: "1", Kind: "write_file", Path: "a"}, {Item: "2", Kind: "write_file", Path: "b"}, {Item: "3", Kind: "write_file", Path: "a"}}
	if err != nil || outcomes[0].Item != "all" || outcomes[0].Kind != "transaction" || !slices.Equal(outcomes[0].Items, want) {
		t.Errorf("got %#v, %v", outcomes, err)
	}
	for name, items := range map[string][]effects.Effect{
		"empty":       {effects.Transaction{}},
		"nested":      {effects.Transaction{Items: []effects.Effect{transactionOn("a")}}},
		"overlapping": {transactionOn("a", "b"), writeTo("b")},
	} {
		if _, err := box.Preview(t.Context(), items...); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%s: got %v, want ErrInvalid", name, err)
		}
	}
}

func TestUnknownTransactionBlocksEveryDestinationAcrossCrashes(t *testing.T) {
	paths := []string{"a", "b", "c"}
	w := newWorld()
	plan, err := w.outbox().Preview(t.Context(), transactionOn(paths...))
	if err != nil {
		t.Fatal(err)
	}
	seen := map[effects.Status]int{}
	afterEachPowerCut(w, func() { _, _ = w.outbox().Apply(as(t.Context(), "ada"), plan) }, func(after *world) {
		after.forgetful = true
		committed, box, blocked := len(after.committed) > 0, after.outbox(), 0
		for _, path := range paths {
			rival, err := box.Preview(t.Context(), writeTo(path))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := box.Apply(as(t.Context(), "rival"), rival); errors.Is(err, connector.ErrConflict) {
				blocked++
			}
		}
		outcomes, err := box.Reconcile(t.Context(), plan.ID)
		if err != nil {
			t.Fatal(err)
		}
		o := outcomes[0]
		seen[o.Status]++
		wantBlocked := map[effects.Status]int{effects.Unknown: len(paths)}[o.Status]
		if blocked != wantBlocked || o.Status != effects.Unknown && committed != (o.Status == effects.Applied) {
			t.Fatalf("it is %s and blocks %d destinations; committed: %v", o.Status, blocked, committed)
		}
		if o.Status != effects.Waiting && o.Approval.Actor != "ada" {
			t.Fatalf("it is %s, approved by %q", o.Status, o.Approval.Actor)
		}
	})
	if len(seen) != 4 {
		t.Errorf("only these statuses were reached: %v", seen)
	}
}

func TestResolvedTransactionStaysResolvedAcrossCrashes(t *testing.T) {
	w := newWorld()
	plan, err := w.outbox().Preview(t.Context(), transactionOn("a", lost))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = w.outbox().Apply(as(t.Context(), "ada"), plan)
	var last effects.Outcome
	afterEachPowerCut(w, func() { _, _ = w.outbox().Resolve(as(t.Context(), "bob"), plan.ID, "1", effects.Failed) }, func(after *world) {
		after.forgetful = true
		outcomes, err := after.outbox().Reconcile(t.Context(), plan.ID)
		if err != nil {
			t.Fatal(err)
		}
		if last = outcomes[0]; last.Approval.Actor != "ada" || (last.Status == effects.Failed) != (last.Resolution.Actor == "bob") {
			t.Fatalf("got %#v", last)
		}
	})
	if last.Status != effects.Failed {
		t.Errorf("in the end it is %s", last.Status)
	}
}

func TestRejectionIsRecordedWithTheDiscardAcrossCrashes(t *testing.T) {
	w := newWorld()
	plan, err := w.outbox().Preview(t.Context(), writeTo("a"))
	if err != nil {
		t.Fatal(err)
	}
	rejections := 0
	afterEachPowerCut(w, func() { _ = w.outbox().Discard(as(t.Context(), "bob"), plan) }, func(after *world) {
		_, err := after.outbox().Plan(t.Context(), plan.ID)
		logged, logErr := after.outbox().Log(t.Context())
		rejected := len(logged) == 1 && logged[0].Resolution.Actor == "bob"
		if logErr != nil || rejected != errors.Is(err, connector.ErrNotFound) {
			t.Fatalf("Plan gives %v, and the log is %v, %v", err, logged, logErr)
		}
		if rejected {
			rejections++
		}
	})
	if rejections == 0 {
		t.Error("the plan was never rejected")
	}
}

// A turnstile is a Target that fails if two commits hold one destination at once. It loses every third reply.
type turnstile struct {
	*world // for Prepare
	mu     sync.Mutex
	held   map[string]bool
	count  int
}

func (s *turnstile) Commit(_ context.Context, job outbox.Job[struct{}]) (err error) {
	hold := func(held bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, step := range job.Item.Items {
			if s.held[step.Path] == held {
				err = fmt.Errorf("two commits hold %s", step.Path)
			}
			s.held[step.Path] = held
		}
		if s.count++; err == nil && !held && s.count%3 == 0 {
			err = outbox.InDoubt(io.ErrUnexpectedEOF)
		}
	}
	hold(true)
	time.Sleep(time.Millisecond)
	hold(false)
	return err
}

func (*turnstile) Inspect(context.Context, outbox.Job[struct{}]) (effects.Status, string, error) {
	return effects.Applied, "", nil
}

func TestOverlappingTransactionsTakeTurnsWithoutDeadlock(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	box := outbox.New(&turnstile{world: newWorld(), held: map[string]bool{}}, outbox.Options{Dir: t.TempDir()})
	var group sync.WaitGroup
	for _, paths := range [][]string{{"a", "b"}, {"b", "a"}, {"b", "c"}, {"c", "d"}, {"d", "a"}, {"c"}} {
		group.Go(func() {
			for range 5 {
				plan, err := box.Preview(ctx, transactionOn(paths...))
				if err == nil {
					_, err = box.Apply(ctx, plan)
				}
				if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}
