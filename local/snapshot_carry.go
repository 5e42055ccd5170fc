package local

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	carriedBytes = 8 << 20 // about how much of the carried values is in memory at once
	mostWindows  = 200     // each has an open file, so beyond that many they grow
)

// A carrier gives each new row the values that its paired row has in the columns which the new rows lack.
//
// It works through temporary files, so that it holds neither side in memory. It spools the new rows, to
// learn their keys. It then spools the values of the paired rows, each with the number of its new row, and
// divides them into windows of row numbers. Last it reads the new rows back, and joins them with one window at a time.
type carrier struct {
	merge       *snapshotMerge
	matchFields []int     // by which rows are paired if the effect has no Key
	groups      rowGroups // the new rows, by those fields
	unpaired    []atomic.Int32

	newRows, values *spool
	isCarried       []bool  // for each new row
	carriedRows     int     // how many of those are true
	counts          []int64 // of the values that are carried, for each lacking field

	batchEnds []int    // for each batch of newRows, the number of the row after it
	windows   []window // those that are yet to be loaded, in order

	// loaded has the values for the new rows from first on, and places tells where each row's are, or -1.
	loaded arrow.RecordBatch
	first  int
	places []int32
}

// A window has the values for some whole batches of the new rows.
type window struct {
	end    int // the number of the row after them
	values *spool
}

// newCarrier returns nil if no paired row can have a value to keep.
func (m *snapshotMerge) newCarrier(ctx context.Context) (*carrier, error) {
	byMatch := len(m.effect.Match) > 0 && m.selected != nil
	if len(m.lacking) == 0 || m.keys == nil && !byMatch {
		return nil, nil
	}
	if byMatch || m.effect.All { // The rows that can be paired are known before the new ones are read.
		var names []string
		for _, field := range m.lacking {
			names = append(names, m.native.Field(field).Name)
		}
		if filled, err := m.hasValues(ctx, m.table, m.effect.Where, names...); err != nil || !filled {
			return nil, err
		}
	}
	c := &carrier{merge: m, counts: make([]int64, len(m.lacking))}
	if byMatch {
		for _, name := range m.matchColumns() {
			c.matchFields = append(c.matchFields, m.native.FieldIndices(name)[0])
		}
	}
	return c, nil
}

// matchColumns returns the table's key if the new rows have it, and otherwise the Match columns.
func (m *snapshotMerge) matchColumns() []string {
	for _, key := range [][]string{m.table.IdentifierColumns(), m.key} {
		if len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !m.rows.Schema().HasField(name) }) {
			return key
		}
	}
	return m.effect.Match
}

func (c *carrier) close() {
	if c == nil {
		return
	}
	c.newRows.close()
	c.values.close()
	for _, w := range c.windows {
		w.values.close()
	}
	if c.loaded != nil {
		c.loaded.Release()
	}
}

// carriedValues returns how many values of a lacking field were carried over.
func (c *carrier) carriedValues(lacking int) int64 {
	if c == nil {
		return 0
	}
	return c.counts[lacking]
}

// complete reads rows to their end, and returns them with all of the table's columns.
func (c *carrier) complete(ctx context.Context, rows array.RecordReader) (_ array.RecordReader, err error) {
	if err := c.spoolNewRows(ctx, rows); err != nil {
		return nil, err
	}
	if err := c.spoolValues(ctx); err != nil {
		return nil, err
	}
	if err := c.divideValues(ctx); err != nil {
		return nil, err
	}
	if rows, err = c.newRows.read(); err != nil {
		return nil, err
	}
	next := 0
	return mapRows(rows, c.merge.native, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		first := next
		next += int(batch.NumRows())
		return c.join(batch, first)
	}), nil
}

