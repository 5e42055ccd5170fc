package ingest

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/internal/runtime/parallel"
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

// classify gives each file its Class, and adds the deleted ones. It reads those
// that were loaded before and may have changed.
func (p *planner) classify(ctx context.Context) error {
	p.markRecentlyModified()
	var doubtful []*file
	var unknown []string
	for _, f := range p.files.all {
		switch {
		case f.Status == Skipped:
		case !utf8.ValidString(f.Path):
			f.Class = New
			f.fail(invalid("%q: the name is not UTF-8", f.Path))
		case f.previous == nil || p.table.startsOver():
			f.Class, f.required = New, f.required || f.previous != nil
			unknown = append(unknown, f.arrivalPath)
		case f.isKnown(p.cfg.spec):
			f.Class, f.Checksum, f.fingerprint = Unchanged, f.previous.Checksum, &fingerprint{body: f.previous.content}
		default:
			if f.Class = Updated; f.isPending() {
				doubtful = append(doubtful, f)
			}
		}
	}
	if err := p.source.RefuseManaged(ctx, p.cfg.pattern.Base, unknown); err != nil {
		return err
	}
	err := parallel.InOrder(ctx, doubtful, func(f *file) (struct{}, error) {
		if err := p.compare(ctx, f); err != nil {
			f.fail(err)
		}
		return struct{}{}, nil
	}, nil, nil)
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

// compare tells from its content how a file stands to the earlier one at its path.
func (p *planner) compare(ctx context.Context, f *file) error {
	previous := f.previous
	if f.reread = true; f.scannedFor != previous {
		if err := p.scanForEarlier(ctx, f); err != nil {
			return err
		}
	}
	begun := previous.chain() // those with which it begins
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
	case previous.deleted && p.cfg.Mode == Mirror:
		f.supersedes = previous.stamps()
	case same:
		f.Class = Unchanged
	case f.isArchived() && (!grew || p.cfg.Mode == Replace || previous.isCopy()):
		return p.refuseArchived(f, grew)
	case p.cfg.Mode == Replace:
	case !grew && previous.Archive != "" && p.cfg.ArchiveTo != "":
		f.Class = New // It would be, had the earlier one been archived in time.
	case p.cfg.Mode != Mirror && f.Size == 0 && p.cfg.AllowEmpty:
		f.Status = Waiting // It is about to be written again, perhaps as it was.
	case previous.lastPart.file != f.arrivalPath && slices.Contains(p.cfg.Key, FileColumn):
		return invalid("%s was loaded as %s, and the key has %s; name it as before, or make a full refresh", f.Path, previous.lastPart.file, FileColumn)
	case grew && p.cfg.Mode == Append && len(p.cfg.Key) == 0:
		// The shorter deliveries were this file, caught while it was written again.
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

// scanForEarlier gives a file a fingerprint that tells with which deliveries at its path it begins.
func (p *planner) scanForEarlier(ctx context.Context, f *file) error {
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

// continueOverwritten finds the rotated files that were loaded under their live name, and that the load
// did not see when that name got new content. They appear when its path is widened to cover them.
func (p *planner) continueOverwritten(ctx context.Context) {
	if p.table.startsOver() || p.cfg.Mode == Replace || p.cfg.pathIsData() {
		return
	}
	overwritten := map[string][]*delivery{}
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
		if date, _ := p.cfg.pattern.Match(live); overwritten[live] == nil || live == uncompressedName(f.Path) || !date.Equal(f.Date) {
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

// choose takes out of hand the files that need no commit.
func (p *planner) selectPending() {
	differs := slices.ContainsFunc(p.files.all, func(f *file) bool { return f.Class != Unchanged })
	for _, f := range p.files.all {
		switch {
		case p.cfg.Mode == Replace && differs && f.Class != Deleted && f.Archive == "":
			if f.required = true; f.Status == Skipped && f.Err == nil {
				f.Status = ""
			}
		case !f.isPending():
		case f.Class == Unchanged:
			f.Status = Skipped
		case f.Class == Deleted && p.cfg.Mode != Mirror && p.cfg.Mode != Replace:
			f.Status = Gone
			p.log.add(p.log.entry(f, Gone))
		case !p.table.startsOver() && f.copyOf == nil && p.cfg.versionTime(f).Before(p.table.saved.Newest):
			f.fail(invalid("%s is older than a file in the history, which keeps only changes; a full refresh puts it in its place", f.Path))
		}
	}
}
