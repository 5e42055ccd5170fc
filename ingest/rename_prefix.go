package ingest

import (
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// byBeginning knows a file that has also grown, or was copied or compressed, as logs
// are when they rotate: it begins with a delivery that is no longer at its own path.
func (m *renameMatcher) matchByPrefix(ctx context.Context) error {
	lost, err := m.dropGrownInPlace(ctx, m.lostDeliveries(ctx))
	if err != nil || len(lost) == 0 {
		return err
	}
	m.releaseCopies(lost)
	files := slices.DeleteFunc(slices.Clone(m.files.all), func(f *file) bool { return m.claimed[f] || !f.isPending() })
	wanted := prefixesOf(lost)
	files = slices.DeleteFunc(files, func(f *file) bool { return len(lost) == 1 && f.previous == lost[0] && f.fingerprint != nil })
	if err := m.fingerprintAll(ctx, files, func(*file) prefixes { return wanted }); err != nil {
		return err
	}
	like := m.indexByChecksum(lost)
	for _, f := range files {
		if err := m.matchLongestPrefix(f, like); err != nil {
			return err
		}
	}
	m.preferOriginals(lost)
	m.waitForUnreadFiles(lost)
	return nil
}

// preferOriginals gives a renamed copy the delivery of its original, if that is lost and had the same content.
func (m *renameMatcher) preferOriginals(lost []*delivery) {
	for _, record := range m.displaced {
		if !record.isCopy() || m.matches[record] == nil {
			continue
		}
		i := slices.IndexFunc(lost, func(d *delivery) bool { return m.matches[d] == nil && d.hasCopy(record) && d.content == record.content })
		if i >= 0 {
			m.matches[lost[i]] = m.matches[record]
			delete(m.matches, record)
		}
	}
}

// releaseCopies lets the unchanged copies of lost deliveries adopt them.
func (m *renameMatcher) releaseCopies(lost []*delivery) {
	for _, f := range m.files.all {
		if f.previous.isCopy() && f.previous.isSameVersion(f) && slices.ContainsFunc(lost, func(d *delivery) bool { return d.hasCopy(f.previous) }) {
			m.claimed[f] = false
		}
	}
}

// dropGrownInPlace returns the deliveries that are not at the start of the file at their own
// path. Looking there first keeps the work linear: the search among all files costs a
// checksum for each pair of a file and a shorter delivery.
func (m *renameMatcher) dropGrownInPlace(ctx context.Context, lost []*delivery) ([]*delivery, error) {
	var files []*file
	for _, d := range lost {
		if f := m.listed[d.File]; f != nil && !m.claimed[f] && f.isPending() && !d.isCopy() { // A copy that grew may have all of its original.
			files = append(files, f)
		}
	}
	if err := m.fingerprintAll(ctx, files, func(f *file) prefixes { return prefixesOf(f.previous.chain()) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lost, func(d *delivery) bool {
		f := m.listed[d.File]
		if f == nil || d.isCopy() {
			return false
		} else if f.Status == Waiting && m.isStillInPlace(ctx, d) { // It is being written, and must not lose its delivery to a copy.
			return true
		} else if !f.fingerprint.beginsWith(d) {
			return false
		}
		m.claimed[f], f.scannedFor = true, d
		return true
	}), nil
}

// isStillInPlace reports whether the file at the path of a delivery begins with it.
func (m *renameMatcher) isStillInPlace(ctx context.Context, d *delivery) bool {
	f := m.listed[d.File]
	if f == nil {
		return false
	}
	found, _, _ := m.source.fingerprintLatest(ctx, f, prefixesOf([]*delivery{d}))
	return found.beginsWith(d)
}

// offer lets a file adopt a delivery with which it begins: the longest, and of equals one with its name.
func (m *renameMatcher) matchLongestPrefix(f *file, like map[string][]*delivery) error {
	if f.fingerprint == nil {
		return nil
	}
	for _, prefix := range slices.Backward(f.fingerprint.prefixes) {
		for _, key := range []string{prefix.Checksum + "/" + path.Base(f.Path), prefix.Checksum} {
			for len(like[key]) > 0 && m.matches[like[key][0]] != nil {
				like[key] = like[key][1:]
			}
			if m.claimed[f] || len(like[key]) == 0 {
				continue
			} else if err := m.matchIfSameFile(like[key][0], f); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanAll looks for prefixes in files, and fails the files that it cannot read.
func (m *renameMatcher) fingerprintAll(ctx context.Context, files []*file, wanted func(*file) prefixes) error {
	return parallel.InOrder(ctx, files, func(f *file) (struct{}, error) {
		object, err := m.source.openObject(ctx, f.Path, f.version)
		if err == nil {
			defer object.Close()
			err = m.source.fingerprintFile(ctx, f, object, wanted(f))
		}
		if err != nil {
			f.fail(err)
		}
		return struct{}{}, nil
	}, nil, nil)
}

// queues lists deliveries by checksum, and by checksum and name. Those that were
// overwritten come first, and copies last.
func (m *renameMatcher) indexByChecksum(lost []*delivery) map[string][]*delivery {
	like := map[string][]*delivery{}
	for _, overwritten := range []bool{true, false} {
		for _, d := range lost {
			if named := d.content.Checksum + "/" + path.Base(d.File); overwritten == (m.listed[d.File] != nil) {
				like[d.content.Checksum], like[named] = append(like[d.content.Checksum], d), append(like[named], d)
			}
		}
	}
	for key, queue := range like {
		originals := slices.DeleteFunc(slices.Clone(queue), (*delivery).isCopy)
		like[key] = append(originals, slices.DeleteFunc(queue, func(d *delivery) bool { return !d.isCopy() })...)
	}
	return like
}

// await leaves deliveries as they are while a file that may have them cannot be read.
func (m *renameMatcher) waitForUnreadFiles(lost []*delivery) {
	unread := slices.DeleteFunc(slices.Clone(m.files.all), func(f *file) bool {
		undecodable := f.isPending() && f.fingerprint == nil // It may be half compressed.
		return m.claimed[f] || f.Status != Waiting && f.Status != Failed && !undecodable
	})
	for _, d := range lost {
		successor := m.listed[d.File]
		i := slices.IndexFunc(unread, func(f *file) bool {
			return f != successor && (f.Size >= d.content.Size || m.cfg.framingOf(f.Path).compression != "")
		})
		if i < 0 || m.matches[d] != nil || successor != nil && m.claimed[successor] {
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
