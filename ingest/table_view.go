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

// storedRows streams the rows of the table that match a filter. It streams none if the filter is nil, or if
// the commit replaces all rows. The batches have the view's schema, but only the named columns are read,
// and the others are NULL.
func (v *tableView) storedRows(where connector.Filter, columns []string) stream {
	columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !v.table.hasColumn(name) })
	return func(ctx context.Context, emit sink) error {
		if where == nil || !v.table.keepsRows() {
			return nil
		}
		return v.table.rows(where, columns...).through(v.conform)(ctx, emit)
	}
}

// withKeys adapts the filter keys to the table as it is before the commit. keys uses the types that the key's
// columns will have after the commit. The result selects at least the stored rows that have those keys. It
// is nil if no stored row can have them.
func (v *tableView) withKeys(keys connector.Filter) connector.Filter {
	for _, change := range v.alterations() {
		switch {
		case keys == nil || !slices.Contains(v.cfg.Key, change.Name):
		case !v.table.hasColumn(change.Name): // No stored row has a value in a new column.
			return nil
		default: // The column is about to be retyped, so the filter's literals may not fit it yet.
			keys = connector.IsNotNull(change.Name)
		}
	}
	return keys
}

// conformUndoRows is [tableView.conform] for the rows of an undo log. It refuses them if the load has since
// started or stopped delivering one of the table's columns, as after a user renamed it. Such a row could
// not undo all that a cut line did.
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

// versionsWithKeys is like [tableView.withKeys], but leaves out the rows that no load put in the table.
// They have no load time, and so are not part of the history.
func (v *tableView) versionsWithKeys(keys connector.Filter) connector.Filter {
	if keys = v.withKeys(keys); keys == nil || !v.table.hasLoadState {
		return nil
	}
	return connector.And(keys, connector.IsNotNull(LoadedAtColumn))
}

// indexOf returns the index of a column in the view's schema, or -1.
func (v *tableView) indexOf(name string) int {
	return slices.IndexFunc(v.schema.Fields(), func(f arrow.Field) bool { return f.Name == name })
}

func (v *tableView) columnNames() (names []string) {
	for _, field := range v.schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

// comparableColumns returns the columns in which a stored row can be compared with an incoming one. Those
// are the columns of the files, without any that the commit has yet to add.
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
	return merge.Layout{
		Schema:   v.schema,
		Key:      v.cfg.Key,
		Order:    v.indexOf(v.cfg.LatestBy),
		LoadedAt: v.indexOf(LoadedAtColumn),
		File:     v.indexOf(FileColumn),
	}
}
