package effects_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// Three goroutines each take one item from the stock, and none overwrites another's change.
func ExampleDo() {
	ctx := context.Background()
	root, err := os.MkdirTemp("", "berth-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	path := filepath.Join(root, "stock.csv")
	if err := os.WriteFile(path, []byte("item,count\nrope,10\n"), 0o666); err != nil {
		log.Fatal(err)
	}
	conn, err := local.Open(local.Config{Root: root, Tables: map[string]local.Table{"stock": {Path: "stock.csv", Key: []string{"item"}}}})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	type Stock struct {
		Item  string
		Count int64
	}
	takeRope := func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		stock, err := connector.Collect[Stock](ctx, run, connector.Scan{Source: "stock", Where: connector.Eq("item", "rope")})
		if err != nil || len(stock) == 0 {
			return nil, err
		}
		stock[0].Count--
		return effects.UpsertRows{Table: "stock", Rows: connector.FromSlice(stock)}, nil
	}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if _, err := effects.Do(ctx, conn, takeRope); err != nil {
				log.Fatal(err)
			}
		})
	}
	group.Wait()

	content, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(content))
	// Output:
	// item,count
	// rope,7
}
