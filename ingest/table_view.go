package ingest

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A tableView is the table as a commit is about to leave it. It presents the stored rows with the
// columns and types that they will have then, so that they can be compared with incoming rows.
//
// The streams of one commit run concurrently and share a tableView, so its methods modify nothing.
type tableView struct {
	cfg     *runConfig
	table   *targetTable
	learned learnedSchema
	schema  *arrow.Schema // the columns of learned, and then the tracking and history columns
}

// newTableView fails if the load cannot be carried out with a schema.
func newTableView(cfg *runConfig, table *targetTable, learned learnedSchema) (*tableView, error) {
	columns, err := cfg.tableColumns(learned)
	if err != nil {
		return nil, err
	}
	return &tableView{cfg: cfg, table: table, learned: learned, schema: columns.Schema()}, nil
}

// stored streams the rows of the table that match a filter, or none if that is nil or
// the commit replaces them all. The batches have the reader's schema, but only the
// named columns are read, and the others are NULL.
func (v *tableView) storedRows(where connector.Filter, columns []string) stream {
	columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !v.table.hasColumn(name) })
	return stream(func(ctx context.Context, emit sink) error {
		if where == nil || !v.table.keepsRows() {
			return nil
		}
		rows, end, err := v.table.scan(ctx, where, columns...)
		if err != nil {
			return err
		}
		defer end()
		for rows.Next() {
			if err := emit(rows.RecordBatch()); err != nil {
				return err
			}
		}
		return rows.Err()
	}).through(v.conform)
}

// withKeys returns a filter that selects at least the stored rows with some keys. It
// is given the filter for them in the types that the key's columns are about to have.
func (v *tableView) withKeys(keys connector.Filter) connector.Filter {
	for _, change := range v.alterations() {
		switch {
		case keys == nil || !slices.Contains(v.cfg.Key, change.Name):
		case !v.table.hasColumn(change.Name):
			return nil
		default:
			keys = connector.IsNotNull(change.Name)
		}
	}
	return keys
}

// conformReserve is [reader.conform] for the rows of a reserve. It refuses them if the load
// has since begun or ceased to deliver one of the table's columns, as after a rename by hand.
// Such a row could not undo all that a cut line did.
func (v *tableView) conformUndoRows(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	for _, c := range v.table.checkpoint.Columns {
		if batch.Schema().HasField(c.Name) != v.schema.HasField(c.Name) {
			return nil, invalid("the rows that cut lines displaced differ from the table %s in the column %q", v.table.name, c.Name)
		}
	}
	return v.conform(batch)
}

// conform gives stored rows the columns and types that the table is about to have.
func (v *tableView) conform(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, v.schema.NumFields())
	defer column.Release(columns)
	for i, field := range v.schema.Fields() {
		var values arrow.Array = array.NewNull(int(batch.NumRows()))
		if at := batch.Schema().FieldIndices(field.Name); at != nil && !slices.Contains(v.learned.cleared, field.Name) {
			values = batch.Column(at[0])
		}
		if columns[i], err = cast(values, field.Type); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(v.schema, columns, batch.NumRows()), nil
}

// versionsWithKeys is like [reader.withKeys], and leaves out the rows that no load put
// in the table. They have no place in time, and so are no part of the history.
func (v *tableView) versionsWithKeys(keys connector.Filter) connector.Filter {
	if keys = v.withKeys(keys); keys == nil || !v.table.hasLoadState {
		return nil
	}
	return connector.And(keys, connector.IsNotNull(LoadedAtColumn))
}

// indexOf returns the index of a column in the reader's schema, or -1.
func (v *tableView) indexOf(name string) int {
	return slices.IndexFunc(v.schema.Fields(), func(f arrow.Field) bool { return f.Name == name })
}

func (v *tableView) columnNames() (names []string) {
	for _, field := range v.schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

// comparableColumns returns the columns by which a stored row is known to be the same as
// an incoming one: those of the files, unless the commit has yet to add them.
func (v *tableView) comparableColumns() (names []string) {
	for _, c := range v.learned.Columns {
		if v.table.hasColumn(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// rankingColumns returns the key, and the columns that order the rows of one key.
func (v *tableView) rankingColumns() []string {
	names := slices.Clone(v.cfg.Key)
	for _, name := range []string{v.cfg.LatestBy, LoadedAtColumn, FileColumn} {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (v *tableView) mergeLayout() merge.Layout {
	return merge.Layout{Schema: v.schema, Key: v.cfg.Key, Order: v.indexOf(v.cfg.LatestBy), LoadedAt: v.indexOf(LoadedAtColumn), File: v.indexOf(FileColumn)}
}
