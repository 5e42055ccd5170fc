package local_test

import (
	"cmp"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// asFileAndMember runs a test on a table t that is one file, and on one that is a folder with that file in it.
func asFileAndMember(t *testing.T, name, content string, options formats.Options, test func(f fixture, path string)) {
	t.Helper()
	path := "d/" + name
	for _, tablePath := range []string{path, "d"} {
		table := local.Table{Path: tablePath, Key: []string{"id"}, Options: options}
		test(newFixture(t, withTableT(table), map[string]string{path: content}), path)
	}
}

func TestAnAlteredColumnTakesTheFormatsThatTheOthersShare(t *testing.T) {
	day, amount := effects.Assign("v", "2024-04-03"), effects.Assign("v", 1.125)
	add := func(typ string) effects.AlterTable { return effects.AlterTable{Add: typed("v", typ)} }
	const german = "id;day;n\n1;25.03.2024;1,5\n"
	for name, c := range map[string]struct {
		name, before string
		options      formats.Options
		alter        effects.AlterTable
		set          effects.Assignment
		after, value string
	}{
		"date":    {before: german, alter: add("date"), set: day, after: "id;day;n;v\n1;25.03.2024;1,5;03.04.2024\n", value: "2024-04-03"},
		"float":   {before: german, alter: add("float64"), set: amount, after: "id;day;n;v\n1;25.03.2024;1,5;1,125\n", value: "1.125"},
		"decimal": {before: german, alter: add("decimal(5,3)"), set: amount, after: "id;day;n;v\n1;25.03.2024;1,5;1,125\n", value: "1.125"},
		"a timestamp beside dates": {
			before: german, alter: add("timestamp"), set: effects.Assign("v", "2024-04-03T10:30:00Z"),
			after: "id;day;n;v\n1;25.03.2024;1,5;03.04.2024 10:30:00+0000\n", value: "2024-04-03T10:30:00",
		},
		"a date beside datetimes": {
			before: "id,at\n1,25/03/2024 10:00\n", alter: add("date"), set: day, after: "id,at,v\n1,25/03/2024 10:00,03/04/2024\n", value: "2024-04-03",
		},
		"a date beside a format with a time of day": {
			before: "id,at\n1,25/03/2024 10:00\n", options: formats.Options{DateFormat: formats.ByColumn{"at": "%d/%m/%Y %R"}},
			alter: add("date"), set: day, after: "id,at,v\n1,25/03/2024 10:00,2024-04-03\n", value: "2024-04-03",
		},
		"dates that disagree": {
			before: "id,a,b\n1,25/03/2024,03/25/2024\n", alter: add("date"), set: day, after: "id,a,b,v\n1,25/03/2024,03/25/2024,2024-04-03\n", value: "2024-04-03",
		},
		"marks that disagree": {before: "id;a;b\n1;1,5;1.5\n", alter: add("float64"), set: amount, after: "id;a;b;v\n1;1,5;1.5;1.125\n", value: "1.125"},
		"no mark yet":         {before: "id;a\n1;x\n", alter: add("float64"), set: amount, after: "id;a;v\n1;x;1.125\n", value: "1.125"},
		"a declared format wins": {
			before: german, options: formats.Options{DateFormat: formats.ByColumn{"v": "%m/%d/%Y"}},
			alter: add("date"), set: day, after: "id;day;n;v\n1;25.03.2024;1,5;04/03/2024\n", value: "2024-04-03",
		},
		"in place of the only such column": {
			before: "id;v\n1;1,5\n", alter: effects.AlterTable{Drop: []string{"v"}, Add: typed("v", "float64")}, set: amount, after: "id;v\n1;1,125\n", value: "1.125",
		},
		"a widened integer": {
			before: "id;v;n\n1;2;1,5\n", alter: effects.AlterTable{Widen: typed("v", "float64")}, set: amount, after: "id;v;n\n1;1,125;1,5\n", value: "1.125",
		},
		"JSON": {
			name: "t.jsonl", before: `{"id":1,"day":"25.03.2024"}`, alter: add("date"), set: day, after: `{"id":1,"day":"25.03.2024","v":"03.04.2024"}`, value: "2024-04-03",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.alter.Table = "t"
			alter, update := c.alter, updateAll(c.set)
			for _, steps := range [][]effects.Effect{{alter, update}, {effects.Transaction{Items: []effects.Effect{alter, update}}}} {
				asFileAndMember(t, cmp.Or(c.name, "t.csv"), c.before, c.options, func(f fixture, path string) {
					for _, step := range steps {
						f.carryOut(step)
					}
					f.wantFile(path, c.after)
					f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"v"}}, c.value)
				})
			}
		})
	}
}

func TestEachMemberGivesAnAddedColumnItsOwnFormats(t *testing.T) {
	f := newFixture(t, withTableT(local.Table{Path: "d"}), map[string]string{
		"d/a.csv": "id;day;n\n1;25.03.2024;1,5\n", "d/b.csv": "id;day;n\n2;;2\n", "d/c.csv": "id,day,n\n3,03/25/2024,1.5\n",
	})
	f.carryOut(effects.AlterTable{Table: "t", Add: typed("paid", "date", "tax", "float64")})
	f.carryOut(updateAll(effects.Assign("paid", "2024-04-03"), effects.Assign("tax", 1.125)))
	f.wantFile("d/a.csv", "id;day;n;paid;tax\n1;25.03.2024;1,5;03.04.2024;1,125\n")
	f.wantFile("d/b.csv", "id;day;n;paid;tax\n2;;2;03.04.2024;1,125\n")
	f.wantFile("d/c.csv", "id,day,n,paid,tax\n3,03/25/2024,1.5,04/03/2024,1.125\n")
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"id"}, Where: connector.And(connector.Eq("paid", "2024-04-03"), connector.Eq("tax", 1.125))}, "1\n2\n3")
}

func TestAWidenedIntegerKeepsItsValueUnderADecimalComma(t *testing.T) {
	f := newFixture(t, withTableT(local.Table{Path: "t.csv", Options: formats.Options{Sample: 2}}), map[string]string{"t.csv": "id;n\n1;1,5\n2;2,5\n"})
	f.carryOut(effects.AlterTable{Table: "t", Add: typed("v", "int64")})
	f.write("t.csv", "id;n;v\n1;1,5;7\n2;2,5;8\n3;3,5;12.0\n")
	f.carryOut(effects.AlterTable{Table: "t", Widen: typed("v", "decimal(6,1)")})
	f.wantFile("t.csv", "id;n;v\n1;1,5;7\n2;2,5;8\n3;3,5;12,0\n")
}
