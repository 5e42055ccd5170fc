package ingest

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"
)

// A planner decides which files a commit has to read, and from which row on. It compares each file
// with the load state, and leaves pending only those that need the commit.
type planner struct {
	cfg      *runConfig
	run      *runID
	source   *source
	table    *targetTable
	state    *loadState
	log      *tableLog
	files    *fileSet
	rotation *rotationTracker
	copies   *copyFinder
	comparer *rowComparer
}

// plan classifies the files, and puts the pending ones in the order in which to load them.
func (p *planner) plan(ctx context.Context) error {
	if err := p.classify(ctx); err != nil {
		return err
	}
	p.selectPending()
	p.files.orderRotatedLogs()
	return p.restoreLoadTimes(ctx)
}

// classify gives each file its Class, and adds the deleted files to the set. It reads the files that
// were loaded before and may have changed.
func (p *planner) classify(ctx context.Context) error {
	p.markRecentlyModified()
	var toCompare []*file
	var newPaths []string
	for _, f := range p.files.all {
		switch {
		case f.Status == Skipped: // The archiver has already found it unchanged.
		case !utf8.ValidString(f.Path):
			f.Class = New
			f.fail(invalid("%q: the name is not UTF-8; rename the file", f.Path))
		case f.previous == nil || p.table.startsOver():
			f.Class = New
			f.required = f.required || f.previous != nil // A full refresh must not lose its rows.
			newPaths = append(newPaths, f.arrivalPath)
		case f.isKnownUnchanged(p.cfg.spec):
			f.Class, f.Checksum = Unchanged, f.previous.Checksum
			f.fingerprint = &fingerprint{body: f.previous.content}
		default:
			f.Class = Updated
			if f.isPending() {
				toCompare = append(toCompare, f)
			}
		}
	}
	if err := p.source.RefuseManagedFiles(ctx, p.cfg.pattern.Base, newPaths); err != nil {
		return err
	}
	err := forEachFile(ctx, toCompare, func(f *file) error { return p.compare(ctx, f) })
	if !p.table.startsOver() {
		p.files.all = append(p.files.all, p.state.deletedFiles(p.files.all)...)
		slices.SortStableFunc(p.files.all, func(a, b *file) int { return strings.Compare(a.Path, b.Path) })
	}
	if err != nil {
		return err
	}
	if err := p.copies.findCopies(ctx); err != nil {
		return err
	}
	p.continueOverwritten(ctx)
	return p.failTruncated(ctx)
}

// compare reads a file to find out whether it is unchanged, has grown or was rewritten since its previous
// delivery. From that and the mode, it decides which of its rows to load and which stored rows they replace.
func (p *planner) compare(ctx context.Context, f *file) error {
	previous := f.previous
	f.reread = true
	if f.scannedFor != previous {
		if err := p.fingerprintAgainstPrevious(ctx, f); err != nil {
			return err
		}
	}
	begun := previous.chain() // the deliveries with which the file begins, the shortest first
	if i := slices.IndexFunc(begun, func(d *delivery) bool { return !f.fingerprint.beginsWith(d) }); i >= 0 {
		begun = begun[:i]
	}
	same := f.Checksum == previous.Checksum || len(begun) > 0 && f.fingerprint.body == previous.content
	grew := len(begun) > 0 && p.cfg.framingOf(f.Path).text
	if !same && !grew && f.fingerprint != nil {
		if found, err := p.comparer.beginsWithStoredRows(ctx, f, previous); err != nil {
			return err
		} else if found {
			grew, begun = true, []*delivery{previous}
		}
	}
	switch {
	case previous.deleted && p.cfg.Mode == Mirror: // The file is back, and replaces its marked rows.
		f.supersedes = previous.stamps()
	case same:
		f.Class = Unchanged
	case f.isArchived() && (!grew || p.cfg.Mode == Replace || previous.isCopy()):
		return p.refuseArchived(f, grew)
	case p.cfg.Mode == Replace: // It loads every file from its start.
	case !grew && previous.awaitsArchiving(p.cfg.spec):
		f.Class = New
	case p.cfg.Mode != Mirror && f.Size == 0 && p.cfg.AllowEmpty:
		f.Status = Waiting // It is about to be written again, perhaps as it was.
	case previous.lastPart.file != f.arrivalPath && slices.Contains(p.cfg.Key, FileColumn):
		return invalid("%s was loaded as %s, and the key has %s; name it as before, or make a full refresh", f.Path, previous.lastPart.file, FileColumn)
	case grew && p.cfg.Mode == Append && len(p.cfg.Key) == 0:
		// The shorter deliveries were this same file, caught while it was being written again. Their
		// rows repeat those of the longest one, and are removed.
		longest := len(begun) - 1
		for _, d := range begun[:longest] {
			f.supersedes = append(f.supersedes, d.stamps()...)
		}
		f.continueDelivery(begun[longest], p.cfg.spec)
	case grew:
		f.continueDelivery(previous, p.cfg.spec)
	case p.cfg.Mode == Mirror:
		f.supersedes = previous.stamps()
	}
	return nil
}

