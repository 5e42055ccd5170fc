package iceberg

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A rowEditor deletes and updates rows in two passes. First, any number of searches record the
// positions of the rows that change, reading only the columns that they need. Then rewrittenRows
// reads the affected files in full and applies the changes.
type rowEditor struct {
	reader  *tableReader
	columns []field

	// reloadValues returns the new values for some rows of a batch that has all the columns. If it is
	// nil, the new values that the searches return are kept in memory for the second pass.
	reloadValues func(batch arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error)

	batchRows int64 // the [formats.Request.BatchRows] of the second pass

	parentManifests []ice.ManifestFile // nil until a search has read them
	files           []*changedFile     // in the order in which they were found
	byLocation      map[string]*changedFile
}

func newRowEditor(reader *tableReader, columns []field) *rowEditor {
	return &rowEditor{reader: reader, columns: columns, byLocation: map[string]*changedFile{}}
}

// A changedFile is a data file that the next snapshot replaces or drops.
type changedFile struct {
	task        *scanTask
	changes     []rowChange       // those of one search are in the order of the file
	positions   *roaring64.Bitmap // of all changes
	droppedRows int64             // how many of its rows are not copied
	report      formats.FileChange
}

// A rowChange is a [Change] whose rows are given by their positions in a file.
type rowChange struct {
	task       *scanTask
	positions  *roaring64.Bitmap // nil if no row changes
	isUpdate   bool              // if it is false, the rows are deleted
	newValues  arrow.RecordBatch // one row for each position; nil unless an update keeps its values
	reinserted int64
	sampler    *sampler
}

func (c rowChange) release() { releaseBatch(c.newValues) }

func (e *rowEditor) release() {
	for _, file := range e.files {
		for _, change := range file.changes {
			change.release()
		}
	}
}

// search reads the files that may match, and records the changes to their rows.
func (e *rowEditor) search(search formats.Search) error {
	plan, err := e.reader.planner.plan(search.Request)
	if err != nil {
		return err
	}
	e.parentManifests = plan.manifests
	selected := newSelection(e.columns, search.Request)
	selected.withPositions = true
	samples := &sampler{show: search.Sample}
	match := func(b fileBatch) (rowChange, error) {
		found, err := search.Match(b.rows)
		change := rowChange{task: b.task, isUpdate: found.NewValues != nil, reinserted: int64(found.Reinserted), sampler: samples}
		if e.reloadValues == nil {
			change.newValues = found.NewValues
		} else {
			releaseBatch(found.NewValues)
		}
		if len(found.Rows) > 0 {
			change.positions = roaring64.New()
		}
		for _, row := range found.Rows {
			change.positions.Add(uint64(b.position(row)))
		}
		return change, err
	}
	for change, err := range mapBatches(e.reader.data, plan.tasks, selected, match, rowChange.release) {
		if err != nil || change.positions == nil {
			change.release()
		} else {
			err = e.record(change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record takes ownership of a change, even if it fails.
func (e *rowEditor) record(change rowChange) error {
	file := e.markChanged(change.task)
	file.changes = append(file.changes, change)
	if file.positions.Intersects(change.positions) {
		return connector.Errorf(connector.ErrInvalid,
			"a row of %s would be changed twice; edits must not touch the rows that are replaced, or each other's", file.report.Path)
	}
	file.positions.Or(change.positions)
	rows := int64(change.positions.GetCardinality())
	if change.isUpdate {
		file.report.Updated += rows
		return nil
	}
	file.droppedRows += rows
	file.report.Updated += change.reinserted
	file.report.Deleted += rows - change.reinserted
	return nil
}

func (e *rowEditor) markChanged(task *scanTask) *changedFile {
	file := e.byLocation[task.FilePath()]
	if file == nil {
		file = &changedFile{task: task, positions: roaring64.New()}
		file.report.Path = e.reader.files.paths.canonical(task.FilePath())
		e.files = append(e.files, file)
		e.byLocation[task.FilePath()] = file
	}
	return file
}

func (e *rowEditor) isChanged(task *scanTask) bool { return e.byLocation[task.FilePath()] != nil }

// changes returns the counts of each file in which a search has found rows.
func (e *rowEditor) changes() (reports []formats.FileChange) {
	for _, file := range e.files {
		if len(file.changes) > 0 {
			reports = append(reports, file.report)
		}
	}
	return reports
}

// removalOfChangedFiles returns an update that removes the changed files. If the values of a column
// are being converted, it first marks every file as changed, and removes the delete files too.
func (e *rowEditor) removalOfChangedFiles() (update snapshotUpdate, err error) {
	planner := e.reader.planner
	if len(e.reader.data.conversions) > 0 {
		plan, err := planner.planAll()
		if err != nil {
			return update, err
		}
		for _, task := range plan.tasks {
			e.markChanged(task)
		}
		return removalOfAll(plan), nil
	}
	for _, file := range e.files {
		update.removed = append(update.removed, file.task.manifestEntry)
	}
	if update.parentManifests = e.parentManifests; update.parentManifests == nil {
		update.parentManifests, err = e.reader.manifests.list(planner.snapshot)
	}
	return update, err
}
