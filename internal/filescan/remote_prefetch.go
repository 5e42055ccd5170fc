package filescan

import (
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// prefetchDepth is how many files of a table are opened ahead of the one that is being read.
// A read has only one goroutine for each core, and those goroutines would spend most of their time waiting
// for the server.
const prefetchDepth = 16

// A prefetchingFile is one file of a table. When the table's files are read in order, the first
// read of each file starts to open the files that follow it.
type prefetchingFile struct {
	*remoteFile
	previous, next  *prefetchingFile
	wasRead         atomic.Bool
	prefetchStarted atomic.Bool
}

// prefetchingMembers returns files as the members of a table, in the same order.
func prefetchingMembers(files []*remoteFile) []union.Member {
	members := make([]union.Member, len(files))
	chain := make([]prefetchingFile, len(files))
	for i, file := range files {
		chain[i].remoteFile = file
		if i > 0 {
			chain[i].previous, chain[i-1].next = &chain[i-1], &chain[i]
		}
		members[i] = union.Member{Path: file.fullPath(), File: &chain[i]}
	}
	return members
}

func (f *prefetchingFile) ReadAt(p []byte, off int64) (int, error) {
	isFirstRead := !f.wasRead.Swap(true)
	// A file that is read out of order, for a sample or because a filter chose it, is no sign
	// that the next ones will be read.
	if isFirstRead && f.previous != nil && f.previous.wasRead.Load() {
		f.prefetchFollowing()
	}
	return f.remoteFile.ReadAt(p, off)
}

func (f *prefetchingFile) prefetchFollowing() {
	for file, i := f.next, 0; file != nil && i < prefetchDepth; file, i = file.next, i+1 {
		if file.wasRead.Load() {
			continue
		}
		if alreadyStarted := file.prefetchStarted.Swap(true); !alreadyStarted {
			// An error is ignored here. It happens again, and is reported, when the file is read.
			f.storage.run.prefetches.Go(func() { _ = file.prefetch() })
		}
	}
}

// prefetch puts the file's handle in the run's cache.
func (f *prefetchingFile) prefetch() (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	handle, err := f.acquireHandle(f.storage.run.readCtx.current())
	if err != nil {
		return err
	}
	handle.release()
	return nil
}