// fingerprintAgainstPrevious gives a file a fingerprint that tells with which deliveries at its path it begins.
func (p *planner) fingerprintAgainstPrevious(ctx context.Context, f *file) error {
	object, err := p.source.openObject(ctx, f.Path, f.version)
	if err != nil {
		return err
	}
	defer object.Close()
	if !f.previous.isSameVersion(f) {
		if err := p.recoverBody(ctx, f.previous, object); err != nil {
			return err
		}
	}
	return p.source.fingerprintFile(ctx, f, object, prefixesOf(f.previous.chain()))
}

// refuseArchived returns the error of an archived file that has changed in a way that cannot be loaded.
func (p *planner) refuseArchived(f *file, grew bool) error {
	if grew {
		return invalid("%s has grown since it was loaded and archived, so its writer still had it open; to load all of it, make a full refresh", f.Path)
	}
	return invalid("%s was rewritten after it was loaded and archived; to load it as a new file, move it back to %s, "+
		"and otherwise restore it or take it out of the archive", f.Path, f.arrivalPath)
}

// continueOverwritten keeps a rotated file from being loaded twice when the load's path is widened to
// cover it. Such a file looks new. But its rows were loaded under its live name, and the run that found
// new content under that name could not see where the old content had gone.
func (p *planner) continueOverwritten(ctx context.Context) {
	if p.table.startsOver() || p.cfg.Mode == Replace || p.cfg.pathIsData() {
		return
	}
	overwritten := map[string][]*delivery{} // by path
	for _, d := range p.state.deliveriesBySeq {
		if d.rows() > 0 && d.archivedFrom == "" && (d.deleted || p.state.deliveries[d.File] != d) {
			overwritten[d.File] = append(overwritten[d.File], d)
		}
	}
	for _, f := range p.files.all {
		if len(overwritten) == 0 || !f.isPending() || f.Class != New || f.continues != nil || f.copyOf != nil {
			continue
		}
		live := liveName(f.Path)
		date, _ := p.cfg.pattern.Match(live)
		hasRotationMark := live != uncompressedName(f.Path)
		if overwritten[live] == nil || !hasRotationMark || !date.Equal(f.Date) {
			continue
		}
		found, checksum, _ := p.source.fingerprintLatest(ctx, f, prefixesOf(overwritten[live]))
		if !f.isPending() || found == nil || len(found.prefixes) == 0 {
			continue
		}
		f.fingerprint, f.Checksum = found, checksum
		longest := found.prefixes[len(found.prefixes)-1].contentID
		i := slices.IndexFunc(overwritten[live], func(d *delivery) bool { return d.content == longest })
		f.continueDelivery(overwritten[live][i], p.cfg.spec)
		overwritten[live] = slices.Delete(overwritten[live], i, i+1)
	}
}

// selectPending gives a Status to the files that need no commit, so that only the others stay pending.
func (p *planner) selectPending() {
	anyChanged := slices.ContainsFunc(p.files.all, func(f *file) bool { return f.Class != Unchanged })
	for _, f := range p.files.all {
		switch {
		case p.cfg.Mode == Replace && anyChanged && f.Class != Deleted && f.Archive == "":
			f.required = true // Replace needs every file, also the unchanged ones.
			if f.Status == Skipped && f.Err == nil {
				f.Status = ""
			}
		case !f.isPending():
		case f.Class == Unchanged:
			f.Status = Skipped
		case f.Class == Deleted && !p.cfg.Mode.followsDeletions():
			f.Status = Gone
			p.log.add(p.log.entry(f, Gone))
		case !p.table.startsOver() && f.copyOf == nil && p.cfg.versionTime(f).Before(p.table.saved.Newest):
			f.fail(invalid("%s is older than a file in the history, which keeps only changes; a full refresh puts it in its place", f.Path))
		}
	}
}
