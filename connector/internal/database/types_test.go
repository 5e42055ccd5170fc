package database_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// extremes has values of each type, and the databases that refuse the type.
var extremes = []struct {
	of      string
	values  []string
	refused []string
}{
	{"string", []string{`""`, `"a"`, `"a "`, `"A"`, `"'; DROP TABLE t; --"`, `"\\'\"\\\\"`, `"?$1%s\r\n\t\u001a"`, `"\\N"`, `"🙂\uffff"`}, nil},
	{"int64", []string{`"-9223372036854775808"`, `"9223372036854775807"`, `0`}, nil},
	{"float64", []string{`5e-324`, `-1.2345678901234567e-308`, `1.7976931348623157e308`, `1e23`, `9007199254740993`, `0.1`, `0`}, nil},
	{"decimal(38,0)", []string{`"99999999999999999999999999999999999999"`, `"-10000"`, `"0"`}, nil},
	{"decimal(5,5)", []string{`"-0.99999"`, `"0.00001"`, `"0"`}, nil},
	{"decimal(65,30)", []string{`"-12345678901234567890123456789012345.123456789012345678901234567891"`}, []string{duckDB}},
	{"decimal(76,0)", []string{`"1234567890123456789012345678901234567890123456789012345678901234567890123456"`}, []string{duckDB, mySQL}},
	{"bool", []string{`true`, `false`}, nil},
	{"date", []string{`"0001-01-01"`, `"1582-10-10"`, `"9999-12-31"`}, nil},
	{"time", []string{`"00:00:00"`, `"23:59:59.999999"`}, nil},
	{"time(9)", []string{`"23:59:59.999999999"`}, servers},
	{"timestamp", []string{`"0001-01-01T00:00:00Z"`, `"9999-12-31T23:59:59.999999Z"`}, nil},
	{"timestamp(9)", []string{`"2024-01-01T00:00:00.000000001Z"`}, servers},
	{"datetime", []string{`"0001-01-01T00:00:00"`, `"2024-03-31T02:30:00.000001"`}, nil},
	{"datetime(9)", []string{`"1969-12-31T23:59:59.999999999"`}, servers},
	{"bytes", []string{`""`, `"AA=="`, `"AAA="`, `"J1z/IA=="`}, nil},
	{"json", []string{`"{\"b\": 1.10, \"a\":1e400,\"a\":\"\\u0000\"}"`, `"null"`}, nil},
	{"array<string>", []string{`[]`, `["", null, "NULL", "{\"a\",\\}"]`}, []string{mySQL}},
	{"array<float64>", []string{`["NaN", "-Inf", 1e23]`}, []string{mySQL}},
	{"array<bool>", []string{`[true, null, false]`}, []string{mySQL}},
	{"array<timestamp(6)>", []string{`["2024-01-01T00:00:00.5Z"]`}, []string{mySQL}},
	{"array<decimal(9,2)>", []string{`["-1.50", null]`}, []string{mySQL}},
	{"array<json>", []string{`["null", null, "{}"]`}, []string{mySQL}},
	{"array<bytes>", []string{`["AA=="]`}, servers},
	{"array<array<int64>>", []string{`[[1], [], null, [2, 3]]`}, servers},
	{"content_ref", []string{`{"connection": "c", "resource": "r", "version": null}`}, servers},
}

func TestEveryTypeComesBackOrIsRefusedByName(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for i, e := range extremes {
			table := fmt.Sprint("t", i)
			rows := func() array.RecordReader { return f.rows("v "+e.of, append(e.values, "null")...) }
			if slices.Contains(e.refused, f.kind) {
				f.wantRefused(effects.CreateTable{Table: table, Rows: rows()}, connector.ErrUnsupported, e.of)
				continue
			}
			if _, err := f.try(effects.CreateTable{Table: table, Rows: rows()}); err != nil {
				f.Errorf("%s: %v", e.of, err)
				continue
			}
			f.must(f.Close())
			f = f.through(f.server)
			f.wantRows(table, rows())
			reader, err := f.begin().Read(f.Context(), connector.Scan{Source: table})
			f.must(err)
			if got, want := reader.Schema().Field(0).Type, rows(); !arrow.TypeEqual(got, want.Schema().Field(0).Type) {
				f.Errorf("%s comes back as %v", e.of, got)
			}
			reader.Release()
		}
	})
}

