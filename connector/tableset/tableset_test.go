package tableset_test

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/tableset"
	"github.com/berthdata/berth/formats"
)

type row struct{ N int64 }

// counter is a table whose one row says how often it had been pinned. If endless is set, it repeats that row for ever.
func counter(name string, endless bool) tableset.Table {
	var pins atomic.Int64
	schema := connector.FromSlice([]row{}).Schema()
	return tableset.Table{Source: connector.Source{Name: name}, Pin: func(ctx context.Context) (tableset.Snapshot, error) {
		if ctx.Err() != nil {
			return tableset.Snapshot{}, ctx.Err()
		}
		n := pins.Add(1)
		batches := func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
			return func(yield func(arrow.RecordBatch, error) bool) {
				for more := true; more; {
					rows := connector.FromSlice([]row{{n}})
					rows.Next()
					batch := rows.RecordBatch()
					batch.Retain()
					rows.Release()
					more = yield(batch, nil) && endless
				}
			}
		}
		return tableset.Snapshot{Schema: schema, Version: strconv.FormatInt(n, 10), Size: 100, Batches: batches}, nil
	}}
}

func begin(t *testing.T, conn *tableset.Conn, opts connector.RunOptions) connector.Run {
	t.Helper()
	run, err := conn.Begin(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { run.Close() })
	return run
}

func TestARunPinsEachTableOnce(t *testing.T) {
	conn := tableset.New("c", counter("b", false), counter("a", false))
	if sources, _ := conn.Sources(t.Context()); len(sources) != 2 || sources[0].Name != "a" || sources[0].Site != "host:local" {
		t.Errorf("the sources are %+v", sources)
	}
	lazy, eager := begin(t, conn, connector.RunOptions{Sources: []string{"b"}}), begin(t, conn, connector.RunOptions{})

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lazy.Describe(canceled, connector.Scan{Source: "a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled first use gives %v", err)
	}
	for range 2 {
		for run, want := range map[connector.Run]int64{eager: 1, lazy: 2} {
			rows, err := run.Read(t.Context(), connector.Scan{Source: "a"})
			if err != nil {
				t.Fatal(err)
			}
			var got []int64
			for row, err := range connector.Rows[row](rows) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, row.N)
			}
			if len(got) != 1 || got[0] != want {
				t.Errorf("got the rows %v, want %d", got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	broken := tableset.Table{Source: connector.Source{Name: "broken"}, Pin: func(context.Context) (tableset.Snapshot, error) { panic("bug") }}
	conn := tableset.New("c", counter("a", false), broken)
	if _, err := conn.Begin(t.Context(), connector.RunOptions{Sources: []string{"x"}}); !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("Begin with an unknown source gives %v", err)
	}
	run := begin(t, conn, connector.RunOptions{Limits: connector.Limits{Bytes: 99}})
	for want, scan := range map[error]connector.Scan{
		connector.ErrLimit: {Source: "a"}, connector.ErrNotFound: {Source: "x"}, connector.ErrUnsupported: {Path: "a.csv"}, connector.ErrInvalid: {Source: "broken"},
	} {
		if _, err := run.Read(t.Context(), scan); !errors.Is(err, want) {
			t.Errorf("%+v gives %v, want %v", scan, err, want)
		}
	}
	if _, err := run.Open(t.Context(), connector.ContentRef{}); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("Open gives %v", err)
	}
}

func TestClosingTheConnectionEndsItsReads(t *testing.T) {
	conn := tableset.New("c", counter("a", true))
	run := begin(t, conn, connector.RunOptions{})
	rows, err := run.Read(t.Context(), connector.Scan{Source: "a"})
	if err != nil || !rows.Next() {
		t.Fatal("no first batch:", err)
	}
	defer rows.Release()
	conn.Close()
	for rows.Next() {
		continue
	}
	_, readErr := run.Read(t.Context(), connector.Scan{Source: "a"})
	_, beginErr := conn.Begin(t.Context(), connector.RunOptions{})
	for _, err := range []error{rows.Err(), readErr, beginErr} {
		if !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("after Close: %v", err)
		}
	}
}
