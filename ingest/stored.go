package ingest

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// stored streams the rows of the table that match a filter, or none if that is nil or
// the commit replaces them all. The batches have the reader's schema, but only the
// named columns are read, and the others are NULL.
func (r *reader) stored(where connector.Filter, columns []string) stream {
	columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !r.hasColumn(name) })
	return stream(func(ctx context.Context, emit sink) error {
		if where == nil || !r.keepsRows() {
			return nil
		}
		rows, end, err := r.to.scan(ctx, r.name, where, columns...)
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
	}).through(r.conform)
}

// withKeys returns a filter that selects at least the stored rows with some keys. It
// is given the filter for them in the types that the key's columns are about to have.
func (r *reader) withKeys(keys connector.Filter) connector.Filter {
	for _, change := range r.alterations() {
		switch {
		case keys == nil || !slices.Contains(r.Key, change.Name):
		case !r.hasColumn(change.Name):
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
func (r *reader) conformReserve(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	for _, c := range r.checkpoint.Columns {
		if batch.Schema().HasField(c.Name) != r.schema.HasField(c.Name) {
			return nil, invalid("the rows that cut lines displaced differ from the table %s in the column %q", r.name, c.Name)
		}
	}
	return r.conform(batch)
}

// conform gives stored rows the columns and types that the table is about to have.
func (r *reader) conform(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, r.schema.NumFields())
	defer column.Release(columns)
	for i, field := range r.schema.Fields() {
		var values arrow.Array = array.NewNull(int(batch.NumRows()))
		if at := batch.Schema().FieldIndices(field.Name); at != nil && !slices.Contains(r.shape.cleared, field.Name) {
			values = batch.Column(at[0])
		}
		if columns[i], err = cast(values, field.Type); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(r.schema, columns, batch.NumRows()), nil
}
