package disk

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A File is a file as a [Store] listed it.
type File struct {
	Path string
	*vfs.Info
	linked bool // Path is a link

	mu    sync.Mutex
	facts *[facts]string // most listings need none
}

// A Fact is something about a file that only its content tells.
type Fact int

// The facts.
const (
	checksum Fact = iota
	MediaType
	facts
)

// Derive returns what find makes of the content of f, and the same answer from
// then on. If the file that was listed is gone, the answer is otherwise.
func (s *Store) Derive(ctx context.Context, f *File, fact Fact, otherwise string, find func(*Object) (string, error)) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.facts == nil {
		f.facts = new([facts]string)
	}
	if known := f.facts[fact]; known != "" {
		return known, nil
	}
	answer := otherwise
	object, err := s.Pin(ctx, f.Path)
	if err == nil {
		defer object.Close()
		if object.info == *f.Info {
			answer, err = find(object)
		}
	}
	if errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrNotFound) {
		answer = otherwise
	} else if err != nil {
		return "", err
	}
	f.facts[fact] = answer
	return answer, nil
}

// ReadsForVersion tells whether [Store.Version] may have to read the file.
func (d *Disk) ReadsForVersion() bool { return d.byContent }

// Version returns the version of a listed file. One that changes before it can
// be hashed gets the identity that it had, a version that is gone, so that a
// busy file does not fail the listing of the others.
func (s *Store) Version(ctx context.Context, f *File) (string, error) {
	if !s.byContent {
		return f.StatVersion(), nil
	}
	f.mu.Lock()
	if f.facts == nil {
		f.facts = new([facts]string)
		f.facts[checksum] = s.sums.get(*f.Info)
	}
	f.mu.Unlock()
	return s.Derive(ctx, f, checksum, f.IdentityVersion(), func(o *Object) (string, error) { return s.checksum(ctx, o) })
}

func (s *Store) entry(ctx context.Context, f *File) (connector.Entry, error) {
	version, err := s.Version(ctx, f)
	return f.entry(version), err
}

// checksum returns the version of an object's content.
func (d *Disk) checksum(ctx context.Context, o *Object) (string, error) {
	if strings.HasPrefix(o.version, vfs.ChecksumPrefix) {
		return o.version, nil // Its identity cannot be trusted, so it stays out of the cache.
	}
	if known := d.sums.get(o.info); known != "" {
		return known, nil
	}
	version, err := vfs.Checksum(ctx, o, o.Size())
	if err != nil {
		return "", err
	}
	d.sums.put(o.info, version)
	return version, nil
}

// A sumCache remembers checksums by the whole state of a file, change time
// included. It starts afresh when it is full.
type sumCache struct {
	mu   sync.Mutex
	sums map[vfs.Info]string
}

func (c *sumCache) get(info vfs.Info) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sums[info]
}

func (c *sumCache) put(info vfs.Info, version string) {
	const capacity = 250_000
	if info.Inode == 0 {
		return // Without one, two files can have the same state.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sums == nil || len(c.sums) >= capacity {
		c.sums = map[vfs.Info]string{}
	}
	c.sums[info] = version
}
