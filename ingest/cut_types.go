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

// A last line without a line break is loaded, and may give a column its first value and so its
// type. If the line goes on, that value was only a fragment: 1 of 1.5, or 2024-03-2. The run that
// finds this infers the type again, provided that the column has had no other value.

// surveyAfterCuts is [table.survey] for a table that has forgotten the types of the columns
// whose only values came from lines that some of the files prove to have been cut.
func (t *table) surveyAfterCuts(ctx context.Context, files []*file, thorough bool) (sh shape, unsure bool, err error) {
	if t.restarts = false; t.fresh() {
		return t.survey(ctx, files, thorough)
	}
	if err := t.checkDefinition(); err != nil {
		return sh, false, err
	}
	stored, start := t.state.shape, t.currentShape()
	reopened, err := t.reopenCutColumns(ctx, &start, files)
	if err != nil {
		return sh, false, err
	}
	t.state.shape = start
	sh, unsure, err = t.survey(ctx, files, thorough)
	if t.state.shape = stored; err != nil { // The file that reopened a column may yet fail.
		return sh, unsure, err
	}
	t.noteRetypedColumns(&sh, reopened)
	return sh, unsure || len(sh.cleared) > 0, nil
}

// reopenCutColumns opens the provisional columns of a shape whose values are all taken back
// by this commit, and returns their names.
func (t *table) reopenCutColumns(ctx context.Context, sh *shape, files []*file) (reopened []string, err error) {
	if !slices.ContainsFunc(sh.Columns, func(c shapeColumn) bool { return c.Provisional }) {
		return nil, nil
	}
	isTakenBack := func(c *shapeColumn) (bool, error) { // Replace takes back all the values.
		c.Provisional = slices.ContainsFunc(files, func(f *file) bool { return f.Class == Unchanged && f.earlier.lastRow == lastRowOpen })
		return slices.ContainsFunc(files, finishesCutLine), nil
	}
	if t.Mode != Replace {
		if len(cutStamps(files)) == 0 {
			return nil, nil
		}
		if isTakenBack, err = t.withdrawnValues(ctx, *sh, files); isTakenBack == nil {
			return nil, err
		}
	}
	for i, c := range sh.Columns {
		if !c.Provisional {
			continue
		}
		if takenBack, err := isTakenBack(&sh.Columns[i]); err != nil {
			return nil, err
		} else if takenBack {
			sh.reopen(i)
			reopened = append(reopened, c.Name)
		}
	}
	return reopened, nil
}

// reopen forgets what has been learned of a column's values. It keeps its type until it has new ones.
func (s shape) reopen(i int) {
	c := &s.Columns[i]
	*c = shapeColumn{Name: c.Name, Source: c.Source, Type: c.Type, Open: true}
	delete(s.Numbers, c.Source)
	for _, d := range s.Dialects {
		delete(d.Dates, c.Source)
		delete(d.Marks, c.Source)
	}
}

// finishesCutLine reports whether a file continues the last line of what was loaded from it.
func finishesCutLine(f *file) bool {
	end, found := f.fingerprint.match(f.earlier)
	return found && end.splitsLine && f.fingerprint.body != f.earlier.content
}

// cutStamps returns the stamps of the stored rows whose lines some files prove to have been cut.
func cutStamps(files []*file) (stamps []stamp) {
	for _, f := range files {
		if f.cut != nil {
			stamps = append(stamps, *f.cut)
		} else if f.continues != nil && slices.Contains(f.supersedes, f.continues.last.stamp) {
			stamps = append(stamps, f.continues.last.stamp)
		}
	}
	return stamps
}

