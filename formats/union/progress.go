package union

import (
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A memberScan is the cursor of one member. It is reference-counted, because its jobs may still
// be running when the table's cursor has moved on to the next member.
type memberScan struct {
	formats.Cursor
	member int
	refs   int // guarded by scanProgress.mu
}

// A scanProgress keeps track of the members that a scan is reading, and adds up their statistics
// and notes. It is safe for concurrent use.
type scanProgress struct {
	mu     sync.Mutex
	active map[*memberScan]struct{}
	stats  connector.Stats // of the members that are finished or skipped
	notes  noteSet
}

func newScanProgress(filesSkipped int) *scanProgress {
	return &scanProgress{active: map[*memberScan]struct{}{}, stats: connector.Stats{FilesSkipped: int64(filesSkipped)}}
}

// track takes ownership of a member's cursor, and returns it with one reference.
func (p *scanProgress) track(member int, cursor formats.Cursor, notes []string) *memberScan {
	scan := &memberScan{Cursor: cursor, member: member, refs: 1}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active[scan] = struct{}{}
	p.notes.add(member, notes)
	return scan
}

func (p *scanProgress) retain(scan *memberScan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	scan.refs++
}

// release drops a reference, and closes the member's cursor if it was the last.
func (p *scanProgress) release(scan *memberScan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if scan.refs--; scan.refs == 0 {
		p.closeLocked(scan)
	}
}

// closeAll closes the members that a scan has left unfinished.
func (p *scanProgress) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for scan := range p.active {
		p.closeLocked(scan)
	}
}

func (p *scanProgress) closeLocked(scan *memberScan) {
	delete(p.active, scan)
	scan.Close()
	addStats(&p.stats, scan.Stats())
	p.notes.add(scan.member, scan.Notes())
}

// addFinished records a member that was read without being tracked.
func (p *scanProgress) addFinished(member int, stats connector.Stats, notes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	addStats(&p.stats, stats)
	p.notes.add(member, notes)
}

func (p *scanProgress) totalStats() connector.Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := p.stats
	for scan := range p.active {
		addStats(&total, scan.Stats())
	}
	return total
}

func (p *scanProgress) formatNotes(members []Member) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.notes.format(members)
}

func addStats(total *connector.Stats, member connector.Stats) {
	total.BytesRead += member.BytesRead
	total.FilesRead += member.FilesRead
	total.RowGroupsRead += member.RowGroupsRead
	total.RowGroupsSkipped += member.RowGroupsSkipped
}
