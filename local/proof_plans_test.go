package local_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/local"
)

// A priced row has types that no text file shows: only the journal keeps them.
type priced struct {
	ID    string
	Price connector.Number `berth:",decimal(6,2)"`
}

func pricedRows(rows ...priced) array.RecordReader { return connector.FromSlice(rows) }

func firstPrices() array.RecordReader { return pricedRows(priced{"1", "1.5"}, priced{"2", "2"}) }

// otherPrices have another type than [firstPrices].
func otherPrices() array.RecordReader {
	return connector.FromSlice([]struct {
		ID    string
		Price connector.Number `berth:",decimal(9,3)"`
	}{{"7", "7"}})
}

// What tables look like to [describeTable].
const (
	pricedColumns = "[{id string} {price decimal(6,2)}] "
	firstTable    = pricedColumns + `["1" | 1.50 "2" | 2.00]`
	otherTable    = `[{id string} {price decimal(9,3)}] ["7" | 7.000]`
	noFile        = "declared, with no file"
	undeclared    = "not declared"
)

// A proofStep is one effect, on a table or a path that it has to itself.
type proofStep struct {
	table, path   string
	before, after string // the table
	effect        func(version string) effects.Effect
}

var tableSteps = map[string]proofStep{
	"store": {"a", "", firstTable, otherTable, func(v string) effects.Effect {
		return effects.StoreRows{Table: "a", Rows: otherPrices(), IfVersion: v}
	}},
	"first store": {"b", "", noFile, otherTable, func(string) effects.Effect {
		return effects.StoreRows{Table: "b", Rows: otherPrices()}
	}},
	"create": {"made", "", undeclared, otherTable, func(string) effects.Effect {
		return effects.CreateTable{Table: "made", Rows: otherPrices(), Key: []string{"id"}}
	}},
	"replace": {"c", "", firstTable, otherTable, func(v string) effects.Effect {
		return effects.CreateTable{Table: "c", Rows: otherPrices(), Replace: true, IfVersion: v}
	}},
	"append": {"d", "", firstTable, pricedColumns + `["1" | 1.50 "2" | 2.00 "3" | 3.00]`, func(v string) effects.Effect {
		return effects.AppendRows{Table: "d", Rows: pricedRows(priced{"3", "3"}), IfVersion: v}
	}},
	"upsert": {"e", "", firstTable, pricedColumns + `["1" | 9.00 "2" | 2.00 "3" | 3.00]`, func(v string) effects.Effect {
		return effects.UpsertRows{Table: "e", Rows: pricedRows(priced{"3", "3"}, priced{"1", "9"}), IfVersion: v}
	}},
	"delete": {"f", "", firstTable, pricedColumns + `["2" | 2.00]`, func(v string) effects.Effect {
		return effects.DeleteRows{Table: "f", Keys: pricedRows(priced{"1", "0"}), IfVersion: v}
	}},
	"purge": {"g", "", firstTable, pricedColumns + `["1" | 1.50]`, func(v string) effects.Effect {
		return effects.DeleteRows{Table: "g", Where: connector.Ge("price", 2), Purge: true, IfVersion: v}
	}},
}

var fileSteps = map[string]proofStep{
	"write": {effect: func(string) effects.Effect {
		return effects.WriteFile{Path: "new/deep/x", Content: strings.NewReader("new x")}
	}},
	"write rows": {effect: func(string) effects.Effect { return effects.WriteFile{Path: "new/rows.csv", Rows: otherPrices()} }},
	"copy over": {path: "out/a", effect: func(v string) effects.Effect {
		return effects.WriteFile{Path: "out/a", Ref: connector.ContentRef{Resource: "bystander"}, Overwrite: true, IfVersion: v}
	}},
	"remove": {path: "in/b", effect: func(v string) effects.Effect { return effects.DeleteFile{Path: "in/b", IfVersion: v} }},
	"move": {path: "in/c", effect: func(v string) effects.Effect {
		return effects.Move{Path: "in/c", Destination: "archive/2026/c", IfVersion: v}
	}},
	"move over": {path: "in/d", effect: func(v string) effects.Effect {
		return effects.Move{Path: "in/d", Destination: "done/d", Overwrite: true, IfVersion: v}
	}},
}

// A proofPlan is some steps, with the format of their tables.
type proofPlan struct {
	format string
	steps  []proofStep
}

var proofFormats = []string{"csv", "jsonl", "parquet"}

