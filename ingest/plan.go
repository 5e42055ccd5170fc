package ingest

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"
)

// Planning compares each listed file with its previous [delivery], which is the content that was last
// loaded from the file's path. The comparison has three outcomes:
//
//   - The file is unchanged, and needs no commit.
//   - The file has grown: it begins with the content that was loaded. Only its new rows are loaded.
//   - The file was rewritten, and is loaded from its start.
//
// The load's mode then decides which stored rows the file replaces. Those rows are identified by their
// [stamp], which is their _file and _loaded_at. Contents are compared by their [fingerprint].

// A planner decides which files a commit has to read, and from which row on. Every file starts out
// pending, which means that it has no Status. The planner gives a Status to each file that needs no commit.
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

// plan classifies the files, and sorts the pending files into the order in which they must be loaded.
func (p *planner) plan(ctx context.Context) error {
	if err := p.classify(ctx); err != nil {
		return err
	}
	p.resolveFilesWithoutCommit()
	p.files.orderRotatedLogs()
	return p.restoreLoadTimes(ctx)
}

// classify gives each file its Class, and adds the deleted files to the set. It reads the files that
// were loaded before and may have changed.
func (p *planner) classify(ctx context.Context) error {
	p.markRecentlyModified()
	toCompare, newPaths := p.classifyByListing()
	if err := p.source.RefuseManagedFiles(ctx, p.cfg.pattern.Base, newPaths); err != nil {
		return err
	}
	err := forEachFile(ctx, toCompare, func(f *file) error { return p.compare(ctx, f) })
	p.addDeletedFiles() // The report lists the deleted files even if the comparison was canceled.
	if err != nil {
		return err
	}
	if err := p.copies.findCopies(ctx); err != nil {
		return err
	}
	p.resumeRotatedFiles(ctx)
	return p.failTruncated(ctx)
}

