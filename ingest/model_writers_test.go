package ingest_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

// This random history is about files that writers add to, a few bytes at a time, and
// about what users add to the table. The model knows only when each line first had its
// present text, and derives the whole table from that after every run.

// A writtenFile is one that a writer appends to.
type writtenFile struct {
	base    string // its name, without .gz
	packed  bool
	text    string // the lines after the header; the last may be cut short
	pending string // the rest of a line that is cut short
	removed bool

	seen []seenLine // its lines, as of the last run that could load it
}

func (w *writtenFile) name() string {
	if w.packed {
		return w.base + ".gz"
	}
	return w.base
}

// isBroken tells whether the last line is cut so short that it fails the file.
func (w *writtenFile) isBroken(needsKey bool) bool {
	last := w.text[strings.LastIndex(w.text, "\n")+1:]
	return last != "" && (strings.Count(last, ",") < 2 || needsKey && strings.HasSuffix(last, ","))
}

// A seenLine is the text "v,n,k", and where it came from.
type seenLine struct {
	text, path string
	run        int
	deleted    bool
}

func (l seenLine) field(i int) string { return strings.Split(l.text, ",")[i] }

// A writersModel is the folder, and what a user has added to the table.
type writersModel struct {
	*ddlFixture
	random *rand.Rand
	files  []*writtenFile
	runs   int
	lines  int

	fractions bool            // the column n has begun to get them
	children  bool            // the table has a child table
	noted     map[string]bool // the identities of the rows with a note and a child
}

func (m *writersModel) newLine() string {
	m.lines++
	v, n := fmt.Sprint("v", m.lines), strconv.Itoa(m.random.IntN(2))
	if m.Mode == ingest.History { // It has to see versions that repeat.
		v = fmt.Sprint("v", m.random.IntN(2))
	}
	if m.fractions && m.random.IntN(4) == 0 {
		n += ".5"
	}
	keys := []string{"1", "2", "12", "21", "123"} // Some begin with others.
	return v + "," + n + "," + keys[m.random.IntN(len(keys))] + "\n"
}

func (m *writersModel) save(w *writtenFile) {
	content := []byte("v,n,k\n" + w.text)
	if w.packed {
		var packed bytes.Buffer
		z, err := gzip.NewWriterLevel(&packed, m.random.IntN(gzip.BestCompression+1))
		must(m.T, err)
		z.Comment = strconv.Itoa(m.random.Int())
		_, err = z.Write(content)
		must(m.T, cmp.Or(err, z.Close()))
		content = packed.Bytes()
	}
	m.Logf("%s: %q", w.name(), w.text)
	m.writeRaw(w.name(), string(content))
}

// grow finishes the file's last line and adds others, of which the last may be cut short.
func (m *writersModel) grow(w *writtenFile) {
	w.text, w.pending = w.text+w.pending, ""
	for range m.random.IntN(3) {
		w.text += m.newLine()
	}
	if line := m.newLine(); m.random.IntN(4) > 0 {
		at := len(line) - 1 - m.random.IntN(3)
		w.text, w.pending = w.text+line[:at], line[at:]
	}
	m.save(w)
}

// act does one thing to a file.
func (m *writersModel) act() {
	present := slices.DeleteFunc(slices.Clone(m.files), func(w *writtenFile) bool { return w.removed })
	if len(present) < 2 || m.random.IntN(6) == 0 {
		// Its first line sets it apart from the others, of which it could otherwise be a renamed copy.
		w := &writtenFile{base: fmt.Sprintf("%c%d.csv", 'a'+m.random.IntN(26), len(m.files)), packed: m.random.IntN(3) == 0}
		w.text = fmt.Sprintf("first%d,0,%d\n", len(m.files), 1000+len(m.files)) + m.newLine()
		m.files = append(m.files, w)
		m.grow(w)
		return
	}
	w := present[m.random.IntN(len(present))]
	switch choice := m.random.IntN(10); {
	case choice < 6:
		m.grow(w)
	case choice < 7 && w.packed:
		m.save(w)
	case choice < 9 && m.Mode != ingest.Mirror: // A mirror takes a file with a new name for a new file.
		m.remove(w.name())
		w.packed = !w.packed
		m.save(w)
	case w.pending == "":
		m.Logf("remove %s", w.name())
		m.remove(w.name())
		w.removed = true
	}
}

// observe does what a run does to the model, and tells whether some file fails.
func (m *writersModel) observe() (fails bool) {
	m.runs++
	fails = slices.ContainsFunc(m.files, func(w *writtenFile) bool { return !w.removed && w.isBroken(m.Key != nil) })
	if fails && m.Mode == ingest.Replace {
		return true
	}
	for _, w := range m.files {
		switch {
		case w.removed && m.Mode == ingest.Replace:
			w.seen = nil
		case w.removed:
			for i := range w.seen {
				w.seen[i].deleted = m.Mode == ingest.Mirror
			}
		case !w.isBroken(m.Key != nil):
			for i, text := range strings.Fields(w.text) {
				if i >= len(w.seen) || w.seen[i].text != text {
					w.seen = append(w.seen[:i], seenLine{text: text, path: w.name(), run: m.runs})
				}
			}
		}
	}
	return fails
}

