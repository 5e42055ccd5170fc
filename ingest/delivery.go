package ingest

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A delivery is the latest content that was loaded from a path. A file that grows stays
// one delivery, which gains a part with each run that loads more of it.
type delivery struct {
	Entry        // the last that found it there
	seq    int64 // of the entry that loaded its last part
	last   *part
	gone   bool // its file was deleted
	copied bool // it is in the archive, and may be at its path as well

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
func deliver(e Entry, p progress, last *delivery) *delivery {
	d := &delivery{
		Entry: e, seq: e.Seq, content: cmp.Or(p.Body, contentID{e.Size, e.Checksum}),
		totalRows: cmp.Or(p.TotalRows, e.Rows+e.Rejected), rejected: e.Rejected, lastRow: p.LastRow,
		last: &part{stamp: stamp{e.File, e.Time.UnixMicro()}, firstRow: p.FirstRow, rowsSoFar: e.Rows},
	}
	d.format1, d.recheckUntil, d.archivedFrom, d.copyOf = e.Progress == "", p.RecheckUntil, p.ArrivedAs, p.CopyOf
	if p.ArrivedAs != "" {
		d.last.stamp = stamp{p.ArrivedAs, p.LoadedAt}
	}
	if len(p.Arrivals) > 0 {
		d.last = partsOf(d.last.file, p.Arrivals, e.Rows)
	}
	for ; last != nil && (last.content.Size <= d.content.Size || last.seq == p.Continues); last = last.longer {
		if last.seq != p.Continues {
			continue
		}
		kept := last.last
		for kept != nil && kept.firstRow >= p.FirstRow { // Its rows were read again.
			kept = kept.previous
		}
		if d.rejected += last.rejected; kept != nil {
			d.last.previous, d.last.rowsSoFar = kept, kept.rowsSoFar+e.Rows
		}
	}
	d.longer = last
	return d
}

// confirm follows an entry that found the file of the delivery unchanged.
func (d *delivery) confirm(e Entry, p progress) {
	d.Entry, d.gone, d.recheckUntil = e, false, p.RecheckUntil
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
func (d *delivery) rows() int64 { return d.last.rowsSoFar }

// stamps returns those of the delivery's rows, one for each part, the latest first.
func (d *delivery) stamps() (all []stamp) {
	for p := d.last; p != nil; p = p.previous {
		all = append(all, p.stamp)
	}
	return all
}

// mayGrow reports whether a stamp is that of the last part of a delivery that is still
// tracked, and whose last row came from a line with no line break. It does not know
// the files of the commit that is being prepared.
func (t *table) mayGrow(s stamp) bool {
	if t.openEnded == nil {
		t.openEnded = map[stamp]bool{}
		tracked := slices.Collect(maps.Values(t.deliveries))
		for _, path := range t.watchedPaths() {
			tracked = append(tracked, t.archived[path])
		}
		for _, d := range tracked {
			if d.lastRow == lastRowOpen {
				t.openEnded[d.last.stamp] = true
			}
		}
		for _, f := range t.files {
			if f.Status == Loaded && f.endsMidLine { // An earlier commit of this run has loaded it.
				t.openEnded[stamp{f.origin, f.loadedAt.UnixMicro()}] = true
			}
		}
	}
	return t.openEnded[s]
}

// is tells whether a file is the very one that was delivered, without reading it.
func (d *delivery) is(f *file) bool {
	return d != nil && !d.gone && d.Version == f.version && d.Modified.Equal(f.Modified)
}

// replay derives the deliveries from the log. It refuses one that does not tell the
// story of this very table, by which files would be loaded twice or never.
func (t *table) replay() error {
	t.deliveries, t.archived = map[string]*delivery{}, map[string]*delivery{}
	t.deliveriesBySeq = map[int64]*delivery{}
	if !t.own {
		return nil
	}
	knowsRun, ahead := t.state.Run == "", false
	var moves []Entry
	for _, i := range t.logged {
		e := t.log.entries[i]
		if e.Seq < t.state.Since {
			continue
		} else if len(moves) > 0 && (e.Status != Moved || e.Run != moves[0].Run) {
			t.move(moves)
			moves = nil
		}
		knowsRun = knowsRun || e.Run == t.state.Run && e.Seq >= t.state.LastEntry
		p, err := e.progress()
		if err != nil && !t.fresh() {
			return invalid("the log %s was edited, which a full refresh mends: %v", t.to.log, err)
		}
		place := t.deliveries
		if p.ArrivedAs != "" {
			place = t.archived
		}
		switch d := place[e.File]; {
		case e.Status == Loaded:
			place[e.File], ahead = t.replayLoad(e, p, d), ahead || e.Run >= t.state.Run && !t.state.hasCommitted(e)
		case e.Status == Moved:
			moves = append(moves, e)
		case d == nil:
		case e.Status == Skipped:
			d.confirm(e, p)
		case e.Status == Gone:
			d.gone = true
		case e.Status == Archived:
			t.archived[e.Archive], d.archivedFrom = d, e.File
			delete(t.deliveries, e.File)
		}
	}
	t.move(moves)
	if !t.fresh() && (!knowsRun || ahead || t.log.unbroken > t.state.Since) {
		return invalid("the table %s does not agree with its log %s, one of which was edited, dropped or restored; a full refresh mends that",
			t.name, t.to.log)
	}
	return nil
}

// replayLoad returns the delivery of an entry that is Loaded, given the last at its path. The
// entry may continue a delivery at another path, as that of a rotated log does.
func (t *table) replayLoad(e Entry, p progress, last *delivery) *delivery {
	d := deliver(e, p, cmp.Or(t.deliveriesBySeq[p.Continues], last))
	if chain := last.chain(); slices.ContainsFunc(chain, func(c *delivery) bool { return c.seq == p.Continues }) {
		for ; last.seq != p.Continues; last = last.longer { // The rows of these were replaced.
			delete(t.deliveriesBySeq, last.seq)
		}
	}
	delete(t.deliveriesBySeq, p.Continues)
	t.deliveriesBySeq[d.seq] = d
	return d
}

// move follows the entries of one run all at once, since a file may take the name of another.
func (t *table) move(moves []Entry) {
	moved := map[string]*delivery{}
	for _, e := range moves {
		if d := t.deliveries[e.MovedFrom]; d != nil {
			d.Entry, moved[e.File] = e, d
			delete(t.deliveries, e.MovedFrom)
		} else if d := t.archived[e.MovedFrom]; d != nil {
			d.Entry, t.archived[e.File] = e, d
			delete(t.archived, e.MovedFrom)
		}
	}
	maps.Copy(t.deliveries, moved)
}

// missing returns the files that were loaded, would be listed, and are not.
func (t *table) missing() (files []*file) {
	listed := make(map[string]bool, len(t.files))
	for _, f := range t.files {
		listed[f.Path] = true
	}
	for path, d := range t.deliveries {
		if d.gone || listed[path] || !t.covers(path) || t.outside[path] {
			continue
		}
		if date, _ := t.pattern.Match(path); t.holds(date, d.Modified) {
			files = append(files, &file{
				File:    File{Path: path, Table: t.name, Size: d.Size, Modified: d.Modified, Date: date, Class: Deleted, Checksum: d.Checksum},
				version: d.Version, origin: path, earlier: d, supersedes: d.stamps(),
			})
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(a.Path, b.Path) })
	return files
}
