package filescan

import (
	"context"
	"iter"
	"sync"

	"github.com/berthdata/berth/connector"
)

// list yields the files whose keys match a glob. It pins the listing, which means that the rest
// of the run sees the same files at the same versions.
//
// It yields each file as it arrives, so that a caller who stops early does not pay for the whole
// listing. Until some caller has reached the end, each call therefore lists the store again.
// It fails with [connector.ErrChanged] if the new listing differs from what has been pinned so far.
func (s *remoteStorage) list(ctx context.Context, glob string) iter.Seq2[*remoteFile, error] {
	return func(yield func(*remoteFile, error) bool) {
		pin, _ := s.listings.Get(glob, func() (*listingPin, error) { return new(listingPin), nil })
		if files, complete := pin.pinnedFiles(); complete {
			for _, file := range files {
				if !yield(file, nil) {
					return
				}
			}
			return
		}

		errChanged := connector.Errorf(connector.ErrChanged, "the files of %s%s have changed since they were first listed", s.rootURL, glob)
		position := 0
		for entry, err := range s.store.List(ctx, glob) {
			if err != nil {
				yield(nil, err)
				return
			}
			file, ok := pin.pinFile(position, &remoteFile{storage: s, entry: entry})
			if !ok {
				yield(nil, errChanged)
				return
			}
			if !yield(file, nil) {
				return
			}
			position++
		}
		if !pin.pinEnd(position) {
			yield(nil, errChanged)
		}
	}
}

func (s *remoteStorage) anyFileMatches(ctx context.Context, glob string) (bool, error) {
	for _, err := range s.list(ctx, glob) {
		return err == nil, err
	}
	return false, nil
}

// A listingPin is the start of a listing, as far as a run has seen it.
type listingPin struct {
	mu       sync.Mutex
	files    []*remoteFile
	complete bool // the listing ends after files
}

func (p *listingPin) pinnedFiles() (_ []*remoteFile, complete bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.files, p.complete
}

// pinFile records that a listing has file at a position, and returns the pinned file to use in its
// place. It reports false if that contradicts an earlier listing.
func (p *listingPin) pinFile(position int, file *remoteFile) (_ *remoteFile, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if position == len(p.files) && !p.complete {
		p.files = append(p.files, file)
	}
	if position >= len(p.files) {
		return nil, false
	}
	pinned := p.files[position]
	return pinned, pinned.entry.Path == file.entry.Path && pinned.entry.Version == file.entry.Version
}

// pinEnd records that a listing ended after numFiles files. It reports false if that contradicts
// an earlier listing.
func (p *listingPin) pinEnd(numFiles int) (ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if numFiles != len(p.files) {
		return false
	}
	p.complete = true
	return true
}
