package vfs

import (
	"context"
	"io"
	"io/fs"
	"slices"
)

// Private is the directory under the root that holds Berth's own state.
const Private = ".berth"

// An FS is a tree of files. Names are relative to its root, separated by
// slashes, and "." is the root. Symbolic links are followed unless a method says
// otherwise. A name that leads out of the root fails with
// connector.ErrOutsideRoot. Other errors match the errors of io/fs.
//
// Nothing is sure to survive a power cut until it is fsynced. [Writer.Sync] does that for a
// file's content, and SyncDir for the names in a directory.
type FS interface {
	// Open opens a regular file. It refuses a pipe or a device without blocking.
	Open(name string) (Reader, error)
	Stat(name string) (Info, error)
	// Lstat is like Stat, but describes a link itself and not its target.
	Lstat(name string) (Info, error)
	// ReadDir lists a directory in no particular order, without following links.
	ReadDir(name string) ([]Entry, error)
	// Resolve returns name with every link followed. The last elements need not exist.
	Resolve(name string) (string, error)

	// Create makes a new file, and fails if the name is taken.
	Create(name string) (Writer, error)
	Mkdir(name string) error
	// MkdirPrivate makes a directory that only its owner can enter.
	MkdirPrivate(name string) error
	// Remove removes a file, a link or an empty directory.
	Remove(name string) error
	Link(from, to string) error
	Rename(from, to string, mode RenameMode) error
	SyncDir(name string) error

	// Lock waits for advisory locks on spans of a file, and takes them in the order
	// given. They exclude every other call of Lock, even in this process, and end when
	// they are closed or the process dies. It tries each span once even if ctx is done.
	//
	// It creates the file if necessary. But if all the spans are shared, it opens the
	// file only for reading, and the file must exist.
	Lock(ctx context.Context, name string, spans ...Span) (io.Closer, error)

	Close() error
}

// A Span is a range of offsets to lock. The file need not be that long.
type Span struct {
	Start, Len int64
	Shared     bool // other shared locks may overlap it
}

// OnlyShared reports whether there are spans, and all of them are shared.
func OnlyShared(spans []Span) bool {
	return len(spans) > 0 && !slices.ContainsFunc(spans, func(s Span) bool { return !s.Shared })
}

// A RenameMode says what happens if a file exists at the destination.
type RenameMode uint8

// The modes of [FS.Rename].
const (
	NoReplace RenameMode = iota // the rename fails with fs.ErrExist
	Exchange                    // the two files swap names; the destination must exist
	Replace                     // the file at the destination is removed
)

// A Reader is an open file. It stays the same file whatever happens to its name.
type Reader interface {
	io.ReaderAt
	io.Closer
	Stat() (Info, error)
}

// A Writer is a new file being written.
type Writer interface {
	io.WriteCloser
	Chmod(perm fs.FileMode) error
	// Inherit takes the permissions of another file, and its owner and group as far
	// as this process may. If it cannot set the group, it gives its own group no more
	// permissions than all other users have.
	Inherit(template Info) error
	Sync() error
	Stat() (Info, error)
}

// Info describes a file. Times are nanoseconds since 1970.
type Info struct {
	Device   uint64
	Inode    uint64
	Size     int64
	Modified int64
	Changed  int64 // the ctime, which any write, rename, link or chmod updates
	Born     int64 // the birth time, which tells apart files that reuse an inode; 0 if it is not recorded
	Mode     fs.FileMode

	Owner, Group uint32
}

// An Entry is a name in a directory.
type Entry struct {
	Name string
	Info
}
