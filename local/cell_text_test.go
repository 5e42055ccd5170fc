package local_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

func TestAnUpsertOfTheSameValuesKeepsEveryCell(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		options formats.Options
	}{
		"german.csv": {content: "id;ver;day;amount\n1;1.10;25.03.2024;1.234,50\n2;1.1;3.4.2024;19,90\n3;\"2.5\";\"03.04.2024\"; \n"},
		"kinds.csv": {
			content: "id,s,b,at,t,f\n1,\"a\",TRUE,2024-03-25 10:00:00+02:00,9:45,nan\n2,NA,False,2024-03-25T10:00:00.500Z,10:00:00,-0\n3,\"\",NA,,,1e3\n",
			options: formats.Options{NullValues: []string{"NA"}},
		},
		"declared.csv": {
			content: "id,price,wide,n,list,raw\n1,$5.5,1.5,007,\"[1.50, null]\", YQ==\n2,$6,2,12.0,[ ],\n",
			options: formats.Options{Columns: typed("price", "decimal(8,2)", "wide", "decimal(50,2)", "n", "int64", "list", "array<float64>", "raw", "bytes")},
		},
		"t.jsonl": {content: `{"id": 1, "v": 1.10, "s": "\u00e9", "a": [1, 2], "o": {"k": 1.0}}` + "\n" + `{"v":2e0,"id":2,"s":null,"a":[ ]}` + "\n" + `{"id":3}`},
		"t.json":  {content: "[\n {\"id\": 1, \"v\": 1.10, \"day\": \"2024-03-25\"},\n {\"id\": 2, \"v\": 3}\n]\n"},
	} {
		t.Run(name, func(t *testing.T) {
			asFileAndMember(t, name, c.content, c.options, func(f fixture, path string) {
				f.carryOut(effects.UpsertRows{Table: "t", Rows: f.readSource(connector.Scan{Source: "t"})})
				f.wantFile(path, c.content)
			})
		})
	}
}

func TestAnUpdateRewritesOnlyTheCellsWhoseValuesChange(t *testing.T) {
	null := effects.AssignNull("v")
	for name, c := range map[string]struct {
		name, before, after string
		columns             connector.Columns
		set                 effects.Assignment
	}{
		"some rows":  {name: "t.csv", before: "id,v\n1,1.20\n2,1.10\n3,2.50\n4,11e-1\n", set: effects.Assign("v", 1.1), after: "id,v\n1,1.20\n2,1.10\n3,1.1\n4,11e-1\n"},
		"zero":       {name: "t.csv", before: "id,v\n1,0.5\n2,-0.00\n3,0.00\n4,\n", set: effects.Assign("v", 0.0), after: "id,v\n1,0.5\n2,0.0\n3,0.00\n4,0.0\n"},
		"empty text": {name: "t.csv", before: "id,v\n1,a\n2,\n3,\"\"\n", set: effects.Assign("v", ""), after: "id,v\n1,a\n2,\"\"\n3,\"\"\n"},
		"NULL":       {name: "t.csv", before: "id,v\n1,a\n2,\n3,\"\"\n", set: null, after: "id,v\n1,a\n2,\n3,\n"},
		"an absent key": {
			name: "t.jsonl", before: `{"id":1,"v":"a"} {"id":2} {"id":3,"v":""}`, set: null, after: `{"id":1,"v":"a"} {"id":2} {"id":3,"v":null}`,
		},
		"arrays": {
			name: "t.jsonl", columns: typed("v", "array<float64>"), set: effects.Assign("v", "[0, null]"),
			before: `{"id":1,"v":[5]} {"id":2,"v":[0, null]} {"id":3,"v":[-0.0,null]} {"id":4,"v":[0,0]} {"id":5,"v":[0]}`,
			after:  `{"id":1,"v":[5]} {"id":2,"v":[0, null]} {"id":3,"v":[0.0,null]} {"id":4,"v":[0.0,null]} {"id":5,"v":[0.0,null]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLines := strings.NewReplacer("} {", "}\n{").Replace
			asFileAndMember(t, c.name, inLines(c.before), formats.Options{Columns: c.columns}, func(f fixture, path string) {
				f.carryOut(effects.UpdateRows{Table: "t", Where: connector.Gt("id", 1), Set: []effects.Assignment{c.set}})
				f.wantFile(path, inLines(c.after))
			})
		})
	}
}

func TestAnUpdateTellsMinusZeroFromZero(t *testing.T) {
	asFileAndMember(t, "t.csv", "id,v\n1,-0.00\n2,0.00\n", formats.Options{}, func(f fixture, path string) {
		minusZero := math.Copysign(0, -1)
		f.carryOut(updateFrom("v", connector.FromSlice([]idAndNew[int64, float64]{{1, minusZero}, {2, minusZero}})))
		f.wantFile(path, "id,v\n1,-0.00\n2,-0.0\n")
	})
}

func TestEqualCellsAreKeptInEveryBlock(t *testing.T) {
	before, after := []byte("id,v\n"), []byte("id,v\n")
	for id := range 150_000 {
		before = fmt.Appendf(before, "%d,%s\n", id, []string{"1.10", "2.50", "1.10"}[id%3])
		after = fmt.Appendf(after, "%d,%s\n", id, []string{"1.10", "1.1", "1.10"}[id%3])
	}
	f := newFixture(t, withTableT(local.Table{Path: "t.csv"}), map[string]string{"t.csv": string(before)})
	f.carryOut(effects.UpdateRows{Table: "t", Where: connector.Gt("id", 0), Set: []effects.Assignment{effects.Assign("v", 1.1)}})
	if f.content("t.csv") != string(after) {
		t.Error("the file does not have the expected text")
	}
}

func TestAnEditedFileKeepsAPointThatAnotherColumnProved(t *testing.T) {
	asFileAndMember(t, "t.csv", "id;a;b\n1;1.500;2.5\n2;1.250;0.125\n", formats.Options{}, func(f fixture, _ string) {
		f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
		f.wantTable("t", "[{id int64} {a float64} {b float64}] [1 | 1.5 | 2.5]")
	})
}
