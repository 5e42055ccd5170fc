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

// A DecompressionObserver is a [File] that wants a copy of its content while a format
// decompresses it, so that it need not decompress the file a second time. [Open] wraps the
// File and hides this interface, so it takes effect only when [Format.Open] is called directly.
type DecompressionObserver interface {
	// ObserveDecompression is called each time that a format starts to decompress the file
	// from its beginning. It may return a nil text, to observe nothing this time. Otherwise the
	// format must write all that it decompresses to text, and call done if it reaches the
	// end of the file. Writes to text must not fail.
	ObserveDecompression() (text io.Writer, done func())
}
