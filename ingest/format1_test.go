//go:build cgo

package ingest_test

import (
	"os"
	"testing"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// In these stored runs, format 1 appended in/a.csv.gz (k = 1, 2, then grown by 3) to the table
// compressed, and in/b.csv (k = 1, 2 and a footer) to the table footer. See write_wrapped.sh.
func TestWrappedFilesOfStoredFormatV1Continue(t *testing.T) {
	t.Parallel()
	compressed := ingest.Load{Path: "in/a.*", Table: "compressed"}
	footer := ingest.Load{Path: "in/b.*", Table: "footer", Options: formats.Options{SkipFooter: 1}}
	for name, test := range map[string]struct {
		load   ingest.Load
		change func(*fixture)
		want   string
	}{
		"compressed again": {compressed, func(f *fixture) { f.writeRaw("a.csv.gz", gzipped("k 1 2 3 4 ", "")) }, "1 2 3 4"},
		"rewritten":        {compressed, func(f *fixture) { f.writeRaw("a.csv.gz", gzipped("k 1 2 5 ", "")) }, "1 1 2 2 3 5"},
		"unpacked":         {compressed, func(f *fixture) { f.remove("a.csv.gz"); f.write("a.csv", "k 1 2 3 ") }, "1 2 3"},
		"member appended":  {compressed, func(f *fixture) { f.appendRaw("a.csv.gz", gzipped("4 ", "")) }, "1 2 3 4"},
		"grown":            {footer, func(f *fixture) { f.write("b.csv", "k 1 2 3 total=3 ") }, "1 2 3"},
	} {
		for _, when := range []string{"before the first run", "after it"} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				root := testenv.Untar(t, storedV1+"wrapped.tar.gz")
				f := &fixture{T: t, Load: test.load, root: root, from: openFolder(t, root), to: storedDestinations["iceberg"](t, root)}
				f.Name, f.Mode, f.Settle = f.Table, ingest.Append, new(ingest.Duration)
				if when == "after it" {
					f.run()
				}
				test.change(f)
				f.run()
				f.run()
				f.want("k", test.want)
			})
		}
	}
}

func (f *fixture) appendRaw(name, content string) {
	old, err := os.ReadFile(f.path(name))
	must(f.T, err)
	f.writeRaw(name, string(old)+content)
}
