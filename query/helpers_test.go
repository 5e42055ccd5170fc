package query_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a folder, and the options that reach it as "local".
type fixture struct {
	*localtest.Fixture
	t    *testing.T
	opts query.Options
}

func newFixture(t *testing.T, tables map[string]local.Table, files localtest.Files) *fixture {
	mem := arrowtest.Allocator(t)
	f := localtest.New(t, local.Config{Tables: tables}, files)
	return &fixture{f, t, query.Options{Connections: connector.Connections{"local": f.Conn}, Run: connector.RunOptions{Allocator: mem}}}
}

// A dirtyAllocator fills new memory with ones. The default allocator recycles memory, and does not zero it either.
type dirtyAllocator struct{ memory.Allocator }

func (a dirtyAllocator) Allocate(size int) []byte {
	b := a.Allocator.Allocate(size)
	for i := range b {
		b[i] = 0xFF
	}
	return b
}

type order struct {
	ID, CustomerID int64
	Status         string
	Amount         connector.Number `berth:"amount,decimal(10,2)"`
}

// shop has the tables of the specification.
func shop(t *testing.T) *fixture {
	p := newFixture(t, map[string]local.Table{
		"orders": {Path: "orders.parquet", Key: []string{"id"}},
		"customers": {Path: "customers.csv", Key: []string{"id"}, Options: formats.Options{Columns: connector.Columns{
			{Name: "id", Type: connector.Int64}, {Name: "name", Type: connector.String}, {Name: "segment", Type: connector.String},
		}}},
		"customer_segments": {Path: "out/customer_segments.parquet", Key: []string{"id"}},
		"log":               {Path: "log.csv"},
	}, localtest.Files{
		"customers.csv": "id,name,segment,notes\n1,Ada,retail,buys weekly\n2,Bo,trade,buys pallets\n3,Cy,retail,\n",
		"log.csv":       "n,what\n1,start\n",
	})
	localtest.Store(p.Fixture, "orders", []order{
		{10, 1, "open", "5.50"}, {11, 2, "open", "100.00"}, {12, 3, "open", "0.25"}, {13, 1, "paid", "7.00"},
	})
	return p
}

// try returns the result of a program: its names and then each row, separated by semicolons.
func (p *fixture) try(program string) (string, error) {
	rows, err := query.Read(p.t.Context(), program, p.opts)
	if err != nil {
		return "", err
	}
	defer rows.Release()
	columns, _ := connector.ColumnsOf(rows.Schema())
	lines := []string{strings.Join(columns.Names(), ",")}
	for rows.Next() {
		cells := make([][]string, rows.RecordBatch().NumRows())
		for _, arr := range rows.RecordBatch().Columns() {
			text, err := render.Text(arr)
			if err != nil {
				return "", err
			}
			for row := range cells {
				cells[row] = append(cells[row], string(text(nil, row)))
			}
		}
		for _, row := range cells {
			lines = append(lines, strings.Join(row, ","))
		}
	}
	return strings.Join(lines, "; "), rows.Err()
}

func (p *fixture) want(program, want string) {
	p.t.Helper()
	if got, err := p.try(program); err != nil || got != want {
		p.t.Errorf("%s\n got %s, %v\nwant %s", program, got, err, want)
	}
}

func (p *fixture) wantError(err, kind error, program, message string) {
	p.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), message) {
		p.t.Errorf("%s\n got %v\nwant %v with %q", program, err, kind, message)
	}
}

// fails checks that a program fails, either at Prepare or while it runs.
func (p *fixture) fails(program string, kind error, message string) {
	p.t.Helper()
	_, err := p.try(program)
	p.wantError(err, kind, program, message)
}

// refuses checks that a program fails at Prepare.
func (p *fixture) refuses(program string, kind error, message string) {
	p.t.Helper()
	prepared, err := query.Prepare(p.t.Context(), program, p.opts)
	if err == nil {
		prepared.Close()
	}
	p.wantError(err, kind, program, message)
}

func (p *fixture) preview(program string) *effects.Plan {
	p.t.Helper()
	plan, err := query.Preview(p.t.Context(), program, p.opts)
	if err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
	return plan
}

func (p *fixture) apply(program string) {
	p.t.Helper()
	if _, err := p.Apply(p.t.Context(), p.preview(program)); err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
}

func (p *fixture) prepare(program string) *query.Program {
	p.t.Helper()
	prepared, err := query.Prepare(p.t.Context(), program, p.opts)
	if err != nil {
		p.t.Fatalf("%s: %v", program, err)
	}
	p.t.Cleanup(func() { prepared.Close() })
	return prepared
}
