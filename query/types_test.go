package query_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

// A batchConnector is a connector whose every table is the same batches.
type batchConnector struct {
	remote
	table formats.Table
}

func newBatchConnector(schema *arrow.Schema, batches []arrow.RecordBatch) *batchConnector {
	return &batchConnector{table: formats.FromBatches(schema, func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			for _, batch := range batches {
				if batch.Retain(); !yield(batch, nil) {
					return
				}
			}
		}
	})}
}

func (h *batchConnector) Begin(context.Context, connector.RunOptions) (connector.Run, error) {
	return h, nil
}

func (h *batchConnector) Describe(_ context.Context, scan connector.Scan) (connector.Description, error) {
	return formats.Describe(h.table, scan, connector.Origin{})
}

func (h *batchConnector) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	return formats.Read(ctx, h.table, scan, connector.RunOptions{}, connector.Origin{})
}

func TestTypesSurvive(t *testing.T) {
	columns := connector.Columns{{Name: "small", Type: connector.Decimal(4, 1)}, {Name: "refs", Type: connector.Array(connector.Content)}}
	for i, kind := range arrowtest.Types {
		// Milliseconds come back as microseconds, and wider decimals are refused.
		if kind.Precision() <= 38 && kind.Scale() != 3 {
			columns = append(columns, connector.Column{Name: fmt.Sprint("c", i), Type: kind})
		}
	}
	for seed, program := range []string{"FROM t", "FROM (SELECT *, row_number() OVER () AS n FROM t ORDER BY hash(n)) |> ORDER BY n |> DROP n"} {
		r, schema := arrowtest.New(t, seed), columns.Schema()
		batches := r.Batches(schema, 5000)
		rows, err := query.Read(t.Context(), program, query.Options{
			Connections: connector.Connections{"held": newBatchConnector(schema, batches)}, Run: connector.RunOptions{Allocator: r.Mem},
		})
		if err != nil {
			t.Fatal(err)
		}
		arrowtest.Equal(t, arrowtest.Reader(t, schema, batches...), rows)
	}
}

func TestResultTypes(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"t.csv": "n,wide,ms\n9223372036854775807,1" + strings.Repeat("0", 40) + ",2024-01-02T03:04:05.678Z\n1,1,\n"})
	const table = " FROM read_csv('t.csv', types = {wide: 'DECIMAL(50,2)', ms: 'timestamp(3)'})"
	for expression, want := range map[string]string{
		"sum(n)" + table:  "9223372036854775808",
		"max(ms)" + table: "2024-01-02T03:04:05.678Z",
		"[-1::TINYINT, NULL], 18446744073709551615::UBIGINT, 0.5::FLOAT, -1.5::DECIMAL(4,1)": "[-1,null],18446744073709551615,0.5,-1.5",
		"'f47ac10b-58cc-4372-a567-0e02b2c3d479'::UUID, 'b'::ENUM('a', 'b'), NULL":            "f47ac10b-58cc-4372-a567-0e02b2c3d479,b,",
		"{a: [1, 2]::INT[2], b: MAP {'k': 1.5}}, [['a', 'b', 'c'][2:], NULL, []]":            `{"a":[1,2],"b":{"k":1.5}},[["b","c"],null,[]]`,
		"TIMESTAMPTZ '2024-06-01 23:30:00'::DATE, TIMESTAMPTZ '2024-06-01 12:00:00+02'":      "2024-06-01,2024-06-01T10:00:00Z",
		"'2020-01-01 00:00:00.000000001Z'::TIMESTAMPTZ_NS > TIMESTAMPTZ '2020-01-01'":        "true",
	} {
		got, err := p.try("SELECT " + expression)
		if _, got, _ = strings.Cut(got, "; "); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", expression, got, err, want)
		}
	}
	p.refuses("SELECT wide"+table, connector.ErrUnsupported, `column "wide" is decimal(50,2)`)
	p.refuses("SELECT [INTERVAL 1 DAY] AS gaps", connector.ErrUnsupported, `column "gaps": no column type holds INTERVAL`)
	p.fails("SELECT 'infinity'::DATE AS d", connector.ErrUnsupported, `column "d": no column type holds an infinite date`)
	p.fails("SELECT (1::HUGEINT << 126) + (1::HUGEINT << 125) AS h", connector.ErrUnsupported, "39 digits")
	p.fails("SELECT now()::TIMESTAMPTZ_NS < TIMESTAMPTZ '9999-01-01'", connector.ErrInvalid, "2261")
}

func TestScanKeepsFileOrder(t *testing.T) {
	p := newFixture(t, nil, nil)
	p.opts.Run.Threads = 4
	p.apply("CREATE TABLE local.t AS FROM range(600000) t(n)")
	rows, err := query.Read(t.Context(), "FROM t |> WHERE n % 2 = 0 |> SELECT n // 2", p.opts)
	if err != nil {
		t.Fatal(err)
	}
	var want int64
	for n, err := range connector.Rows[int64](rows) {
		if err != nil || n != want {
			t.Fatalf("got %d, %v; want %d", n, err, want)
		}
		want++
	}
	if want != 300000 {
		t.Errorf("got %d rows", want)
	}
}
