// Archive moves the inbound files that are more than a day old into an archive.
// It works in a temporary folder, which it removes at the end.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func main() {
	if err := example(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func example(ctx context.Context, w io.Writer) error {
	root, err := os.MkdirTemp("", "berth-archive-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := fillInbound(filepath.Join(root, "inbound")); err != nil {
		return err
	}
	conn, err := local.Open(local.Config{Root: root})
	if err != nil {
		return err
	}
	defer conn.Close()

	moves, err := oldFiles(ctx, conn, time.Now().Add(-24*time.Hour))
	if err != nil || len(moves) == 0 {
		return err
	}
	plan, err := conn.Preview(ctx, moves...)
	if err != nil {
		return err
	}
	fmt.Fprintln(w, plan)

	// Apply returns outcomes even with an error. A conflict on one file does not stop the others.
	outcomes, err := conn.Apply(ctx, plan)
	for _, outcome := range outcomes {
		fmt.Fprintln(w, outcome)
	}
	return err
}

// oldFiles returns a move for each inbound file that was last written before cutoff.
func oldFiles(ctx context.Context, conn *local.Conn, cutoff time.Time) (moves []effects.Effect, _ error) {
	run, err := conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	for file, err := range connector.ListFiles(ctx, run, "inbound/*.csv") {
		if err != nil {
			return nil, err
		}
		if file.Modified.Before(cutoff) {
			// With IfVersion, a file that is replaced after this listing is not archived.
			moves = append(moves, effects.Move{Path: file.Path, Destination: "archive/" + file.Path, IfVersion: file.Version})
		}
	}
	return moves, nil
}

// fillInbound creates some files of different ages.
func fillInbound(dir string) error {
	err := os.Mkdir(dir, 0o700)
	for name, days := range map[string]int{"north.csv": 9, "south.csv": 2, "today.csv": 0, "readme.txt": 30} {
		path, written := filepath.Join(dir, name), time.Now().AddDate(0, 0, -days)
		err = cmp.Or(err, os.WriteFile(path, []byte("from\n"+name+"\n"), 0o600), os.Chtimes(path, written, written))
	}
	return err
}
