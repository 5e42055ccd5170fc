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

// disk is the real file system under one directory.
type disk struct {
	root       *os.Root
	errEscapes error     // what root returns for a name that leads out of it
	dirCache   *dirCache // nil outside a Batch

	// pendingCloses is read-locked for each large file that Remove is closing in the background.
	// Locking it waits for all of them.
	pendingCloses *sync.RWMutex
}

// Open returns the tree of files under the directory root.
func Open(root string) (FS, error) {
	r, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	_, err = r.Lstat("..") // Package os does not export this error, so provoke it.
	return &disk{root: r, errEscapes: errors.Unwrap(err), pendingCloses: new(sync.RWMutex)}, nil
}

func (d *disk) Close() error {
	d.pendingCloses.Lock()
	defer d.pendingCloses.Unlock()
	return d.root.Close()
}

// wrapError adds the operation and the name to err, and makes it match the errors that [FS] promises.
func (d *disk) wrapError(op, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, d.errEscapes):
		return errOutsideRoot(name)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
		if errno == syscall.ENOTDIR { // Nothing exists below a file.
			err = notDirError{errno}
		}
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// A notDirError is ENOTDIR that also matches fs.ErrNotExist.
type notDirError struct{ syscall.Errno }

func (notDirError) Is(target error) bool {
	return target == fs.ErrNotExist || target == syscall.ENOTDIR
}

func errOutsideRoot(name string) error {
	return connector.Errorf(connector.ErrOutsideRoot, "%q leads outside the root", name)
}

func (d *disk) Open(name string) (Reader, error) {
	f, err := d.openToRead(name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			if info, statErr := d.Stat(name); statErr == nil && !info.Mode.IsRegular() { // Opening a socket fails.
				return nil, errNotRegular(name, info)
			}
		}
		return nil, d.wrapError("open", name, err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode.IsRegular() {
		err = errNotRegular(name, info)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func errNotRegular(name string, info Info) error {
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
		return "", errOutsideRoot(name)
	}
	resolved, rest := ".", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		if next == ".." {
			return "", errOutsideRoot(name)
		}
		info, err := d.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if info.Mode&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", connector.Errorf(connector.ErrInvalid, "%q leads through more than %d links", name, maxLinks)
		}
		target, err := d.root.Readlink(next)
		if err != nil {
			return "", d.wrapError("readlink", next, err)
		}
		if path.IsAbs(target) {
			return "", errOutsideRoot(name)
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

func (d *disk) Create(name string) (Writer, error) {
	f, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, d.wrapError("create", name, err)
	}
	return &file{File: f}, nil
}

func (d *disk) Mkdir(name string) error { return d.wrapError("mkdir", name, d.root.Mkdir(name, 0o777)) }

// Remove does not wait while the kernel frees a large file's pages and blocks. The kernel does
// that when the last descriptor is closed, so Remove opens the file first, and closes it in the
// background. Systems without inode numbers cannot remove an open file, so Remove waits there.
func (d *disk) Remove(name string) error {
	const largeFileBytes = 16 << 20
	if info, err := d.Lstat(name); err == nil && info.Size >= largeFileBytes && info.Inode != 0 {
		if f, err := d.Open(name); err == nil {
			d.pendingCloses.RLock()
			err := d.root.Remove(name)
			go func() {
				defer d.pendingCloses.RUnlock()
				f.Close()
			}()
			return d.wrapError("remove", name, err)
		}
	}
	err := d.root.Remove(name)
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.ENOTEMPTY) {
		// NFS keeps a removed file under a hidden name for as long as it is open. Wait, and try again.
		d.pendingCloses.Lock()
		defer d.pendingCloses.Unlock()
		err = d.root.Remove(name)
	}
	return d.wrapError("remove", name, err)
}

func (d *disk) MkdirPrivate(name string) error {
	return d.wrapError("mkdir", name, d.root.Mkdir(name, 0o700))
}

func (d *disk) Link(from, to string) error { return d.wrapError("link", from, d.root.Link(from, to)) }

func (d *disk) SyncDir(name string) error {
	dir, err := d.openDir(name)
	if err != nil {
		return d.wrapError("sync", name, err)
	}
	defer dir.Close()
	return d.wrapError("sync", name, dir.Sync())
}

func (d *disk) openDir(name string) (*os.File, error) {
	return d.root.OpenFile(name, os.O_RDONLY|openDirFlags, 0)
}

// file is a [Reader] or a [Writer].
type file struct {
	*os.File
	written int64 // how many bytes have been written
	flushed int64 // how many of those bytes the kernel has been asked to write to disk
}

func (f *file) Stat() (Info, error) { return statFile(f.File) }

func (f *file) Inherit(template Info) error {
	perm := template.Mode.Perm()
	chownErr := f.Chown(int(template.Owner), int(template.Group))
	if chownErr != nil { // Only root may give a file away, but setting the group alone may still be allowed.
		const keepOwner = -1
		chownErr = f.Chown(keepOwner, int(template.Group))
	}
	if chownErr != nil {
		// The file stays in our group, which must get no more permissions than other users have.
		const ownerBits, otherBits, groupShift = 0o700, 0o007, 3
		othersAsGroup := (perm & otherBits) << groupShift
		perm &= ownerBits | othersAsGroup | otherBits
	}
	return f.Chmod(perm)
}

// Write starts write-back as it goes, which leaves Sync little to wait for.
func (f *file) Write(p []byte) (int, error) {
	const stride = 4 << 20
	n, err := f.File.Write(p)
	f.written += int64(n)
	if f.written-f.flushed >= stride {
		end := f.written &^ (stride - 1) // Round down, since a page that is still being filled would be written twice.
		startWriteBack(f.File, f.flushed, end-f.flushed)
		f.flushed = end
	}
	return n, err
}
