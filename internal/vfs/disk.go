package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/berthdata/berth/connector"
)

// disk is the real file system under one folder.
type disk struct {
	root    *os.Root
	escapes error         // what root reports for a name that leads out
	held    *heldFolders  // nil outside a Batch
	freeing *sync.RWMutex // read-locked for each removed file that is still open
}

// Open returns the tree of files under the folder root.
func Open(root string) (FS, error) {
	r, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	_, err = r.Lstat("..") // Package os does not export this error.
	return &disk{root: r, escapes: errors.Unwrap(err), freeing: new(sync.RWMutex)}, nil
}

func (d *disk) Close() error {
	d.freeing.Lock()
	defer d.freeing.Unlock()
	return d.root.Close()
}

// fail gives an error its operation, name and kind.
func (d *disk) fail(op, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, d.escapes):
		return outside(name)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
		if errno == syscall.ENOTDIR { // Nothing exists below a file.
			err = notFolder{errno}
		}
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

type notFolder struct{ syscall.Errno }

func (notFolder) Is(target error) bool { return target == fs.ErrNotExist || target == syscall.ENOTDIR }

func outside(name string) error {
	return connector.Errorf(connector.ErrOutsideRoot, "%q leads outside the root", name)
}

func (d *disk) Open(name string) (Reader, error) {
	f, err := d.openToRead(name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			if info, statErr := d.Stat(name); statErr == nil && !info.Mode.IsRegular() { // A socket does not open.
				return nil, irregular(name, info)
			}
		}
		return nil, d.fail("open", name, err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode.IsRegular() {
		err = irregular(name, info)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func irregular(name string, info Info) error {
	if info.Mode.IsDir() {
		return connector.Errorf(connector.ErrInvalid, "%q is a folder, not a file", name)
	}
	return connector.Errorf(connector.ErrInvalid, "%q is a pipe, a socket or a device, not a file", name)
}

func (d *disk) Stat(name string) (Info, error) {
	info, err := d.Lstat(name)
	if err != nil || info.Mode&fs.ModeSymlink == 0 {
		return info, err
	}
	if name, err = d.Resolve(name); err != nil {
		return Info{}, err
	}
	return d.Lstat(name)
}

func (d *disk) Resolve(name string) (string, error) {
	const maxLinks = 8 // as many as os.Root follows
	if path.IsAbs(name) {
		return "", outside(name)
	}
	done, rest := ".", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, part)
		if next == ".." {
			return "", outside(name)
		}
		info, err := d.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if info.Mode&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", connector.Errorf(connector.ErrInvalid, "%q leads through more than %d links", name, maxLinks)
		}
		target, err := d.root.Readlink(next)
		if err != nil {
			return "", d.fail("readlink", next, err)
		}
		if path.IsAbs(target) {
			return "", outside(name)
		}
		rest = target + "/" + rest
	}
	return done, nil
}

func (d *disk) Create(name string) (Writer, error) {
	f, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, d.fail("create", name, err)
	}
	return &file{File: f}, nil
}

func (d *disk) Mkdir(name string) error { return d.fail("mkdir", name, d.root.Mkdir(name, 0o777)) }

// Remove does not wait while the kernel frees a large file's pages and blocks,
// which it does when the last descriptor is closed. Where files have no identity,
// an open one cannot be removed.
func (d *disk) Remove(name string) error {
	const large = 16 << 20
	if info, err := d.Lstat(name); err == nil && info.Size >= large && info.Inode != 0 {
		if f, err := d.Open(name); err == nil {
			d.freeing.RLock()
			err := d.root.Remove(name)
			go func() {
				defer d.freeing.RUnlock()
				f.Close()
			}()
			return d.fail("remove", name, err)
		}
	}
	err := d.root.Remove(name)
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.ENOTEMPTY) { // NFS keeps an open file under a hidden name.
		d.freeing.Lock()
		defer d.freeing.Unlock()
		err = d.root.Remove(name)
	}
	return d.fail("remove", name, err)
}

func (d *disk) MkdirPrivate(name string) error {
	return d.fail("mkdir", name, d.root.Mkdir(name, 0o700))
}

func (d *disk) Link(from, to string) error { return d.fail("link", from, d.root.Link(from, to)) }

func (d *disk) SyncDir(name string) error {
	dir, err := d.openDir(name)
	if err != nil {
		return d.fail("sync", name, err)
	}
	defer dir.Close()
	return d.fail("sync", name, dir.Sync())
}

func (d *disk) openDir(name string) (*os.File, error) {
	return d.root.OpenFile(name, os.O_RDONLY|onlyFolder, 0)
}

// file is a [Reader] or a [Writer].
type file struct {
	*os.File
	written, flushed int64
}

func (f *file) Stat() (Info, error) { return statFile(f.File) }

func (f *file) Inherit(like Info) error {
	perm := like.Mode.Perm()
	if f.Chown(int(like.Owner), int(like.Group)) != nil && f.Chown(-1, int(like.Group)) != nil {
		perm &= 0o707 | perm<<3&0o070
	}
	return f.Chmod(perm)
}

// Write starts write-back as it goes, which leaves Sync little to wait for.
func (f *file) Write(p []byte) (int, error) {
	const stride = 4 << 20
	n, err := f.File.Write(p)
	if f.written += int64(n); f.written-f.flushed >= stride {
		end := f.written &^ (stride - 1) // A page still being filled would be written twice.
		startWriteBack(f.File, f.flushed, end-f.flushed)
		f.flushed = end
	}
	return n, err
}
