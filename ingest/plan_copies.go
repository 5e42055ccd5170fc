package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// While a log is rotated with copytruncate, or is being compressed, its content is in two files at once.
// Two signs reveal such a pair: one name is a rotated or compressed form of the other, and one file begins with
// all of the other. The longer file is the original, and its rows are loaded. The shorter file is the copy,
// and is logged as loaded with no rows. What was loaded from a file is called its [delivery].
//
// In Mirror and Replace, deleting a file removes its rows. In those modes each run therefore checks that
// a copy still has its original, and otherwise loads the copy. In the other modes a file that was found
// to be a copy is not looked at again until it changes.

// A copyFinder finds the files whose whole content is also in another file of the run.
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
	logs := map[string][]*file{} // by the path that the log had before it was rotated; see liveName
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
		if f.isPending() && f.Class == Unchanged && f.copyOf == nil && f.needsFullLoad(c.cfg.Mode) {
			f.Class, f.fingerprint = Updated, nil
		}
	}
	return context.Cause(ctx)
}

// findCopiesInLog compares the files of one log, whose path before rotation is live. It compares their
// bodies: the decompressed content up to the end of the last row. See [fingerprint].
func (c *copyFinder) findCopiesInLog(ctx context.Context, live string, files []*file) {
	partners := c.partnersInLog(live, files)
	bodies := map[*file]contentID{}
	// Keep only the files that have a partner and a body to compare.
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
	// Sort each original before its copies. The longest file comes first. Among files of equal length, a
	// file that is already loaded comes first, and after that a file that has not been rotated.
	rank := func(f *file) (rank int) {
		if f.needsFullLoad(c.cfg.Mode) {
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
	visited := map[*file]bool{} // the files that sort no later than the current one, and so cannot be its copies
	for _, longer := range files {
		visited[longer] = true
		candidates := slices.DeleteFunc(slices.Clone(partners[longer]), func(f *file) bool {
			_, hasBody := bodies[f]
			return !hasBody || visited[f]
		})
		scanned := c.scanForBodies(ctx, longer, candidates, bodies)
		for _, f := range candidates {
			original := cmp.Or(longer.copyOf, longer) // The longer file may itself be a copy.
			contained := bodies[f] == bodies[longer] || scanned.hasPrefix(bodies[f])
			hasEqualBody := bodies[f] == bodies[original]
			if contained && f.copyOf == nil && c.isSameDelivery(f, original, hasEqualBody) {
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
	isAboutToLoad := func(f *file) bool { return f.isPending() && f.needsFullLoad(c.cfg.Mode) }
	partners := map[*file][]*file{}
	for _, form := range files {
		for _, original := range slices.Concat(byPlainName[uncompressedName(form.Path)], byPlainName[live]) {
			eitherLoads := isAboutToLoad(form) || isAboutToLoad(original)
			if !eitherLoads || !form.Date.Equal(original.Date) {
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
// If the file cannot be read, the partners whose rows might otherwise be loaded twice are postponed.
func (c *copyFinder) bodyToCompare(ctx context.Context, f *file, partners []*file) *fingerprint {
	if f.Class == Unchanged {
		if f.previous.rows() == 0 && !f.previous.isCopy() {
			return nil
		}
		return f.fingerprint
	}
	found := f.fingerprint
	var err error
	if found == nil || !f.isPending() {
		var checksum string
		found, checksum, err = c.source.fingerprintListedOrLatest(ctx, f, prefixes{})
		if err == nil && f.isPending() {
			f.fingerprint, f.Checksum = found, checksum
		}
	}
	for _, partner := range partners {
		// Once its original is archived, a half-compressed file could no longer be compared with it.
		halfCompressed := found == nil && c.cfg.ArchiveTo != "" && uncompressedName(f.Path) == partner.Path
		mayBeCopy := err != nil && isRotatedOrCompressed(partner.Path, f.Path)
		if partner.needsFullLoad(c.cfg.Mode) && (halfCompressed || mayBeCopy) {
			c.files.waitFor(partner, f)
		}
	}
	if found == nil {
		return nil
	}
	isHeaderRowOff := c.cfg.HeaderRow != nil && *c.cfg.HeaderRow == 0
	hasHeader := !c.cfg.framingOf(f.Path).json && !isHeaderRowOff
	if hasHeader && !found.manyLines { // A header alone proves nothing, since every file of the log begins with it.
		return nil
	}
	return found
}

// scanForBodies fingerprints f, and looks for two things at its start: the bodies of the other files that
// are shorter, and the content that was loaded from the other files. If f cannot be read, the other files
// that are not loaded yet are postponed, because they may be copies of f.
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
	found, _, err := c.source.fingerprintListedOrLatest(ctx, f, prefixesOfContents(wanted))
	for _, other := range others {
		if err != nil && other.needsFullLoad(c.cfg.Mode) {
			c.files.waitFor(other, f)
		}
	}
	return found
}

// isSameDelivery takes two files of which the longer begins with the shorter. It returns true if they hold
// the same rows. It returns false if the file that is being written is a new log that only happens to
// begin as the rotated file does. hasEqualBody says that the two files have the same content.
func (c *copyFinder) isSameDelivery(shorter, longer *file, hasEqualBody bool) bool {
	if !shorter.needsFullLoad(c.cfg.Mode) && !longer.needsFullLoad(c.cfg.Mode) {
		return false
	}
	live, rotated := longer, shorter
	if uncompressedName(live.Path) == uncompressedName(rotated.Path) {
		return true
	} else if isRotatedOrCompressed(live.Path, rotated.Path) {
		live, rotated = rotated, live
	}
	liveHasAll := hasEqualBody || live == longer
	switch {
	case !live.needsFullLoad(c.cfg.Mode) || live.previous.isCopy():
		return true
	case rotated.needsFullLoad(c.cfg.Mode): // A live file that was rewritten and is shorter is a new log.
		return liveHasAll || live.Class == New
	}
	// The rotated file has been loaded, so the live one is the next log, unless they share too much for that to be chance.
	return liveHasAll && cmp.Or(rotated.continues, rotated.previous).isDistinctive()
}

// markCopy records that f is a copy of original, which begins with all of f. scanned is the fingerprint of
// the longer file that showed this, or nil. The two files must be committed together. So if either is not
// pending, nothing is marked, and the file that is not loaded yet is postponed.
func (c *copyFinder) markCopy(f, original *file, scanned *fingerprint) {
	if !f.isPending() || !original.isPending() {
		if f.needsFullLoad(c.cfg.Mode) {
			c.files.waitFor(f, original)
		}
		if original.needsFullLoad(c.cfg.Mode) {
			c.files.waitFor(original, f)
		}
		return
	}
	f.copyOf = original
	if f.Class == Unchanged && f.previous.isCopy() {
		return
	}
	if !f.needsFullLoad(c.cfg.Mode) && !c.cfg.Mode.followsDeletions() { // The copy's rows are loaded, so the original continues after them.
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
