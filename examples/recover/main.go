// Recover kills a child process at a random moment while it appends a payment to a ledger.
// It then finishes the child's plan, so that the payment is in the ledger exactly once.
// It works in a temporary folder, which it removes at the end.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// childRootVariable is the environment variable that marks the child process, and gives it the folder.
const childRootVariable = "BERTH_EXAMPLE_CHILD_ROOT"

// A Payment has no key, so nothing would detect it if one were appended twice.
type Payment struct {
	Payer string
	Cents int64
}

func main() {
	ctx := context.Background()
	if root := os.Getenv(childRootVariable); root != "" {
		log.Fatal(payAndCrash(ctx, root))
	}
	if err := example(ctx, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func open(root string) (*local.Conn, error) {
	return local.Open(local.Config{Root: root, Tables: map[string]local.Table{"ledger": {Path: "ledger.csv"}}})
}

func example(ctx context.Context, w io.Writer) error {
	root, err := os.MkdirTemp("", "berth-recover-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	ledger := filepath.Join(root, "ledger.csv")
	if err := os.WriteFile(ledger, []byte("payer,cents\nAda,1999\n"), 0o600); err != nil {
		return err
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), childRootVariable+"="+root), os.Stderr
	saved, exitErr := child.Output()
	fmt.Fprintln(w, "The first process ended:", exitErr)

	if err := finish(ctx, w, root, saved); err != nil {
		return err
	}
	content, err := os.ReadFile(ledger)
	fmt.Fprintf(w, "\nledger.csv is now:\n%s", content)
	return err
}

// payAndCrash saves its plan before it applies it, as any program must that wants to recover from a crash.
// Here the parent process keeps the plan; a service would put it in its database.
func payAndCrash(ctx context.Context, root string) error {
	conn, err := open(root)
	if err != nil {
		return err
	}
	plan, err := conn.Preview(ctx, effects.AppendRows{Table: "ledger", Rows: connector.FromSlice([]Payment{{"Grace", 25000}})})
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(plan); err != nil {
		return err
	}
	go conn.Apply(ctx, plan) //nolint:errcheck // The process is killed before it could use the result.
	time.Sleep(rand.N(5 * time.Millisecond))
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	if err := self.Kill(); err != nil {
		return err
	}
	select {} // The signal may take a moment.
}

// finish is what a program does when it restarts and finds a plan that it had saved.
func finish(ctx context.Context, w io.Writer, root string, saved []byte) error {
	var plan effects.Plan
	if err := json.Unmarshal(saved, &plan); err != nil {
		return err
	}
	conn, err := open(root)
	if err != nil {
		return err
	}
	defer conn.Close()

	// Reconcile reports what happened, and applies nothing new. A program that always wants
	// the plan applied can skip it.
	outcomes, err := conn.Reconcile(ctx, plan.ID)
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "Reconcile says:", outcomes[0])
	if outcomes[0].Status == effects.Unknown {
		return errors.New("another writer has changed the ledger since the crash; check the ledger, and record the outcome with Resolve")
	}

	// Apply is idempotent: it skips an item that was applied already. A new Preview could pay twice.
	if outcomes, err = conn.Apply(ctx, &plan); err != nil {
		return err
	}
	fmt.Fprintln(w, "Apply says:", outcomes[0])
	return nil
}
