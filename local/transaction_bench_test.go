package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// BenchmarkMoves times Preview plus Apply for 10,000 moves, as the items of a plan and as one transaction.
//
//	go test ./local -run '^$' -bench Moves -benchtime 10x
func BenchmarkMoves(b *testing.B) {
	const files = 10_000
	for _, shape := range []string{"plain", "transaction"} {
		b.Run(shape, func(b *testing.B) {
			root := b.TempDir()
			must := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			from, to := "inbox", "archive"
			must(os.Mkdir(filepath.Join(root, from), 0o700))
			for i := range files {
				must(os.WriteFile(filepath.Join(root, from, fmt.Sprint(i, ".csv")), []byte(strings.Repeat("1,2,3\n", 170)), 0o600))
			}
			conn, err := local.Open(local.Config{Root: root})
			must(err)
			defer conn.Close()
			for b.Loop() {
				moves := make([]effects.Effect, files)
				for i := range moves {
					moves[i] = effects.Move{Path: fmt.Sprint(from, "/", i, ".csv"), Destination: fmt.Sprint(to, "/", i, ".csv")}
				}
				if shape == "transaction" {
					moves = []effects.Effect{effects.Transaction{Items: moves}}
				}
				plan, err := conn.Preview(b.Context(), moves...)
				must(err)
				_, err = conn.Apply(b.Context(), plan)
				must(err)
				from, to = to, from
			}
		})
	}
}
