package query_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestTotalsPerSegment(t *testing.T) {
	shop(t).want(`FROM local.orders AS o
JOIN local.customers AS c ON o.customer_id = c.id
|> WHERE o.status = 'open'
|> AGGREGATE COUNT(*) AS orders, SUM(o.amount) AS total GROUP BY c.segment
|> ORDER BY total DESC;`, "segment,orders,total; trade,1,100.00; retail,2,5.75")
}

const classify = "FROM local.customers\n" +
	"|> INFER `model-task:segment.v1` INPUT (name, notes) AS seg\n" +
	"|> WHERE seg.outcome = 'ok'\n" +
	"|> SELECT id, seg.value.segment AS segment\n" +
	"|> EFFECT STORE local.customer_segments;"

func TestClassifyCustomers(t *testing.T) {
	type customer struct {
		Name  string
		Notes *string
	}
	type answer struct{ Segment string }
	p := shop(t)
	p.refuses(classify, connector.ErrNotFound, `"model-task:segment.v1", which the host has not registered`)

	var calls atomic.Int64
	p.opts.Tasks = map[string]query.Task{"model-task:segment.v1": query.NewTask(func(_ context.Context, c customer) (answer, error) {
		if calls.Add(1); c.Notes == nil {
			return answer{}, errors.New("no notes")
		}
		return answer{c.Name + " " + strings.TrimPrefix(*c.Notes, "buys ")}, nil
	})}
	plan := p.preview(classify)
	p.WantFiles("out/**", nil)
	if _, err := p.Apply(t.Context(), plan); err != nil || calls.Load() != 3 {
		t.Fatalf("%v, after %d calls", err, calls.Load())
	}
	p.want("FROM local.customer_segments", "id,segment; 1,Ada weekly; 2,Bo pallets")
	p.want("FROM customers c |> INFER `model-task:segment.v1` INPUT (c.name, NULL::TEXT AS notes) AS s |> LIMIT 1 |> SELECT c.id, s",
		`id,s; 1,{"outcome":"error","value":null,"error":"no notes"}`)
}

func TestTasks(t *testing.T) {
	p := shop(t)
	p.opts.Tasks = map[string]query.Task{
		"double": query.NewTask(func(_ context.Context, n int64) (int64, error) { return 2 * n, nil }),
		"broken": query.NewTask(func(context.Context, int64) (string, error) { panic("boom") }),
	}
	p.want("FROM range(5000) t(n) |> INFER double INPUT (n) AS d |> AGGREGATE SUM(d.value) AS total", "total; 24995000")
	p.fails("FROM range(5) t(n) |> INFER broken INPUT (n) AS d", connector.ErrInvalid, "boom")
	p.fails("FROM customers |> INFER double INPUT (name) AS d", connector.ErrInvalid, "INPUT")
}

// On the locked thread of a callback, resuming the host's coroutine would kill the process.
func TestATaskMayPullFromAnIterator(t *testing.T) {
	next, stop := iter.Pull(slices.Values([]int64{7, 8})) //nolint:forbidigo // A host may.
	defer stop()
	var mu sync.Mutex
	p := shop(t)
	p.opts.Tasks = map[string]query.Task{"ticket": query.NewTask(func(context.Context, int64) (int64, error) {
		mu.Lock()
		defer mu.Unlock()
		n, _ := next()
		return n, nil
	})}
	p.want("FROM range(2) t(n) |> INFER ticket INPUT (n) AS d |> AGGREGATE SUM(d.value) AS total", "total; 15")
}

func TestArchiveInbound(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"inbound/old.csv": "a\n", "inbound/new.csv": "b\n", "inbound/old.txt": "c\n"})
	then := time.Now().Add(-25 * time.Hour)
	for _, name := range []string{"old.csv", "old.txt"} {
		if err := os.Chtimes(filepath.Join(p.Root(), "inbound", name), then, then); err != nil {
			t.Fatal(err)
		}
	}
	const archive = `FROM LIST_FILES(local, glob => r'inbound/*.csv') AS f
|> WHERE f.modified_time < TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 DAY)
|> EFFECT COMMAND local.move TARGET path ID path INPUT (destination = 'archive/' || path);`
	plan := p.preview(archive)
	if len(plan.Items) != 1 || plan.Items[0].ID != "inbound/old.csv" {
		t.Fatalf("got %v", plan)
	}
	if _, err := p.Apply(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	p.WantFiles("", localtest.Files{"archive/inbound/old.csv": "a\n", "inbound/new.csv": "b\n", "inbound/old.txt": "c\n"})
	if plan := p.preview(archive); len(plan.Items) != 0 {
		t.Errorf("got %v", plan)
	}
}

func TestUnpivotIntoTable(t *testing.T) {
	header, first, second, want := "RegionName,State", "01001,MA", "90210,CA", "zip,date_captured,rental_value"
	for month := time.January; month <= time.December; month++ {
		day := time.Date(2025, month+1, 0, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		header, first, second = header+","+day, first+",1500.126", second+","
		if month > time.February {
			want += "; 01001," + day + ",1500.13"
		}
	}
	p := newFixture(t, nil, localtest.Files{"rentals.csv": header + "\n" + first + "\n" + second + "9000\n"})
	p.apply(`CREATE OR REPLACE TABLE local.zip_rental AS
WITH unpivoted AS (
  UNPIVOT (FROM 'rentals.csv')
  ON COLUMNS('^\d{4}-\d{2}-\d{2}$')
  INTO NAME date_captured VALUE rental_value
)
SELECT
  RegionName AS zip,
  CAST(date_captured AS DATE) AS date_captured,
  CAST(rental_value AS DECIMAL(12,2)) AS rental_value
FROM unpivoted
WHERE rental_value IS NOT NULL
QUALIFY DENSE_RANK() OVER (ORDER BY date_captured DESC) <= 10;`)
	p.want("FROM local.zip_rental ORDER BY ALL", want+"; 90210,2025-12-31,9000.00")
}