func (c *carrier) spoolNewRows(ctx context.Context, rows array.RecordReader) (err error) {
	if c.newRows, err = newSpool(rows.Schema()); err != nil {
		return err
	}
	for rows.Next() {
		if rows.RecordBatch().NumRows() == 0 {
			continue
		}
		c.batchEnds = append(c.batchEnds, int(c.merge.inserted.Load()))
		if err := cmp.Or(context.Cause(ctx), c.newRows.write(rows.RecordBatch())); err != nil {
			return err
		}
		if c.matchFields != nil {
			if err := c.groups.add(c.matchValues(rows.RecordBatch())); err != nil {
				return err
			}
		}
	}
	c.isCarried, c.unpaired = make([]bool, c.merge.inserted.Load()), make([]atomic.Int32, len(c.groups.sizes))
	for group, size := range c.groups.sizes {
		c.unpaired[group].Store(size)
	}
	return rows.Err()
}

func (c *carrier) matchValues(batch arrow.RecordBatch) (columns []arrow.Array) {
	for _, field := range c.matchFields {
		columns = append(columns, batch.Column(batch.Schema().FieldIndices(c.merge.native.Field(field).Name)[0]))
	}
	return columns
}

// countMatches counts those of some selected rows that an equal new row is left for. It is safe for concurrent use.
func (c *carrier) countMatches(batch arrow.RecordBatch, rows []int32) (count int, _ error) {
	groups, err := c.groups.find(c.matchValues(batch), rows)
	for _, group := range groups {
		if group >= 0 && c.unpaired[group].Add(-1) >= 0 {
			count++
		}
	}
	return count, err
}

// spoolValues reads the rows that can be paired, in the table's order, and keeps the values of those that are.
func (c *carrier) spoolValues(ctx context.Context) (err error) {
	m := c.merge
	fields := []arrow.Field{{Name: "", Type: arrow.PrimitiveTypes.Int32}} // the number of the new row
	for _, field := range m.lacking {
		f := m.native.Field(field)
		f.Nullable = true
		fields = append(fields, f)
	}
	if c.values, err = newSpool(arrow.NewSchema(fields, nil)); err != nil {
		return err
	}
	candidates := m.selected
	if m.keys != nil {
		candidates = m.keys.search()
	}
	candidates = candidates.withFields(slices.Concat(c.matchFields, m.lacking))
	return eachBatch(ctx, m.table, candidates.Request, func(batch arrow.RecordBatch) error { return c.spoolValuesOf(candidates, batch) })
}

