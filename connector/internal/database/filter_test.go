package database_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// literals has for each column of the table some on, between and beyond its values.
var literals = map[string][]string{
	"s":  {"'a'", "'A'", "'a '", "''", "'é'", "'🙂'", "'a\\'", "'\x00'"},
	"i":  {"2", "2.5", "-2.5", "1e30", "-1e30", "9007199254740993"},
	"f":  {"0", "0.1", "0.5", "9007199254740993", "1e400", "FLOAT64 'NaN'"},
	"r":  {"0.1", "0.5"},
	"d":  {"1.5", "1.505", "-1e50", "999.99"},
	"b":  {"TRUE", "FALSE"},
	"dt": {"DATE '2024-01-01'", "'2024-01-01 12:00:00'", "'+20000-01-01'"},
	"ts": {"'2024-01-01 00:00:00.000001'", "'2024-01-01T00:00:00.0000005Z'", "'2024-01-01 01:00:00+01:00'"},
	"tm": {"'12:00'", "'23:59:59.9999995'"},
	"x":  {"X''", "X'61'", "X'6100'", "X'FF'"},
}

const filtered = "s string; i int64; f float64; r float64; d decimal(5,2); b bool; dt date; ts timestamp; tm time; x bytes"

func (f *fixture) filteredRows() array.RecordReader {
	nan := `"NaN"`
	if f.kind == mySQL {
		nan = "1e308"
	}
	return f.rows(filtered,
		`"a", 2, 0, 0.5, "1.50", true, "2024-01-01", "2024-01-01T00:00:00Z", "12:00:00", ""`,
		`"A", 3, 0.1, 0.100000001490116119384765625, "1.51", false, "2024-01-02", "2024-01-01T00:00:00.000001Z", "23:59:59.999999", "YQ=="`,
		`"a ", -2, 9007199254740992, 1, "-999.99", true, "0001-01-01", "2023-12-31T23:59:59Z", "00:00:00", "YQA="`,
		`"é", "9007199254740992", `+nan+`, 0, "999.99", false, "9999-12-31", "2030-01-01T00:00:00Z", "12:00:01", "/w=="`,
		`"a\\", -3, -1, 2, "0", true, "2024-01-01", "2024-01-01T00:00:00Z", "11:00:00", "QQ=="`,
		`"É!%", 0, 0.5, 2, "0", true, "2024-01-01", "2024-01-01T00:00:00Z", "11:00:00", "YSA="`,
		strings.Repeat("null, ", 9)+"null")
}

// The table has the collation and the types that are least like a filter's.
func TestAFilterMeansTheSameInEachDatabase(t *testing.T) {
	types := map[string][3]string{
		duckDB:     {"varchar COLLATE NOCASE", "timestamptz", "blob"},
		postgreSQL: {`text COLLATE "en-x-icu"`, "timestamptz", "bytea"},
		mySQL:      {"varchar(9) COLLATE utf8mb4_general_ci", "timestamp(6) NULL", "varbinary(9)"},
	}
	texts := []string{"s LIKE 'a%'", "s LIKE '_'", `s LIKE 'a\'`, "s LIKE '%!%'", "s LIKE '_!#%' ESCAPE '#'", "s ILIKE 'é%'", "s ILIKE 'q'", "s ILIKE 'a' OR i = 0", "s ILIKE 'a' AND i = 3"}
	for name, values := range literals {
		texts = append(texts, name+" IS NULL", name+" IN ("+strings.Join(values, ", ")+")", name+" IN (NULL, "+values[1]+")", name+" > NULL")
		for _, value := range values {
			texts = append(texts, name+" = "+value, name+" < "+value, name+" <= "+value, name+" <> "+value)
		}
	}
	slices.Sort(texts)
	each(t, everyKind, func(f *fixture) {
		own := types[f.kind]
		f.sql(fmt.Sprintf("CREATE TABLE t (s %s, i bigint, f float8, r float4, d decimal(5,2), b boolean, dt date, ts %s, tm %s, x %s)",
			own[0], own[1], map[bool]string{true: "time", false: "time(6)"}[f.kind == duckDB], own[2]))
		f.do(effects.AppendRows{Table: "t", Rows: f.filteredRows()})
		run := f.begin()
		for i, text := range texts {
			filter, err := connector.ParseFilter(text)
			f.must(err)
			for _, filter := range []connector.Filter{filter, connector.Not(filter)} {
				want := f.matching(filter)
				if got, err := f.readIn(run, connector.Scan{Source: "t", Where: filter}); err != nil || !slices.Equal(got, want) {
					f.Errorf("%s: got %q, %v\nwant %q", filter, got, err, want)
				}
				if i%16 != 0 && !strings.Contains(text, "LIKE") {
					continue
				}
				plan, err := f.Preview(f.Context(), effects.DeleteRows{Table: "t", Where: filter})
				if err != nil {
					f.wantError(err, connector.ErrUnsupported, "cannot test")
				} else if got := plan.Items[0].Changes[0].Deleted; got != int64(len(want)) {
					f.Errorf("%s deletes %d rows, want %d", filter, got, len(want))
				}
			}
		}
	})
}

func (f *fixture) matching(filter connector.Filter) []string {
	rows := f.filteredRows()
	defer rows.Release()
	rows.Next()
	where, err := predicate.Bind(filter, rows.Schema())
	f.must(err)
	selected, err := where.Select(pool.Allocator, rows.RecordBatch())
	f.must(err)
	return f.sorted(arrowtest.Reader(f, rows.Schema(), column.TakeBatch(pool.Allocator, rows.RecordBatch(), selected)))
}

func TestAFilterAndALimitAreLeftToTheDatabase(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.do(effects.CreateTable{Table: "t", Rows: crowd(5000)})
		for _, scan := range []connector.Scan{
			{Limit: 3}, {Where: connector.Lt("id", 2.5)},
			{Where: connector.And(connector.HasPrefix("name", "person"), connector.In("id", 1, 2, 3), connector.Match{Column: "name", Pattern: "P%", IgnoreCase: true})},
		} {
			scan.Source = "t"
			reader, err := f.begin().Read(f.Context(), scan)
			f.must(err)
			if rows := f.sorted(reader); len(rows) != 3 || reader.Stats().BytesRead > 5000 {
				f.Errorf("%+v gives %d rows for %d bytes", scan, len(rows), reader.Stats().BytesRead)
			}
		}
	})
}

func TestAFilterOnAUnionViewKeepsItsQuotes(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		quoted := person{1, `it's a \`}
		f.do(effects.CreateTable{Table: "t", Rows: people(quoted, bob)})
		f.sql("CREATE VIEW v AS SELECT * FROM t UNION SELECT * FROM t")
		if rows, err := f.read(connector.Scan{Source: "v", Where: connector.Eq("name", quoted.Name)}); len(rows) != 1 {
			f.Errorf("the filter finds %q, %v", rows, err)
		}
	})
}
