package ingest

import (
	"cmp"
	"context"
	"errors"
)

// A tableLoader takes one table through a run. It decides the order of the steps, and leaves each to
// one of its parts.
type tableLoader struct {
	cfg    *runConfig
	run    *runID
	source *source
	notes  *notes
	meter  *progressMeter

	// What is known of the table.
	table *targetTable
	state *loadState
	log   *tableLog
	files *fileSet

	// The parts that work on it.
	planner  *planner
	rotation *rotationTracker
	readers  *readerFactory
	inferrer *schemaInferrer
	retyper  *cutLineRetyper
	archiver *archiver

	report *Table
	err    error // the error that has ended the work on this table, if any
}

func newTableLoader(j *job, table *targetTable, listed []*file) *tableLoader {
	cfg, run, source, notes := j.cfg, j.run, j.source, j.notes
	state := &loadState{cfg: cfg, source: source, table: table}
	log := &tableLog{cfg: cfg, run: run, table: table, root: source.root, shared: j.log, rejects: j.rejects}
	files := &fileSet{cfg: cfg, notes: notes, table: table.name, all: listed}
	rotation := &rotationTracker{cfg: cfg, source: source, table: table, files: files}
	readers := &readerFactory{cfg: cfg, source: source, table: table, rotation: rotation, spool: &j.rejects.spool, meter: j.meter, notes: notes}
	inferrer := &schemaInferrer{
		cfg: cfg, source: source, table: table, state: state, readers: readers, notes: notes,
		blankColumns: map[string]bool{}, outgrownColumns: map[string]bool{},
	}
	return &tableLoader{
		cfg: cfg, run: run, source: source, notes: notes, meter: j.meter,
		table: table, state: state, log: log, files: files,
		planner: &planner{
			cfg: cfg, run: run, source: source, table: table, state: state, log: log, files: files, rotation: rotation,
			copies:   &copyFinder{cfg: cfg, source: source, files: files, notes: notes},
			comparer: &rowComparer{cfg: cfg, table: table, readers: readers},
		},
		rotation: rotation,
		readers:  readers,
		inferrer: inferrer,
		retyper:  &cutLineRetyper{cfg: cfg, table: table, inferrer: inferrer},
		archiver: &archiver{cfg: cfg, run: run, source: source, table: table, state: state, log: log, files: files, notes: notes, mover: j.mover},
		report:   &Table{Name: table.name},
	}
}

// resume finds out from the log which files the table holds, and finishes what a killed run began.
func (t *tableLoader) resume(ctx context.Context) error {
	owner := ownership{cfg: t.cfg, table: t.table, notes: t.notes}
	err := cmp.Or(owner.checkOwner(ctx), owner.checkNotReplaced(), owner.checkHistoryKey(), owner.checkOverlap(t.source.root, t.files.all))
	if err != nil {
		return err
	}
	if err := t.log.resolveStarted(ctx, t.log.unresolved()); err != nil {
		return err
	}
	if err := t.state.replay(t.log); err != nil {
		return err
	}
	if err := owner.adopt(ctx); err != nil {
		return err
	}
	for _, f := range t.files.all {
		f.previous = t.state.deliveries[f.Path]
		f.loadedAt = t.run.time
	}
	return t.archiver.resumeMoves(ctx)
}

// followRenames recognizes the files that were loaded under other paths.
func (t *tableLoader) followRenames(ctx context.Context) error {
	if !t.table.hasLoadState || t.cfg.Mode == Replace {
		return nil
	}
	matcher := renameMatcher{cfg: t.cfg, source: t.source, state: t.state, log: t.log, files: t.files, notes: t.notes, comparer: t.planner.comparer}
	return matcher.run(ctx)
}

func (t *tableLoader) addGrownArchivedFiles(ctx context.Context) error {
	return t.archiver.addGrownFiles(ctx)
}

