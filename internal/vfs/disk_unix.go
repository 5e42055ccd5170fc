//go:build linux || darwin

package vfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

const openDirFlags = unix.O_DIRECTORY | unix.O_NONBLOCK

// openParent opens the directory that contains name, through the root, and returns name's last
// element. That element cannot lead out of the directory, as long as the caller does not follow
// symbolic links.
func (d *disk) openParent(name string) (dir dirHandle, base string, err error) {
	parent, base := path.Split(name)
	if base == "" || base == ".." {
		parent, base = name, "."
	} else if len(parent) > 1 {
		parent = parent[:len(parent)-1] // A final slash costs the root another system call.
	}
	dir, err = d.acquireDir(cmp.Or(parent, "."))
	return dir, base, err
}

// openToRead opens a file. In a Batch it first tries one system call on the cached directory. If
// that fails for any reason, as it does for a symbolic link, it goes through the root.
func (d *disk) openToRead(name string) (Reader, error) {
	// The name may turn out to be a pipe or a terminal. Opening it must then neither block nor take it over.
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	if d.dirCache != nil {
		if dir, base, err := d.openParent(name); err == nil {
			defer dir.release()
			if fd, err := unix.Openat(int(dir.Fd()), base, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|noAccessTime, 0); err == nil {
				return &rawFile{fd, name}, nil
			}
		}
	}
	f, err := d.root.OpenFile(name, flags, 0)
	return &file{File: f}, err
}

// A rawFile is a [Reader] of a [Batch]. It saves the two system calls and the
// finalizer of an os.File, and so must not be closed while it is in use.
type rawFile struct {
	fd   int
	name string
}

func (f *rawFile) Stat() (Info, error) { return statAt(f.fd, "") }

func (f *rawFile) ReadAt(p []byte, off int64) (done int, _ error) {
	for done < len(p) {
		switch n, err := unix.Pread(f.fd, p[done:], off+int64(done)); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return done, &fs.PathError{Op: "read", Path: f.name, Err: err}
		case n == 0:
			return done, io.EOF
		default:
			done += n
		}
	}
	return done, nil
}

func (f *rawFile) Close() error {
	fd := f.fd
	f.fd = -1
	return unix.Close(fd)
}

func (d *disk) Lstat(name string) (Info, error) {
	dir, base, err := d.openParent(name)
	if err != nil {
		return Info{}, d.wrapError("stat", name, err)
	}
	defer dir.release()
	info, err := statAt(int(dir.Fd()), base)
	return info, d.wrapError("stat", name, err)
}

func statFile(f *os.File) (info Info, err error) {
	conn, err := f.SyscallConn() // Unlike Fd, this is safe to call concurrently with Close.
	if err != nil {
		return Info{}, err
	}
	controlErr := conn.Control(func(fd uintptr) { info, err = statAt(int(fd), "") })
	return info, cmp.Or(controlErr, err)
}

func fileMode(mode uint16) fs.FileMode {
	perm := fs.FileMode(mode) & fs.ModePerm
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return perm
	case unix.S_IFDIR:
		return perm | fs.ModeDir
	case unix.S_IFLNK:
		return perm | fs.ModeSymlink
	}
	return perm | fs.ModeIrregular
}

func (d *disk) renameAtomically(from, to string, mode RenameMode) error {
	fromDir, fromBase, err := d.openParent(from)
	if err != nil {
		return err
	}
	defer fromDir.release()
	toDir, toBase, err := d.openParent(to)
	if err != nil {
		return err
	}
	defer toDir.release()
	return renameAt(int(fromDir.Fd()), fromBase, int(toDir.Fd()), toBase, mode)
}

// Lock uses open file description (OFD) locks, which belong to the open file and not to the process. It polls,
// because a call that waits in the kernel cannot be cancelled.
func (d *disk) Lock(ctx context.Context, name string, spans ...Span) (io.Closer, error) {
	const shortestPause, longestPause = 200 * time.Microsecond, 10 * time.Millisecond
	flags := os.O_RDWR | os.O_CREATE
	if OnlyShared(spans) {
		flags = os.O_RDONLY | unix.O_NONBLOCK
	}
	f, err := d.root.OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, d.wrapError("lock", name, err)
	}
	for pause := shortestPause; len(spans) > 0; {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: spans[0].Start, Len: spans[0].Len}
		if spans[0].Shared {
			lock.Type = unix.F_RDLCK
		}
		err := unix.FcntlFlock(f.Fd(), setLock, &lock)
		if err == nil {
			spans = spans[1:]
			continue
		}
		isHeld := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) // POSIX allows either error.
		if !isHeld && !errors.Is(err, unix.EINTR) {
			f.Close()
			return nil, d.wrapError("lock", name, err)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-ctx.Done():
			f.Close()
			return nil, context.Cause(ctx)
		}
	}
	return f, nil
}

// retryOnEINTR repeats a system call that a signal has interrupted.
func retryOnEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
