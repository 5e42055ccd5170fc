package ingest_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/ingest"
)

// A model does to lists what a load does to a table.
type model struct {
	ingest.Load
	files  map[string]string // in the folder
	loaded map[string]modelDelivery
	grown  map[string]modelDelivery // what the files that have only grown continue
	rows   []modelRow
	runs   int
}

type modelDelivery struct {
	content string
	run     int
	gone    bool
	longer  *modelDelivery
}

type modelRow struct {
	k, v, file     string
	run            int
	deleted, ended bool
}

const badRow = "1,2,3 "

func (m *model) run() {
	m.runs++
	if m.Mode == ingest.Replace {
		m.replace()
		return
	}
	for name, d := range m.loaded {
		if _, there := m.files[name]; !there {
			m.loaded[name] = modelDelivery{d.content, d.run, true, d.longer}
			for i, r := range m.rows {
				m.rows[i].deleted = r.deleted || m.Mode == ingest.Mirror && r.file == name && r.run >= d.run
			}
		}
	}
	var arrived []string
	m.grown = map[string]modelDelivery{}
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		content := m.files[name]
		switch d, known := m.loaded[name]; {
		case strings.Contains(content, badRow):
		case known && d.content == content && (!d.gone || m.Mode != ingest.Mirror):
			m.deliver(name, d.run)
		case known && strings.HasPrefix(content, d.content) && (!d.gone || m.Mode != ingest.Mirror):
			m.grown[name] = d
			arrived = append(arrived, name)
		default:
			if known && m.Mode == ingest.Mirror {
				m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.file == name && r.run >= d.run })
			}
			arrived = append(arrived, name)
		}
	}
	for _, name := range arrived {
		m.add(name)
	}
}

func (m *model) replace() {
	same := len(m.files) == len(m.loaded)
	for name, content := range m.files {
		if same = same && m.loaded[name].content == content; strings.Contains(content, badRow) {
			return
		}
	}
	if !same {
		m.rows, m.loaded = nil, map[string]modelDelivery{}
	}
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		if same {
			m.deliver(name, m.loaded[name].run)
		} else {
			m.add(name)
		}
	}
}

func (m *model) deliver(name string, run int) {
	longer := new(m.loaded[name])
	for longer != nil && len(longer.content) <= len(m.files[name]) {
		longer = longer.longer
	}
	if m.loaded[name] = (modelDelivery{content: m.files[name], run: run, longer: longer}); m.ArchiveTo != "" {
		delete(m.files, name)
		delete(m.loaded, name)
	}
}

func (m *model) add(name string) {
	lines := strings.Fields(m.files[name])[max(1, len(strings.Fields(m.grown[name].content))):]
	for n, line := range lines {
		k, v, _ := strings.Cut(line, ",")
		row := modelRow{k: k, v: v, file: name, run: m.runs}
		i := slices.IndexFunc(m.rows, func(r modelRow) bool { return r.k == k && !r.ended })
		switch {
		case m.Mode == ingest.History && slices.ContainsFunc(lines[n+1:], func(later string) bool { return strings.HasPrefix(later, k+",") }):
		case m.Key == nil || i < 0:
			m.rows = append(m.rows, row)
		case m.Mode == ingest.Upsert:
			m.rows[i] = row
		case m.Mode == ingest.History && m.rows[i].v != v:
			m.rows = append(m.rows, row)
			m.rows[i].ended = true
		}
	}
	m.deliver(name, cmp.Or(m.grown[name].run, m.runs))
}

func dayOf(run int) time.Time { return noon.AddDate(0, 0, run) }

func (m *model) check(f *fixture) {
	f.Helper()
	columns, want := "k,v,_file,_loaded_at,_deleted", []string{}
	for i, r := range m.rows {
		line := fmt.Sprintf("%s,%s,in/%s,%s,%t", r.k, r.v, r.file, dayOf(r.run).Format(time.RFC3339), r.deleted)
		if m.Mode == ingest.History {
			end := ""
			if next := slices.IndexFunc(m.rows[i+1:], func(s modelRow) bool { return s.k == r.k }); next >= 0 {
				end = dayOf(m.rows[i+1+next].run).Format(time.RFC3339)
			}
			line += fmt.Sprintf(",%s,%s,%t", dayOf(r.run).Format(time.RFC3339), end, !r.ended)
		}
		want = append(want, line)
	}
	if m.Mode == ingest.History {
		columns += ",_valid_from,_valid_to,_current"
	}
	slices.Sort(want)
	f.want(columns, strings.Join(want, " "))
	if left := f.contents("in/*"); len(left) != len(m.files) {
		f.Fatalf("the folder has %q, want %q", left, m.files)
	}
}

// act does one thing to a file, in the folder and in the model.
func (m *model) act(f *fixture, random *rand.Rand) {
	name := fmt.Sprintf("%d.csv", random.IntN(4))
	lines := func() (text string) {
		for range 1 + random.IntN(3) {
			text += fmt.Sprintf("%d,%c ", random.IntN(6), 'a'+random.IntN(3))
		}
		return text
	}
	content, there := m.files[name]
	switch choice := random.IntN(10); {
	case !there && choice < 5 && m.loaded[name].content != "":
		content = m.loaded[name].content
	case !there || choice < 2 || strings.Contains(content, badRow):
		content = "k,v " + lines()
	case choice < 4:
		content += lines()
	case choice < 5:
		content += badRow
	case choice < 8:
		f.Logf("remove %s", name)
		delete(m.files, name)
		f.remove(name)
		return
	}
	for other, d := range m.loaded {
		if other != name && d.content != "" && strings.HasPrefix(content, d.content) {
			return // It could pass for that file, renamed.
		}
	}
	f.Logf("write %s: %s", name, content)
	m.files[name] = content
	f.write(name, content)
}

var (
	historySeed  = flag.Uint64("seed", 0, "of the random histories")
	historySteps = flag.Int("steps", 7, "runs in each random history")
)

func TestRandomHistory(t *testing.T) {
	t.Parallel()
	for kind := range destinations {
		for seed, name := range slices.Sorted(maps.Keys(modes)) {
			t.Run(kind+"/"+name, func(t *testing.T) {
				f := newFixture(t, kind, modes[name])
				f.AllowEmpty = true
				random := rand.New(rand.NewPCG(uint64(seed), uint64(kind[0])+*historySeed))
				m := &model{Load: f.Load, files: map[string]string{}, loaded: map[string]modelDelivery{}}
				for step := range *historySteps {
					if step == *historySteps*2/3 {
						f.ArchiveTo, m.ArchiveTo = "done", "done"
					}
					for range min(1+step*9, 1+random.IntN(3)) {
						m.act(f, random)
					}
					m.run()
					report, err := f.try(ingest.Options{Now: func() time.Time { return dayOf(m.runs) }})
					bad := slices.ContainsFunc(slices.Collect(maps.Values(m.files)), func(s string) bool { return strings.Contains(s, badRow) })
					if f.Logf("run %d: %v", m.runs, report.Files); bad != (err != nil) {
						f.Fatalf("the error is %v, with the files %q", err, m.files)
					}
					m.check(f)
				}
			})
		}
	}
}
