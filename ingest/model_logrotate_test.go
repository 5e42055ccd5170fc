package ingest_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/ingest"
)

// This random history is that of one log under logrotate, with runs between any two of its
// steps. Every line is different, so the table must have each once, wherever the line is now.

// A rotatedLog is the folder, and the steps of a rotation that are still to come.
type rotatedLog struct {
	*fixture
	random  *rand.Rand
	files   map[string]string // their decompressed contents
	pending []func()
	lines   int
}

func (l *rotatedLog) put(name, content string) {
	l.Logf("%s: %s", name, content)
	if l.files[name] = content; strings.HasSuffix(name, ".gz") {
		l.writeRaw(name, gzipped(content, ""))
	} else {
		l.write(name, content)
	}
}

func (l *rotatedLog) move(from, to string) {
	if content, exists := l.files[from]; exists {
		l.Logf("rename %s to %s", from, to)
		l.rename(from, to)
		l.files[to] = content
		delete(l.files, from)
	}
}

func (l *rotatedLog) addLine() {
	content := l.files["app.csv"]
	if content == "" {
		content = "k "
	}
	l.lines++
	l.put("app.csv", fmt.Sprint(content, l.lines, " "))
}

// planRotation chooses between renaming and copytruncate, and whether to compress.
func (l *rotatedLog) planRotation() {
	l.pending = []func(){func() {
		for generation := l.lines; generation > 0; generation-- {
			for _, extension := range []string{"", ".gz"} {
				l.move(fmt.Sprint("app.csv.", generation, extension), fmt.Sprint("app.csv.", generation+1, extension))
			}
		}
	}}
	if l.random.IntN(3) == 0 {
		l.pending = append(l.pending, func() { l.move("app.csv", "app.csv.1") })
	} else {
		l.pending = append(l.pending, func() { l.put("app.csv.1", l.files["app.csv"]) }, func() { l.put("app.csv", "") })
	}
	if l.random.IntN(2) == 0 {
		l.pending = append(l.pending, func() { l.put("app.csv.1.gz", l.files["app.csv.1"]) }, func() {
			l.Log("remove app.csv.1")
			l.remove("app.csv.1")
			delete(l.files, "app.csv.1")
		})
	}
}

func (l *rotatedLog) act() {
	switch {
	case l.random.IntN(3) == 0 || l.files["app.csv"] == "" && len(l.pending) == 0:
		l.addLine()
	case len(l.pending) == 0:
		l.planRotation()
	default:
		l.pending[0]()
		l.pending = l.pending[1:]
	}
}

func TestRandomHistoryOfARotatedLog(t *testing.T) {
	t.Parallel()
	for seed, name := range slices.Sorted(maps.Keys(modes)) {
		t.Run(name, func(t *testing.T) {
			l := &rotatedLog{fixture: lake(t, modes[name]), random: rand.New(rand.NewPCG(uint64(seed), *historySeed)), files: map[string]string{}}
			l.addLine()
			want := map[string]bool{}
			for range 2 * *historySteps {
				if l.Mode == ingest.Mirror || l.Mode == ingest.Replace { // The others keep the lines that copytruncate loses.
					clear(want)
				}
				for _, content := range l.files {
					for line := range strings.FieldsSeq(strings.TrimPrefix(content, "k ")) {
						want[line] = true
					}
				}
				l.Logf("run: %v", l.run().Notes)
				l.wantLive("k", strings.Join(slices.Sorted(maps.Keys(want)), " "))
				for range 1 + l.random.IntN(3) {
					l.act()
				}
			}
		})
	}
}
