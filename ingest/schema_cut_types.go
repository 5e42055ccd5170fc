package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A last line without a line break is loaded, and may give a column its first value and so its type. If
// the line later goes on, that value was only a fragment, such as "1" of "1.5". The run that finds this
// out infers the type again, provided that the column has had no other value.

// A cutLineRetyper infers again the types that came only from lines that were cut short.
type cutLineRetyper struct {
	cfg      *runConfig
	table    *targetTable
	inferrer *schemaInferrer
}

// inferSchemaAfterCuts is [schemaInferrer.inferSchema], except that it first forgets the type of each
// column whose only values came from lines that the files prove to have been cut short.
func (r *cutLineRetyper) inferSchemaAfterCuts(ctx context.Context, files []*file, fullScan bool) (learned learnedSchema, uncertain bool, err error) {
	r.table.replacesCutRows = false
	if r.table.startsOver() {
		return r.inferrer.inferSchema(ctx, files, fullScan)
	}
	if err := r.table.checkDefinition(); err != nil {
		return learned, false, err
	}
	stored, start := r.table.saved.learnedSchema, r.table.currentSchema()
	forgotten, err := r.forgetCutTypes(ctx, &start, files)
	if err != nil {
		return learned, false, err
	}
	// Inference starts from the table's saved schema. Change that only for this attempt, because the file
	// that made a column lose its type may yet fail.
	r.table.saved.learnedSchema = start
	learned, uncertain, err = r.inferrer.inferSchema(ctx, files, fullScan)
	r.table.saved.learnedSchema = stored
	if err != nil {
		return learned, uncertain, err
	}
	r.noteRetypedColumns(&learned, forgotten)
	return learned, uncertain || len(learned.cleared) > 0, nil
}

// forgetCutTypes makes untyped each provisional column whose values are all taken back by this commit.
// It returns the names of those columns.
func (r *cutLineRetyper) forgetCutTypes(ctx context.Context, learned *learnedSchema, files []*file) (forgotten []string, err error) {
	if !slices.ContainsFunc(learned.Columns, func(c learnedColumn) bool { return c.Provisional }) {
		return nil, nil
	}
	isTakenBack := func(c *learnedColumn) (bool, error) { // Replace takes back all the values.
		isStillUnterminated := func(f *file) bool { return f.Class == Unchanged && f.previous.lastRow == lastRowUnterminated }
		c.Provisional = slices.ContainsFunc(files, isStillUnterminated)
		return slices.ContainsFunc(files, finishesCutLine), nil
	}
	if r.cfg.Mode != Replace {
		if len(cutStamps(files)) == 0 {
			return nil, nil
		}
		isTakenBack, err = r.withdrawnValues(ctx, *learned, files)
		if isTakenBack == nil { // There was an error, or the lines cannot be taken back.
			return nil, err
		}
	}
	for i, c := range learned.Columns {
		if !c.Provisional {
			continue
		}
		if takenBack, err := isTakenBack(&learned.Columns[i]); err != nil {
			return nil, err
		} else if takenBack {
			learned.forgetType(i)
			forgotten = append(forgotten, c.Name)
		}
	}
	return forgotten, nil
}

// forgetType forgets what has been learned of the values of column i. The column keeps its Type until it has new values.
func (s learnedSchema) forgetType(i int) {
	c := &s.Columns[i]
	*c = learnedColumn{Name: c.Name, Source: c.Source, Type: c.Type, Untyped: true}
	delete(s.Numbers, c.Source)
	for _, d := range s.Dialects {
		delete(d.Dates, c.Source)
		delete(d.Marks, c.Source)
	}
}

// finishesCutLine reports whether a file continues the last line of what was loaded from it.
func finishesCutLine(f *file) bool {
	end, found := f.fingerprint.match(f.previous)
	return found && end.splitsLine && f.fingerprint.body != f.previous.content
}

// cutStamps returns the stamps of the stored rows whose lines some files prove to have been cut.
func cutStamps(files []*file) (stamps []stamp) {
	for _, f := range files {
		if f.cutLine != nil {
			stamps = append(stamps, *f.cutLine)
		} else if f.continues != nil && slices.Contains(f.supersedes, f.continues.lastPart.stamp) {
			stamps = append(stamps, f.continues.lastPart.stamp)
		}
	}
	return stamps
}

