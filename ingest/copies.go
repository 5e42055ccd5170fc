package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
)

// While a log is rotated with copytruncate, or compressed, its content is in two files at once. Their
// names tell that one is a form of the other, and one begins with all of the other. The longer of
// them delivers the rows, and the shorter is a copy: it is logged as loaded, with no rows.
//
// In Mirror and Replace a file's rows go when the file does, so there each run checks that a copy
// still has its original, and otherwise loads it. In the other modes a copy stays one until it changes.

// findCopies marks the copies among the classified files.
func (t *table) findCopies(ctx context.Context) error {
	if slices.Contains(t.Key, FileColumn) { // Each path has rows of its own.
		return nil
	}
	logs := map[string][]*file{}
	for _, f := range t.files {
		if f.Class != Deleted && f.Status != Skipped && f.Size > 0 {
			name := liveName(f.Path)
			logs[name] = append(logs[name], f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		if len(logs[name]) > 1 && t.framingOf(logs[name][0].Path).text {
			t.findCopiesInLog(ctx, name, logs[name])
		}
	}
	for _, f := range t.files {
		if f.Status == "" && f.Class == Unchanged && f.copyOf == nil && t.isUnloaded(f) { // Its original has changed or is gone.
			f.Class, f.fingerprint = Updated, nil
		}
	}
	return context.Cause(ctx)
}

// isUnloaded reports whether no rows of a file's present content are known to be in the table.
func (t *table) isUnloaded(f *file) bool {
	switch f.Class {
	case Deleted:
		return false
	case Unchanged:
		return f.earlier.isCopy() && (t.Mode == Mirror || t.Mode == Replace)
	}
	return f.continues == nil || f.continues.totalRows == 0
}

// isFormOf reports whether a path names a rotated or compressed form of the file at another.
func isFormOf(form, original string) bool {
	plain := uncompressedName(form)
	if plain == uncompressedName(original) {
		return form != original && form != plain
	}
	return liveName(form) == uncompressedName(original)
}

// findCopiesInLog compares the files that have one live name.
func (t *table) findCopiesInLog(ctx context.Context, live string, files []*file) {
	partners, bodies := t.partnersInLog(live, files), map[*file]contentID{}
	files = slices.DeleteFunc(files, func(f *file) bool {
		if partners[f] == nil {
			return true
		}
		found := t.bodyToCompare(ctx, f, partners[f])
		if found != nil {
			bodies[f] = found.body
		}
		return found == nil
	})
	// The file that is to deliver the rows comes before its copies.
	rank := func(f *file) (rank int) {
		if t.isUnloaded(f) {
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
		scanned := t.scanForBodies(ctx, longer, candidates, bodies)
		for _, f := range candidates {
			original := cmp.Or(longer.copyOf, longer)
			contained := bodies[f] == bodies[longer] || scanned.hasPrefix(bodies[f])
			if contained && f.copyOf == nil && t.isSameDelivery(f, original, bodies[f] == bodies[original]) {
				t.markCopy(f, original, scanned)
			}
		}
	}
}

// partnersInLog returns, for each file of a log, those that it has to be compared with: one of
// the two is a form of the other, and one is about to be loaded.
func (t *table) partnersInLog(live string, files []*file) map[*file][]*file {
	byPlainName := map[string][]*file{}
	for _, f := range files {
		plain := uncompressedName(f.Path)
		byPlainName[plain] = append(byPlainName[plain], f)
	}
	isPending := func(f *file) bool { return f.Status == "" && t.isUnloaded(f) }
	partners := map[*file][]*file{}
	for _, form := range files {
		for _, original := range slices.Concat(byPlainName[uncompressedName(form.Path)], byPlainName[live]) {
			if (isPending(form) || isPending(original)) && form.Date.Equal(original.Date) &&
				isFormOf(form.Path, original.Path) && !slices.Contains(partners[form], original) {
				partners[form], partners[original] = append(partners[form], original), append(partners[original], form)
			}
		}
	}
	return partners
}

// bodyToCompare returns the fingerprint of a file, or nil if the file has no rows or cannot be read.
// The partners that could be loaded twice for want of that comparison are left to wait.
func (t *table) bodyToCompare(ctx context.Context, f *file, partners []*file) *fingerprint {
	if f.Class == Unchanged {
		if f.earlier.rows() == 0 && !f.earlier.isCopy() {
			return nil
		}
		return f.fingerprint
	}
	found, err := f.fingerprint, error(nil)
	if found == nil || f.Status != "" {
		var checksum string
		if found, checksum, err = t.peek(ctx, f, prefixes{}); err == nil && f.Status == "" {
			f.fingerprint, f.Checksum = found, checksum
		}
	}
	for _, partner := range partners {
		// Once its original is archived, a half-compressed file could no longer be compared with it.
		halfCompressed := found == nil && t.ArchiveTo != "" && uncompressedName(f.Path) == partner.Path
		if t.isUnloaded(partner) && (halfCompressed || err != nil && isFormOf(partner.Path, f.Path)) {
			t.waitFor(partner, f)
		}
	}
	headerless := t.framingOf(f.Path).json || t.HeaderRow != nil && *t.HeaderRow == 0
	if found == nil || !found.manyLines && !headerless { // Every file of the log begins with the header.
		return nil
	}
	return found
}

// scanForBodies looks at the start of a file for the bodies of shorter ones, and for what was loaded from them.
func (t *table) scanForBodies(ctx context.Context, f *file, others []*file, bodies map[*file]contentID) *fingerprint {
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
	found, _, err := t.peek(ctx, f, prefixesOfContents(wanted))
	for _, other := range others {
		if err != nil && t.isUnloaded(other) {
			t.waitFor(other, f)
		}
	}
	return found
}

// peek fingerprints a file in order to compare others with it. If the file has changed since it was
// listed, it is left to wait, and is read as it is now. Otherwise a log that never rests would
// keep its rotated files from being loaded.
func (t *table) peek(ctx context.Context, f *file, wanted prefixes) (_ *fingerprint, checksum string, err error) {
	for _, version := range []string{f.version, ""} {
		var object connector.Object
		var found *fingerprint
		if object, err = t.openObject(ctx, f.Path, version); err == nil {
			found, checksum, err = t.fingerprintOf(ctx, object, object.Size(), t.framingOf(f.Path), wanted)
			object.Close()
		}
		if err == nil {
			return found, checksum, nil
		} else if f.Status == "" {
			f.fail(err)
		}
		if !errors.Is(err, connector.ErrChanged) {
			break
		}
	}
	return nil, "", err
}

// isSameDelivery tells a copy from a new log that begins as the last one did, given a file with which another begins.
func (t *table) isSameDelivery(shorter, longer *file, equal bool) bool {
	if !t.isUnloaded(shorter) && !t.isUnloaded(longer) {
		return false
	}
	live, rotated := longer, shorter
	if uncompressedName(live.Path) == uncompressedName(rotated.Path) {
		return true
	} else if isFormOf(live.Path, rotated.Path) {
		live, rotated = rotated, live
	}
	liveHasAll := equal || live == longer
	switch {
	case !t.isUnloaded(live) || live.earlier.isCopy():
		return true
	case t.isUnloaded(rotated): // A live file that was rewritten and is shorter has begun anew.
		return liveHasAll || live.Class == New
	}
	// The rotated file has been loaded, so the live one is the next log, unless too much of them is alike.
	return liveHasAll && cmp.Or(rotated.continues, rotated.earlier).isTelling()
}

// markCopy makes a file the copy of one that begins with it. scanned is the fingerprint that showed that.
func (t *table) markCopy(f, original *file, scanned *fingerprint) {
	if f.Status != "" || original.Status != "" {
		if t.isUnloaded(f) {
			t.waitFor(f, original)
		}
		if t.isUnloaded(original) {
			t.waitFor(original, f)
		}
		return
	}
	if f.copyOf = original; f.Class == Unchanged && f.earlier.isCopy() {
		return
	}
	if !t.isUnloaded(f) && t.Mode != Mirror && t.Mode != Replace { // The longer file takes over the delivery.
		if scanned != nil {
			original.fingerprint.prefixes = scanned.prefixes
		}
		t.continueDelivery(original, cmp.Or(f.continues, f.earlier))
	}
	if f.Class == Unchanged {
		f.Class = Updated
	}
	f.continues, f.firstRow, f.seenRows, f.cut, f.supersedes = nil, 0, 0, nil, nil
	if t.Mode == Mirror && f.Class == Updated {
		f.supersedes = f.earlier.stamps()
	}
	t.notes.add(f.Path, []string{"adds no rows, since all of its content is also in " + original.Path})
}

// isCopy reports whether a delivery, which may be nil, is the record of a copy.
func (d *delivery) isCopy() bool { return d != nil && d.copyOf != "" }

// hasCopy reports whether another delivery, which may be nil, is the record of a copy of this one.
func (d *delivery) hasCopy(other *delivery) bool {
	if !other.isCopy() || other.copyOf != d.File {
		return false
	}
	stamps := d.stamps()
	return other.last.loadedAt >= stamps[len(stamps)-1].loadedAt // Otherwise it is of an earlier file at that path.
}