// load commits the files that need it, logs what became of each file, and archives the loaded ones.
func (t *tableLoader) load(ctx context.Context) error {
	if err := t.planner.plan(ctx); err != nil {
		return err
	}
	commitErr := t.commit(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var toArchive []*file
	for _, f := range t.files.all {
		if f.isPending() { // The commit was given up.
			f.postpone()
			if f.Class == Unchanged {
				f.Status = Skipped
			}
		}
		needsArchiving := t.log.recordOutcome(f)
		if needsArchiving {
			toArchive = append(toArchive, f)
		}
	}
	if commitErr != nil {
		return commitErr
	}
	return t.archiver.moveFiles(ctx, toArchive)
}

// commit loads the pending files. The first attempt infers the schema from a sample, and parses each
// file only once. If anything goes wrong with that, the later attempts scan all the files in full and
// check each of them first, so that the commit has only good files.
func (t *tableLoader) commit(ctx context.Context) error {
	for fullScan := false; ; fullScan = true {
		if done, err := t.attemptCommit(ctx, fullScan); done || err != nil {
			return err
		}
	}
}

// attemptCommit returns false and no error if another attempt is needed. An attempt with a full scan asks
// for another attempt only after it has ruled out a file or a type, so the attempts come to an end.
func (t *tableLoader) attemptCommit(ctx context.Context, fullScan bool) (done bool, _ error) {
	if err := t.rotation.holdDependents(ctx); err != nil {
		return false, err
	}
	files, deleted, err := t.files.pending()
	if err != nil {
		return false, err
	}
	if len(files)+len(deleted) == 0 && !t.isToBeEmptied() {
		return true, nil
	}
	if isFirstAttempt := !fullScan; isFirstAttempt {
		t.meter.expect(files)
	}

	learned, uncertain, err := t.retyper.inferSchemaAfterCuts(ctx, files, fullScan)
	if uncertain && !fullScan {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if len(learned.Columns) == 0 {
		return true, t.failBadFiles(ctx, learned, files)
	}
	reader, err := t.readers.newReader(learned)
	if err != nil {
		return false, err
	}
	if fullScan {
		if allGood, err := t.inferrer.checkFiles(ctx, reader, files); !allGood || err != nil {
			return false, err
		}
	}
	if cleared, err := t.retyper.clearCutValues(ctx, learned.cleared, files); !cleared || err != nil {
		return false, err
	}

	committer := t.newCommitter(reader)
	err = committer.commitFiles(ctx, files, deleted)
	if err == nil {
		return true, nil
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		search := refusalSearch{cfg: t.cfg, table: t.table, log: t.log, rotation: t.rotation, notes: t.notes, committer: committer}
		err = search.isolateRefusal(ctx, files, deleted, refused)
	}
	if bad, ok := errors.AsType[*fileError](err); ok {
		if fullScan { // Otherwise the sample may be at fault, and not the file.
			bad.file.fail(bad.error)
		}
		return false, nil
	}
	return false, err
}

// failBadFiles is called when no file shows the table's columns. It fails the bad files. The other files
// are empty, and wait for a file that has columns.
func (t *tableLoader) failBadFiles(ctx context.Context, learned learnedSchema, files []*file) error {
	reader := t.readers.readerFor(&tableView{cfg: t.cfg, table: t.table, learned: learned})
	return reader.read(ctx, files, discardRows, func(e *fileError) error {
		e.file.fail(e.error)
		return nil
	})
}

// newCommitter returns a committer for the rows of a reader.
func (t *tableLoader) newCommitter(reader *fileReader) *committer {
	return &committer{
		cfg: t.cfg, run: t.run, table: t.table, view: reader.view, log: t.log, rejects: t.log.rejects,
		changes: &changeBuilder{cfg: t.cfg, run: t.run, table: t.table, state: t.state, files: t.files, view: reader.view, reader: reader},
		losses:  &lossChecker{cfg: t.cfg, table: t.table, state: t.state, files: t.files, notes: t.notes, report: t.report},
		report:  t.report, notes: t.notes, typeNotes: t.inferrer.typeNotes,
	}
}

// isToBeEmptied reports whether this is a full refresh that has no files, and is allowed to empty the table.
func (t *tableLoader) isToBeEmptied() bool {
	return t.cfg.opts.FullRefresh && t.table.hasLoadState && len(t.files.all) == 0 && t.cfg.AllowEmpty
}

// isAbandoned reports whether a table that has no files left has since passed to a user or another load.
func (t *tableLoader) isAbandoned() bool {
	if t.files.all != nil || !t.table.exists() || t.table.saved.Load == t.cfg.Name {
		return false
	}
	willAdopt := t.table.hasLoadState && t.cfg.opts.Adopt
	return !willAdopt
}