// withdrawnValues returns a function that reports whether all the stored values of a column came from the
// cut lines of some files. That function also clears Provisional in a column that proves to have more values.
//
// If the commit takes back all the rows of the table, withdrawnValues sets [targetTable.replacesCutRows],
// and the function is true of every column. It returns no function if the lines cannot be taken back.
func (r *cutLineRetyper) withdrawnValues(ctx context.Context, learned learnedSchema, files []*file) (func(*learnedColumn) (bool, error), error) {
	view, err := newTableView(r.cfg, r.table, learned)
	if err != nil {
		return nil, err
	}
	cut := cutStamps(files)
	// remaining streams the stored rows that stay. Without a key, all the rows with the [stamp] of a cut line go.
	remaining := func(where connector.Filter) stream {
		hasOtherStamp := connector.Or(connector.IsNull(LoadedAtColumn), connector.Not(withStamps(cut)))
		return view.storedRows(connector.And(where, hasOtherStamp), []string{FileColumn})
	}
	inUndoLog := func(string) bool { return false }
	if len(r.cfg.Key) > 0 {
		lines, err := view.openUnfinishedLines(files)
		if err != nil {
			return nil, nil // The commit reports the error.
		}
		remaining = func(where connector.Filter) stream {
			return lines.remainingRows(where, view.rankingColumns())
		}
		inUndoLog = func(column string) bool { return lines.undoLog.HasValue(view.indexOf(column)) }
	}
	everyRow := connector.Or(connector.IsNull(FileColumn), connector.IsNotNull(FileColumn))
	keepsRows, err := remaining(everyRow).hasMoreRowsThan(ctx, 0)
	if err != nil {
		return nil, err
	}
	r.table.replacesCutRows = !keepsRows && !inUndoLog(FileColumn)
	return func(c *learnedColumn) (bool, error) {
		if r.table.replacesCutRows || slices.Contains(view.rankingColumns(), c.Name) {
			return r.table.replacesCutRows, nil
		}
		hasValue := connector.IsNotNull(c.Name)
		if many, err := view.storedRows(hasValue, []string{FileColumn}).hasMoreRowsThan(ctx, len(cut)); many || err != nil {
			c.Provisional = false
			return false, err
		}
		keepsValues, err := remaining(hasValue).hasMoreRowsThan(ctx, 0)
		return !keepsValues && !inUndoLog(c.Name), err
	}, nil
}

// noteRetypedColumns checks which of the forgotten columns have been given a different type. The stored
// values of those columns have to be cleared. If no column has a different type, the commit is ordinary.
func (r *cutLineRetyper) noteRetypedColumns(learned *learnedSchema, forgotten []string) {
	keepsType := func(name string) bool { return learned.column(name).Type == r.table.saved.column(name).Type }
	retyped := slices.DeleteFunc(forgotten, keepsType)
	r.table.replacesCutRows = r.table.replacesCutRows && len(retyped) > 0
	if !r.table.replacesAllRows() {
		learned.cleared = retyped
	}
}

// clearCutValues sets some columns to NULL in the rows of cut lines, since a destination retypes a column
// only if its values stay the same. It does that in a commit of its own, which leaves the checkpoint as
// it is. If the run ends there, the next run finds the same cut lines.
//
// It returns false if the table refuses the NULLs. The columns then keep their types, and the schema has
// to be inferred again.
func (r *cutLineRetyper) clearCutValues(ctx context.Context, cleared []string, files []*file) (ok bool, err error) {
	if len(cleared) == 0 || r.cfg.opts.DryRun {
		return true, nil
	}
	match := []string{FileColumn, LoadedAtColumn}
	columns := slices.DeleteFunc(slices.Clone(trackingColumns), func(c connector.Column) bool { return !slices.Contains(match, c.Name) })
	for _, name := range cleared {
		present, _ := r.table.presentColumn(name)
		columns = append(columns, present)
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, columns.Schema())
	defer b.Release()
	for _, s := range cutStamps(files) {
		b.Field(0).(*array.StringBuilder).Append(s.file)
		b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(s.loadedAt))
		for _, values := range b.Fields()[len(match):] {
			values.AppendNull()
		}
	}
	batch := b.NewRecordBatch()
	defer batch.Release()
	rows, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return false, err
	}
	defer rows.Release()

	effect := effects.ReplaceRows{Table: r.table.name, Edits: []effects.RowEdit{{Match: match, Rows: rows}}, IfVersion: r.table.checkpoint.Version}
	if err := replaceRows(ctx, r.table.to, effect, r.table.saved); errors.Is(err, connector.ErrInvalid) {
		for _, name := range cleared {
			r.table.saved.column(name).Provisional = false
		}
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.table.checkpoint, err = r.table.to.Checkpoint(ctx, r.table.name)
	return err == nil, err
}
