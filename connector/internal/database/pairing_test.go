package database_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// serial declares a primary key that the database fills in.
func (f *fixture) serial() string {
	switch f.kind {
	case duckDB:
		f.sql("CREATE SEQUENCE IF NOT EXISTS ids")
		return "bigint PRIMARY KEY DEFAULT nextval('ids')"
	case postgreSQL:
		return "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
	}
	return "bigint AUTO_INCREMENT PRIMARY KEY"
}

// onDelete returns the action of a foreign key, where the database has any.
func (f *fixture) onDelete(action string) string {
	if f.kind == duckDB {
		return ""
	}
	return " ON DELETE " + action
}

func (f *fixture) wantCounts(item effects.Item, deleted, updated, appended int64) {
	f.Helper()
	if want := (effects.RowChanges{Path: item.Table, Deleted: deleted, Updated: updated, Appended: appended}); !slices.Equal(item.Changes, []effects.RowChanges{want}) {
		f.Errorf("the plan has %+v, want %+v", item.Changes, want)
	}
}

func (f *fixture) wantRowLosses(item effects.Item, want ...string) {
	f.Helper()
	var got []string
	for _, loss := range item.Losses {
		got = append(got, loss.String())
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Errorf("the plan has the losses %q, want %q", got, want)
	}
}

// wantSome compares some columns of a table, which are declared as for rows.
func (f *fixture) wantSome(table, columns string, rows ...string) {
	f.Helper()
	scan := connector.Scan{Source: table}
	for declared := range strings.SplitSeq(columns, "; ") {
		scan.Columns = append(scan.Columns, strings.Fields(declared)[0])
	}
	got, err := f.read(scan)
	f.must(err)
	if want := f.sorted(f.rows(columns, rows...)); !slices.Equal(got, want) {
		f.Errorf("%s has %q, want %q", table, got, want)
	}
}

func TestPairedRowsKeepTheirChildrenAndOtherColumns(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE customers (id "+f.serial()+", code varchar(9) NOT NULL UNIQUE, email varchar(9) UNIQUE, city text, note text)",
			"CREATE TABLE orders (customer bigint, FOREIGN KEY (customer) REFERENCES customers (id)"+f.onDelete("CASCADE")+")",
			"INSERT INTO customers (code, email, city, note) VALUES ('a', 'a@', 'x', 'vip'), ('b', 'b@', 'x', NULL)", "INSERT INTO orders VALUES (1)")
		const columns = "code string; email string; city string"
		for i, e := range []effects.ReplaceRows{
			{Key: []string{"code"}},
			{Key: []string{"code"}, All: true, KeepColumns: true},
			{Match: []string{"code", "email", "city"}, All: true, KeepColumns: true},
			{Match: []string{"code", "email", "city"}, Where: connector.Gt("city", "")},
		} {
			city := fmt.Sprintf(`"city %d"`, i)
			e.Table, e.Rows = "customers", f.rows(columns, `"a", "a@", `+city, fmt.Sprintf(`"b", "b%d@", "x"`, i))
			item := f.do(e)
			f.wantCounts(item, 0, 2, 0)
			f.wantRowLosses(item)
			f.wantSome("customers", "id int64; city string; note string", `1, `+city+`, "vip"`, `2, "x", null`)
			f.wantSome("orders", "customer int64", "1")
		}

		// The new row takes the address that the deleted one frees.
		item := f.do(effects.ReplaceRows{Table: "customers", Key: []string{"code"}, Where: connector.Gt("city", ""), Rows: f.rows(columns, `"c", "b3@", "z"`, `"a", "a@", "y"`)})
		f.wantCounts(item, 1, 1, 1)
		f.wantSome("customers", "code string; email string; note string", `"a", "a@", "vip"`, `"c", "b3@", null`)
		wantSamples := []effects.Sample{
			{Role: effects.Deleted, Row: `{"id":2,"code":"b","email":"b3@","city":"x","note":null}`},
			{Role: effects.Updated, Row: `{"id":1,"code":"a","email":"a@","city":"city 3","note":"vip"}`},
			{Role: effects.Set, Row: `{"code":"a","email":"a@","city":"y"}`},
			{Role: effects.Appended, Row: `{"code":"c","email":"b3@","city":"z"}`},
		}
		if !slices.Equal(item.Samples, wantSamples) {
			f.Errorf("the samples are %q, want %q", item.Samples, wantSamples)
		}
		f.do(effects.ReplaceRows{Table: "customers", Rows: f.rows(columns, `"d", null, null`)})
		f.wantSome("customers", "code string", `"a"`, `"c"`, `"d"`)
	})
}

