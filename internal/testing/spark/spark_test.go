// Package spark_test checks what docs/spark.md says, against Spark itself.
package spark_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestSpark(t *testing.T) {
	s := startSession(t)
	t.Run("reads every type", s.readsEveryType)
	t.Run("refuses the types that it lacks", s.refusesOtherTypes)
	t.Run("reads those once they are declared or given as numbers", s.readsOtherTypesAnotherWay)
	t.Run("reads partitions", s.readsPartitions)
	t.Run("writes a folder that Berth reads and changes", s.sharesAFolder)
	t.Run("reads a file of its own that was replaced", s.readsAReplacedFile)
	t.Run("has a legacy calendar, in which early times are refused", s.hasALegacyCalendar)
}

func (s session) readsPartitions(t *testing.T) {
	type sale struct {
		ID   int64
		Area *string
		Year int64
	}
	f := s.newFolder(t)
	f.do(effects.WriteFile{Path: "t/area=a/year=1/part-00001.parquet", Rows: connector.FromSlice([]struct{ ID int64 }{{0}})})
	f.do(effects.StoreRows{Table: "t", Rows: connector.FromSlice([]sale{
		{1, new("a"), 2024}, {2, new("a"), 2024}, {3, new("gone"), 2025}, {4, nil, 2025},
		{5, new("a/b=c: 100% é+日."), -1}, {6, new("__HIVE_DEFAULT_PARTITION__"), 2025},
	})})
	f.do(effects.DeleteRows{Table: "t", Where: connector.In("id", 1, 3)})
	f.wantInSpark("", []string{"bigint", "string", "int"}, []string{
		`2 | "a" | 2024`, `4 | NULL | 2025`, `5 | "a/b=c: 100% é+日." | -1`, `6 | "__HIVE_DEFAULT_PARTITION__" | 2025`,
	})

	f.do(effects.StoreRows{Table: "t", Rows: connector.FromSlice([]sale{{1, new("007"), 2024}})})
	f.wantInSpark("", []string{"bigint", "int", "int"}, []string{`1 | 7 | 2024`})
	f.wantInSpark("id bigint, area string, year bigint", []string{"bigint", "string", "bigint"}, []string{`1 | "007" | 2024`})

	f.do(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]sale{{2, new(""), 2024}})})
	if _, rows, err := f.inSpark(""); err == nil || !strings.Contains(err.Error(), "Empty partition column value") {
		t.Errorf("a folder for the empty string gives %q, %v", rows, err)
	}
}

// sparkColumns are those of a folder that Spark writes. Each has a value in SQL, and
// that value as Berth reads it.
var sparkColumns = []struct{ sql, typ, cell string }{
	{"-7Y", "int64", "-7"},
	{"9007199254740993L", "int64", "9007199254740993"},
	{"0.5F", "float64", "0.5"},
	{"true", "bool", "true"},
	{"'Zoë'", "string", `"Zoë"`},
	{"X'00ff'", "bytes", "x'00ff'"},
	{"-1234567.89BD", "decimal(9,2)", "-1234567.89"},
	{"123456789012345.678BD", "decimal(18,3)", "123456789012345.678"},
	{"-1234567890123456789012345678.0123456789BD", "decimal(38,10)", "-1234567890123456789012345678.0123456789"},
	{"DATE'1500-02-28'", "date", "1500-02-28"},
	{"TIMESTAMP'2024-03-31 01:30:00.123456+02:00'", "timestamp(6)", "2024-03-30T23:30:00.123456"},
	{"array(TIMESTAMP'0001-01-01 00:00:00Z', NULL, TIMESTAMP'9999-12-31 23:59:59.999999Z')", "array<timestamp(6)>", "[0001-01-01T00:00:00, NULL, 9999-12-31T23:59:59.999999]"},
	{"TIMESTAMP_NTZ'1969-12-31 23:59:59.999999'", "datetime(6)", "1969-12-31T23:59:59.999999"},
	{"array(array(1), array(), NULL)", "array<array<int64>>", "[[1], [], NULL]"},
	{"named_struct('n', 1.50, 'at', array(TIMESTAMP'2024-01-02 03:04:05Z'))", "json", `"{\"n\":1.50,\"at\":[\"2024-01-02T03:04:05Z\"]}"`},
	{"map(1, 'a', 2, NULL)", "json", `"{\"1\":\"a\",\"2\":null}"`},
}

func (s session) sharesAFolder(t *testing.T) {
	f, query := s.newFolder(t), "SELECT /*+ COALESCE(1) */ id"
	wantTypes, values, nulls := []string{"int64"}, "", ""
	for i, c := range sparkColumns {
		query += ", IF(id = 2, NULL, " + c.sql + ") AS " + columnName(i)
		wantTypes, values, nulls = append(wantTypes, c.typ), values+" | "+c.cell, nulls+" | NULL"
	}
	query += ", area, DATE'2024-02-29' AS day FROM VALUES (1, 'a/b=c: 100% é'), (2, 'a/b=c: 100% é'), (3, NULL), (4, 'z') AS t(id, area)"
	_, err := s.ask("write", f.path, query, "area", "day")
	f.must(err)

	reader := f.read(connector.Scan{})
	columns, err := connector.ColumnsOf(reader.Schema())
	f.must(err)
	var types []string
	for _, c := range columns {
		types = append(types, c.Type.String())
	}
	arrowtest.EqualRows(t, append(wantTypes, "string", "date"), types)
	rows, err := arrowtest.Rows(reader)
	f.must(err)
	arrowtest.EqualRows(t, []string{
		"1" + values + ` | "a/b=c: 100% é" | 2024-02-29`, "2" + nulls + ` | "a/b=c: 100% é" | 2024-02-29`,
		"3" + values + " | NULL | 2024-02-29", "4" + values + ` | "z" | 2024-02-29`,
	}, slices.Sorted(slices.Values(rows)))

	// One member is rewritten, one is removed, and a row comes back in a new one.
	types, rows, err = f.inSpark("")
	f.must(err)
	first := f.read(connector.Scan{Where: connector.Eq("id", 1)})
	f.do(effects.WriteFile{Path: "first.parquet", Rows: first})
	f.do(effects.DeleteRows{Table: "t", Where: connector.In("id", 1, 4)})
	f.wantInSpark("", types, rows[1:3])
	f.do(effects.AppendRows{Table: "t", Rows: f.read(connector.Scan{Path: "first.parquet"})})
	f.wantInSpark("", types, rows[:3])
	if _, err := os.Stat(filepath.Join(f.path, "area=z")); err == nil {
		t.Error("the folder of the emptied partition is left")
	}
}

func (s session) readsAReplacedFile(t *testing.T) {
	f := s.newFolder(t)
	_, err := s.ask("write", f.path, "SELECT /*+ COALESCE(1) */ 1L AS id")
	f.must(err)
	parts, err := filepath.Glob(filepath.Join(f.path, "part-*.parquet"))
	f.must(err)
	f.do(effects.WriteFile{Path: "t/" + filepath.Base(parts[0]), Overwrite: true, Rows: connector.FromSlice([]struct{ ID int64 }{{2}})})
	f.wantInSpark("", []string{"bigint"}, []string{"2"})
}
