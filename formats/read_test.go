package formats_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

var int32Type = arrow.PrimitiveTypes.Int32

func TestLimitsAndErrors(t *testing.T) {
	bad := &connector.ParseError{File: "t.fake", Reason: "bad"}
	for _, c := range []struct {
		limit, maxRows, known int64
		want                  string
		kind                  error
	}{
		{0, 0, -1, "[1 2 3 4]", bad},
		{5, 0, -1, "[1 2 3 4]", bad},
		{4, 0, -1, "[1 2 3 4]", nil},
		{3, 3, 4, "[1 2 3]", nil},
		{0, 3, -1, "[1 2]", connector.ErrLimit},
		{4, 3, -1, "[1 2]", connector.ErrLimit},
		{0, 3, 4, "[]", connector.ErrLimit},
	} {
		for threads := 1; threads < 6; threads++ {
			table := tableOf(t, int32Type, `[]`, `[1, 2]`, `[]`, `[3, 4]`)
			table.err, table.layout.Rows = bad, c.known
			rows, err := read(t, table, connector.Scan{Limit: c.limit}, connector.RunOptions{Threads: threads, Limits: connector.Limits{Rows: c.maxRows}})
			if fmt.Sprint(rows) != c.want || !errors.Is(err, c.kind) {
				t.Errorf("%+v: got %v, %v", c, rows, err)
			}
		}
	}
}

func TestALimitStopsTheWork(t *testing.T) {
	table := tableOf(t, int32Type, slices.Repeat([]string{`[1]`}, 100)...)
	reader, err := formats.Read(t.Context(), table, connector.Scan{Limit: 1}, connector.RunOptions{Threads: 2, Allocator: arrowtest.Allocator(t)}, origin)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Release()
	if !reader.Next() || table.closed.Load() != 1 || table.started.Load() > 6 {
		t.Errorf("closed %d times after %d jobs", table.closed.Load(), table.started.Load())
	}
}

func TestAPanicIsAParseError(t *testing.T) {
	table := tableOf(t, int32Type, `[1]`, `[2]`)
	table.before = func(_ context.Context, job int) { _ = []int{0}[job] }
	if rows, err := read(t, table, connector.Scan{}, connector.RunOptions{}); len(rows) != 1 || !errors.Is(err, connector.ErrParse) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestCancellingEndsAWaitingRead(t *testing.T) {
	cause := errors.New("enough")
	for stuck := range 40 {
		ctx, cancel := context.WithCancelCause(t.Context())
		table := tableOf(t, int32Type, slices.Repeat([]string{`[1]`}, 50)...)
		table.before = func(ctx context.Context, job int) {
			if job == stuck {
				go cancel(cause)
				<-ctx.Done()
			}
		}
		reader, err := formats.Read(ctx, table, connector.Scan{}, connector.RunOptions{Threads: 3, Allocator: arrowtest.Allocator(t)}, origin)
		if err != nil {
			t.Fatal(err)
		}
		if rows, err := arrowtest.Rows(reader); !errors.Is(err, cause) || len(rows) > stuck || table.closed.Load() != 1 {
			t.Fatalf("got %d rows and %v; closed %d times", len(rows), err, table.closed.Load())
		}
	}
}

// A fakeFormat reads 3 bytes to open a file, and 2 in each job.
type fakeFormat struct {
	formats.Format
	table *fakeTable
}

func (f fakeFormat) Open(_ context.Context, in formats.Input) (formats.Table, error) {
	f.table.before = func(context.Context, int) { _, _ = in.File.ReadAt(make([]byte, 2), 0) }
	_, err := in.File.ReadAt(make([]byte, 3), 0)
	return f.table, err
}

func TestStatsNotesAndProgress(t *testing.T) {
	format := fakeFormat{table: tableOf(t, int32Type, `[1]`, `[2, 3]`)}
	format.table.layout.Notes = []string{"from the layout"}
	in := formats.Input{Name: "t.fake", File: strings.NewReader("0123456789")}
	table, err := formats.Open(t.Context(), format, in)
	if err != nil {
		t.Fatal(err)
	}
	var readers []*connector.Reader
	for range 2 {
		var progress []int64
		opts := connector.RunOptions{Progress: func(done, total int64) { progress = append(progress, 100*done/total) }}
		reader, err := formats.Read(t.Context(), table, connector.Scan{}, opts, origin)
		if err == nil {
			_, err = arrowtest.Rows(reader)
		}
		if err != nil || !slices.IsSorted(progress) || progress[len(progress)-1] != 100 {
			t.Fatalf("progress was %v: %v", progress, err)
		}
		readers = append(readers, reader)
	}
	for _, reader := range readers {
		if got := reader.Stats(); got != (connector.Stats{Rows: 3, BytesRead: 7, FilesRead: 1}) {
			t.Errorf("stats are %+v", got)
		}
		if got := reader.Notes(); !slices.Equal(got, []string{"from the layout", "from the cursor"}) {
			t.Errorf("notes are %q", got)
		}
	}
	in.Limits.Bytes = 9
	if _, err := formats.Open(t.Context(), format, in); !errors.Is(err, connector.ErrLimit) {
		t.Errorf("a file above the limit: %v", err)
	}
}

func TestFromBatchesStopsItsProducer(t *testing.T) {
	source, stopped := tableOf(t, int32Type, `[1, 2, 3]`), false
	table := formats.FromBatches(source.layout.Schema, func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			for !stopped {
				source.batches[0].Retain()
				stopped = !yield(source.batches[0], nil)
			}
		}
	})
	rows, err := read(t, table, connector.Scan{Where: connector.Gt("x", 1), Limit: 3}, connector.RunOptions{})
	if got := fmt.Sprint(rows, err, stopped); got != "[2 3 2] <nil> true" {
		t.Error(got)
	}
}
