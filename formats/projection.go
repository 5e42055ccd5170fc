package formats

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A projection chooses some columns of a batch, and says which types to convert them to.
type projection struct {
	columns []int         // indices into the batch
	schema  *arrow.Schema // has a field for each of columns
}

// selectColumns returns a batch that shares some columns of batch. The caller releases both.
func selectColumns(batch arrow.RecordBatch, columns []int) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	unchanged := len(columns) == int(batch.NumCols())
	for i, index := range columns {
		arrays[i] = batch.Column(index)
		unchanged = unchanged && i == index
	}
	if unchanged {
		batch.Retain()
		return batch
	}
	return array.NewRecordBatch(selectFields(batch.Schema(), columns), arrays, batch.NumRows())
}

// selectFields returns a schema with some fields of schema, and no metadata.
func selectFields(schema *arrow.Schema, indices []int) *arrow.Schema {
	return arrow.NewSchema(fieldsAt(schema, indices), nil)
}

func fieldsAt(schema *arrow.Schema, indices []int) []arrow.Field {
	fields := make([]arrow.Field, len(indices))
	for i, index := range indices {
		fields[i] = schema.Field(index)
	}
	return fields
}

func releaseIfAny(batch arrow.RecordBatch) {
	if batch != nil {
		batch.Release()
	}
}
