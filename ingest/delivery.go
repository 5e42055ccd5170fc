package ingest

import (
	"cmp"
	"time"
)

// A delivery is the latest content that was loaded from a path. A file that grows stays
// one delivery, which gains a part with each run that loads more of it.
type delivery struct {
	Entry           // the last that found it there
	seq       int64 // of the entry that loaded its last part
	lastPart  *part
	deleted   bool // its file was deleted
	inArchive bool // it is in the archive, and may be at its path as well

	content   contentID // the body of its file; see [fingerprint]
	totalRows int64     // in that content, including the rejected ones
	rejected  int64     // how many bad rows have been reported
	lastRow   lastRow
	format1   bool // content is the bytes of its file, even if those are not its body

	recheckUntil time.Time // see [table.markFresh]
	archivedFrom string    // its path before it was archived
	copyOf       string    // the path of the file that delivered its rows, if it is a copy

	// longer is the latest of those before it at its path that was longer. This one
	// may be no more than the start of that, caught while it was written again.
	longer *delivery
}

// A stamp is what the rows that one run loaded from one file have in common.
type stamp struct {
	file     string // their _file
	loadedAt int64  // their _loaded_at, in microseconds
}

// A part is the rows of a delivery that one run loaded.
type part struct {
	stamp
	firstRow  int64
	rowsSoFar int64 // how many rows this part and the earlier ones loaded
	previous  *part
}

// deliver returns the delivery of an entry that is Loaded, given the last at its path.
func newDelivery(e Entry, p fileProgress, last *delivery) *delivery {
	d := &delivery{
		Entry: e, seq: e.Seq, content: cmp.Or(p.Body, contentID{e.Size, e.Checksum}),
		totalRows: cmp.Or(p.TotalRows, e.Rows+e.Rejected), rejected: e.Rejected, lastRow: p.LastRow,
		lastPart: &part{stamp: stamp{e.File, e.Time.UnixMicro()}, firstRow: p.FirstRow, rowsSoFar: e.Rows},
	}
	d.format1, d.recheckUntil, d.archivedFrom, d.copyOf = e.Progress == "", p.RecheckUntil, p.ArrivedAs, p.CopyOf
	if p.ArrivedAs != "" {
		d.lastPart.stamp = stamp{p.ArrivedAs, p.LoadedAt}
	}
	if len(p.Arrivals) > 0 {
		d.lastPart = partsOf(d.lastPart.file, p.Arrivals, e.Rows)
	}
	for ; last != nil && (last.content.Size <= d.content.Size || last.seq == p.Continues); last = last.longer {
		if last.seq != p.Continues {
			continue
		}
		kept := last.lastPart
		for kept != nil && kept.firstRow >= p.FirstRow { // Its rows were read again.
			kept = kept.previous
		}
		if d.rejected += last.rejected; kept != nil {
			d.lastPart.previous, d.lastPart.rowsSoFar = kept, kept.rowsSoFar+e.Rows
		}
	}
	d.longer = last
	return d
}

// confirm follows an entry that found the file of the delivery unchanged.
func (d *delivery) confirm(e Entry, p fileProgress) {
	d.Entry, d.deleted, d.recheckUntil = e, false, p.RecheckUntil
	if d.format1 && e.Progress != "" {
		d.content, d.format1 = cmp.Or(p.Body, d.content), false
	}
}

// chain returns the delivery and the longer ones before it, the shortest first.
func (d *delivery) chain() (all []*delivery) {
	for ; d != nil; d = d.longer {
		all = append(all, d)
	}
	return all
}

// rows returns how many rows were loaded from the delivery.
func (d *delivery) rows() int64 { return d.lastPart.rowsSoFar }

// stamps returns those of the delivery's rows, one for each part, the latest first.
func (d *delivery) stamps() (all []stamp) {
	for p := d.lastPart; p != nil; p = p.previous {
		all = append(all, p.stamp)
	}
	return all
}

// is tells whether a file is the very one that was delivered, without reading it.
func (d *delivery) isSameVersion(f *file) bool {
	return d != nil && !d.deleted && d.Version == f.version && d.Modified.Equal(f.Modified)
}
