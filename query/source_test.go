package query_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestReaders(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{
		"in/a.csv": "id,v\n1,007\n", "in/b.csv": "id,w\n2,x\n", "odd.txt": "title\na;b\n1,5;NA\n", "bare.dat": "1\t02/03/2024\n",
		"rows.json": `[{"a": 1, "b": {"c": [1, 2]}}]`, "star/*.csv": "n\n1\n", "star/other.csv": "n\n2\n",
		"cases.csv": "a,A\n1,2\n", "hive/y=2025/a.csv": "n\n1\n",
	})
	p.opts.Params = query.Params{"name": "*", "glob": "in/*.csv", "dir": "in"}
	for program, want := range map[string]string{
		`SELECT a.v FROM 'in/a.csv'`:                                                    "v; 007",
		`FROM 'in/a.csv', 'in/b.csv'`:                                                   "id,v,id_1,w; 1,007,2,x",
		`FROM read_csv('hive/*/*.csv', hive_partitioning = true)`:                       "n,y; 1,2025",
		`FROM "in/a.csv"`:                                                               "id,v; 1,007",
		`FROM read_csv('in/*.csv', union_by_name = true)`:                               "id,v,w; 1,007,; 2,,x",
		`FROM read_csv_auto('in/b.csv', filename = true)`:                               "id,w,filename; 2,x,in/b.csv",
		`SELECT _file, _line FROM '{{ dir }}/a.csv'`:                                    "_file,_line; in/a.csv,2",
		`SELECT typeof(id) t FROM read_csv('in/a.csv', all_varchar = true)`:             "t; VARCHAR",
		`SELECT typeof(id) t FROM read_csv('in/a.csv', types = {'id': 'DECIMAL(4,1)'})`: "t; DECIMAL(4,1)",
		`FROM read_csv('odd.txt', delim = ';', skip = 1, header = true, decimal_separator = ',', nullstr = ['NA'])`:       "a,b; 1.5,",
		`FROM read_csv('bare.dat', sep = '\t', header = false, columns = {n: 'INT', d: 'DATE'}, dateformat = '%d/%m/%Y')`: "n,d; 1,2024-03-02",
		`SELECT a, b->>'$.c[1]' AS c FROM read_json_auto('rows.json')`:                                                    "a,c; 1,2",
		`FROM read_json('rows.json', columns = {a: 'BIGINT'})`:                                                            "a; 1",
		`SELECT file FROM glob('in/**/*') ORDER BY file`:                                                                  "file; in/a.csv; in/b.csv",
		`SELECT count(*) n FROM local.files`:                                                                              "n; 9",
		`SELECT count(*) n FROM glob(@glob)`:                                                                              "n; 2",
		`FROM glob('star/' || @name || '.csv')`:                                                                           "file; star/*.csv",
		`FROM 'star/{{ name }}.csv'`:                                                                                      "n; 1",
		`FROM LIST_FILES(local, glob => '{{dir}}/a*') f JOIN local.contents c USING (resource, version) |> SELECT c.media_type, c.content.resource`: "media_type,resource; text/csv,in/a.csv",
	} {
		p.want(program, want)
	}
	p.refuses("FROM read_csv('in/a.csv', ignore_errors = true)", connector.ErrUnsupported, "ignore_errors")
	p.refuses("FROM read_csv('in/a.csv', types = {nope: 'INT'})", connector.ErrParse, "nope")
	p.refuses("FROM read_parquet('in/a.csv')", connector.ErrParse, "in/a.csv")
	p.refuses("FROM 'cases.csv'", connector.ErrUnsupported, `"a" and "A"`)
	p.refuses("FROM 'missing.csv'", connector.ErrNotFound, "missing.csv")
	p.refuses("FROM '../out.csv'", connector.ErrOutsideRoot, "out.csv")
}

func TestCheck(t *testing.T) {
	p := shop(t)
	p.refuses("FROM local.ordres", connector.ErrNotFound, `did you mean "orders"`)
	p.refuses("FROM locl.orders", connector.ErrNotFound, `did you mean "local"`)
	p.refuses("SELECT nope FROM local.orders", connector.ErrInvalid, "nope")
	p.refuses("SELECT 1 +", connector.ErrInvalid, "Parser Error")
	p.refuses("SELECT ?", connector.ErrInvalid, "needs a name")
	if stats := p.prepare("FROM local.orders").Stats(); stats != (connector.Stats{}) {
		t.Errorf("the check has read %+v", stats)
	}
}

