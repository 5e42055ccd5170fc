package ingest

import (
	"cmp"
	"time"

	"github.com/berthdata/berth/ingest/internal/merge"
)

// A delivery is the content that was last loaded from a path. A file that grows stays one delivery,
// which gains a part with each run that loads more of it. A file that is rewritten starts a new one.
type delivery struct {
	Entry           // the latest entry that found its file
	seq       int64 // the Seq of the entry that loaded its last part
	lastPart  *part
	deleted   bool // its file was deleted
	inArchive bool // its content is in the archive, and may still be at its path as well

	content   contentID // the body of its file; see [fingerprint]
	totalRows int64     // in that content, including the rejected ones
	rejected  int64     // how many bad rows have been reported
	lastRow   lastRow
	format1   bool // format 1 logged it, so content identifies the bytes of its file and not the body

	recheckUntil time.Time // see [planner.markRecentlyModified]
	archivedFrom string    // its path before it was archived
	copyOf       string    // the path of the file that delivered its rows, if it is a copy

	// longer is the latest earlier delivery at this path that had more content than this delivery, or nil.
	// If a run catches a file while it is being written again, this delivery may be only the start of longer.
	longer *delivery
}

// A stamp identifies the rows that one run loaded from one file, by their tracking columns.
type stamp struct {
	file     string // their _file
	loadedAt int64  // their _loaded_at, in microseconds
}

func (s stamp) forMerge() merge.Stamp { return merge.Stamp{File: s.file, LoadedAt: s.loadedAt} }

// A part is the rows of a delivery that one run loaded.
type part struct {
	stamp
	firstRow  int64 // the number of its first row in the file
	rowsSoFar int64 // how many rows this part and the earlier ones loaded
	previous  *part
}

// newDelivery returns the delivery of an entry that is Loaded. last is the delivery that the entry
// continues. If the entry continues none, last is the previous delivery at the entry's path, or nil.
func newDelivery(e Entry, p fileProgress, last *delivery) *delivery {
	d := &delivery{
		Entry:        e,
		seq:          e.Seq,
		lastPart:     &part{stamp: stamp{e.File, e.Time.UnixMicro()}, firstRow: p.FirstRow, rowsSoFar: e.Rows},
		content:      cmp.Or(p.Body, contentID{e.Size, e.Checksum}),
		totalRows:    cmp.Or(p.TotalRows, e.Rows+e.Rejected),
		rejected:     e.Rejected,
		lastRow:      p.LastRow,
		format1:      e.Progress == "",
		recheckUntil: p.RecheckUntil,
		archivedFrom: p.ArrivedAs,
		copyOf:       p.CopyOf,
	}
	if p.ArrivedAs != "" {
		d.lastPart.stamp = stamp{p.ArrivedAs, p.LoadedAt}
	}
	if len(p.Arrivals) > 0 {
		d.lastPart = partsOf(d.lastPart.file, p.Arrivals, e.Rows)
	}
	// Walk back through the earlier deliveries. Inherit the parts of the delivery that the entry continues,
	// and stop at the first other delivery that is longer than the new one.
	for earlier := last; earlier != nil; earlier = earlier.longer {
		if earlier.seq == p.Continues {
			d.inheritParts(earlier, p.FirstRow)
		} else if earlier.content.Size > d.content.Size {
			d.longer = earlier
			break
		}
	}
	return d
}

// inheritParts links a new delivery to the parts of the one that it continues from firstRow on.
// It leaves out the parts whose rows were read again.
func (d *delivery) inheritParts(continued *delivery, firstRow int64) {
	d.rejected += continued.rejected
	kept := continued.lastPart
	for kept != nil && kept.firstRow >= firstRow {
		kept = kept.previous
	}
	if kept != nil {
		d.lastPart.previous = kept
		d.lastPart.rowsSoFar = kept.rowsSoFar + d.Rows
	}
}

// confirm updates the delivery for an entry that found its file unchanged.
func (d *delivery) confirm(e Entry, p fileProgress) {
	d.Entry, d.deleted, d.recheckUntil = e, false, p.RecheckUntil
	if d.format1 && e.Progress != "" {
		d.content, d.format1 = cmp.Or(p.Body, d.content), false
	}
}

// withLongerPredecessors returns d, followed by the earlier deliveries at its path that it links to
// through [delivery.longer]. The shortest comes first. The result is empty if d is nil.
func (d *delivery) withLongerPredecessors() (all []*delivery) {
	for ; d != nil; d = d.longer {
		all = append(all, d)
	}
	return all
}

// rows returns how many rows were loaded from the delivery.
func (d *delivery) rows() int64 { return d.lastPart.rowsSoFar }

// awaitsArchiving reports whether the file of a delivery should already have been archived. Other content
// at its path then counts as a new file, as it would if the move had happened in time.
func (d *delivery) awaitsArchiving(s *spec) bool { return d.Archive != "" && s.ArchiveTo != "" }

// stamps returns the stamp of each part of the delivery, the latest first.
func (d *delivery) stamps() (all []stamp) {
	for p := d.lastPart; p != nil; p = p.previous {
		all = append(all, p.stamp)
	}
	return all
}

// isSameVersion reports whether a file has the version and modification time that were loaded. The delivery may be nil.
func (d *delivery) isSameVersion(f *file) bool {
	return d != nil && !d.deleted && d.Version == f.version && d.Modified.Equal(f.Modified)
}

// isCopy reports whether the file of a delivery was a copy of another file, and so added no rows.
// See [copyFinder]. The delivery may be nil.
func (d *delivery) isCopy() bool { return d != nil && d.copyOf != "" }

// hasCopy reports whether the file of the delivery other was a copy of d's file. other may be nil.
func (d *delivery) hasCopy(other *delivery) bool {
	if !other.isCopy() || other.copyOf != d.File {
		return false
	}
	stamps := d.stamps()
	firstLoadedAt := stamps[len(stamps)-1].loadedAt
	return other.lastPart.loadedAt >= firstLoadedAt // Otherwise it is a copy of an earlier file at that path.
}

// partsOf builds one part for each arrival of a file that a full refresh has loaded. It returns the last
// part, which links to the earlier parts. rows is how many rows were loaded from the file in all.
func partsOf(path string, arrivals []arrival, rows int64) (last *part) {
	for _, a := range arrivals {
		if last != nil {
			last.rowsSoFar = min(rows, a.FirstRow)
		}
		last = &part{stamp: stamp{path, a.LoadedAt}, firstRow: a.FirstRow, rowsSoFar: rows, previous: last}
	}
	return last
}
