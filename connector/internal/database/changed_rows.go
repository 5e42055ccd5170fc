package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/rowdiff"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// changedRows has the rows of one table that an item touches, before and after the item, in temporary files.
type changedRows struct {
	source string
	input  rowdiff.Input
	files  []*spilledRows
	notes  []string
}

// collect copies the rows from a shadow. key is the table's key, if it has one.
func (c *changedRows) collect(sh *shadow, key []string) (err error) {
	if sh.isUnchanged {
		c.input.After = &rowdiff.Version{Schema: nestedSchemaOf(readable(sh.table.Columns))}
		c.input.After.Read = func(context.Context) (array.RecordReader, error) {
			return array.NewRecordReader(c.input.After.Schema, nil)
		}
		return nil
	}
	// If no row is new, each row is best compared with the one that it was copied from. That shows an update as such
	// even if it changes the key, or if the table has none.
	var storedOrigin, shadowOrigin string
	stored := sh.tx.dialect.storedTable(sh.name)
	if !sh.isComplete {
		stored = sh.originals
	}
	if sh.stored != nil && !sh.isCreated() && !sh.hasInserted {
		key, storedOrigin, shadowOrigin = []string{originColumn}, "t."+originColumn, "t."+originColumn
		if sh.isComplete {
			storedOrigin = sh.origin()
		}
	}
	c.input.Key, c.input.Renamed = key, map[string]string{}
	storedKey := slices.Clone(key)
	if sh.stored != nil {
		for _, column := range sh.stored.Columns {
			name, stays := sh.currentNames[column.Name]
			if !stays && !sh.isCreated() && slices.Contains(namesOf(sh.table.Columns), column.Name) { // Another column takes its name.
				name = column.Name + " (dropped)"
			}
			if name != "" && name != column.Name {
				c.input.Renamed[column.Name] = name
			}
			if at := slices.Index(key, name); at >= 0 {
				storedKey[at] = column.Name
			}
		}
		if c.input.Before, err = c.spillRows(sh.tx, sh.stored, stored, storedOrigin, storedKey); err != nil {
			return err
		}
	}
	if len(sh.unknown) > 0 {
		c.notes = append(c.notes, fmt.Sprintf("the database fills in the columns %q when the item is applied, so the diff has NULL for those values", sh.unknown))
	}
	if sh.table != nil {
		c.input.After, err = c.spillRows(sh.tx, sh.table, sh.rows, shadowOrigin, key)
	}
	return err
}

// spillRows copies the rows of the table with the SQL name from, which has the columns of t, to a temporary file.
// origin, unless it is "", is the SQL for their originColumn. The rows are sorted by key, because rowdiff needs less
// memory if both versions are in one order.
func (c *changedRows) spillRows(tx *transaction, t *Table, from, origin string, key []string) (*rowdiff.Version, error) {
	columns := readable(t.Columns)
	selected := mapSlice(columns, func(c Column) string { return c.read("t") })
	var order []string
	for _, name := range key {
		if column, ok := t.Column(name); ok && isScalar(column) {
			order = append(order, column.qualifiedBy("t"))
		}
	}
	if origin != "" {
		columns = append(columns, Column{Name: originColumn, Type: connector.String})
		selected = append(selected, origin)
		order = append(qualified("t", t.Key), origin)
	}
	q := Query{SQL: fmt.Sprintf("SELECT %s FROM %s t", strings.Join(selected, ", "), from), Schema: nestedSchemaOf(columns), Mem: pool.Allocator}
	if len(order) > 0 {
		q.SQL += " ORDER BY " + strings.Join(order, ", ")
	}
	rows, err := tx.session.Query(tx.ctx, q)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	file := spill(tx.ctx, rows, q)
	c.files = append(c.files, file)
	read := func(context.Context) (array.RecordReader, error) { return file.readFromStart(memory.DefaultAllocator) }
	return &rowdiff.Version{Schema: q.Schema, Read: read}, file.err
}

// compare returns the reader of a [effects.TableDiff]. It is valid until close.
func (c *changedRows) compare(ctx context.Context) *connector.Reader {
	batches := &diffBatches{rows: rowdiff.Compare(ctx, c.input), notes: c.notes}
	var fields []arrow.Field
	for i, field := range batches.rows.Schema().Fields() {
		if field.Name != originColumn {
			fields, batches.shown = append(fields, field), append(batches.shown, i)
		}
	}
	batches.schema = arrow.NewSchema(fields, nil)
	return connector.NewReader(batches.schema, connector.Origin{}, batches)
}

func (c *changedRows) close() {
	for _, file := range c.files {
		file.Close()
	}
}

// diffBatches is the [connector.Batches] of a diff. It leaves out the originColumn.
type diffBatches struct {
	rows   *connector.Reader
	schema *arrow.Schema
	shown  []int // the columns of rows that schema has
	notes  []string
}

func (b *diffBatches) Next() (arrow.RecordBatch, error) {
	batch, err := nextOf(b.rows)
	if err != nil {
		return nil, err
	}
	return array.NewRecordBatch(b.schema, mapSlice(b.shown, batch.Column), batch.NumRows()), nil
}

func (*diffBatches) Stats() connector.Stats { return connector.Stats{} }
func (b *diffBatches) Notes() []string      { return b.notes }
func (b *diffBatches) Close()               { b.rows.Release() }
