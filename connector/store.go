package connector

import (
	"context"
	"io"
	"iter"
)

// A Store holds files, as a folder on disk or a bucket does. Paths are relative to its root, and
// are separated by slashes. Its methods must be safe for concurrent use.
type Store interface {
	// List yields the files that match glob. The empty glob matches every file, and ** matches
	// any number of folders.
	//
	// The files must be sorted by path. If List cannot yield them all, it must end with an error.
	List(ctx context.Context, glob string) iter.Seq2[Entry, error]

	// Stat describes one file. It must fail with [ErrNotFound] if there is none.
	// The entry's Version must change whenever the content does.
	Stat(ctx context.Context, path string) (Entry, error)

	// Open pins one version of a file. The empty version means the current one. If the version is
	// gone, Open must fail with [ErrChanged].
	//
	// ctx applies only to the opening: the Object must stay usable until it is closed.
	Open(ctx context.Context, path, version string) (Object, error)
}

// An Object is one version of a file.
//
// ReadAt must be safe for concurrent use. It must return the bytes of that version or fail with
// [ErrChanged], and must never report a lost connection as [io.EOF]. Close must stop the reads that
// are in progress.
type Object interface {
	io.ReaderAt
	io.Closer

	// Size returns the length of the file in bytes.
	Size() int64
}

// A Remote is a [Store] whose files have URLs, such as a prefix in a bucket or a folder on a server.
// These URLs are not percent-encoded: the path follows the host just as it is.
type Remote interface {
	Store

	// Roots returns every URL by which the Store's root is known, such as "s3://bucket/prefix/".
	// Each must end in a slash, so that a root followed by a path is the URL of that file.
	Roots() []string
}

// Hosted should be implemented by a [Remote] whose URLs may be ambiguous. For example, two servers
// can each have a bucket of the same name, and two users can see different folders on one server.
type Hosted interface {
	// Endpoint identifies the server and the account. It must be equal for two connections
	// exactly if a URL means the same file to both.
	Endpoint() string
}