// table returns the rows that one load of all the lines would give, in their order of arrival.
func (m *writersModel) table() (rows []seenLine) {
	var lines []seenLine
	for _, w := range m.files {
		lines = append(lines, w.seen...)
	}
	slices.SortStableFunc(lines, func(a, b seenLine) int { return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.path, b.path)) })
	latest := map[string]int{}
	for i, line := range lines {
		at, known := latest[line.field(2)]
		overwritten := func(later seenLine) bool {
			return later.run == line.run && later.path == line.path && later.field(2) == line.field(2)
		}
		switch {
		case m.Mode == ingest.History && slices.ContainsFunc(lines[i+1:], overwritten):
		case m.Key == nil || !known || m.Mode == ingest.History && rows[at].text != line.text:
			latest[line.field(2)], rows = len(rows), append(rows, line)
		case m.Mode == ingest.Upsert:
			rows[at] = line
		}
	}
	return rows
}

// identity returns the values by which a row stays the same row, and their columns.
func (m *writersModel) identity(row seenLine) (values string, columns []string) {
	switch {
	case m.Mode == ingest.History:
		return fmt.Sprint(row.text, row.run, row.path), []string{"k", "v", ingest.LoadedAtColumn, ingest.FileColumn}
	case m.Key != nil:
		return row.field(2), []string{"k"}
	}
	return row.field(0) + "," + row.field(2), []string{"k", "v"}
}

// annotate gives a row a note, and a child row where the database has them.
func (m *writersModel) annotate(row seenLine) {
	id, columns := m.identity(row)
	if m.noted[id] || row.field(2) == "" {
		return
	}
	m.Logf("annotate %s", id)
	m.noted[id] = true
	k, err := strconv.ParseInt(row.field(2), 10, 64)
	must(m.T, err)
	var rows array.RecordReader
	switch {
	case m.Mode == ingest.History:
		rows = connector.FromSlice([]struct {
			K        int64
			V, Note  string
			LoadedAt time.Time `berth:"_loaded_at"`
			File     string    `berth:"_file"`
		}{{k, row.field(0), "mine", dayOf(row.run), "in/" + row.path}})
	case m.Key != nil:
		rows = connector.FromSlice([]struct {
			K    int64
			Note string
		}{{k, "mine"}})
	default:
		rows = connector.FromSlice([]struct {
			K       int64
			V, Note string
		}{{k, row.field(0), "mine"}})
	}
	m.apply(m.to, effects.ReplaceRows{Table: m.Table, Edits: []effects.RowEdit{{Match: columns, Rows: rows}}})
	if m.children {
		m.exec("INSERT INTO child SELECT id FROM sites WHERE note IS NOT NULL AND id NOT IN (SELECT parent FROM child)")
	}
}

func (m *writersModel) step() {
	fails := m.observe()
	rows, kept := m.table(), map[string]bool{}
	for _, row := range rows {
		if id, _ := m.identity(row); m.noted[id] {
			kept[id] = true
		}
	}
	loses := len(kept) < len(m.noted)
	m.noted = kept

	opts := ingest.Options{Now: func() time.Time { return dayOf(m.runs) }, AllowLoss: loses}
	report, err := m.try(opts)
	if m.Logf("run %d: %v", m.runs, report.Files); fails != (err != nil) {
		m.Fatalf("the error is %v, want one: %t", err, fails)
	}
	if named := report.Tables[0].Losses; loses != (len(named) > 0) {
		m.Fatalf("the report names the losses %v, want some: %t", named, loses)
	}
}

func (m *writersModel) check() {
	m.Helper()
	columns, rows := "v,n,k,note,_deleted", m.table()
	var want []string
	for i, row := range rows {
		note := ""
		if id, _ := m.identity(row); m.noted[id] {
			note = "mine"
		}
		line := fmt.Sprintf("%s,%s,%t", row.text, note, row.deleted)
		if m.Mode == ingest.History {
			end := ""
			if next := slices.IndexFunc(rows[i+1:], func(l seenLine) bool { return l.field(2) == row.field(2) }); next >= 0 {
				end = dayOf(rows[i+1+next].run).Format(time.RFC3339)
			}
			line += fmt.Sprintf(",%s,%s,%t", dayOf(row.run).Format(time.RFC3339), end, end == "")
		}
		want = append(want, line)
	}
	if m.Mode == ingest.History {
		columns += ",_valid_from,_valid_to,_current"
	}
	got := strings.Fields(strings.ReplaceAll(m.rows(m.Table, columns), ".0,", ",")) // Whole numbers, once n is widened.
	slices.Sort(got)
	slices.Sort(want)
	m.equal(strings.Join(got, " "), strings.Join(want, " "))
	if m.children {
		m.equal(strconv.Itoa(len(strings.Fields(m.rows("child", "parent")))), strconv.Itoa(len(m.noted)))
	}
}

func TestRandomHistoryOfWritersAndUsers(t *testing.T) {
	t.Parallel()
	for seed, name := range slices.Sorted(maps.Keys(modes)) {
		t.Run(name, func(t *testing.T) {
			besideUsers(t, modes[name], func(f *ddlFixture) {
				m := &writersModel{ddlFixture: f, noted: map[string]bool{}}
				m.random = rand.New(rand.NewPCG(uint64(seed), uint64(f.T.Name()[len(f.T.Name())-1])+*historySeed))
				m.SchemaChanges, m.AllowEmpty = ingest.Evolve, true
				m.files = []*writtenFile{{base: "start.csv", text: "start,0,1\n"}}
				m.save(m.files[0])
				m.step()
				m.addNoteColumn()
				m.children = m.addChildTable()
				for step := range *historySteps {
					m.fractions = step >= *historySteps/2
					if rows := m.table(); len(rows) > 0 {
						m.annotate(rows[m.random.IntN(len(rows))])
					}
					for range 1 + m.random.IntN(4) {
						m.act()
					}
					m.step()
					m.check()
				}
			})
		})
	}
}
