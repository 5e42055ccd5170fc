package lines_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/lines"
	"github.com/berthdata/berth/local"
)

// fixedWidth is text with a header, in which every column is the same number of bytes wide.
type fixedWidth int

func init() {
	formats.Register(lines.Define("fixed", ".fixed", []string{"width"}, func(options map[string]string) (lines.Syntax, error) {
		width, err := strconv.Atoi(options["width"])
		return fixedWidth(width), err
	}))
}

func (w fixedWidth) Columns(firstLine string) ([]string, bool, error) {
	names, err := w.Split(nil, firstLine)
	return names, true, err
}

func (w fixedWidth) Split(_ []string, line string) (cells []string, _ error) {
	if len(line)%int(w) != 0 {
		return nil, errors.New("the line ends within a column")
	}
	for cell := range slices.Chunk([]byte(line), int(w)) {
		cells = append(cells, strings.TrimSpace(string(cell)))
	}
	return cells, nil
}

func (w fixedWidth) Header(names []string) string { return w.Join(names, names) }

func (w fixedWidth) Join(_, cells []string) (line string) {
	for _, cell := range cells {
		line += fmt.Sprintf("%-*.*s", w, w, cell) // It cuts a long cell off, which the package must notice.
	}
	return line
}

type item struct {
	ID   int64
	Code *string
}

func (i item) String() string {
	if i.Code == nil {
		return fmt.Sprint(i.ID, ":NULL")
	}
	return fmt.Sprint(i.ID, ":", *i.Code)
}

type fixture struct {
	*testing.T
	*local.Conn
	path string
}

// newFixture declares the table "t" on a file with the given content, or on none if that is empty.
func newFixture(t *testing.T, name, content string) fixture {
	root := t.TempDir()
	f := fixture{T: t, path: filepath.Join(root, name)}
	if content != "" {
		f.must(os.WriteFile(f.path, []byte(content), 0o600))
	}
	table := local.Table{Path: name, Key: []string{"id"}, Options: formats.Options{FormatOptions: map[string]string{"width": "6"}}}
	var err error
	f.Conn, err = local.Open(local.Config{Root: root, Tables: map[string]local.Table{"t": table}})
	f.must(err)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) read(scan connector.Scan) (items []item, _ error) {
	run, err := f.Begin(f.Context(), connector.RunOptions{})
	f.must(err)
	defer run.Close()
	scan.Source = "t"
	rows, err := run.Read(f.Context(), scan)
	if err != nil {
		return nil, err
	}
	for row, err := range connector.Rows[item](rows) {
		if err != nil {
			return nil, err
		}
		items = append(items, row)
	}
	return items, nil
}

func (f fixture) want(rows string) {
	f.Helper()
	if items, err := f.read(connector.Scan{}); fmt.Sprint(items) != rows || err != nil {
		f.Errorf("read %v, %v; want %s", items, err, rows)
	}
}

func (f fixture) do(effect effects.Effect) error {
	plan, err := f.Preview(f.Context(), effect)
	if err == nil {
		_, err = f.Apply(f.Context(), plan)
	}
	return err
}

func TestCellsKeepTheirTextWithAnyLineEnd(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		content := strings.Join([]string{"id    code  ", "1     1.10  ", "", "2           ", "11    1.1   "}, lineEnd)
		newFixture(t, "t.fixed", content).want("[1:1.10 2:NULL 11:1.1]")
	}
}

func TestAFileOfManyBlocks(t *testing.T) {
	const count = 200_000
	var content strings.Builder
	content.WriteString("id    code  \r\n")
	for id := range count {
		fmt.Fprintf(&content, "%-6d%-6x\r\n", id, id)
	}
	f := newFixture(t, "t.fixed", content.String())
	items, err := f.read(connector.Scan{})
	f.must(err)
	for id, got := range items {
		if got.String() != fmt.Sprintf("%d:%x", id, id) {
			t.Fatalf("row %d is %v", id, got)
		}
	}
	if len(items) != count {
		t.Errorf("read %d rows, want %d", len(items), count)
	}
}

func TestABadLineFailsOrIsSkipped(t *testing.T) {
	f := newFixture(t, "t.fixed", "id    code  \n1     a     \n2     b\n3     \n4     d     \n")
	_, err := f.read(connector.Scan{})
	if bad, ok := errors.AsType[*connector.ParseError](err); !ok || bad.Line != 3 || !strings.Contains(bad.Reason, "within a column") {
		t.Errorf("got the error %v", err)
	}
	var skipped []int64
	items, err := f.read(connector.Scan{OnBadRow: func(bad connector.BadRow) error {
		skipped = append(skipped, bad.Line)
		return nil
	}})
	if fmt.Sprint(items, skipped) != "[1:a 4:d] [3 4]" || err != nil {
		t.Errorf("read %v, and skipped the lines %v: %v", items, skipped, err)
	}
}

func TestEffects(t *testing.T) {
	for _, name := range []string{"t.fixed", "t.fixed.gz"} {
		f := newFixture(t, name, "")
		f.must(f.do(effects.StoreRows{Table: "t", Rows: connector.FromSlice([]item{{1, new("007")}, {2, nil}})}))
		f.must(f.do(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]item{{3, new("1.10")}})}))
		f.must(f.do(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)}))
		f.want("[1:007 3:1.10]")

		if err := f.do(effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]item{{1, new("x")}})}); !errors.Is(err, connector.ErrUnsupported) {
			t.Errorf("an update gives %v", err)
		}
		f.must(f.do(effects.DeleteRows{Table: "t", Where: connector.Ne("id", 0)}))
		f.want("[]")
	}
}

func TestAValueThatWouldChangeIsNotWritten(t *testing.T) {
	f := newFixture(t, "t.fixed", "id    code  \n1     a     \n")
	for _, code := range []string{"", " a", "a\nb", "too long"} {
		rows := []item{{2, &code}}
		for _, effect := range []effects.Effect{
			effects.StoreRows{Table: "t", Rows: connector.FromSlice(rows)}, effects.AppendRows{Table: "t", Rows: connector.FromSlice(rows)},
		} {
			if err := f.do(effect); !errors.Is(err, connector.ErrInvalid) {
				t.Errorf("%s of %q gives %v", effect.Kind(), code, err)
			}
		}
	}
	type longName struct{ ID, Description int64 }
	if err := f.do(effects.StoreRows{Table: "t", Rows: connector.FromSlice([]longName{{1, 2}})}); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("a name that is too long gives %v", err)
	}
	f.want("[1:a]")
}
