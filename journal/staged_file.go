package journal

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// blockBytes is the size of every write to a staged file except the last. The kernel handles
// whole, aligned pages faster than partial ones.
const blockBytes = 512 << 10

// A stagedFile writes the new content of an item to the plan's directory, at [item.slot], and hashes
// the content on the way.
type stagedFile struct {
	ctx    context.Context
	item   *item
	file   vfs.Writer // nil once it is closed
	hasher *streamHasher
	block  []byte // from package pool; holds the bytes that are not written yet
	err    error  // the first error, after which nothing more is written
}

// createStagedFile creates the item's slot. If permissionsFrom is not nil, the file takes its owner and permissions.
func createStagedFile(ctx context.Context, d disk, it *item, permissionsFrom *vfs.Info) (*stagedFile, error) {
	w, err := d.Create(it.slot)
	if err != nil {
		return nil, err
	}
	if permissionsFrom != nil {
		if err := w.Inherit(*permissionsFrom); err != nil {
			w.Close()
			return nil, err
		}
	}
	return &stagedFile{ctx: ctx, item: it, file: w, hasher: newStreamHasher()}, nil
}

func (f *stagedFile) Write(p []byte) (written int, _ error) {
	if f.file == nil {
		return 0, fs.ErrClosed
	}
	for written < len(p) && f.err == nil {
		n := min(len(p)-written, blockBytes-len(f.block))
		f.block = append(pool.Grow(f.block, n), p[written:written+n]...)
		written += n
		if len(f.block) == blockBytes {
			f.flush()
		}
	}
	return written, f.err
}

func (f *stagedFile) flush() {
	f.err = cmp.Or(f.err, context.Cause(f.ctx))
	if f.err == nil {
		_, f.err = f.file.Write(f.block)
	}
	f.hasher.add(f.block)
	f.block = nil
}

// Close fsyncs the file, and sets the item's File. It reports any earlier write that failed,
// even if the caller ignored that. Calling it again returns the same result.
func (f *stagedFile) Close() error {
	if f.file == nil {
		return f.err
	}
	if len(f.block) > 0 {
		f.flush()
	}
	if f.err == nil {
		f.err = f.file.Sync()
	}
	checksum := f.hasher.finish()
	if f.err == nil {
		var info vfs.Info
		info, f.err = f.file.Stat()
		f.item.File = newFileState(info, checksum)
		f.item.File.Changed = info.Changed // The ctime can be trusted, because nobody else writes to a slot.
	}
	f.err = cmp.Or(f.err, f.file.Close())
	f.file = nil
	return f.err
}

// abort closes the file without an fsync, if it is still open. Close then returns cause.
func (f *stagedFile) abort(cause error) {
	if f.file != nil {
		f.hasher.finish()
		f.file.Close()
	}
	f.file, f.err = nil, cause
}
