package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// While a log is rotated with copytruncate, or is being compressed, its content is in two files at once.
// Two things show that: one name is a rotated or compressed form of the other, and one file begins with
// all of the other. The longer file is the original, and delivers the rows. The shorter one is a copy,
// and is logged as loaded with no rows.
//
// In Mirror and Replace, deleting a file removes its rows. In those modes each run therefore checks that
// a copy still has its original, and otherwise loads it. In the other modes a copy stays one until it changes.

// A copyFinder finds the files whose content another file of the run delivers.
type copyFinder struct {
	cfg    *runConfig
	source *source
	files  *fileSet
	notes  *notes
}

// findCopies marks the copies among the classified files.
func (c *copyFinder) findCopies(ctx context.Context) error {
	if slices.Contains(c.cfg.Key, FileColumn) { // Each path has rows of its own.
		return nil
	}
	logs := map[string][]*file{} // by live name
	for _, f := range c.files.all {
		if f.Class != Deleted && f.Status != Skipped && f.Size > 0 {
			name := liveName(f.Path)
			logs[name] = append(logs[name], f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		if len(logs[name]) > 1 && c.cfg.framingOf(logs[name][0].Path).text {
			c.findCopiesInLog(ctx, name, logs[name])
		}
	}
	for _, f := range c.files.all {
		// A former copy has to be loaded if its original has changed or is gone.
		if f.isPending() && f.Class == Unchanged && f.copyOf == nil && f.isUnloaded(c.cfg.Mode) {
			f.Class, f.fingerprint = Updated, nil
		}
	}
	return context.Cause(ctx)
}

// findCopiesInLog compares the files that have one live name.
func (c *copyFinder) findCopiesInLog(ctx context.Context, live string, files []*file) {
	partners, bodies := c.partnersInLog(live, files), map[*file]contentID{}
	files = slices.DeleteFunc(files, func(f *file) bool {
		if partners[f] == nil {
			return true
		}
		found := c.bodyToCompare(ctx, f, partners[f])
		if found != nil {
			bodies[f] = found.body
		}
		return found == nil
	})
	// Sort each original before its copies: the longest file first, then one that is already loaded, then the live one.
	rank := func(f *file) (rank int) {
		if f.isUnloaded(c.cfg.Mode) {
			rank += 2
		}
		if uncompressedName(f.Path) != live {
			rank++
		}
		return rank
	}
	slices.SortFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(bodies[b].Size, bodies[a].Size), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Path, b.Path))
	})
	passed := map[*file]bool{}
	for _, longer := range files {
		passed[longer] = true
		candidates := slices.DeleteFunc(slices.Clone(partners[longer]), func(f *file) bool {
			_, compared := bodies[f]
			return !compared || passed[f]
		})
		scanned := c.scanForBodies(ctx, longer, candidates, bodies)
		for _, f := range candidates {
			original := cmp.Or(longer.copyOf, longer)
			contained := bodies[f] == bodies[longer] || scanned.hasPrefix(bodies[f])
			if contained && f.copyOf == nil && c.isSameDelivery(f, original, bodies[f] == bodies[original]) {
				c.markCopy(f, original, scanned)
			}
		}
	}
}

// partnersInLog returns, for each file of a log, the files that it has to be compared with. Two files are
// partners if one is a rotated or compressed form of the other, and at least one is about to be loaded.
func (c *copyFinder) partnersInLog(live string, files []*file) map[*file][]*file {
	byPlainName := map[string][]*file{}
	for _, f := range files {
		plain := uncompressedName(f.Path)
		byPlainName[plain] = append(byPlainName[plain], f)
	}
	isAboutToLoad := func(f *file) bool { return f.isPending() && f.isUnloaded(c.cfg.Mode) }
	partners := map[*file][]*file{}
	for _, form := range files {
		for _, original := range slices.Concat(byPlainName[uncompressedName(form.Path)], byPlainName[live]) {
			if !isAboutToLoad(form) && !isAboutToLoad(original) || !form.Date.Equal(original.Date) {
				continue
			}
			if isRotatedOrCompressed(form.Path, original.Path) && !slices.Contains(partners[form], original) {
				partners[form] = append(partners[form], original)
				partners[original] = append(partners[original], form)
			}
		}
	}
	return partners
}