// proofPlans has each effect alone, and plans of several, by name.
func proofPlans() map[string]proofPlan {
	plans := map[string]proofPlan{}
	for name, step := range fileSteps {
		plans[name] = proofPlan{"csv", []proofStep{step}}
	}
	for i, format := range proofFormats {
		for name, step := range tableSteps {
			plans[name+" "+format] = proofPlan{format, []proofStep{step}}
		}
		plans["several "+format] = proofPlan{format, [][]proofStep{
			{tableSteps["create"], tableSteps["upsert"], fileSteps["move over"]},
			{tableSteps["store"], tableSteps["delete"], fileSteps["remove"], fileSteps["write"]},
			{tableSteps["replace"], tableSteps["append"], fileSteps["move"], fileSteps["copy over"]},
		}[i]}
	}
	return plans
}

func (p proofPlan) config() local.Config {
	// Only a version of the content can show a write that keeps size and time.
	config := local.Config{DefaultFormat: p.format, Version: "content", Tables: map[string]local.Table{}}
	for _, step := range p.steps {
		if step.table != "" && step.before != undeclared {
			config.Tables[step.table] = local.Table{Path: "tables/" + step.table + "." + p.format, Key: []string{"id"}}
		}
	}
	return config
}

// must panics on an error. It is for calls that no test disturbs, also in callbacks that cannot return one.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openOn(config local.Config, fsys vfs.FS) *local.Conn {
	return must(local.OpenSimulated(config, fsys))
}

func (p proofPlan) scenario(t *testing.T) crashtest.Scenario {
	config := p.config()
	files := vfstest.Tree{"out/a": "old a", "in/b": "old b", "in/c": "old c", "in/d": "old d", "done/d": "older d", "bystander": "as ever"}
	for _, step := range p.steps {
		if path := config.Tables[step.table].Path; step.before == firstTable {
			files[path] = encoded(t, path, firstPrices())
		}
	}
	return crashtest.Scenario{
		Files: files, Conditioned: true,
		Open:    func(fsys vfs.FS) effects.Applier { return openOn(config, fsys) },
		Effects: func(fsys vfs.FS) []effects.Effect { return p.effects(t.Context(), fsys) },
		Check: func(fsys vfs.FS, published []bool) error {
			conn := openOn(config, fsys)
			for i, step := range p.steps {
				if step.table == "" {
					continue
				}
				want := map[bool]string{false: step.before, true: step.after}[published[i]]
				if got := describeTable(t.Context(), conn, step.table); got != want {
					return fmt.Errorf("published is %v, and table %s is %s; want %s", published[i], step.table, got, want)
				}
			}
			return nil
		},
	}
}

// effects reads the version of what each step changes, as a careful host does.
func (p proofPlan) effects(ctx context.Context, fsys vfs.FS) (items []effects.Effect) {
	conn := openOn(p.config(), fsys)
	if len(must(conn.Log(ctx))) == 0 {
		p.storeFirstTables(ctx, conn, fsys)
	}
	run := must(conn.Begin(ctx, connector.RunOptions{}))
	defer run.Close()
	for _, step := range p.steps {
		var version string
		if step.before == firstTable {
			version = must(run.Describe(ctx, connector.Scan{Source: step.table})).Origin.Version
		} else if step.path != "" {
			for entry, err := range connector.ListFiles(ctx, run, step.path) {
				version = must(entry, err).Version
			}
		}
		items = append(items, step.effect(version))
	}
	return items
}

// storeFirstTables writes the bytes that the tables have already, so that the
// journal knows their types.
func (p proofPlan) storeFirstTables(ctx context.Context, conn *local.Conn, fsys vfs.FS) {
	for _, step := range p.steps {
		if step.before == firstTable {
			must(conn.Apply(ctx, must(conn.Preview(ctx, effects.StoreRows{Table: step.table, Rows: firstPrices()}))))
		}
	}
	if sim, ok := fsys.(*vfstest.Sim); ok {
		sim.SyncAll()
	}
}

// describeTable returns the types and rows of a table, or why it has none.
func describeTable(ctx context.Context, conn *local.Conn, table string) string {
	if !slices.ContainsFunc(must(conn.Sources(ctx)), func(s connector.Source) bool { return s.Name == table }) {
		return undeclared
	}
	run := must(conn.Begin(ctx, connector.RunOptions{Sources: []string{}, Threads: 1}))
	defer run.Close()
	reader, err := run.Read(ctx, connector.Scan{Source: table})
	if errors.Is(err, connector.ErrNotFound) {
		return noFile
	} else if err != nil {
		return err.Error()
	}
	columns := must(connector.ColumnsOf(reader.Schema()))
	rows, err := arrowtest.Rows(reader)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(columns, " ", rows)
}
