package formats

import "io"

// A File is a sequence of bytes of known size, such as a *bytes.Reader. ReadAt must be safe
// for concurrent use.
type File interface {
	io.ReaderAt
	Size() int64
}

// A RemoteFile is a [File] that may be on a server.
type RemoteFile interface {
	// IsRemote reports whether each ReadAt is a request to a server.
	IsRemote() bool
}

// IsRemote reports whether each read of file is a request to a server. A format should
// then make a few large reads in place of many small ones.
func IsRemote(file File) bool {
	remote, ok := file.(RemoteFile)
	return ok && remote.IsRemote()
}