// bodyToCompare returns the fingerprint of a file, or nil if the file has no rows or cannot be read.
// In the latter case it postpones the partners whose rows might otherwise be loaded twice.
func (c *copyFinder) bodyToCompare(ctx context.Context, f *file, partners []*file) *fingerprint {
	if f.Class == Unchanged {
		if f.previous.rows() == 0 && !f.previous.isCopy() {
			return nil
		}
		return f.fingerprint
	}
	found, err := f.fingerprint, error(nil)
	if found == nil || !f.isPending() {
		var checksum string
		if found, checksum, err = c.source.fingerprintLatest(ctx, f, prefixes{}); err == nil && f.isPending() {
			f.fingerprint, f.Checksum = found, checksum
		}
	}
	for _, partner := range partners {
		// Once its original is archived, a half-compressed file could no longer be compared with it.
		halfCompressed := found == nil && c.cfg.ArchiveTo != "" && uncompressedName(f.Path) == partner.Path
		mayBeCopy := err != nil && isRotatedOrCompressed(partner.Path, f.Path)
		if partner.isUnloaded(c.cfg.Mode) && (halfCompressed || mayBeCopy) {
			c.files.waitFor(partner, f)
		}
	}
	headerless := c.cfg.framingOf(f.Path).json || c.cfg.HeaderRow != nil && *c.cfg.HeaderRow == 0
	if found == nil || !found.manyLines && !headerless { // A header alone proves nothing, since every file of the log begins with it.
		return nil
	}
	return found
}

// scanForBodies fingerprints a file, and looks at its start for the bodies of shorter files and for what
// was loaded from them. If the file cannot be read, it postpones those of the others that are not loaded.
func (c *copyFinder) scanForBodies(ctx context.Context, f *file, others []*file, bodies map[*file]contentID) *fingerprint {
	var wanted []contentID
	for _, other := range others {
		if bodies[other].Size < bodies[f].Size {
			wanted = append(wanted, bodies[other])
		}
		if other.continues != nil {
			wanted = append(wanted, other.continues.content)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	found, _, err := c.source.fingerprintLatest(ctx, f, prefixesOfContents(wanted))
	for _, other := range others {
		if err != nil && other.isUnloaded(c.cfg.Mode) {
			c.files.waitFor(other, f)
		}
	}
	return found
}

// isSameDelivery takes two files of which the longer begins with the shorter. It reports whether they
// hold the same rows, or whether the live one is a new log that happens to begin as the last one did.
func (c *copyFinder) isSameDelivery(shorter, longer *file, equal bool) bool {
	if !shorter.isUnloaded(c.cfg.Mode) && !longer.isUnloaded(c.cfg.Mode) {
		return false
	}
	live, rotated := longer, shorter
	if uncompressedName(live.Path) == uncompressedName(rotated.Path) {
		return true
	} else if isRotatedOrCompressed(live.Path, rotated.Path) {
		live, rotated = rotated, live
	}
	liveHasAll := equal || live == longer
	switch {
	case !live.isUnloaded(c.cfg.Mode) || live.previous.isCopy():
		return true
	case rotated.isUnloaded(c.cfg.Mode): // A live file that was rewritten and is shorter is a new log.
		return liveHasAll || live.Class == New
	}
	// The rotated file has been loaded, so the live one is the next log, unless they share too much for that to be chance.
	return liveHasAll && cmp.Or(rotated.continues, rotated.previous).isDistinctive()
}

// markCopy makes a file the copy of an original that begins with it. scanned is the fingerprint that
// showed that, or nil. If one of the two files is not pending, the other has to wait for it instead.
func (c *copyFinder) markCopy(f, original *file, scanned *fingerprint) {
	if !f.isPending() || !original.isPending() {
		if f.isUnloaded(c.cfg.Mode) {
			c.files.waitFor(f, original)
		}
		if original.isUnloaded(c.cfg.Mode) {
			c.files.waitFor(original, f)
		}
		return
	}
	f.copyOf = original
	if f.Class == Unchanged && f.previous.isCopy() {
		return
	}
	if !f.isUnloaded(c.cfg.Mode) && !c.cfg.Mode.followsDeletions() { // The longer file takes over the delivery.
		if scanned != nil {
			original.fingerprint.prefixes = scanned.prefixes
		}
		original.continueDelivery(cmp.Or(f.continues, f.previous), c.cfg.spec)
	}
	if f.Class == Unchanged {
		f.Class = Updated
	}
	f.continues, f.firstRow, f.reportedRows = nil, 0, 0
	f.cutLine, f.supersedes = nil, nil
	if c.cfg.Mode == Mirror && f.Class == Updated {
		f.supersedes = f.previous.stamps()
	}
	c.notes.add(f.Path, "adds no rows, since all of its content is also in "+original.Path)
}