// withdrawnValues returns a function that reports whether all the values of a column came from
// the cut lines of some files. A column that proves to have more values ceases to be provisional.
// If the commit takes back all the rows of the table, it sets restarts, and every column counts.
// It returns nil if the lines cannot be taken back.
func (t *table) withdrawnValues(ctx context.Context, sh shape, files []*file) (func(*shapeColumn) (bool, error), error) {
	r, err := t.reader(sh)
	if err != nil {
		return nil, err
	}
	cut := cutStamps(files)
	// Without a key, all the rows with the stamp of a cut line are read again.
	remaining := func(where connector.Filter) stream {
		hasOtherStamp := connector.Or(connector.IsNull(LoadedAtColumn), connector.Not(withStamps(cut)))
		return r.stored(connector.And(where, hasOtherStamp), []string{FileColumn})
	}
	isReserved := func(string) bool { return false }
	if len(t.Key) > 0 {
		lines, err := r.openUnfinishedLines(files)
		if err != nil {
			return nil, nil // The commit reports it.
		}
		remaining = func(where connector.Filter) stream {
			return r.stored(where, r.rankingColumns()).through(lines.withdrawal.Remaining)
		}
		isReserved = func(column string) bool { return lines.reserve.HasValue(r.indexOf(column)) }
	}
	keepsRows, err := exceeds(ctx, remaining(connector.Or(connector.IsNull(FileColumn), connector.IsNotNull(FileColumn))), 0)
	if err != nil {
		return nil, err
	}
	t.restarts = !keepsRows && !isReserved(FileColumn)
	return func(c *shapeColumn) (bool, error) {
		if t.restarts || slices.Contains(r.rankingColumns(), c.Name) {
			return t.restarts, nil
		}
		hasValue := connector.IsNotNull(c.Name)
		if many, err := exceeds(ctx, r.stored(hasValue, []string{FileColumn}), len(cut)); many || err != nil {
			c.Provisional = false
			return false, err
		}
		keepsValues, err := exceeds(ctx, remaining(hasValue), 0)
		return !keepsValues && !isReserved(c.Name), err
	}, nil
}

// exceeds reports whether a stream has more than some number of rows.
func exceeds(ctx context.Context, rows stream, limit int) (bool, error) {
	err := rows(ctx, func(batch arrow.RecordBatch) error {
		if limit -= int(batch.NumRows()); limit < 0 {
			return errStoppedReading
		}
		return nil
	})
	if limit < 0 {
		return true, nil
	}
	return false, err
}

// noteRetypedColumns records which of the reopened columns have got another type. If none
// has, the commit is an ordinary one.
func (t *table) noteRetypedColumns(sh *shape, reopened []string) {
	retyped := slices.DeleteFunc(reopened, func(name string) bool { return sh.column(name).Type == t.state.column(name).Type })
	if t.restarts = t.restarts && len(retyped) > 0; !t.replacesAllRows() {
		sh.cleared = retyped
	}
}

// clearCutValues sets the fragments in the shape's cleared columns to NULL, since a destination
// retypes a column only if its values stay the same. It does so in a commit of its own, which
// leaves the checkpoint as it is. If the run ends there, the next one finds the same cut lines.
//
// It returns false if the table refuses the NULLs. The columns then keep their types, and the
// files have to be surveyed again.
func (r *reader) clearCutValues(ctx context.Context, files []*file) (ok bool, err error) {
	if len(r.shape.cleared) == 0 || r.opts.DryRun {
		return true, nil
	}
	match := []string{FileColumn, LoadedAtColumn}
	columns := slices.DeleteFunc(slices.Clone(tracking), func(c connector.Column) bool { return !slices.Contains(match, c.Name) })
	for _, name := range r.shape.cleared {
		present, _ := r.presentColumn(name)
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

	effect := effects.ReplaceRows{Table: r.name, Edits: []effects.RowEdit{{Match: match, Rows: rows}}, IfVersion: r.checkpoint.Version}
	if err := replaceRows(ctx, r.to, effect, r.state); errors.Is(err, connector.ErrInvalid) {
		for _, name := range r.shape.cleared {
			r.state.column(name).Provisional = false
		}
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.checkpoint, err = r.to.Checkpoint(ctx, r.name)
	return err == nil, err
}
