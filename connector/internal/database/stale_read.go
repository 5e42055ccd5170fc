package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A table's version changes only when Berth writes to it. Another program's write could therefore be lost if rows
// are read from a table and then written back to it. To detect that, Preview takes two digests of the rows that
// were read, and compares them. One is from its own snapshot. The other is from the snapshot of the Run that read
// the rows, which is still open. The read itself does no extra work.

// openRuns holds the Runs of every Conn, since rows may be read through one and written through another.
var openRuns sync.Map

// A tableReads is what a Run has done with one table.
type tableReads struct {
	state   tableState
	filters []string // the condition of each read, as SQL
	isWhole bool     // the filters were too many or too long to keep, so the whole table counts as read
	batches int64    // how often one of the reads was asked for rows
}

// addFilter records the condition of a read. If the conditions are too many or too long, or use temporary tables of
// the Run's session, the whole table counts as read.
func (t *tableReads) addFilter(where string) {
	const maxFilters, maxBytes = 16, 64 << 10
	if t.isWhole || slices.Contains(t.filters, where) {
		return
	}
	t.filters = append(t.filters, where)
	if len(t.filters) > maxFilters || len(where) > maxBytes || strings.Contains(where, "_berth_") {
		t.filters, t.isWhole = nil, true
	}
}

// readsOf returns the record of a table that has been pinned. The caller holds r.mu.
func (r *run) readsOf(st tableState) *tableReads {
	origin := r.conn.origin(r.session.Dialect(), st)
	origin.Connection = ""
	reads, _ := r.reads.LoadOrStore(origin, &tableReads{state: st})
	return reads.(*tableReads)
}

// A possibleSource is a Run from which the rows of an effect may come.
type possibleSource struct {
	run     *run
	reads   *tableReads
	batches int64 // before the effect's rows were read
	isStale bool
}

// possibleSources compares the table with its state in each Run that rows may come from.
// stored is the table as it is before the item, and may be nil.
func (p previewer) possibleSources(rows array.RecordReader, stored *Table, now connector.Origin) (sources []possibleSource, _ error) {
	reader, ok := rows.(*connector.Reader)
	if !ok || stored == nil || p.Use == insertRows && p.replacedRows() == "" {
		return nil, nil
	}
	if !slices.ContainsFunc(reader.Origins(), func(from connector.Origin) bool { return from.Resource == now.Resource && from.Version == now.Version }) {
		return nil, nil
	}
	now.Connection = ""
	for key := range openRuns.Range {
		r := key.(*run)
		reads, ok := r.reads.Load(now)
		if !ok {
			continue
		}
		source := possibleSource{run: r, reads: reads.(*tableReads)}
		var where, then string
		err := r.useSession(p.ctx, func() (err error) {
			source.batches, where = source.reads.batches, source.reads.covered(p.replacedRows() != "")
			if err := r.readySession(); err != nil {
				return err
			}
			then, err = fingerprint(r.ctx, r.session, source.reads.state.table, where, true)
			return err
		})
		if err != nil && r.ctx.Err() != nil && p.ctx.Err() == nil { // The Run has ended, so it supplies no more rows.
			continue
		} else if err != nil {
			return nil, err
		}
		current, err := fingerprint(p.ctx, p.session, stored, where, false)
		if err != nil {
			return nil, err
		}
		source.isStale = current != then
		sources = append(sources, source)
	}
	return sources, nil
}

// covered returns a condition that holds for every row that was read. For an effect that replaces rows it covers
// the whole table, since such an effect can also destroy rows that were not read.
func (t *tableReads) covered(replaces bool) string {
	if replaces || len(t.filters) == 0 || t.isWhole {
		return sqlAnd(nil)
	}
	return strings.Join(t.filters, " OR ")
}

// fingerprint returns a digest that changes whenever one of the rows that match where changes.
func fingerprint(ctx context.Context, s Session, t *Table, where string, isRun bool) (text string, _ error) {
	d, field := s.Dialect(), arrow.Field{Type: arrow.BinaryTypes.String, Nullable: true}
	q := Query{
		SQL:    fmt.Sprintf("SELECT count(*), sum(%s) FROM %s t WHERE %s", d.Hash(t), d.storedTable(t.Name), where),
		Schema: arrow.NewSchema([]arrow.Field{field, field}, nil), Mem: pool.Allocator,
	}
	if isRun { // Query as a read does, so that the Run holds no lock afterwards.
		q.Of = t
	}
	rows, err := s.Query(ctx, q)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	err = drain(rows, func(batch arrow.RecordBatch) error {
		text = batch.Column(0).ValueStr(0) + " " + batch.Column(1).ValueStr(0)
		return nil
	})
	return text, err
}

// checkSources runs after the rows of an effect have been read, and fails with a conflict if they came from a stale
// Run. It assumes that they came from the Runs that have returned rows in the meantime. If no Run has, it considers
// all of them.
func checkSources(sources []possibleSource, table string) error {
	active := slices.DeleteFunc(slices.Clone(sources), func(source possibleSource) bool {
		source.run.mu.Lock()
		defer source.run.mu.Unlock()
		return source.reads.batches == source.batches
	})
	if len(active) > 0 {
		sources = active
	}
	if slices.ContainsFunc(sources, func(source possibleSource) bool { return source.isStale }) {
		return connector.Errorf(connector.ErrConflict, "another program has changed rows of %q since they were read; read them again in a new Run", table)
	}
	return nil
}
