package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// A destination refuses a commit as a whole, and does not say which file is at fault. This file
// finds that out by bisection, so that a bad file fails alone.
//
// If Preview refused the commit, the search uses previews, and the good files then go into one commit.
// Previews cannot find everything: a constraint is checked only by Apply, and a conflict between two
// files shows only once the first is in the table. In those cases the search commits the halves, one
// after another in their order of arrival.

// A refusalSearch finds the files that made the destination refuse a commit.
type refusalSearch struct {
	cfg       *runConfig
	table     *targetTable
	log       *tableLog
	rotation  *rotationTracker
	notes     *notes
	committer *committer
}

// A refusal is an error after which a commit has definitely not happened, and which the rows of some
// of its files may have caused.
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

// isolateRefusal finds the files that caused a refusal. If it returns nil, at least one file is no longer
// pending, because it has failed or was loaded. The caller then tries again with the remaining files.
func (s *refusalSearch) isolateRefusal(ctx context.Context, files, deleted []*file, refused *refusal) error {
	if s.table.isAllOrNothing() && refused.cause != refusedByPreview {
		return refused
	}
	files = s.inSearchOrder(files)
	preview := func(batch []*file) error { return s.previewFiles(ctx, batch, deleted) }
	if refused.cause != refusedByApply {
		if len(files) == 0 {
			return refused
		}
		if err := preview(nil); err != nil { // The commit is refused even without files, so no file is at fault.
			return refused
		}
		search := bisection{attempt: preview, kind: eachAlone, unlimited: s.table.isAllOrNothing()}
		err := s.failRefusedFiles(&search, files, refused)
		switch {
		case !errors.Is(err, errFilesConflict):
			return err
		case s.table.isAllOrNothing():
			return refused
		}
	}
	if s.cfg.opts.DryRun { // A dry run cannot commit the halves, so it previews each half with the files accepted before it.
		return s.failRefusedFiles(&bisection{attempt: preview, kind: withAccepted}, files, refused)
	}
	if err := s.table.reloadCheckpoint(ctx); err != nil {
		return err
	}
	commit := func(batch []*file) error { return s.commitPart(ctx, batch) }
	return s.failRefusedFiles(&bisection{attempt: commit, kind: committing}, slices.Concat(deleted, files), refused)
}

// failRefusedFiles runs a search, fails the files that it finds, and postpones those that it does not reach.
func (s *refusalSearch) failRefusedFiles(search *bisection, files []*file, refused error) error {
	if err := search.split(files, refused); err != nil {
		return err
	}
	// A rewritten file frees the keys of its old rows, which another file may need.
	isRewritten := func(f *file) bool { return f.Class != Deleted && len(f.supersedes) > 0 }
	if !s.table.isAllOrNothing() && slices.ContainsFunc(files, isRewritten) {
		if err := search.retryRefused(); err != nil {
			return err
		}
	}
	for _, bad := range search.refused {
		if bad.file.isPending() { // Otherwise it was committed with a file that depends on it.
			bad.file.fail(fmt.Errorf("%s: %w", bad.file.Path, bad.error))
		}
	}
	for _, f := range search.untried {
		if f.isPending() {
			f.postpone()
		}
	}
	if len(search.untried) > 0 {
		s.notes.addf("the table %s has refused %d files, so the files after those wait for the next run", s.table.name, maxRefusedFiles)
	}
	return nil
}

// inSearchOrder returns files in the order in which to search them, which is normally their order of
// arrival. But so many files may have failed in earlier runs that the search would never get past
// them. Those files then come last, starting with the file that was tried longest ago.
func (s *refusalSearch) inSearchOrder(files []*file) []*file {
	files = slices.Clone(files)
	if s.cfg.Mode == History { // History refuses a file that is older than one it has already loaded.
		slices.SortStableFunc(files, func(a, b *file) int { return s.cfg.versionTime(a).Compare(s.cfg.versionTime(b)) })
		return files
	}
	type version struct{ path, version string }
	failures := map[version]int64{}
	for _, i := range s.log.earlierEntries {
		if e := s.log.shared.entries[i]; e.Status == Failed {
			failures[version{e.File, e.Version}] = e.Seq
		}
	}
	lastFailure := map[*file]int64{}
	for _, f := range files {
		if seq, failed := failures[version{f.Path, f.version}]; failed {
			lastFailure[f] = seq
		}
	}
	if len(lastFailure) >= maxRefusedFiles && !s.table.isAllOrNothing() {
		slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(lastFailure[a], lastFailure[b]) })
	}
	return files
}

// previewFiles returns the error with which Preview would refuse a commit, and changes nothing.
func (s *refusalSearch) previewFiles(ctx context.Context, files, deleted []*file) error {
	prepared, err := s.committer.prepareCommit(ctx, files, deleted)
	prepared.discard(ctx, s.table.to)
	if err != nil || s.table.isAllOrNothing() { // Losses can then be judged only for all the files together.
		return err
	}
	return s.committer.losses.checkLosses(ctx, prepared)
}

// commitPart commits some of the run's files, among which may be deleted ones, and prepares for another commit.
func (s *refusalSearch) commitPart(ctx context.Context, batch []*file) error {
	batch, err := s.rotation.withDependencies(ctx, batch)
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
	err = s.committer.commitFiles(ctx, files, deleted)
	if err == nil {
		s.committer.view.learned.cleared = nil // Those columns now have their new types, and values that count.
	} else if !isRefusal(err) {
		return err
	}
	return cmp.Or(s.table.reloadCheckpoint(ctx), err)
}
