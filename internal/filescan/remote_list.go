package filescan

import (
	"context"
	"iter"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A listingPin is as much of a listing as a Run has seen.
type listingPin struct {
	sync.Mutex
	files    []*remoteFile
	complete bool
}

// list yields the files of a glob as they come, so that a reader may stop early.
// Until one has seen them all, the next asks again, and has to find the same.
func (m *remote) list(ctx context.Context, glob string) iter.Seq2[*remoteFile, error] {
	return func(yield func(*remoteFile, error) bool) {
		p, _ := m.listings.Get(glob, func() (*listingPin, error) { return new(listingPin), nil })
		if files, complete := p.all(); complete {
			for _, f := range files {
				if !yield(f, nil) {
					return
				}
			}
			return
		}
		changed := connector.Errorf(connector.ErrChanged, "the files of %s%s have changed since they were first listed", m.root, glob)
		n := 0
		for entry, err := range m.store.List(ctx, glob) {
			if err != nil {
				yield(nil, err)
				return
			}
			f := p.see(n, &remoteFile{at: m, entry: entry})
			if n++; f == nil {
				yield(nil, changed)
				return
			} else if !yield(f, nil) {
				return
			}
		}
		if !p.end(n) {
			yield(nil, changed)
		}
	}
}

func (p *listingPin) all() (_ []*remoteFile, complete bool) {
	p.Lock()
	defer p.Unlock()
	return p.files, p.complete
}

// see returns the file that is pinned at position i, or nil if that is not f.
func (p *listingPin) see(i int, f *remoteFile) *remoteFile {
	p.Lock()
	defer p.Unlock()
	if i == len(p.files) && !p.complete {
		p.files = append(p.files, f)
	}
	if i >= len(p.files) || p.files[i].entry.Path != f.entry.Path || p.files[i].entry.Version != f.entry.Version {
		return nil
	}
	return p.files[i]
}

// end tells whether the listing may end after n files.
func (p *listingPin) end(n int) bool {
	p.Lock()
	defer p.Unlock()
	p.complete = p.complete || n == len(p.files)
	return n == len(p.files)
}