func TestMatchPairsRepeatedRowsByContent(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for i, id := range []string{"", "id " + f.serial() + ", "} {
			table := fmt.Sprint("mirror", i)
			f.sql("CREATE TABLE "+table+" ("+id+"name varchar(9), size double precision, tags json, file text, note text)",
				"INSERT INTO "+table+` (name, size, tags, file, note) VALUES ('a', 0.1, '[1]', 'old', NULL), ('a', 0.1, '[1]', 'old', 'twin'),
				('b', NULL, NULL, 'old', 'nulls'), ('c', 1, NULL, 'old', 'case'), ('d', 1, NULL, 'old', 'same'), ('d', 1, NULL, 'old', 'same'), ('b', NULL, NULL, 'other', 'apart')`)
			item := f.do(effects.ReplaceRows{Table: table, Where: connector.Eq("file", "old"), Match: []string{"name", "size", "tags"},
				Rows: f.rows("name string; size float64; tags json; file string", `"a", 0.1, "[1]", "new"`, `"b", null, null, "new"`, `"b", null, null, "newer"`,
					`"C", 1, null, "new"`, `"d", 1, null, "new"`, `"d", 1, null, "new"`, `"d", 1, null, "new"`)})
			f.wantCounts(item, 2, 4, 3)
			f.wantRowLosses(item, `1 value in the column "note" of `+table)
			f.wantSome(table, "name string; file string; note string", `"a", "new", "twin"`, `"b", "new", "nulls"`, `"b", "newer", null`, `"b", "other", "apart"`,
				`"C", "new", null`, `"d", "new", "same"`, `"d", "new", "same"`, `"d", "new", null`)
		}
	})
}

func TestMatchPairsByANullableUniqueKey(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (email varchar(9) UNIQUE, city text, note text)", "INSERT INTO t VALUES ('a@', 'x', 'by key'), (NULL, 'y', 'by content'), (NULL, 'z', NULL)")
		item := f.do(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Match: []string{"email", "city"},
			Rows: f.rows("email string; city string", `"a@", "moved"`, `null, "y"`)})
		f.wantCounts(item, 1, 2, 0)
		f.wantSome("t", "city string; note string", `"moved", "by key"`, `"y", "by content"`)
	})
}

func TestPairingWhileColumnsChange(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (k bigint, v bigint, note text)", "INSERT INTO t VALUES (1, 5, 'kept'), (2, 6, NULL)")
		item := f.do(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Match: []string{"k", "v", "w"},
			Alter: []effects.ColumnChange{{Name: "v", To: connector.Float64}, {Name: "w", To: connector.String}, {Name: "stamp", To: connector.Int64}},
			Rows:  f.rows("k int64; v float64; w string; stamp int64", `1, 5, null, 7`, `2, 2.5, "w", 7`)})
		f.wantCounts(item, 1, 1, 1)
		f.wantSome("t", "k int64; v float64; stamp int64; note string", `1, 5, 7, "kept"`, `2, 2.5, 7, null`)

		item = f.do(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Key: []string{"k"},
			Alter: []effects.ColumnChange{{Name: "v", To: connector.Date}}, Rows: f.rows("k int64; v date; w string; stamp int64", `1, "2024-03-25", null, 8`)})
		f.wantCounts(item, 1, 1, 0)
		f.wantSome("t", "k int64; v date; note string", `1, "2024-03-25", "kept"`)

		item = f.do(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Key: []string{"v"},
			Alter: []effects.ColumnChange{{Name: "v", To: connector.Int64}}, Rows: f.rows("k int64; v int64; w string; stamp int64", `1, 3, null, 9`)})
		f.wantCounts(item, 1, 0, 1)
		f.wantRowLosses(item, `1 value in the column "note" of t`)
	})
}