func TestEveryValueIsAKeyOfItsOwn(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for i, e := range extremes[:16] {
			if slices.Contains(e.refused, f.kind) {
				continue
			}
			table := fmt.Sprint("t", i)
			rows := func(n string) array.RecordReader {
				var rows []string
				for _, v := range e.values {
					rows = append(rows, v+", "+n)
				}
				return f.rows("k "+e.of+"; n int64", rows...)
			}
			f.do(effects.CreateTable{Table: table, Rows: rows("1"), Key: []string{"k"}})
			f.do(effects.UpsertRows{Table: table, Rows: rows("2")})
			f.wantRows(table, rows("2"))
			if c := f.do(effects.DeleteRows{Table: table, Keys: f.rows("k "+e.of, e.values[0])}).Changes[0]; c.Deleted != 1 {
				f.Errorf("%s: one key deletes %+v", e.of, c)
			}
		}
	})
}

func TestRandomValuesComeBackOrAreRefused(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		r, stored := arrowtest.New(f, 1), 0
		for i, of := range arrowtest.Types {
			if elem, _ := database.Innermost(of); elem.Scale() == 3 {
				continue // It comes back in another unit.
			}
			schema := connector.Columns{{Name: "v", Type: of}}.Schema()
			batches, table := r.Batches(schema, 300), fmt.Sprint("t", i)
			plan, err := f.Preview(f.Context(), effects.CreateTable{Table: table, Rows: arrowtest.Reader(f, schema, batches...)})
			if errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrUnsupported) {
				continue
			}
			f.must(err)
			_, err = f.Apply(f.Context(), plan)
			f.must(err)
			f.wantRows(table, arrowtest.Reader(f, schema, batches...))
			stored++
		}
		if stored < 8 {
			f.Errorf("only %d types were stored", stored)
		}
	})
}