func TestParameters(t *testing.T) {
	p := shop(t)
	p.opts.Params = query.Params{
		"id": "12", "hostile": "x'); DROP TABLE t; -- {{ id }}", "ids": []int{10, 13}, "none": nil, "n": 2, "price": connector.Number("5.50"),
		"at": time.Date(2024, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600)), "raw": []byte{0, 255}, "day": "2024-01-02", "wait": time.Hour, "f": 0.1,
	}
	p.want("SELECT id FROM orders WHERE id > @id", "id; 13")
	p.want("SELECT id FROM orders WHERE id IN {{ ids }} AND amount = $price LIMIT @n", "id; 10")
	p.want("SELECT @hostile AS a, '<{{hostile}}>' AS b, r'{{ id }}' AS c", "a,b,c; x'); DROP TABLE t; -- {{ id }},<x'); DROP TABLE t; -- {{ id }}>,{{ id }}")
	p.want("SELECT @at a, hex(@raw) b, @none c, @f d", "a,b,c,d; 2024-01-02T02:04:05.000000006Z,00FF,,0.1")
	p.want("SELECT DATE '{{ day }}' + INTERVAL @n DAY + @wait AS t", "t; 2024-01-04T01:00:00")
	p.refuses("SELECT @idd", connector.ErrInvalid, `did you mean "id`)
}

// A remote is a connector that is not local, and notes what it is asked for.
type remote struct {
	connector.Connector
	connector.Run
	scans []string
}

func (r *remote) Close() error { return nil }

func (r *remote) Begin(context.Context, connector.RunOptions) (connector.Run, error) { return r, nil }

func (r *remote) Describe(_ context.Context, scan connector.Scan) (connector.Description, error) {
	r.scans = append(r.scans, scan.Source+scan.Path)
	return connector.Description{Schema: connector.Columns{{Name: "n", Type: connector.Int64}}.Schema()}, nil
}

func (r *remote) Read(context.Context, connector.Scan) (*connector.Reader, error) {
	panic("no rows today")
}

func TestOtherConnector(t *testing.T) {
	p, dest := shop(t), new(remote)
	p.opts.Connections["dest"], p.opts.Default = dest, "dest"
	p.fails("FROM dest.public.t, 'bucket//a b/../*.csv', local.log", connector.ErrInvalid, "no rows today")
	if want := []string{"public.t", "bucket//a b/../*.csv"}; !slices.Equal(dest.scans, want) {
		t.Errorf("got %q, want %q", dest.scans, want)
	}
	p.refuses("CREATE TABLE dest.public.t AS SELECT 1", connector.ErrUnsupported, "can only be read")
}

func TestErrorsOfASourceKeepTheirType(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"bad.csv": "n\n" + strings.Repeat("1\n", 700_000) + "x\n"})
	for _, program := range []string{"FROM 'bad.csv' WHERE n + 1 = 0", "SELECT sum(n) FROM 'bad.csv'", "FROM 'bad.csv' |> SERIALIZE csv"} {
		_, err := p.try(program)
		if fault, ok := errors.AsType[*connector.ParseError](err); !ok || fault.Line != 700_002 || fault.Cell != "x" || errors.Is(err, connector.ErrInvalid) {
			t.Errorf("%s: got %v", program, err)
		}
	}
	p.fails("SELECT CASE WHEN n > 900000 THEN error('late') END FROM range(1000000) t(n) WHERE n % 100 = 0", connector.ErrInvalid, "late")
	p.opts.Run.Limits.Rows = 10
	p.fails("SELECT count(*) FROM 'bad.csv'", connector.ErrLimit, "10")
}

func TestPinning(t *testing.T) {
	p := shop(t)
	program := p.prepare("SELECT what FROM log")
	p.apply("SELECT 2 AS n, 'later' AS what |> EFFECT STORE local.log")
	rows, err := program.Rows(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for what, err := range connector.Rows[string](rows) {
		got += fmt.Sprint(what, err)
	}
	if got != "start<nil>" {
		t.Errorf("got %s", got)
	}
	_, err = program.Rows(t.Context())
	p.wantError(err, connector.ErrInvalid, "a second run", "only once")
}

func TestAParameterIsNotRounded(t *testing.T) {
	p := shop(t)
	p.opts.Params = query.Params{"half": "10.6", "fine": "5.504", "cents": "5.500"}
	for _, condition := range []string{"id = @half", "id IN (@half, 1)", "id BETWEEN 1 AND @half", "amount >= @fine", "id = '{{ half }}'"} {
		p.refuses("FROM orders |> WHERE "+condition+" |> EFFECT DELETE local.orders ID id", connector.ErrInvalid, "would be rounded")
	}
	p.want("SELECT id FROM orders WHERE amount = @cents AND status <> @half", "id; 10")
	p.want("SELECT id FROM orders WHERE id < @half::DECIMAL(18, 6)", "id; 10")
	p.want("SELECT id FROM orders WHERE id = @half::INT AND id = CAST(@half AS BIGINT)", "id; 11")
}