func (c *carrier) spoolValuesOf(candidates *search, batch arrow.RecordBatch) error {
	var values []arrow.Array
	for _, field := range c.merge.lacking {
		values = append(values, candidates.columnOf(batch, field))
	}
	found, partners, err := candidates.find(batch)
	if err == nil && c.matchFields != nil {
		partners, err = c.groups.find(c.matchValues(batch), found)
	}
	if err != nil {
		return err
	}
	var rows []int32
	targets := array.NewInt32Builder(pool.Zeroed(pool.Allocator))
	defer targets.Release()
	for i, row := range found {
		// Among equal rows, those that have values are paired first, so that the fewest are lost.
		if partners[i] < 0 || !slices.ContainsFunc(values, func(arr arrow.Array) bool { return arr.IsValid(int(row)) }) {
			continue
		}
		target := partners[i]
		if c.matchFields != nil {
			target = c.groups.take(target)
		}
		if target >= 0 && !c.isCarried[target] { // The merge later refuses a key that several rows have.
			c.isCarried[target], rows = true, append(rows, row)
			targets.Append(target)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	columns := []arrow.Array{targets.NewArray()}
	for i, arr := range values {
		c.counts[i] += countValues(arr, rows)
		columns = append(columns, column.Take(pool.Allocator, arr, rows))
	}
	defer column.Release(columns)
	carried := array.NewRecordBatch(c.values.schema, columns, int64(len(rows)))
	defer carried.Release()
	c.carriedRows += len(rows)
	return c.values.write(carried)
}

// join returns a batch of new rows, whose first has the given number, with the values that were carried for them.
func (c *carrier) join(batch arrow.RecordBatch, first int) (arrow.RecordBatch, error) {
	m, n := c.merge, int(batch.NumRows())
	if first == c.first+len(c.places) {
		if err := c.loadWindow(first); err != nil {
			return nil, err
		}
	}
	columns := make([]arrow.Array, m.native.NumFields())
	defer column.Release(columns)
	for i, f := range m.native.Fields() {
		at, isLacking := slices.BinarySearch(m.lacking, i)
		if !isLacking {
			columns[i] = batch.Column(batch.Schema().FieldIndices(f.Name)[0])
			columns[i].Retain()
			continue
		}
		columns[i] = column.Take(pool.Allocator, c.loaded.Column(1+at), c.places[first-c.first:][:n])
		if columns[i].NullN() > 0 && (!f.Nullable || slices.Contains(m.required, f.Name)) {
			return nil, connector.Errorf(connector.ErrInvalid, "the new rows lack the column %q, which the table declares or requires", f.Name)
		}
	}
	return array.NewRecordBatch(m.native, columns, int64(n)), nil
}

// divideValues moves the spooled values to windows that each have about as many of them.
func (c *carrier) divideValues(ctx context.Context) error {
	quota := c.carriedRows/int(min(c.values.size/carriedBytes+1, mostWindows)) + 1
	row, carried := 0, 0
	for _, end := range c.batchEnds {
		for ; row < end; row++ {
			if c.isCarried[row] {
				carried++
			}
		}
		if carried >= quota || end == len(c.isCarried) {
			values, err := newSpool(c.values.schema)
			if err != nil {
				return err
			}
			c.windows, carried = append(c.windows, window{end, values}), 0
		}
	}
	all, err := c.values.read()
	if err != nil {
		return err
	}
	defer all.Release()
	for all.Next() {
		if err := cmp.Or(context.Cause(ctx), c.divideBatch(all.RecordBatch())); err != nil {
			return err
		}
	}
	return all.Err()
}

func (c *carrier) divideBatch(values arrow.RecordBatch) error {
	byWindow := make([][]int32, len(c.windows))
	for row, target := range values.Column(0).(*array.Int32).Int32Values() {
		i, _ := slices.BinarySearchFunc(c.windows, int(target)+1, func(w window, end int) int { return cmp.Compare(w.end, end) })
		byWindow[i] = append(byWindow[i], int32(row))
	}
	for i, rows := range byWindow {
		if len(rows) == 0 {
			continue
		}
		part := column.TakeBatch(pool.Allocator, values, rows)
		err := c.windows[i].values.write(part)
		if part.Release(); err != nil {
			return err
		}
	}
	return nil
}

// loadWindow reads the next window, which begins at the given row.
func (c *carrier) loadWindow(first int) error {
	w := c.windows[0]
	c.windows = c.windows[1:]
	defer w.values.close()
	values, err := w.values.read()
	if err != nil {
		return err
	}
	defer values.Release()
	if c.loaded != nil {
		c.loaded.Release()
	}
	if c.loaded, err = collect(values); err != nil {
		return err
	}
	c.first, c.places = first, slices.Repeat([]int32{-1}, w.end-first)
	for place, target := range c.loaded.Column(0).(*array.Int32).Int32Values() {
		c.places[int(target)-first] = int32(place)
	}
	return nil
}

// eachBatch decodes the requested parts of a table on all cores, and lends the batches to use in order.
func eachBatch(ctx context.Context, table formats.Table, req formats.Request, use func(arrow.RecordBatch) error) error {
	cursor, err := table.Scan(ctx, req)
	if err != nil {
		return err
	}
	defer cursor.Close()
	release := func(batch arrow.RecordBatch) {
		if batch != nil {
			batch.Release()
		}
	}
	batches := parallel.Start(ctx, 0, func() (func() (arrow.RecordBatch, error), error) { return cursor.Next() }, release)
	defer batches.Close()
	for {
		batch, err := batches.Next()
		if err == nil && batch != nil {
			err = use(batch)
		} else if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		}
		if release(batch); err != nil {
			return err
		}
	}
}