// classifyByListing gives each file a Class without reading it. It returns the files that may have
// changed, whose content has to be compared, and the paths at which the new files arrived.
func (p *planner) classifyByListing() (toCompare []*file, newPaths []string) {
	for _, f := range p.files.all {
		switch {
		case f.Status == Skipped: // The archiver has already found the file unchanged.
		case !utf8.ValidString(f.Path):
			f.Class = New
			f.fail(invalid("%q: the name is not UTF-8; rename the file", f.Path))
		case f.previous == nil || p.table.startsOver():
			f.Class = New
			if f.previous != nil { // A full refresh must not lose the rows that the file already has in the table.
				f.required = true
			}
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
	return toCompare, newPaths
}

// addDeletedFiles adds the files that were loaded earlier and are no longer listed, and keeps the set
// sorted by path. A table that starts over forgets its earlier files, so it has no deleted files.
func (p *planner) addDeletedFiles() {
	if p.table.startsOver() {
		return
	}
	p.files.all = append(p.files.all, p.state.deletedFiles(p.files.all)...)
	slices.SortStableFunc(p.files.all, func(a, b *file) int { return strings.Compare(a.Path, b.Path) })
}

// A contentComparison says how a file differs from what was loaded from its path. If neither isSame nor
// hasGrown is set, the file was rewritten.
type contentComparison struct {
	isSame   bool // the file has exactly the content of its previous delivery
	hasGrown bool // the file is text and begins with an earlier delivery; isSame takes precedence

	// prefixDeliveries are the earlier deliveries whose content is at the start of the file, the shortest
	// first. There can be several: see [delivery.longer].
	prefixDeliveries []*delivery
}

// compare reads a file that was loaded before, and decides which of its rows to load and which stored
// rows they replace.
func (p *planner) compare(ctx context.Context, f *file) error {
	f.reread = true
	comparison, err := p.compareContent(ctx, f)
	if err != nil {
		return err
	}
	return p.chooseRowsToLoad(f, comparison)
}

// compareContent finds out whether a file is unchanged, has grown or was rewritten since its previous delivery.
func (p *planner) compareContent(ctx context.Context, f *file) (contentComparison, error) {
	var c contentComparison
	previous := f.previous
	if f.comparedWith != previous { // Otherwise the search for renamed files has already read the file.
		if err := p.fingerprintAgainstPrevious(ctx, f); err != nil {
			return c, err
		}
	}
	for _, d := range previous.withLongerPredecessors() {
		if !f.fingerprint.beginsWith(d) {
			break
		}
		c.prefixDeliveries = append(c.prefixDeliveries, d)
	}
	beginsWithPrevious := len(c.prefixDeliveries) > 0

	// A file can have other bytes and yet the same rows, as when it is compressed again or its footer changes.
	hasSameBytes := f.Checksum == previous.Checksum
	hasSameBody := beginsWithPrevious && f.fingerprint.body == previous.content
	c.isSame = hasSameBytes || hasSameBody
	c.hasGrown = beginsWithPrevious && p.cfg.framingOf(f.Path).text // Only a text format grows by appending.
	if c.isSame || c.hasGrown || f.fingerprint == nil {
		return c, nil
	}

	// The checksums in a log of format 1 cannot always show growth, so the rows themselves may be compared.
	beginsWithStoredRows, err := p.comparer.beginsWithStoredRows(ctx, f, previous)
	if err != nil {
		return c, err
	}
	if beginsWithStoredRows {
		c.hasGrown, c.prefixDeliveries = true, []*delivery{previous}
	}
	return c, nil
}

// chooseRowsToLoad applies the load's mode to the result of a comparison. Unless a case below says
// otherwise, the file is loaded from its start and replaces no stored rows.
func (p *planner) chooseRowsToLoad(f *file, c contentComparison) error {
	previous, mode := f.previous, p.cfg.Mode

	// An archived file can only be continued. Replace never continues a file, and a file that was loaded
	// as the copy of another has no rows to continue.
	canContinueInArchive := c.hasGrown && mode != Replace && !previous.isCopy()
	wasRenamed := previous.lastPart.file != f.arrivalPath

	switch {
	case previous.deleted && mode == Mirror:
		// The file was deleted and is back. It replaces its earlier rows, in which Mirror has set _deleted.
		f.supersedes = previous.stamps()
	case c.isSame:
		f.Class = Unchanged
	case f.isArchived() && !canContinueInArchive:
		return archivedFileChangedError(f, c)
	case mode == Replace:
	// Replace loads every file from its start, and replaces all the table's rows.
	case !c.hasGrown && previous.awaitsArchiving(p.cfg.spec):
		// The earlier file should already have moved to the archive, so other content at its path is a new file.
		f.Class = New
	case mode != Mirror && f.Size == 0 && p.cfg.AllowEmpty:
		// A writer has emptied the file, and may be about to write the same rows again. Waiting keeps the
		// record of what was loaded, so that those rows are not loaded twice.
		f.Status = Waiting
	case wasRenamed && slices.Contains(p.cfg.Key, FileColumn):
		// The stored rows have the old path in their key, so the file's rows would not match them.
		return invalid("%s was loaded as %s, and the key has %s; name it as before, or make a full refresh", f.Path, previous.lastPart.file, FileColumn)
	case c.hasGrown && mode == Append && len(p.cfg.Key) == 0:
		// If the file begins with several deliveries, earlier runs caught it while it was being written
		// again, and loaded its first rows a second time. Remove the rows of those shorter deliveries,
		// and continue after the longest delivery.
		longest := len(c.prefixDeliveries) - 1
		for _, shorter := range c.prefixDeliveries[:longest] {
			f.supersedes = append(f.supersedes, shorter.stamps()...)
		}
		f.continueDelivery(c.prefixDeliveries[longest], p.cfg.spec)
	case c.hasGrown:
		f.continueDelivery(previous, p.cfg.spec)
	case mode == Mirror:
		// The file was rewritten, and replaces its earlier rows.
		f.supersedes = previous.stamps()
	}
	return nil
}

// fingerprintAgainstPrevious reads a file and sets its fingerprint. The fingerprint records which of the
// earlier deliveries from the file's path are at the start of the file.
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
	return p.source.fingerprintFile(ctx, f, object, prefixesOf(f.previous.withLongerPredecessors()))
}

// archivedFileChangedError returns the error for an archived file that has changed in a way that cannot be loaded.
func archivedFileChangedError(f *file, c contentComparison) error {
	if c.hasGrown {
		return invalid("%s has grown since it was loaded and archived, so its writer still had it open; to load all of it, make a full refresh", f.Path)
	}
	return invalid("%s was rewritten after it was loaded and archived; to load it as a new file, move it back to %s, "+
		"and otherwise restore it or take it out of the archive", f.Path, f.arrivalPath)
}

// resumeRotatedFiles keeps a rotated log file from being loaded twice after the load's path is widened.
//
// Suppose that the path was app.csv. The log rotated, and a run found new content in app.csv. That run
// could not see that the old content had moved to app.csv.1. If the path now becomes app.csv*, then
// app.csv.1 looks new, although its rows were loaded from app.csv. This method recognizes such a file
// by its content, and makes it load only the rows that follow those already loaded.
func (p *planner) resumeRotatedFiles(ctx context.Context) {
	if p.table.startsOver() || p.cfg.Mode == Replace || p.cfg.rowsAreTiedToPath() {
		return
	}
	overwritten := p.overwrittenDeliveries()
	if len(overwritten) == 0 {
		return
	}
	for _, f := range p.files.all {
		looksNew := f.isPending() && f.Class == New && f.continues == nil && f.copyOf == nil
		if !looksNew {
			continue
		}
		livePath := liveName(f.Path) // app.csv for app.csv.1
		candidates := overwritten[livePath]
		date, _ := p.cfg.pattern.Match(livePath)
		hasRotationMark := livePath != uncompressedName(f.Path)
		if candidates == nil || !hasRotationMark || !date.Equal(f.Date) {
			continue
		}
		// The error is not needed: a file that cannot be read has been failed or postponed, and is no longer pending.
		found, checksum, _ := p.source.fingerprintListedOrLatest(ctx, f, prefixesOf(candidates))
		if !f.isPending() || found == nil || len(found.prefixes) == 0 {
			continue
		}
		f.fingerprint, f.Checksum = found, checksum
		longest := found.prefixes[len(found.prefixes)-1].contentID
		i := slices.IndexFunc(candidates, func(d *delivery) bool { return d.content == longest })
		f.continueDelivery(candidates[i], p.cfg.spec)
		overwritten[livePath] = slices.Delete(candidates, i, i+1) // Only one file may continue a delivery.
	}
}

// overwrittenDeliveries returns, by path, the deliveries that have rows and whose content has left its
// path, because the file was deleted or rewritten. It leaves out archived files, whose place is known.
func (p *planner) overwrittenDeliveries() map[string][]*delivery {
	overwritten := map[string][]*delivery{}
	for _, d := range p.state.deliveriesBySeq {
		hasLeftPath := d.deleted || p.state.deliveries[d.File] != d
		if d.rows() > 0 && d.archivedFrom == "" && hasLeftPath {
			overwritten[d.File] = append(overwritten[d.File], d)
		}
	}
	return overwritten
}

// resolveFilesWithoutCommit gives a Status to the files that need no commit, so that only the other files stay pending.
func (p *planner) resolveFilesWithoutCommit() {
	anyChanged := slices.ContainsFunc(p.files.all, func(f *file) bool { return f.Class != Unchanged })
	for _, f := range p.files.all {
		switch {
		case p.cfg.Mode == Replace && anyChanged && f.Class != Deleted && f.Archive == "":
			f.required = true // Replace needs every file, also the unchanged ones.
			if f.Status == Skipped && f.Err == nil {
				f.Status = "" // Make the file pending again.
			}
		case !f.isPending(): // An earlier step has decided what becomes of the file.
		case f.Class == Unchanged:
			f.Status = Skipped
		case f.Class == Deleted && !p.cfg.Mode.followsDeletions():
			f.Status = Gone
			p.log.add(p.log.entry(f, Gone))
		case !p.table.startsOver() && f.copyOf == nil && p.cfg.versionTime(f).Before(p.table.saved.Newest):
			// The mode History stores a row only if it differs from the version before it. An older file
			// would fall between versions that were never stored, so it cannot be merged in afterwards.
			f.fail(invalid("%s is older than a file in the history, which keeps only changes; a full refresh puts it in its place", f.Path))
		}
	}
}