func TestKeyNeedNotBeUniqueInTheDatabase(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (name varchar(9), n bigint)")
		upsert := func(rows ...string) effects.ReplaceRows {
			return effects.ReplaceRows{Table: "t", Key: []string{"name"}, Rows: f.rows("name string; n int64", rows...)}
		}
		intoEmpty := f.preview(upsert(`"a", 0`))
		f.sql("INSERT INTO t VALUES ('a', 1), ('b', 1), ('b', 2)")
		_, err := f.Apply(f.Context(), intoEmpty)
		f.wantError(err, connector.ErrConflict, "another writer")

		f.wantRefused(upsert(`"b", 3`), connector.ErrInvalid, "several rows of the table")
		f.wantCounts(f.do(upsert(`"a", 1`, `"A", 4`)), 0, 1, 1)
		f.wantSome("t", "name string; n int64", `"a", 1`, `"A", 4`, `"b", 1`, `"b", 2`)
	})
}

func TestEditsFreeKeysAndConflict(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint PRIMARY KEY, name text, note text)", "INSERT INTO t VALUES (1, 'x', 'lost'), (2, 'y', 'kept'), (3, 'y', NULL)")
		effect := func() effects.ReplaceRows {
			return effects.ReplaceRows{Table: "t", Rows: people(ada), Edits: []effects.RowEdit{
				{Match: []string{"id"}, Rows: people(bob, person{9, "nobody"})},
				{Match: []string{"name"}, Delete: true, Rows: f.rows("name string", `"x"`)},
			}}
		}
		plan := f.preview(effect())
		f.sql("UPDATE t SET note = 'changed' WHERE id = 2")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "another writer")

		item := f.do(effect())
		f.wantCounts(item, 1, 1, 1)
		f.wantRowLosses(item, `1 value in the column "note" of t`)
		f.wantSome("t", "id int64; name string; note string", `1, "ada", null`, `2, "bob", "changed"`, `3, "y", null`)
	})
}

func TestExplicitValuesAdvanceSequences(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id " + f.serial() + ", name text)")
		f.do(effects.AppendRows{Table: "t", Rows: people(ada, person{40, "far"})})
		f.sql("INSERT INTO t (name) VALUES ('next')", "DELETE FROM t WHERE id > 39")
		f.do(effects.UpsertRows{Table: "t", Rows: people(ada, bob)})
		f.sql("INSERT INTO t (name) VALUES ('last')")
		f.wantSome("t", "id int64; name string", `1, "ada"`, `2, "bob"`, `42, "last"`)
	})
}

func TestMatchDoesNotTakeAKeyForTheContentOfAnotherRow(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (code bigint UNIQUE, n bigint, note text)", "INSERT INTO t VALUES (NULL, 5, NULL)")
		item := f.do(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Match: []string{"n"}, Rows: f.rows("code int64; n int64", "5, 7")})
		f.wantCounts(item, 1, 0, 1)
		f.wantSome("t", "code int64; n int64", "5, 7")
	})
}

func TestNamesAndDefaultsStayText(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		const table, key, value, note = `50%s'`, `k%d`, `v%"'`, `%[1]s`
		f.sql(`CREATE TABLE "50%s'" ("k%d" bigint PRIMARY KEY, "v%""'" bigint, "%[1]s" varchar(9) DEFAULT '100%s''')`,
			`INSERT INTO "50%s'" ("k%d", "v%""'") VALUES (1, 1), (2, 2), (3, 3), (4, 4)`, `UPDATE "50%s'" SET "%[1]s" = 'own' WHERE "k%d" = 3`)
		item := f.do(effects.ReplaceRows{Table: table, Where: connector.Lt(key, 4), Match: []string{value},
			Alter: []effects.ColumnChange{{Name: value, To: connector.Float64}},
			Edits: []effects.RowEdit{{Match: []string{key}, Rows: f.rows(key+" int64; "+value+" float64", "4, 4.5")}},
			Rows:  f.rows(key+" int64; "+value+" float64", "1, 1.5", "5, 5.5")})
		f.wantCounts(item, 2, 2, 1)
		f.wantRowLosses(item, `1 value in the column "`+note+`" of `+table)
		f.wantSome(table, key+" int64; "+value+" float64; "+note+" string", `1, 1.5, "100%s'"`, `4, 4.5, "100%s'"`, `5, 5.5, "100%s'"`)
	})
}
