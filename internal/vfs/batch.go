package vfs

import (
	"os"
	"sync"
)

// Batch returns a view of fsys that is faster for many operations on the files of a few
// directories. It keeps those directories open until done is called. If a directory is moved meanwhile,
// the view goes on seeing it under its old name.
//
// A file that is opened through the view has no finalizer, so it must be closed. It must not be
// closed while it is being read.
func Batch(fsys FS) (view FS, done func()) {
	if o, ok := fsys.(*Overlay); ok {
		base, done := Batch(o.FS)
		return o.On(base), done
	}
	d, ok := fsys.(*disk)
	if !ok {
		return fsys, func() {}
	}
	batch := *d
	batch.dirCache = &dirCache{open: map[string]*os.File{}}
	return &batch, batch.dirCache.close
}

const maxCachedDirs = 64

// A dirCache holds the open directories of a [Batch].
type dirCache struct {
	mu   sync.Mutex
	open map[string]*os.File // nil once the cache is closed
}

func (c *dirCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, dir := range c.open {
		dir.Close()
	}
	c.open = nil
}

// A dirHandle is an open directory. Its user must call release, and not Close.
type dirHandle struct {
	*os.File
	cached bool
}

func (h dirHandle) release() {
	if !h.cached {
		h.Close()
	}
}

// acquireDir opens a directory, or in a [Batch] reuses one that is open.
func (d *disk) acquireDir(name string) (dirHandle, error) {
	c := d.dirCache
	if c == nil {
		dir, err := d.openDir(name)
		return dirHandle{File: dir}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if dir := c.open[name]; dir != nil {
		return dirHandle{File: dir, cached: true}, nil
	}
	dir, err := d.openDir(name)
	cached := err == nil && c.open != nil && len(c.open) < maxCachedDirs
	if cached {
		c.open[name] = dir
	}
	return dirHandle{File: dir, cached: cached}, err
}
