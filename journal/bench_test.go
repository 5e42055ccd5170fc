package journal_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// BenchmarkMove moves 10,000 small files to another folder, durably.
func BenchmarkMove(b *testing.B) {
	const n = 10_000
	f, root := onDisk(b, nil)
	b.Chdir(root)
	from, to := "a", "b"
	f.must(os.Mkdir(from, 0o777))
	f.must(os.Mkdir(to, 0o777))
	for i := range n {
		f.must(os.WriteFile(fmt.Sprint(from, "/", i), []byte(large[:1000]), 0o666))
	}
	f.must(f.fs.SyncDir(from))
	b.Run("journal", func(b *testing.B) {
		for ; b.Loop(); from, to = to, from {
			items := make([]effects.Effect, n)
			for i := range items {
				items[i] = move(fmt.Sprint(from, "/", i), fmt.Sprint(to, "/", i))
			}
			_, err := f.Apply(b.Context(), f.preview(items...))
			f.must(err)
		}
	})
	b.Run("loop", func(b *testing.B) {
		for ; b.Loop(); from, to = to, from {
			dir, err := os.Open(to)
			f.must(err)
			for i := range n {
				f.must(os.Rename(fmt.Sprint(from, "/", i), fmt.Sprint(to, "/", i)))
				f.must(dir.Sync())
			}
			f.must(dir.Close())
		}
	})
}

// BenchmarkStore writes 300 MB to a new file, and over one as large.
func BenchmarkStore(b *testing.B) {
	block := []byte(large[:500_000])
	for _, name := range []string{"new", "over"} {
		b.Run(name, func(b *testing.B) {
			f, _ := onDisk(b, nil)
			store := func(path string) {
				builder := f.NewPlan()
				defer builder.Close()
				f.must(builder.Put(b.Context(), &effects.Item{Path: path}, journal.Condition{Overwrite: true},
					func(_ context.Context, w io.Writer) (_ []journal.Metadata, err error) {
						for i := 0; i < 600 && err == nil; i++ {
							_, err = w.Write(block)
						}
						return nil, err
					}))
				plan, err := builder.Finish(b.Context(), "")
				f.must(err)
				f.apply(plan, "applied", nil)
			}
			store("over")
			for i := 0; b.Loop(); i++ {
				store(strings.Replace(name, "new", fmt.Sprint(i), 1))
			}
		})
	}
}

// BenchmarkCommit previews and applies a commit of three small files and a hint.
func BenchmarkCommit(b *testing.B) {
	f, _ := onDisk(b, nil)
	f.Journal = journal.New(f.fs, journal.Options{})
	for i := 0; b.Loop(); i++ {
		file := func(name string) step { return put(fmt.Sprint("t/", name, i), large[:4000]) }
		plan := f.preview(commit("t", file("data/d"), file("meta/m"), file("meta/list"), file("meta/v"), put("t/meta/hint", "1")))
		f.apply(plan, "applied", nil)
	}
}

// BenchmarkView looks at a root without a journal, and at one with.
func BenchmarkView(b *testing.B) {
	f, _ := onDisk(b, nil)
	for _, name := range []string{"without", "with"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.must(f.View(b.Context(), func(journal.Overlay) error { return nil }))
			}
		})
		f.apply(f.preview(put(name, "")), "applied", nil)
	}
}