func TestAValueThatWouldChangeIsRefused(t *testing.T) {
	cases := []struct {
		kinds                 []string
		native, of, good, bad string
	}{
		{everyKind, "smallint", "int64", `-32768`, `32768`},
		{everyKind, "decimal(5,2)", "decimal(5,2)", `"999.99"`, `decimal(6,3) "1.005"`},
		{everyKind, "bigint", "int64", `1`, `float64 1.5`},
		{everyKind, "bigint NOT NULL", "int64", `1`, `null`},
		{everyKind, "float4", "float64", `0.100000001490116119384765625`, `0.1`},
		{everyKind, "uuid", "string", `"123e4567-e89b-12d3-a456-426614174000"`, `"123E4567-E89B-12D3-A456-426614174000"`},
		{servers, "varchar(3)", "string", `"é🙂 "`, `"abc "`},
		{servers, "char(3)", "string", `"a"`, `"a "`},
		{servers, "time(0)", "time", `"23:59:59"`, `"23:59:59.5"`},
		{servers, "date", "date", `"0001-01-01"`, `2932897`},
		{[]string{duckDB}, "date", "date", `2932897`, `2147483647`},
		{[]string{duckDB}, "timestamp_s", "datetime(3)", `"2024-01-01T00:00:01"`, `"2024-01-01T00:00:00.5"`},
		{[]string{duckDB}, "hugeint", "decimal(38,0)", `"-5"`, `float64 0.5`},
		{[]string{duckDB}, "struct(a int, b varchar[])", "json", `"{\"a\":1,\"b\":[\"x\"]}"`, `"{\"c\":1}"`},
		{[]string{duckDB, postgreSQL}, "interval", "string", `"01:00:00"`, `"60 minutes"`},
		{[]string{duckDB, postgreSQL}, "int[]", "array<int64>", `[1, null]`, `[4294967296]`},
		{[]string{postgreSQL}, "text", "string", `"a"`, `"a\u0000b"`},
		{[]string{postgreSQL}, "numeric", "string", `"1.50"`, `"1e3"`},
		{[]string{postgreSQL}, "inet", "string", `"10.0.0.1"`, `"10.0.0.1/32"`},
		{[]string{postgreSQL}, "jsonb", "json", `"{\"a\": 1}"`, `string "{"`},
		{[]string{postgreSQL}, "varchar(1)[]", "array<string>", `["a"]`, `["a", "b "]`},
		{[]string{postgreSQL}, "uuid[]", "array<string>", `["123e4567-e89b-12d3-a456-426614174000"]`, `["123e4567e89b12d3a456426614174000"]`},
		{[]string{mySQL}, "double", "float64", `1e300`, `"NaN"`},
		{[]string{mySQL}, "double", "float64", `0`, `-0.0`},
		{[]string{mySQL}, "double(7,2)", "float64", `1.25`, `1.255`},
		{[]string{mySQL}, "bigint unsigned", "decimal(20,0)", `"18446744073709551615"`, `"-1"`},
		{[]string{mySQL}, "mediumint", "int64", `8388607`, `8388608`},
		{[]string{mySQL}, "year", "int64", `1970`, `70`},
		{[]string{mySQL}, "bit(9)", "int64", `300`, `512`},
		{[]string{mySQL}, "enum('a', 'b')", "string", `"b"`, `"B"`},
		{[]string{mySQL}, "varchar(5) CHARACTER SET latin1", "string", `"é"`, `"日"`},
		{[]string{mySQL}, "binary(2)", "bytes", `"AAA="`, `"AA=="`},
		{[]string{mySQL}, "timestamp(3) NULL", "timestamp", `"2024-01-01T00:00:00.001Z"`, `"1969-01-01T00:00:00Z"`},
	}
	each(t, everyKind, func(f *fixture) {
		for i, c := range cases {
			lacksType := c.native == "uuid" && strings.HasPrefix(f.deployment, mySQL8)
			if !slices.Contains(c.kinds, f.kind) || lacksType {
				continue
			}
			table, badType, bad := fmt.Sprint("t", i), c.of, c.bad
			if of, value, _ := strings.Cut(bad, " "); value != "" && 'a' <= of[0] && of[0] <= 'z' {
				badType, bad = of, value
			}
			f.sql("CREATE TABLE " + table + " (v " + c.native + ")")
			if _, err := f.Preview(f.Context(), effects.AppendRows{Table: table, Rows: f.rows("v "+badType, bad)}); !errors.Is(err, connector.ErrInvalid) {
				f.Errorf("%s into %s: %v", c.bad, c.native, err)
			}
			if _, err := f.try(effects.AppendRows{Table: table, Rows: f.rows("v "+c.of, c.good)}); err != nil {
				f.Errorf("%s into %s: %v", c.good, c.native, err)
				continue
			}
			f.wantRows(table, f.rows("v "+c.of, c.good))
		}
	})
}

func TestAValueThatNoTypeHoldsFailsTheRead(t *testing.T) {
	cases := map[string][][2]string{
		duckDB:     {{"date", "'infinity'"}, {"time", "'24:00:00'"}},
		postgreSQL: {{"date", "'infinity'"}, {"date", "'0044-03-15 BC'"}, {"numeric(5,2)", "'NaN'"}, {"time", "'24:00:00'"}, {"text[]", "'{{a},{b}}'"}},
		mySQL:      {{"date", "'0000-00-00'"}, {"time", "'-01:00:00'"}, {"boolean", "2"}, {"point", "POINT(1, 2)"}},
	}
	each(t, everyKind, func(f *fixture) {
		for i, c := range cases[f.kind] {
			table := fmt.Sprint("t", i)
			f.sql(fmt.Sprintf("CREATE TABLE %s (id int, odd %s)", table, c[0]), fmt.Sprintf("INSERT INTO %s VALUES (1, %s)", table, c[1]))
			_, err := f.read(connector.Scan{Source: table})
			f.wantError(err, connector.ErrUnsupported, `"odd"`)
			if rows, err := f.read(connector.Scan{Source: table, Columns: []string{"id"}}); len(rows) != 1 {
				f.Errorf("beside %s: %q, %v", c, rows, err)
			}
			f.do(effects.DeleteRows{Table: table, Where: connector.Eq("id", 1)})
		}
	})
}
