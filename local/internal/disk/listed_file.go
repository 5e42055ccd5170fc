package disk

import (
	"context"
	"errors"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A File is a file as a [Store] listed it.
type File struct {
	Path string
	*vfs.Info
	isLink bool // Path is a link, and Info describes its target

	mu    sync.Mutex
	facts *[factCount]string // nil until one is needed, since most listings need none
}

// A Fact is a property of a file that can be found only by reading its content.
type Fact int

// The facts that [Store.Derive] remembers.
const (
	checksumFact Fact = iota
	MediaType
	factCount
)

// Derive computes a fact from the content of f, and gives the same answer from then on. If the
// file has been changed or removed since it was listed, the answer is fallback.
func (s *Store) Derive(ctx context.Context, f *File, fact Fact, fallback string, compute func(*Object) (string, error)) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.facts == nil {
		f.facts = new([factCount]string)
	}
	if cachedAnswer := f.facts[fact]; cachedAnswer != "" {
		return cachedAnswer, nil
	}
	answer := fallback
	object, err := s.Pin(ctx, f.Path)
	if err == nil {
		defer object.Close()
		if object.info == *f.Info {
			answer, err = compute(object)
		}
	}
	if errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrNotFound) {
		answer = fallback
	} else if err != nil {
		return "", err
	}
	f.facts[fact] = answer
	return answer, nil
}

// ReadsForVersion reports whether [Store.Version] may have to read the file.
func (d *Disk) ReadsForVersion() bool { return d.versionByContent }

// Version returns the version of a listed file. If a file changes before it can be hashed, the result is
// its [vfs.Info.IdentityVersion] from the listing, which is already out of date. That way one busy file does not
// fail the listing of all the others.
func (s *Store) Version(ctx context.Context, f *File) (string, error) {
	if !s.versionByContent {
		return f.StatVersion(), nil
	}
	f.mu.Lock()
	if f.facts == nil {
		f.facts = new([factCount]string)
		f.facts[checksumFact] = s.checksums.get(*f.Info)
	}
	f.mu.Unlock()
	compute := func(o *Object) (string, error) { return s.checksum(ctx, o) }
	return s.Derive(ctx, f, checksumFact, f.IdentityVersion(), compute)
}

func (s *Store) entry(ctx context.Context, f *File) (connector.Entry, error) {
	version, err := s.Version(ctx, f)
	return f.entry(version), err
}
