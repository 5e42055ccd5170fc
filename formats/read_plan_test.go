package formats_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestAScanEqualsAFullReadThatIsFilteredAndProjected(t *testing.T) {
	for seed := range 300 {
		r := arrowtest.New(t, seed)
		schema := r.NativeSchema()
		table := &fakeTable{layout: formats.Layout{Schema: schema, Rows: -1}, batches: r.Batches(schema, r.IntN(60))}
		tested := r.IntN(schema.NumFields())
		scan := connector.Scan{Native: r.IntN(2) == 0}
		all, err := read(t, table, scan, connector.RunOptions{Threads: 1})
		if err != nil {
			t.Fatal(err)
		}
		order := r.Perm(schema.NumFields())[:r.IntN(schema.NumFields()+1)]
		scan.Columns, scan.Where, scan.Limit = []string{}, connector.IsNotNull(schema.Field(tested).Name), r.Int64N(40)
		for _, i := range order {
			scan.Columns = append(scan.Columns, schema.Field(i).Name)
		}
		var want []string
		for _, row := range all {
			if cells := strings.Split(row, " | "); cells[tested] != "NULL" && (scan.Limit == 0 || len(want) < int(scan.Limit)) {
				var picked []string
				for _, i := range order {
					picked = append(picked, cells[i])
				}
				want = append(want, strings.Join(picked, " | "))
			}
		}
		got, err := read(t, table, scan, connector.RunOptions{Threads: 1 + r.IntN(8)})
		if err != nil {
			t.Fatal(err)
		}
		arrowtest.EqualRows(t, want, got)
	}
}

func TestDescribe(t *testing.T) {
	layout := formats.Layout{
		Schema: arrow.NewSchema([]arrow.Field{
			{Name: "amount", Type: arrow.PrimitiveTypes.Int32}, {Name: "wait", Type: arrow.FixedWidthTypes.MonthInterval},
			{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ns}, {Name: "twin", Type: arrow.Null}, {Name: "twin", Type: arrow.Null},
		}, nil),
		Options: formats.Options{Columns: connector.Columns{{Name: "at", Type: connector.Timestamp}}},
	}
	for _, c := range []struct {
		scan connector.Scan
		kind error
		want string
	}{
		{connector.Scan{Columns: []string{"at", "amount"}}, nil, "[at: type=timestamp[ns, tz=UTC], nullable amount: type=int64, nullable]"},
		{connector.Scan{Columns: []string{"amount", "wait"}, Native: true}, nil, "[amount: type=int32 wait: type=month_interval]"},
		{connector.Scan{Columns: []string{}, Where: connector.IsNull("wait")}, nil, "[]"},
		{connector.Scan{}, connector.ErrUnsupported, `column "wait"`},
		{connector.Scan{Columns: []string{"amuont"}}, connector.ErrNotFound, `did you mean "amount"?`},
		{connector.Scan{Columns: []string{}, Where: connector.Eq("Amount", 1)}, connector.ErrNotFound, `did you mean "amount"?`},
		{connector.Scan{Columns: []string{"at", "at"}}, connector.ErrInvalid, "twice"},
		{connector.Scan{Columns: []string{"twin"}}, connector.ErrInvalid, "2 columns are named"},
		{connector.Scan{Limit: -1}, connector.ErrInvalid, "negative"},
	} {
		d, err := formats.Describe(&fakeTable{layout: layout}, c.scan, origin)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(d.Schema.Fields())
		}
		if !errors.Is(err, c.kind) || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s, want %s", c.scan, got, c.want)
		}
	}
}

func TestDeclaredColumns(t *testing.T) {
	for _, c := range []struct {
		declared connector.Column
		scan     connector.Scan
		want     string
	}{
		{connector.Column{Name: "x", Type: connector.Decimal(3, 1)}, connector.Scan{}, "[9.0 10.0 2.5 3.0] <nil>"},
		{connector.Column{Name: "x", Type: connector.Int64}, connector.Scan{}, `[9 10] t.fake: column "x": "2.5": it does not fit int64`},
		{connector.Column{Name: "x", Type: connector.Int64}, connector.Scan{Where: connector.Ne("x", 9)}, `[10] t.fake: column "x": "2.5": it does not fit int64`},
		{connector.Column{Name: "x", Type: connector.Int64}, connector.Scan{Limit: 2}, "[9 10] <nil>"},
		{connector.Column{Name: "x", Type: connector.String}, connector.Scan{Native: true, Where: connector.Lt("x", "2")}, "[10] <nil>"},
		{connector.Column{Name: "x", Type: connector.Date}, connector.Scan{}, `[] t.fake: column "x": float64 cannot be converted to date, its declared type`},
		{connector.Column{Name: "id", Type: connector.Date}, connector.Scan{}, `[] t.fake: a declared column cannot be read: no column is named "id"; the columns are ["x"]`},
	} {
		table := tableOf(t, arrow.PrimitiveTypes.Float64, `[9]`, `[10, 2.5, 3]`)
		table.layout.Options.Columns = connector.Columns{c.declared}
		rows, err := read(t, table, c.scan, connector.RunOptions{})
		if got := fmt.Sprint(rows, err); got != c.want || err != nil && !errors.Is(err, connector.ErrParse) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestStatisticsInAnotherOrderAreIgnored(t *testing.T) {
	table := tableOf(t, arrow.PrimitiveTypes.Int32)
	bounds := func(int) formats.Bounds {
		return formats.Bounds{Min: arrowtest.FromJSON(t, arrow.PrimitiveTypes.Int32, `[1]`), Max: arrowtest.FromJSON(t, arrow.PrimitiveTypes.Int32, `[10]`)}
	}
	for declared, where := range map[connector.Type]connector.Filter{connector.String: connector.Eq("x", "5"), connector.Int64: connector.Eq("x", 50)} {
		table.layout.Options.Columns = connector.Columns{{Name: "x", Type: declared}}
		if _, err := read(t, table, connector.Scan{Where: where, Limit: 1}, connector.RunOptions{}); err != nil {
			t.Fatal(err)
		}
		if may := table.request.MayMatch(1, bounds)[0]; may != (declared == connector.String) || table.request.Limit != 0 {
			t.Errorf("%s: may match: %v; the limit hinted is %d", where, may, table.request.Limit)
		}
	}
}
