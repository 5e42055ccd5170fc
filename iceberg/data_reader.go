package iceberg

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A selection is what to read from each file.
type selection struct {
	formats.Request               // its field numbers count the table's columns
	columns         []field       // one for each of Request.Fields
	schema          *arrow.Schema // of columns

	// withPositions makes each fileBatch know the positions of its rows in their file.
	withPositions bool
}

func newSelection(tableColumns []field, req formats.Request) *selection {
	s := &selection{Request: req}
	for _, i := range req.Fields {
		s.columns = append(s.columns, tableColumns[i])
	}
	s.schema = arrowSchema(s.columns)
	return s
}

// selectAll selects every row of the given columns.
func selectAll(columns []field) *selection {
	return newSelection(columns, formats.Request{Fields: sequence[int](len(columns)), Allocator: pool.Allocator})
}

// sequence returns the numbers from 0 to n-1.
func sequence[T int | int32](n int) []T {
	numbers := make([]T, n)
	for i := range numbers {
		numbers[i] = T(i)
	}
	return numbers
}

// A dataReader opens the data files and the delete files of one table. It is safe for concurrent use.
type dataReader struct {
	files       *fileIO
	mapping     ice.NameMapping
	conversions map[int]*conversion
}

// open reads the footer of a file and loads the deletes that apply to it. The caller releases the result.
func (r *dataReader) open(task *scanTask, selected *selection) (_ *fileReader, err error) {
	if task.KeyMetadata() != nil {
		return nil, errEncrypted(r.files.folder)
	}
	if !task.hasFormat(ice.ParquetFile) {
		return nil, connector.Errorf(connector.ErrUnsupported, "%s: %q has the format %s, and only Parquet can be read",
			r.files.folder.Path, task.FilePath(), task.FileFormat())
	}
	file := &fileReader{task: task, selected: selected}
	if file.deletes, err = loadDeletes(task); err != nil {
		return nil, err
	}
	if file.input, err = r.files.openLocation(task.FilePath()); err != nil {
		return nil, err
	}
	if err := r.startScan(file); err != nil {
		file.input.Close()
		return nil, err
	}
	file.refs.Store(1)
	return file, nil
}

// startScan matches the columns of an open file to the table's, and starts its cursor.
func (r *dataReader) startScan(file *fileReader) error {
	wanted := append(slices.Clip(file.selected.columns), file.deletes.keyColumns()...)
	stored := fieldsBeforeConversion(wanted, r.conversions)

	// An INT96 always has room for nanoseconds, so the table's type decides how many digits count.
	inMicroseconds := func(inFile arrow.Field) bool {
		id, found := resolveFieldID(inFile, r.mapping)
		return !found || !slices.ContainsFunc(stored, func(f field) bool { return f.ID == id && hasNanoseconds(f.Type) })
	}
	table, err := parquet.OpenTruncatingInt96(r.files.ctx, r.files.parquetInput(file.input), inMicroseconds)
	if err != nil {
		return err
	}
	layout := table.Layout()
	if layout.Rows != file.task.Count() {
		return errDamaged(file.input.name, "it has %d rows, and its manifest says %d", layout.Rows, file.task.Count())
	}
	if file.projections, err = projectFields(file.task.manifestEntry, stored, layout.Schema.Fields(), r.mapping); err != nil {
		return errDamaged(file.input.name, "%v", err)
	}
	for i, f := range wanted {
		if c := r.conversions[f.ID]; c != nil {
			file.projections[i] = c.after(file.projections[i], layout.Schema)
		}
	}
	req := file.parquetRequest(layout.Schema)
	if file.selected.withPositions || file.deletes.positions != nil {
		file.cursor, err = parquet.ScanWithPositions(r.files.ctx, table, req)
	} else {
		file.cursor, err = table.Scan(r.files.ctx, req)
	}
	return err
}

// readDeleteFile calls visit with each batch of a delete file, which must have all the columns.
func (r *dataReader) readDeleteFile(e *manifestEntry, columns []field, visit func(arrow.RecordBatch)) error {
	file, err := r.open(&scanTask{manifestEntry: e}, selectAll(columns))
	if err != nil {
		return err
	}
	defer file.release()
	for i, column := range columns {
		isPartitionValue := slices.ContainsFunc(e.spec.Fields, func(f partitionField) bool {
			return f.SourceID() == column.ID && f.isBound() && f.isIdentity()
		})
		if file.projections[i].input == notInFile && !isPartitionValue {
			return errDamaged(file.input.name, "it lacks the column %q, by which it deletes", column.Name)
		}
	}
	for {
		job, err := file.next()
		if errors.Is(err, errNoMoreJobs) {
			return nil
		} else if err != nil {
			return err
		}
		b, err := job()
		if err != nil {
			return err
		}
		if b.rows != nil {
			visit(b.rows)
			b.rows.Release()
		}
	}
}

// liveRows yields the rows of some data files that no delete file has removed.
func (r *dataReader) liveRows(tasks []*scanTask, columns []field) batchSeq {
	retain := func(b fileBatch) (arrow.RecordBatch, error) {
		b.rows.Retain()
		return b.rows, nil
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range mapBatches(r, tasks, selectAll(columns), retain, releaseBatch) {
			if batch == nil && err == nil {
				continue
			}
			more := yield(batch, err)
			releaseBatch(batch)
			if !more {
				return
			}
		}
	}
}

// countLiveRows opens the file only if it has deletes.
func (r *dataReader) countLiveRows(task *scanTask) (total int64, _ error) {
	if !task.hasDeletes() {
		return task.Count(), nil
	}
	count := func(b fileBatch) (int64, error) { return b.rows.NumRows(), nil }
	noColumns := newSelection(nil, formats.Request{Allocator: pool.Allocator})
	for rows, err := range mapBatches(r, []*scanTask{task}, noColumns, count, func(int64) {}) {
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}
