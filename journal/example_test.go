package journal_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// This program writes one file. If it saves the plan's ID before Apply, it can always find out
// what became of the write, even from another process after a crash.
func Example() {
	ctx := context.Background()
	root, err := os.MkdirTemp("", "berth-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)

	j, err := journal.Open(root, journal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer j.Close()

	builder := j.NewPlan()
	defer builder.Close()
	item := &effects.Item{Kind: "write_note", Path: "notes/today.txt"}
	err = builder.Put(ctx, item, journal.Condition{}, func(_ context.Context, w io.Writer) ([]journal.Metadata, error) {
		_, err := io.WriteString(w, "hello")
		return nil, err
	})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := builder.Finish(ctx, "")
	if err != nil {
		log.Fatal(err)
	}

	if _, err := j.Apply(ctx, plan); err != nil {
		log.Fatal(err)
	}
	fmt.Println(j.Reconcile(ctx, plan.ID))
	content, err := os.ReadFile(filepath.Join(root, "notes/today.txt"))
	fmt.Println(string(content), err)
	// Output:
	// [applied [1] write note: notes/today.txt] <nil>
	// hello <nil>
}
