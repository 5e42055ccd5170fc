package ingest

import (
	"context"
	"slices"
)

// When a log rotates, content passes from one path to another. The functions in this file
// keep its rows in the table exactly once while it does.

// waitFor leaves a file that is in hand for a later run, because another is not ready.
func (t *table) waitFor(f, other *file) {
	if f.Status == "" {
		f.Status, f.Rows, f.Rejected = Waiting, 0, 0
		t.notes.add(f.Path, []string{"waits for " + other.Path + ", which may have some of the same rows and cannot be loaded yet"})
	}
}

// A dependency says that a file may be committed only together with another.
type dependency struct{ file, on *file }

// holdDependents leaves to wait the files that depend on one that has failed or waits. It is
// called before each attempt to commit.
func (t *table) holdDependents(ctx context.Context) error {
	for _, f := range t.files {
		if f.copyOf != nil && f.Status == "" {
			f.loadedAt = f.copyOf.loadedAt // So they are archived side by side, where a full refresh compares them.
		}
	}
	isHeld := func(f *file) bool { return f.Status == Failed || f.Status == Waiting }
	if !slices.ContainsFunc(t.files, isHeld) {
		return nil
	}
	all, err := t.dependencies(ctx)
	if err != nil {
		return err
	}
	for changed := true; changed; {
		changed = false
		for _, d := range all {
			if d.file.Status == "" && isHeld(d.on) {
				t.waitFor(d.file, d.on)
				changed = true
			}
		}
	}
	return nil
}

// withDependencies returns the files of a batch that are in hand, and those in hand on which they depend.
func (t *table) withDependencies(ctx context.Context, batch []*file) ([]*file, error) {
	all, err := t.dependencies(ctx)
	if err != nil {
		return nil, err
	}
	batch = slices.DeleteFunc(slices.Clone(batch), func(f *file) bool { return f.Status != "" })
	for i := 0; i < len(batch); i++ {
		for _, d := range all {
			if d.file == batch[i] && d.on.Status == "" && !slices.Contains(batch, d.on) {
				batch = append(batch, d.on)
			}
		}
	}
	return batch, nil
}

// dependencies ties each copy to its original. In Mirror it also ties the removal of a rotated log's rows
// under its old name to their loading under the new. The first alone would lose them, and the second double them.
func (t *table) dependencies(ctx context.Context) (all []dependency, _ error) {
	for _, f := range t.files {
		if f.copyOf != nil {
			all = append(all, dependency{f, f.copyOf})
		}
	}
	if t.Mode != Mirror || t.fresh() {
		return all, nil
	}
	found, err := t.findSuccessors(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range t.files {
		if !t.losesContent(f) {
			continue
		}
		holders := found.byContent[f.earlier.content]
		if holders == nil {
			holders = found.unreadable[liveName(f.Path)]
		}
		for _, holder := range slices.Concat(holders, found.copiesOf(f.earlier)) {
			all = append(all, dependency{f, holder})
			if liveName(holder.Path) == liveName(f.Path) { // Under another name, a copy is a delivery of its own.
				all = append(all, dependency{holder, f})
			}
		}
	}
	return all, nil
}

// losesContent reports whether what was loaded from a file's path may no longer be there.
func (t *table) losesContent(f *file) bool {
	was := f.earlier
	return was != nil && f.Class != Unchanged && f.continues == nil && (was.rows() > 0 || was.isCopy())
}

// wasRotated reports whether another file has the content of a delivery, and delivers it in this run. That
// is what becomes of a rotated log in the modes that do not follow a file to its new name. It also
// reports whether an earlier run found a rotated copy, after which the log was due to be truncated.
func (t *table) wasRotated(ctx context.Context, d *delivery) (bool, error) {
	isRotatedCopy := func(f *file) bool {
		return d.hasCopy(f.earlier) && uncompressedName(f.Path) != uncompressedName(d.File)
	}
	if slices.ContainsFunc(t.files, isRotatedCopy) {
		return true, nil
	}
	if t.Mode != Replace && !t.keysByName() {
		return false, nil
	}
	found, err := t.findSuccessors(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(found.byContent[d.content], func(f *file) bool { return f.Status == "" }), nil
}

// successors are the files to which the content of deliveries may have passed.
type successors struct {
	byContent  map[contentID][]*file // those that begin with it
	unreadable map[string][]*file    // by their live names
	copies     map[string][]*file    // that an earlier run found, by the paths of their originals
}

func (s *successors) copiesOf(d *delivery) []*file {
	return slices.DeleteFunc(slices.Clone(s.copies[d.File]), func(f *file) bool { return !d.hasCopy(f.earlier) })
}

// findSuccessors reads the new and rewritten files, once in a run.
func (t *table) findSuccessors(ctx context.Context) (*successors, error) {
	if t.successors != nil {
		return t.successors, nil
	}
	s := &successors{byContent: map[contentID][]*file{}, unreadable: map[string][]*file{}, copies: map[string][]*file{}}
	var lost []*delivery
	for _, f := range t.files {
		if t.losesContent(f) {
			lost = append(lost, f.earlier)
		}
		if f.earlier.isCopy() {
			s.copies[f.earlier.copyOf] = append(s.copies[f.earlier.copyOf], f)
		}
	}
	wanted := prefixesOf(lost)
	for _, f := range t.files {
		if len(lost) == 0 || f.Size == 0 || !t.isUnloaded(f) {
			continue
		}
		// peek records an error in the file that it is given. It gets a separate value, because a
		// commit may be using f on another goroutine, and only that commit may mark f as failed.
		listed := &file{File: File{Path: f.Path}, version: f.version}
		found, _, _ := t.peek(ctx, listed, wanted)
		if found == nil {
			s.unreadable[liveName(f.Path)] = append(s.unreadable[liveName(f.Path)], f)
			continue
		}
		for _, prefix := range found.prefixes {
			if f.earlier == nil || f.earlier.isCopy() || f.earlier.content != prefix.contentID {
				s.byContent[prefix.contentID] = append(s.byContent[prefix.contentID], f)
			}
		}
	}
	t.successors = s
	return s, context.Cause(ctx)
}

// continueOverwritten finds the rotated files that were loaded under their live name, and that the load
// did not see when that name got new content. They appear when its path is widened to cover them.
func (t *table) continueOverwritten(ctx context.Context) {
	if t.fresh() || t.Mode == Replace || t.keysByName() {
		return
	}
	overwritten := map[string][]*delivery{}
	for _, d := range t.deliveriesBySeq {
		if d.rows() > 0 && d.archivedFrom == "" && (d.gone || t.deliveries[d.File] != d) {
			overwritten[d.File] = append(overwritten[d.File], d)
		}
	}
	for _, f := range t.files {
		if len(overwritten) == 0 || f.Status != "" || f.Class != New || f.continues != nil || f.copyOf != nil {
			continue
		}
		live := liveName(f.Path)
		if date, _ := t.pattern.Match(live); overwritten[live] == nil || live == uncompressedName(f.Path) || !date.Equal(f.Date) {
			continue
		}
		found, checksum, _ := t.peek(ctx, f, prefixesOf(overwritten[live]))
		if f.Status != "" || found == nil || len(found.prefixes) == 0 {
			continue
		}
		f.fingerprint, f.Checksum = found, checksum
		longest := found.prefixes[len(found.prefixes)-1].contentID
		i := slices.IndexFunc(overwritten[live], func(d *delivery) bool { return d.content == longest })
		t.continueDelivery(f, overwritten[live][i])
		overwritten[live] = slices.Delete(overwritten[live], i, i+1)
	}
}
