package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A destination refuses a commit as a whole, and does not say which file is at fault. This
// file finds that out by bisection, so that a bad file fails alone.
//
// What Preview refuses is searched for with previews, and the other files then go into one
// commit. A constraint shows only at Apply, and a conflict between two files only once the first
// is in the table. For those the halves are committed, one after another in their order of arrival.

// A refusal is an error with which a commit has definitely not happened, and which the
// rows of some of its files may have caused.
type refusal struct {
	error
	cause refusalCause
}

type refusalCause int

const (
	refusedByPreview refusalCause = iota
	refusedForLoss
	refusedByApply
)

func (e *refusal) Unwrap() error { return e.error }

func isRefusal(err error) bool { return errors.As(err, new(*refusal)) }

// maxRefusedFiles ends a search, and so bounds the attempts of a run in which all files are bad.
const maxRefusedFiles = 32

// isolate deals with the refusal of a commit. If it returns nil, at least one file is no longer in
// hand: it has failed or was loaded.
func (r *reader) isolate(ctx context.Context, files, deleted []*file, refused *refusal) error {
	if r.isAllOrNothing() && refused.cause != refusedByPreview {
		return refused
	}
	files = r.inSearchOrder(files)
	preview := func(batch []*file) error { return r.previewFiles(ctx, batch, deleted) }
	if refused.cause != refusedByApply {
		if len(files) == 0 || preview(nil) != nil { // No file is at fault.
			return refused
		}
		search := bisection{attempt: preview, kind: eachAlone, unlimited: r.isAllOrNothing()}
		switch err := r.failRefusedFiles(&search, files, refused); {
		case !errors.Is(err, errFilesConflict):
			return err
		case r.isAllOrNothing():
			return refused
		}
	}
	if r.opts.DryRun {
		return r.failRefusedFiles(&bisection{attempt: preview, kind: withAccepted}, files, refused)
	}
	if err := r.reloadCheckpoint(ctx); err != nil {
		return err
	}
	commit := func(batch []*file) error { return r.commitPart(ctx, batch) }
	return r.failRefusedFiles(&bisection{attempt: commit, kind: committing}, slices.Concat(deleted, files), refused)
}

// isAllOrNothing tells whether the run must not load some files without the others.
func (t *table) isAllOrNothing() bool {
	return t.Mode == Replace || t.opts.FullRefresh || t.replacesAllRows()
}

// failRefusedFiles runs a search, fails the files that it finds, and lets those wait that it does not reach.
func (r *reader) failRefusedFiles(search *bisection, files []*file, refused error) error {
	if err := search.split(files, refused); err != nil {
		return err
	}
	// A rewritten file frees the keys of its old rows, which another file may need.
	isRewritten := func(f *file) bool { return f.Class != Deleted && len(f.supersedes) > 0 }
	if !r.isAllOrNothing() && slices.ContainsFunc(files, isRewritten) {
		if err := search.retryRefused(); err != nil {
			return err
		}
	}
	for _, bad := range search.refused {
		if bad.file.Status == "" { // Otherwise it was committed with a file that depends on it.
			bad.file.fail(fmt.Errorf("%s: %w", bad.file.Path, bad.error))
		}
	}
	for _, f := range search.untried {
		if f.Status == "" {
			f.Status, f.Rows, f.Rejected = Waiting, 0, 0
		}
	}
	if len(search.untried) > 0 {
		r.notes.add("", []string{fmt.Sprintf("the table %s has refused %d files, so the files after those wait for the next run", r.name, maxRefusedFiles)})
	}
	return nil
}

// inSearchOrder returns files in their order of arrival. If so many have failed before that the
// search might never get past them, those come last, and the one that was tried longest ago first.
func (r *reader) inSearchOrder(files []*file) []*file {
	files = slices.Clone(files)
	if r.Mode == History { // It cannot take a file after a younger one.
		slices.SortStableFunc(files, func(a, b *file) int { return r.moment(a).Compare(r.moment(b)) })
		return files
	}
	type version struct{ path, version string }
	failures := map[version]int64{}
	for _, i := range r.logged {
		if e := r.log.entries[i]; e.Status == Failed {
			failures[version{e.File, e.Version}] = e.Seq
		}
	}
	lastFailure := map[*file]int64{}
	for _, f := range files {
		if seq, failed := failures[version{f.Path, f.version}]; failed {
			lastFailure[f] = seq
		}
	}
	if len(lastFailure) >= maxRefusedFiles && !r.isAllOrNothing() {
		slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(lastFailure[a], lastFailure[b]) })
	}
	return files
}

// previewFiles returns the error with which Preview would refuse a commit, and changes nothing.
func (r *reader) previewFiles(ctx context.Context, files, deleted []*file) error {
	d, err := r.draft(ctx, files, deleted)
	d.discard(ctx, r.to)
	if err != nil || r.isAllOrNothing() { // Its losses are those of all the files together.
		return err
	}
	return r.checkLosses(ctx, d)
}

// commitPart commits some of the run's files, among which may be deleted ones, and prepares for another commit.
func (r *reader) commitPart(ctx context.Context, batch []*file) error {
	batch, err := r.withDependencies(ctx, batch)
	if err != nil || len(batch) == 0 {
		return err
	}
	var files, deleted []*file
	for _, f := range batch {
		if f.Class == Deleted {
			deleted = append(deleted, f)
		} else {
			files = append(files, f)
		}
	}
	err = r.commitFiles(ctx, files, deleted)
	if err == nil {
		r.shape.cleared = nil // Those columns now have their new types, and values that count.
	} else if !isRefusal(err) {
		return err
	}
	return cmp.Or(r.reloadCheckpoint(ctx), err)
}

// reloadCheckpoint reads the table's version and columns again after an Apply. Even one that
// has failed may have changed them, since MySQL adds columns outside the transaction.
func (t *table) reloadCheckpoint(ctx context.Context) error {
	var state tableState
	checkpoint, own, err := readCheckpoint(ctx, t.to, t.name, &state)
	if err != nil {
		return err
	}
	if state.Run != t.state.Run || state.LastEntry != t.state.LastEntry || own && checkpoint.Replaced {
		return connector.Errorf(connector.ErrConflict, "another writer has replaced the table %s while it was being loaded", t.name)
	}
	t.checkpoint, t.own, t.state, t.openEnded = checkpoint, own, state, nil
	return nil
}
