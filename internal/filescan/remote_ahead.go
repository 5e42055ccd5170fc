package filescan

import (
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// filesAhead is how many members are opened before their turn. A read has a
// goroutine for each core, and those alone would mostly wait for the server.
const filesAhead = 16

// A queued file is a member of a table.
type queued struct {
	*remoteFile
	previous, next *queued
	read, opened   atomic.Bool
}

// queue makes members of files, in their order.
func queue(files []*remoteFile) []union.Member {
	members, all := make([]union.Member, len(files)), make([]queued, len(files))
	for i, f := range files {
		if all[i].remoteFile = f; i > 0 {
			all[i].previous, all[i-1].next = &all[i-1], &all[i]
		}
		members[i] = union.Member{Path: f.at.root + f.entry.Path, File: &all[i]}
	}
	return members
}

// ReadAt opens the next members too, unless this one is read out of turn, as a
// sample is, or one that a filter has picked.
func (q *queued) ReadAt(p []byte, off int64) (int, error) {
	if !q.read.Swap(true) && q.previous != nil && q.previous.read.Load() {
		for n, i := q.next, 0; n != nil && i < filesAhead; n, i = n.next, i+1 {
			if !n.read.Load() && !n.opened.Swap(true) {
				q.at.run.ahead.Go(func() { _ = n.openEarly() }) // Its trouble shows in its turn.
			}
		}
	}
	return q.remoteFile.ReadAt(p, off)
}

func (f *remoteFile) openEarly() (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	h, err := f.use(f.at.run.demand.context())
	if err == nil {
		h.release()
	}
	return err
}
