package cli

import (
	"cmp"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
)

// withDeclaredTypes converts the declared columns of a native scan to their declared types. Such
// a scan leaves the columns of a typed format, such as Parquet, in the file's own types. It takes
// ownership of rows.
func withDeclaredTypes(rows *connector.Reader, declared connector.Columns) (*connector.Reader, error) {
	fields, changed := rows.Schema().Fields(), false
	for _, c := range declared {
		for _, i := range rows.Schema().FieldIndices(c.Name) {
			// A column that already has the declared type keeps its own layout, such as int32 or a struct.
			to := column.Declared(c.Type, fields[i].Type)
			if current, err := connector.TypeOf(fields[i].Type); err != nil || !arrow.TypeEqual(current.Arrow(), to) {
				fields[i].Type, changed = to, true
			}
		}
	}
	if !changed {
		return rows, nil
	}
	converted, err := formats.Cast(rows, arrow.NewSchema(fields, new(rows.Schema().Metadata())))
	if err != nil {
		rows.Release()
		return nil, err
	}
	return connector.NewReader(converted.Schema(), rows.Origin(), &convertedBatches{source: rows, converted: converted}), nil
}

// convertedBatches implements [connector.Batches] for a scan whose columns are converted to other types.
type convertedBatches struct {
	source    *connector.Reader
	converted array.RecordReader
	closed    sync.Once
}

func (b *convertedBatches) Next() (arrow.RecordBatch, error) {
	if !b.converted.Next() {
		return nil, cmp.Or(b.converted.Err(), io.EOF)
	}
	b.converted.RecordBatch().Retain()
	return b.converted.RecordBatch(), nil
}

func (b *convertedBatches) Stats() connector.Stats { return b.source.Stats() }
func (b *convertedBatches) Notes() []string        { return b.source.Notes() }

func (b *convertedBatches) Origins() []connector.Origin { return b.source.Origins() }

func (b *convertedBatches) Close() {
	b.closed.Do(func() {
		b.converted.Release()
		b.source.Release()
	})
}

// withOutputTypes converts the columns that are declared for an output file to their declared
// types. Cells of a text source are parsed in those types. The caller releases both the result and rows.
func withOutputTypes(rows array.RecordReader, declared connector.Columns) (array.RecordReader, error) {
	rows, err := plans.RequestColumns(rows, declared, declared.Names())
	if err != nil {
		return nil, err
	}
	conformed, err := formats.SchemaForWrite(rows.Schema(), declared)
	if err != nil {
		return nil, err
	}
	fields := rows.Schema().Fields()
	for i := range declared { // SchemaForWrite puts the declared columns first. Keep the original order.
		field := conformed.Field(i)
		fields[rows.Schema().FieldIndices(field.Name)[0]] = field
	}
	return formats.Cast(rows, arrow.NewSchema(fields, nil))
}
