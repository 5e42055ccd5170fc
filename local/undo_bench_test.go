package local_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// BenchmarkApplyWithUndo times only Apply, without and with the undo setting. The setting must add under a tenth:
//
//	go test ./local -run '^$' -bench ApplyWithUndo -benchtime 30x -count 5
func BenchmarkApplyWithUndo(b *testing.B) {
	overwrite := func(files, size int) func() []effects.Effect {
		content := make([]byte, size)
		return func() (items []effects.Effect) {
			for i := range files {
				items = append(items, effects.WriteFile{Path: fmt.Sprint("out/", i), Content: bytes.NewReader(content), Overwrite: true})
			}
			return items
		}
	}
	for _, c := range []struct {
		name  string
		items func() []effects.Effect
	}{
		{"table", func() []effects.Effect {
			return []effects.Effect{effects.StoreRows{Table: "t", Rows: numberedRows(1000)}}
		}},
		{"large file", overwrite(1, 16<<20)},
		{"1000 files", overwrite(1000, 100)},
	} {
		for _, period := range []connector.Duration{0, oneDay} {
			b.Run(fmt.Sprintf("%s/undo=%t", c.name, period > 0), func(b *testing.B) {
				conn := must(local.Open(local.Config{Root: b.TempDir(), Undo: period, Tables: map[string]local.Table{"t": {Path: "t.csv"}}}))
				defer conn.Close()
				must(conn.Apply(b.Context(), must(conn.Preview(b.Context(), c.items()...))))
				for b.Loop() {
					b.StopTimer()
					plan := must(conn.Preview(b.Context(), c.items()...))
					b.StartTimer()
					must(conn.Apply(b.Context(), plan))
				}
			})
		}
	}
}
