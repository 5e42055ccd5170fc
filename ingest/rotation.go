package ingest

import (
	"context"
	"slices"
)

// When a log file rotates, its content passes from one path to another. The code here keeps its rows
// in the table exactly once while that happens.

// A rotationTracker knows which files of a run hold content that was loaded from other paths.
type rotationTracker struct {
	cfg    *runConfig
	source *source
	table  *targetTable
	files  *fileSet

	successors *successors // the cached result of findSuccessors
}

// A dependency says that a file may be committed only together with another.
type dependency struct{ file, on *file }

// holdDependents postpones the files that depend on a file that has failed or is waiting. It is called before
// each attempt to commit.
func (r *rotationTracker) holdDependents(ctx context.Context) error {
	for _, f := range r.files.all {
		if f.copyOf != nil && f.isPending() {
			f.loadedAt = f.copyOf.loadedAt // The copy and its original are then archived in one folder, where a full refresh compares them.
		}
	}
	isHeld := func(f *file) bool { return f.Status == Failed || f.Status == Waiting }
	if !slices.ContainsFunc(r.files.all, isHeld) {
		return nil
	}
	all, err := r.dependencies(ctx)
	if err != nil {
		return err
	}
	for changed := true; changed; {
		changed = false
		for _, d := range all {
			if d.file.isPending() && isHeld(d.on) {
				r.files.waitFor(d.file, d.on)
				changed = true
			}
		}
	}
	return nil
}

// withDependencies returns the pending files of a batch, and the pending files on which they depend.
func (r *rotationTracker) withDependencies(ctx context.Context, batch []*file) ([]*file, error) {
	all, err := r.dependencies(ctx)
	if err != nil {
		return nil, err
	}
	batch = slices.DeleteFunc(slices.Clone(batch), func(f *file) bool { return !f.isPending() })
	for i := 0; i < len(batch); i++ {
		for _, d := range all {
			if d.file == batch[i] && d.on.isPending() && !slices.Contains(batch, d.on) {
				batch = append(batch, d.on)
			}
		}
	}
	return batch, nil
}

// dependencies ties each copy to its original. In Mirror it also ties a rotated log's old path to its new
// path. Removing the rows under the old name alone would lose them, and loading them under the new name
// alone would double them.
func (r *rotationTracker) dependencies(ctx context.Context) (all []dependency, _ error) {
	for _, f := range r.files.all {
		if f.copyOf != nil {
			all = append(all, dependency{f, f.copyOf})
		}
	}
	if r.cfg.Mode != Mirror || r.table.startsOver() {
		return all, nil
	}
	found, err := r.findSuccessors(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range r.files.all {
		if !f.mayHaveLostContent() {
			continue
		}
		holders := found.byContent[f.previous.content]
		if holders == nil {
			holders = found.unreadable[liveName(f.Path)]
		}
		for _, holder := range slices.Concat(holders, found.copiesOf(f.previous)) {
			all = append(all, dependency{f, holder})
			if liveName(holder.Path) == liveName(f.Path) { // Under another name, a copy is a delivery of its own.
				all = append(all, dependency{holder, f})
			}
		}
	}
	return all, nil
}

// wasRotated reports whether a [delivery] has left its path because its log was rotated. That is so in two cases:
//
//   - An earlier run found a rotated copy of the delivery's file, after which the log was due to be truncated.
//   - The mode does not follow a file to its new name, and a pending file begins with the delivery.
func (r *rotationTracker) wasRotated(ctx context.Context, d *delivery) (bool, error) {
	isRotatedCopy := func(f *file) bool {
		return d.hasCopy(f.previous) && uncompressedName(f.Path) != uncompressedName(d.File)
	}
	if slices.ContainsFunc(r.files.all, isRotatedCopy) {
		return true, nil
	}
	if r.cfg.Mode != Replace && !r.cfg.rowsAreTiedToPath() {
		return false, nil
	}
	found, err := r.findSuccessors(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(found.byContent[d.content], (*file).isPending), nil
}

// successors are the files to which the content of deliveries may have passed.
type successors struct {
	byContent  map[contentID][]*file // the files that begin with that content
	unreadable map[string][]*file    // the files that could not be fingerprinted, by their paths before rotation
	copies     map[string][]*file    // the copies that an earlier run found, by the paths of their originals
}

func (s *successors) copiesOf(d *delivery) []*file {
	return slices.DeleteFunc(slices.Clone(s.copies[d.File]), func(f *file) bool { return !d.hasCopy(f.previous) })
}

// findSuccessors looks for lost content in the new and rewritten files. It reads them only once in a run.
// It may be called while a commit is reading the same files.
func (r *rotationTracker) findSuccessors(ctx context.Context) (*successors, error) {
	if r.successors != nil {
		return r.successors, nil
	}
	s := &successors{byContent: map[contentID][]*file{}, unreadable: map[string][]*file{}, copies: map[string][]*file{}}
	var lost []*delivery
	for _, f := range r.files.all {
		if f.mayHaveLostContent() {
			lost = append(lost, f.previous)
		}
		if f.previous.isCopy() {
			s.copies[f.previous.copyOf] = append(s.copies[f.previous.copyOf], f)
		}
	}
	wanted := prefixesOf(lost)
	for _, f := range r.files.all {
		if len(lost) == 0 || f.Size == 0 || !f.needsFullLoad(r.cfg.Mode) {
			continue
		}
		// fingerprintListedOrLatest records an error in the file that it is given. It gets a separate value, because a
		// commit may be using f on another goroutine, and only that commit may mark f as failed.
		listed := &file{File: File{Path: f.Path}, version: f.version}
		found, _, _ := r.source.fingerprintListedOrLatest(ctx, listed, wanted)
		if found == nil {
			s.unreadable[liveName(f.Path)] = append(s.unreadable[liveName(f.Path)], f)
			continue
		}
		for _, prefix := range found.prefixes {
			if f.previous == nil || f.previous.isCopy() || f.previous.content != prefix.contentID {
				s.byContent[prefix.contentID] = append(s.byContent[prefix.contentID], f)
			}
		}
	}
	r.successors = s
	return s, context.Cause(ctx)
}
