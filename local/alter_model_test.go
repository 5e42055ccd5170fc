package local_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// A modelType is a type of the model, with values for it as JSON, and the types that it is widened to.
type modelType struct {
	values   []string
	wider    []string
	promoted []string // those that Iceberg allows
}

var modelTypes = map[string]modelType{
	"int64":         {values: []string{"0", "-7", "123456"}, wider: []string{"decimal(12,2)", "float64", "string"}},
	"float64":       {values: []string{"0.5", "-2.25"}},
	"decimal(12,2)": {values: []string{`"1.10"`, `"-3.00"`}, wider: []string{"decimal(30,2)", "decimal(30,5)", "string"}, promoted: []string{"decimal(30,2)"}},
	"decimal(30,2)": {values: []string{`"12345678901234567890.10"`}},
	"decimal(30,5)": {values: []string{`"0.00001"`}},
	"string":        {values: []string{`""`, `"007"`, `"a,\"b\"\n"`, `" é "`}},
	"bool":          {values: []string{"true", "false"}, wider: []string{"string"}},
	"date":          {values: []string{`"2024-02-29"`, `"1969-12-31"`}, wider: []string{"datetime(6)", "timestamp(6)", "string"}},
	"datetime(6)":   {values: []string{`"2024-02-29T01:02:03.000004"`}},
	"timestamp(6)":  {values: []string{`"2024-02-29T01:02:03Z"`}},
	"array<int64>":  {values: []string{"[]", "[1,null]"}, wider: []string{"array<float64>"}},

	"array<float64>": {values: []string{"[0.5]"}},
}

// An alterModel is a table as Arrow arrays in memory. Its first column numbers the rows, and never changes.
type alterModel struct {
	random  *rand.Rand
	columns connector.Columns
	values  []arrow.Array
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// newColumn may reuse the name of a column that was dropped or renamed.
func (m *alterModel) newColumn(taken []string) connector.Column {
	name := fmt.Sprint("c ", m.random.IntN(8))
	for slices.Contains(taken, name) {
		name += "x"
	}
	return typed(name, pick(m.random, []string{"int64", "decimal(12,2)", "string", "bool", "date", "array<int64>"}))[0]
}

// appendRows returns some random rows, and adds them to the model.
func (m *alterModel) appendRows() array.RecordReader {
	const count = 3
	arrays := make([]arrow.Array, len(m.columns))
	for i, c := range m.columns {
		cells := make([]string, count)
		for row := range cells {
			switch {
			case i == 0:
				cells[row] = fmt.Sprint(m.values[0].Len() + row)
			case m.random.IntN(3) == 0:
				cells[row] = "null"
			default:
				cells[row] = pick(m.random, modelTypes[c.Type.String()].values)
			}
		}
		var err error
		arrays[i], _, err = array.FromJSON(memory.DefaultAllocator, c.Type.Arrow(), strings.NewReader("["+strings.Join(cells, ",")+"]"))
		must(0, err)
	}
	for i := range arrays {
		m.values[i] = must(array.Concatenate([]arrow.Array{m.values[i], arrays[i]}, memory.DefaultAllocator))
	}
	return readerOfArrays(m.columns, arrays)
}

func readerOfArrays(columns connector.Columns, arrays []arrow.Array) array.RecordReader {
	batch := array.NewRecordBatch(columns.Schema(), arrays, int64(arrays[0].Len()))
	return must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))
}

// alter returns a random effect, and applies it to the model.
func (m *alterModel) alter(onlyPromotions bool) effects.AlterTable {
	e := effects.AlterTable{Table: "t", Rename: map[string]string{}}
	columns, values := connector.Columns{m.columns[0]}, []arrow.Array{m.values[0]}
	var oldNames []string
	for i, c := range m.columns[1:] {
		arr, wider := m.values[i+1], modelTypes[c.Type.String()].wider
		if onlyPromotions {
			wider = modelTypes[c.Type.String()].promoted
		}
		switch choice := m.random.IntN(4); {
		case choice == 0:
			e.Drop = append(e.Drop, c.Name)
			continue
		case choice == 1 && wider != nil:
			c.Type = must(connector.ParseType(pick(m.random, wider)))
			e.Widen, arr = append(e.Widen, c), must(column.Convert(memory.DefaultAllocator, arr, c.Type.Arrow()))
		}
		columns, values, oldNames = append(columns, c), append(values, arr), append(oldNames, c.Name)
	}
	if len(oldNames) >= 2 && m.random.IntN(2) == 0 {
		columns[1].Name, columns[2].Name = columns[2].Name, columns[1].Name
	}
	if len(oldNames) > 0 && m.random.IntN(2) == 0 {
		columns[len(columns)-1].Name = m.newColumn(columns.Names()).Name
	}
	for i, name := range oldNames {
		if columns[i+1].Name != name {
			e.Rename[name] = columns[i+1].Name
		}
	}
	for len(columns) < 3 || len(e.Add)+len(e.Drop)+len(e.Rename)+len(e.Widen) == 0 || m.random.IntN(3) == 0 {
		added := m.newColumn(columns.Names())
		e.Add, columns = append(e.Add, added), append(columns, added)
		values = append(values, column.Nulls(memory.DefaultAllocator, added.Type.Arrow(), values[0].Len()))
	}
	m.columns, m.values = columns, values
	return e
}

func (m *alterModel) describe() string {
	return fmt.Sprint(m.columns, " ", must(arrowtest.Rows(readerOfArrays(m.columns, m.values))))
}

func TestAltersAndAppendsMatchAModel(t *testing.T) {
	for _, table := range []local.Table{
		{Path: "t.csv"}, {Path: "t.tsv.zst"}, {Path: "t.jsonl"}, {Path: "t.json"}, {Path: "t.parquet"},
		{Path: "d/*.csv"}, {Path: "d/*.jsonl"}, {Path: "d/*.parquet"}, {Path: "ice", Format: "iceberg"},
	} {
		for seed := range uint64(testenv.Effort(3, 40)) {
			t.Run(fmt.Sprint(table.Path, " ", seed), func(t *testing.T) {
				f := inMemory(t, withTableT(table))
				m := &alterModel{random: rand.New(rand.NewPCG(seed, 1)), columns: typed("id", "int64")}
				m.values = []arrow.Array{column.Nulls(memory.DefaultAllocator, connector.Int64.Arrow(), 0)}
				m.alter(false)
				f.storeRows("t", m.appendRows())
				for step := range 8 {
					var effect effects.Effect
					if step%3 == 2 {
						effect = effects.AppendRows{Table: "t", Rows: m.appendRows()}
					} else {
						effect = m.alter(table.Format == "iceberg")
					}
					f.carryOut(effect)
					if f.wantTable("t", m.describe()); t.Failed() {
						t.Fatalf("after step %d: %+v", step, effect)
					}
				}
			})
		}
	}
}
