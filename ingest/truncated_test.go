package ingest_test

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func TestTruncatedDownloadKeepsTheRows(t *testing.T) {
	t.Parallel()
	const whole = "k,v 1,10.25 2,20.05 3,30.75"
	for _, mode := range []string{"mirror", "replace", "upsert", "history"} {
		for _, end := range []string{"", " "} {
			t.Run(mode+end, func(t *testing.T) {
				f := lake(t, modes[mode])
				f.write("a.csv", whole+end)
				f.run()
				for _, last := range []string{"1,1", "2,", "2,20.0", "3,30.7"} {
					f.write("a.csv", whole[:strings.Index(whole, last)+len(last)])
					f.fails(plain, connector.ErrParse, "in/a.csv", "middle of a line", "allow_empty")
				}
				f.fails(refresh, connector.ErrParse, "middle of a line")
				f.want("k,v", "1,10.25 2,20.05 3,30.75")
				f.AllowEmpty = true
				f.run()
				if f.Mode != ingest.History { // That keeps both versions.
					f.want("k,v", "1,10.25 2,20.05 3,30.7")
				}
			})
		}
	}
}

func TestTruncatedDownloadFailsEverywhere(t *testing.T) {
	everywhere(t, ingest.Load{MaxRejects: 1}, func(f *fixture) {
		f.write("a.csv", "k,day,v 1,25/03/2024,ab ")
		f.run()
		f.write("a.csv", "k,day,v 1,25/03/2024,ab 2,26/03/2024,cd ")
		f.run()
		for _, last := range []string{"2,26/", "2,26/03/2024,c"} {
			f.write("a.csv", "k,day,v 1,25/03/2024,ab "+last)
			f.fails(plain, connector.ErrParse, "middle of a line")
		}
		f.want("k,v", "1,ab 2,cd")
	})
}

func TestTruncatedDownloadWithRepeatedKeys(t *testing.T) {
	f := lake(t, modes["upsert"])
	f.write("a.csv", "k,v 1,100 2,200 1,101 2,201 ")
	f.run()
	f.write("a.csv", "k,v 1,100 2,20")
	f.fails(plain, connector.ErrParse, "middle of a line")
	f.want("k,v", "1,101 2,201")
}

func TestShorterFileThatIsNotTruncated(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, want string }{
		"ends at a line break":    {"k,v 1,100 2,200 ", "k,v 1,100 ", "1,100"},
		"never ends its lines":    {"k,v 1,100 2,200", "k,v 1,100", "1,100"},
		"has another last value":  {"k,v 1,100 2,200 ", "k,v 1,100 2,9", "1,100 2,9"},
		"has another earlier row": {"k,v 1,100 2,200 ", "k,v 1,101 2,20", "1,101 2,20"},
		"differs within its line": {"v,k 100,1 200,2", "v,k 100,1 20,2", "1,100 2,20"},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, modes["mirror"])
			f.write("a.csv", c.before)
			f.run()
			f.write("a.csv", c.after)
			f.run()
			f.want("k,v", c.want)
		})
	}
}
