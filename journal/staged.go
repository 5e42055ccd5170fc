package journal

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// pieceBytes is the size of each write but the last. The kernel takes whole,
// aligned runs of pages at less cost than ragged ones.
const pieceBytes = 512 << 10

// A stagedFile is the new content of an item, being written to its slot.
type stagedFile struct {
	ctx   context.Context
	it    *item
	file  vfs.Writer // nil once closed
	hash  *hasher
	piece []byte // from package pool; not yet written
	err   error  // why it cannot be used
}

// createStaged takes the permissions of the file that is to be replaced, if any.
func (j *Journal) createStaged(ctx context.Context, it *item, replaced *vfs.Info) (*stagedFile, error) {
	w, err := j.fs.Create(it.slot)
	if err != nil {
		return nil, err
	}
	if replaced != nil {
		if err := w.Inherit(*replaced); err != nil {
			w.Close()
			return nil, err
		}
	}
	return &stagedFile{ctx: ctx, it: it, file: w, hash: newHasher()}, nil
}

func (f *stagedFile) Write(p []byte) (done int, _ error) {
	if f.file == nil {
		return 0, fs.ErrClosed
	}
	for done < len(p) && f.err == nil {
		n := min(len(p)-done, pieceBytes-len(f.piece))
		f.piece, done = append(pool.Grow(f.piece, n), p[done:done+n]...), done+n
		if len(f.piece) == pieceBytes {
			f.flush()
		}
	}
	return done, f.err
}

func (f *stagedFile) flush() {
	if f.err = cmp.Or(f.err, context.Cause(f.ctx)); f.err == nil {
		_, f.err = f.file.Write(f.piece)
	}
	f.hash.add(f.piece)
	f.piece = nil
}

// Close syncs the file and describes it in the item. It also reports a failed
// write that was ignored, and says the same when it is called again.
func (f *stagedFile) Close() error {
	if f.file == nil {
		return f.err
	}
	if len(f.piece) > 0 {
		f.flush()
	}
	if f.err == nil {
		f.err = f.file.Sync()
	}
	if checksum := f.hash.finish(); f.err == nil {
		var info vfs.Info
		info, f.err = f.file.Stat()
		f.it.File = fileOf(info, checksum)
		f.it.File.Changed = info.Changed // Nobody else writes here.
	}
	f.file, f.err = nil, cmp.Or(f.err, f.file.Close())
	return f.err
}

// abandon closes the file without a sync, if it is open, and has Close report cause.
func (f *stagedFile) abandon(cause error) {
	if f.file != nil {
		f.hash.finish()
		f.file.Close()
	}
	f.file, f.err = nil, cause
}
