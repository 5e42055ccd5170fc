package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A definitionProof is an alter or a drop of the table "t", with what a reader finds before and after it.
type definitionProof struct {
	format        string // of a created table, or "" for a configured folder
	effect        effects.Effect
	before, after string
}

var (
	provenAlter = effects.AlterTable{
		Table: "t", Rename: map[string]string{"id": "k"}, Widen: connector.Columns{{Name: "n", Type: connector.String}},
		Add: connector.Columns{{Name: "on", Type: connector.Date}},
	}
	provenDrop = effects.DropTable{Table: "t"}
)

const (
	createdBefore = `[id] [{id int64} {n int64}] [1 | 10 2 | 20]`
	createdAfter  = `[k] [{k int64} {n string} {on date}] [1 | "10" | NULL 2 | "20" | NULL]`
	folderBefore  = `[] [{id int64} {n int64} {p int64}] [1 | 10 | 1 2 | 20 | 2]`
)

var definitionProofs = map[string]definitionProof{
	"alter csv":     {"csv", provenAlter, createdBefore, createdAfter},
	"alter parquet": {"parquet", provenAlter, createdBefore, createdAfter},
	"alter folder":  {"", provenAlter, folderBefore, `[] [{k int64} {n string} {on date} {p int64}] [1 | "10" | NULL | 1 2 | "20" | NULL | 2]`},
	"drop csv":      {"csv", provenDrop, createdBefore, "not declared"},
	"drop folder":   {"", provenDrop, folderBefore, "no files"},
	"drop iceberg":  {"iceberg", provenDrop, createdBefore, "not declared"},
}

func (p definitionProof) open(t *testing.T, fsys vfs.FS) *Conn {
	config := Config{Root: "/lake"}
	if p.format == "" {
		config.Tables = map[string]Table{"t": {Path: "d/*/*"}}
	}
	conn, err := OpenSimulated(config, fsys)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// files returns the table's files. Those of a created table include its declaration and its stored types.
func (p definitionProof) files(t *testing.T) vfstest.Tree {
	if p.format == "" {
		return vfstest.Tree{"d/p=1/a.csv": "id,n\n1,10\n", "d/p=2/b.jsonl": `{"id":2,"n":20}`, "d/_SUCCESS": ""}
	}
	sim := vfstest.New()
	conn, rows := p.open(t, sim), connector.FromSlice([]struct{ ID, N int64 }{{1, 10}, {2, 20}})
	plan, err := conn.Preview(t.Context(), effects.CreateTable{Table: "t", Format: p.format, Key: []string{"id"}, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	_, applyErr := conn.Apply(t.Context(), plan)
	files, filesErr := vfstest.ReadTree(sim, ".")
	private, privateErr := vfstest.ReadTree(sim, vfs.Private)
	if err := errors.Join(applyErr, filesErr, privateErr); err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(private, func(_, content string) bool { return !strings.Contains(content, `"accepted":`) })
	maps.Copy(files, private)
	return files
}

// describeDefinition returns the key, the columns and the rows of the table, or why it has none.
func describeDefinition(ctx context.Context, conn *Conn) (string, error) {
	table, err := conn.Table("t")
	if errors.Is(err, connector.ErrNotFound) {
		return "not declared", nil
	} else if err != nil {
		return "", err
	}
	run, err := conn.Begin(ctx, connector.RunOptions{Sources: []string{}, Threads: 1})
	if err != nil {
		return "", err
	}
	defer run.Close()
	reader, err := run.Read(ctx, connector.Scan{Source: "t"})
	if errors.Is(err, connector.ErrNotFound) {
		return "no files", nil
	} else if err != nil {
		return "", err
	}
	columns, columnsErr := connector.ColumnsOf(reader.Schema())
	rows, err := arrowtest.Rows(reader)
	return fmt.Sprint(table.Key, " ", columns, " ", rows), errors.Join(columnsErr, err)
}

func (p definitionProof) scenario(t *testing.T) crashtest.Scenario {
	return crashtest.Scenario{
		Files:   p.files(t),
		Open:    func(fsys vfs.FS) effects.Applier { return p.open(t, fsys) },
		Effects: func(vfs.FS) []effects.Effect { return []effects.Effect{p.effect} },
		View:    func(fsys vfs.FS) (vfstest.Tree, error) { return overlaid(t, fsys) },
		Check: func(fsys vfs.FS, published []bool) error {
			want := map[bool]string{false: p.before, true: p.after}[published[0]]
			if got, err := describeDefinition(t.Context(), p.open(t, fsys)); got != want || err != nil {
				return fmt.Errorf("published is %v, and the table is %s (%w); want %s", published[0], got, err, want)
			}
			return nil
		},
	}
}

// proveDefinitions runs a proof on each scenario, or only on the quick ones.
func proveDefinitions(t *testing.T, quick []string, proof func(*testing.T, crashtest.Scenario) (int, error)) {
	for name, p := range definitionProofs {
		if !testenv.Effort(slices.Contains(quick, name), true) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cases, err := proof(t, p.scenario(t))
			if t.Log(cases, "cases"); err != nil || cases == 0 {
				t.Errorf("after %d cases: %v", cases, err)
			}
		})
	}
}

func TestAlterAndDropSurvivePowerCuts(t *testing.T) {
	proveDefinitions(t, []string{"alter csv", "drop iceberg"}, func(t *testing.T, s crashtest.Scenario) (int, error) { return s.PowerCuts(t.Context(), 2, 400) })
}

func TestAlterAndDropSurviveFaults(t *testing.T) {
	proveDefinitions(t, []string{"drop csv"}, func(t *testing.T, s crashtest.Scenario) (int, error) { return s.Faults(t.Context()) })
}

func TestAlterAndDropSurviveRogueWriters(t *testing.T) {
	proveDefinitions(t, []string{"alter parquet", "drop folder"}, func(t *testing.T, s crashtest.Scenario) (int, error) { return s.Rogues(t.Context()) })
}
