package plans

import (
	"context"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// Claimed returns the error for a claim on a name that someone else holds.
func Claimed(name string) error {
	return connector.Errorf(connector.ErrConflict, "%q is claimed by another", name)
}

// Claim takes an exclusive lock on a name, by locking the byte of file that the name hashes
// to. It never waits: if the lock is taken, it fails with [Claimed].
func Claim(fsys vfs.FS, file, name string) (io.Closer, error) {
	// A context that is already canceled makes Lock try just once. If the lock is taken, Lock returns
	// the context's cause.
	canceled, cancel := context.WithCancelCause(context.Background())
	cancel(Claimed(name))
	offset := int64(xxh3.HashString(name) % math.MaxInt64)
	return fsys.Lock(canceled, file, vfs.Span{Start: offset, Len: 1})
}
