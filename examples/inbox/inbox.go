// Inbox files the documents that have arrived in the folder inbox/. It moves each one into an
// archive and adds it to an index, in one transaction. So whatever happens, the index names every
// archived document, and no other.
//
// It works in the current folder. Any number of copies may run at once.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

var config = local.Config{
	Root:   ".",
	Tables: map[string]local.Table{"index": {Path: "index.parquet", Key: []string{"path"}}},
}

// A document is a row of the index.
type document struct {
	Path    string // in the archive
	Size    int64
	FiledAt time.Time `berth:"filed_at,timestamp(6)"`
}

func main() {
	conn, err := local.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := fileInbox(context.Background(), conn, time.Now())
	conn.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Documents filed:", outcome.Rows.Appended)
}

// fileInbox archives and indexes all that is in the inbox. If a document or the index changes
// meanwhile, Do starts again.
func fileInbox(ctx context.Context, conn *local.Conn, now time.Time) (effects.Outcome, error) {
	folder := "archive/" + now.UTC().Format("2006-01-02T150405.000000") + "/"
	return effects.Do(ctx, conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		var changes []effects.Effect
		var documents []document
		for file, err := range connector.ListFiles(ctx, run, "inbox/**") {
			if err != nil {
				return nil, err
			}
			archived := folder + strings.TrimPrefix(file.Path, "inbox/")
			changes = append(changes, effects.Move{Path: file.Path, Destination: archived})
			documents = append(documents, document{Path: archived, Size: file.Size, FiledAt: now})
		}
		if len(documents) == 0 {
			return nil, nil
		}
		changes = append(changes, effects.AppendRows{Table: "index", Rows: connector.FromSlice(documents)})
		return effects.Transaction{Items: changes}, nil
	})
}
