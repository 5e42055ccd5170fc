package ingest

import (
	"cmp"
	"context"
	"path"
	"slices"
)

// matchByPrefix recognizes a file that was renamed and has also grown, or was copied or compressed, as
// happens to logs when they rotate. Such a file begins with the content of a lost [delivery]: content that
// was loaded from some path and is no longer there.
func (m *renameMatcher) matchByPrefix(ctx context.Context) error {
	lost, err := m.dropGrownInPlace(ctx, m.lostDeliveries(ctx))
	if err != nil || len(lost) == 0 {
		return err
	}
	m.releaseCopies(lost)
	files := slices.DeleteFunc(slices.Clone(m.files.all), func(f *file) bool {
		alreadyCompared := len(lost) == 1 && f.previous == lost[0] && f.fingerprint != nil
		return m.claimed[f] || !f.isPending() || alreadyCompared
	})
	wanted := prefixesOf(lost)
	if err := m.fingerprintAll(ctx, files, func(*file) prefixes { return wanted }); err != nil {
		return err
	}
	lostByChecksum := m.indexByChecksum(lost)
	for _, f := range files {
		if err := m.matchLongestPrefix(f, lostByChecksum); err != nil {
			return err
		}
	}
	m.preferOriginals(lost)
	m.waitForUnreadFiles(lost)
	return nil
}

// preferOriginals corrects the files that were matched with the delivery of a copy, which has no rows. If
// the delivery of the copy's original is lost and had the same content, the file is matched with the
// original's delivery instead. See [copyFinder].
func (m *renameMatcher) preferOriginals(lost []*delivery) {
	for _, copied := range m.displaced {
		if !copied.isCopy() || m.matches[copied] == nil {
			continue
		}
		i := slices.IndexFunc(lost, func(d *delivery) bool { return m.matches[d] == nil && d.hasCopy(copied) && d.content == copied.content })
		if i >= 0 {
			m.matches[lost[i]] = m.matches[copied]
			delete(m.matches, copied)
		}
	}
}

// releaseCopies unclaims the unchanged copies of lost deliveries, so that each can take over its original's delivery.
func (m *renameMatcher) releaseCopies(lost []*delivery) {
	for _, f := range m.files.all {
		isOriginal := func(d *delivery) bool { return d.hasCopy(f.previous) }
		if f.previous.isCopy() && f.previous.isSameVersion(f) && slices.ContainsFunc(lost, isOriginal) {
			m.claimed[f] = false
		}
	}
}

// dropGrownInPlace removes from lost the deliveries whose files have only grown, at their own paths.
// Looking there first keeps the work linear, since the search among all files costs a checksum for
// each pair of a file and a shorter delivery.
func (m *renameMatcher) dropGrownInPlace(ctx context.Context, lost []*delivery) ([]*delivery, error) {
	var files []*file
	for _, d := range lost {
		// A copy is left to the full search, because it may have grown into all of its original.
		if f := m.listed[d.File]; f != nil && !m.claimed[f] && f.isPending() && !d.isCopy() {
			files = append(files, f)
		}
	}
	if err := m.fingerprintAll(ctx, files, func(f *file) prefixes { return prefixesOf(f.previous.withLongerPredecessors()) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lost, func(d *delivery) bool {
		f := m.listed[d.File]
		switch {
		case f == nil || d.isCopy():
			return false
		case f.Status == Waiting && m.isStillInPlace(ctx, d): // The file is being written, and must not lose its delivery to a copy.
			return true
		case !f.fingerprint.beginsWith(d):
			return false
		}
		m.claimed[f], f.comparedWith = true, d
		return true
	}), nil
}

// isStillInPlace reports whether the file at the path of a delivery still begins with the delivery's content.
func (m *renameMatcher) isStillInPlace(ctx context.Context, d *delivery) bool {
	f := m.listed[d.File]
	if f == nil {
		return false
	}
	found, _, _ := m.source.fingerprintListedOrLatest(ctx, f, prefixesOf([]*delivery{d}))
	return found.beginsWith(d)
}

// matchLongestPrefix matches a file with a lost delivery whose content is at the start of the file. It
// prefers the longest delivery. Among equally long ones, it prefers a delivery that had the file's name.
// lostByChecksum comes from indexByChecksum.
func (m *renameMatcher) matchLongestPrefix(f *file, lostByChecksum map[string][]*delivery) error {
	if f.fingerprint == nil {
		return nil
	}
	for _, prefix := range slices.Backward(f.fingerprint.prefixes) {
		for _, key := range checksumKeys(prefix.Checksum, f.Path) {
			candidates := lostByChecksum[key]
			for len(candidates) > 0 && m.matches[candidates[0]] != nil {
				candidates = candidates[1:]
			}
			lostByChecksum[key] = candidates
			if m.claimed[f] || len(candidates) == 0 {
				continue
			}
			if err := m.matchIfSameFile(candidates[0], f); err != nil {
				return err
			}
		}
	}
	return nil
}

// checksumKeys returns the keys under which indexByChecksum lists some content: first with its file's name, and then without.
func checksumKeys(checksum, file string) [2]string {
	return [2]string{checksum + "/" + path.Base(file), checksum}
}

// fingerprintAll looks for prefixes in files, and fails the files that it cannot read.
func (m *renameMatcher) fingerprintAll(ctx context.Context, files []*file, wanted func(*file) prefixes) error {
	return forEachFile(ctx, files, func(f *file) error {
		object, err := m.source.openObject(ctx, f.Path, f.version)
		if err != nil {
			return err
		}
		defer object.Close()
		return m.source.fingerprintFile(ctx, f, object, wanted(f))
	})
}

// indexByChecksum lists deliveries under their checksumKeys, in the order in which to try them. Originals
// come before copies, and within each group, the deliveries whose path now has other content come first.
func (m *renameMatcher) indexByChecksum(lost []*delivery) map[string][]*delivery {
	rank := func(d *delivery) (rank int) {
		if d.isCopy() {
			rank += 2
		}
		if m.listed[d.File] == nil {
			rank++
		}
		return rank
	}
	byRank := func(a, b *delivery) int { return cmp.Compare(rank(a), rank(b)) }
	index := map[string][]*delivery{}
	for _, d := range slices.SortedStableFunc(slices.Values(lost), byRank) {
		for _, key := range checksumKeys(d.content.Checksum, d.File) {
			index[key] = append(index[key], d)
		}
	}
	return index
}

// waitForUnreadFiles protects the lost deliveries whose content may be in a file that cannot be read yet.
// Until that file can be read, those deliveries count neither as deleted nor as overwritten.
func (m *renameMatcher) waitForUnreadFiles(lost []*delivery) {
	unread := slices.DeleteFunc(slices.Clone(m.files.all), func(f *file) bool {
		undecodable := f.isPending() && f.fingerprint == nil // It may be half compressed.
		isUnread := f.Status == Waiting || f.Status == Failed || undecodable
		return m.claimed[f] || !isUnread
	})
	for _, d := range lost {
		successor := m.listed[d.File] // the file that is now at the delivery's path, if any
		i := slices.IndexFunc(unread, func(f *file) bool {
			return f != successor && (f.Size >= d.content.Size || m.cfg.framingOf(f.Path).compression != "")
		})
		successorIsClaimed := successor != nil && m.claimed[successor]
		if i < 0 || m.matches[d] != nil || successorIsClaimed {
			continue
		}
		if successor == nil {
			m.source.ignored[d.File] = true
		} else if successor.isPending() {
			successor.Status = Waiting
			m.notes.add(d.File, "waits for "+unread[i].Path+", which may be its earlier content under a new name")
		}
	}
}
