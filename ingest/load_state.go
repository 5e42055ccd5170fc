package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A loadState says which files a table holds. It is not stored anywhere: each run derives it by
// replaying the log.
type loadState struct {
	cfg    *runConfig
	source *source
	table  *targetTable

	deliveries map[string]*delivery // by the path of their file
	archived   map[string]*delivery // those whose files were archived, by their path in the archive

	// deliveriesBySeq has the deliveries by the Seq of their log entry. Unlike the maps above, it keeps a
	// delivery whose file was overwritten. It drops a delivery once a later delivery continues it.
	deliveriesBySeq map[int64]*delivery
}

// replay derives the deliveries from the log. It refuses a log that does not match the table's
// checkpoint, since files would then be loaded twice or never. A full refresh accepts any log.
func (s *loadState) replay(log *tableLog) error {
	s.deliveries, s.archived = map[string]*delivery{}, map[string]*delivery{}
	s.deliveriesBySeq = map[int64]*delivery{}
	if !s.table.hasLoadState {
		return nil
	}
	saved := &s.table.saved
	hasLastCommit := saved.Run == "" // The log has the commit that the checkpoint names.
	isAhead := false                 // The log has a commit that the table lacks.
	var moves []Entry                // consecutive Moved entries of one run
	for _, i := range log.earlierEntries {
		e := log.shared.entries[i]
		if e.Seq < saved.Since {
			continue
		}
		if len(moves) > 0 && (e.Status != Moved || e.Run != moves[0].Run) {
			s.applyMoves(moves)
			moves = nil
		}
		if e.Run == saved.Run && e.Seq >= saved.LastEntry {
			hasLastCommit = true
		}
		changedRows := e.Status == Loaded || e.Status == Gone && saved.Mode == Mirror
		if changedRows && e.Run >= saved.Run && !saved.hasCommitted(e) {
			isAhead = true
		}
		progress, err := e.progress()
		if err != nil && !s.table.startsOver() {
			return invalid("the log %s was edited, and a full refresh repairs it: %v", s.table.to.logTable, err)
		}
		if e.Status == Moved {
			moves = append(moves, e)
		} else {
			s.applyEntry(e, progress)
		}
	}
	s.applyMoves(moves)

	hasGap := log.shared.contiguousFrom > saved.Since
	agreesWithTable := hasLastCommit && !isAhead && !hasGap
	if !s.table.startsOver() && !agreesWithTable {
		return invalid("the table %s does not agree with its log %s, one of which was edited, dropped, restored or rolled back by an undo; a full refresh repairs that",
			s.table.name, s.table.to.logTable)
	}
	return nil
}

// applyEntry updates the deliveries for an entry of any status but Moved.
func (s *loadState) applyEntry(e Entry, progress fileProgress) {
	byPath := s.deliveries
	if progress.ArrivedAs != "" { // The file was read from the archive.
		byPath = s.archived
	}
	switch d := byPath[e.File]; {
	case e.Status == Loaded:
		byPath[e.File] = s.replayLoad(e, progress, d)
	case d == nil: // Nothing was loaded from the path, so there is nothing to update.
	case e.Status == Skipped:
		d.confirm(e, progress)
	case e.Status == Gone:
		d.deleted = true
	case e.Status == Archived:
		s.markArchived(d, e.File, e.Archive)
	}
}

// markArchived records that the file of a [delivery] has moved from its path to one in the archive.
func (s *loadState) markArchived(d *delivery, path, archivePath string) {
	d.archivedFrom = path
	s.archived[archivePath] = d
	delete(s.deliveries, path)
}

// replayLoad returns the delivery of an entry that is Loaded, given the last delivery at its path. The
// entry may continue a delivery at another path, as that of a rotated log does.
func (s *loadState) replayLoad(e Entry, p fileProgress, last *delivery) *delivery {
	d := newDelivery(e, p, cmp.Or(s.deliveriesBySeq[p.Continues], last))
	isContinued := func(earlier *delivery) bool { return earlier.seq == p.Continues }
	if slices.ContainsFunc(last.withLongerPredecessors(), isContinued) {
		for ; last.seq != p.Continues; last = last.longer { // The entry replaced the rows of these shorter deliveries.
			delete(s.deliveriesBySeq, last.seq)
		}
	}
	delete(s.deliveriesBySeq, p.Continues)
	s.deliveriesBySeq[d.seq] = d
	return d
}

// applyMoves applies the Moved entries of one run all at once, since a file may take the name of another.
func (s *loadState) applyMoves(moves []Entry) {
	moved := map[string]*delivery{}
	for _, e := range moves {
		if d := s.deliveries[e.MovedFrom]; d != nil {
			d.Entry, moved[e.File] = e, d
			delete(s.deliveries, e.MovedFrom)
		} else if d := s.archived[e.MovedFrom]; d != nil {
			d.Entry, s.archived[e.File] = e, d
			delete(s.archived, e.MovedFrom)
		}
	}
	maps.Copy(s.deliveries, moved)
}

// followRecompressed finds the deliveries of files that were compressed or decompressed in the archive,
// and records them under the new paths too.
func (s *loadState) followRecompressed(archived []*file) {
	for _, f := range archived {
		for _, name := range recompressedNames(f.Path) {
			if d := s.archived[name]; d != nil && s.archived[f.Path] == nil && d.archivedFrom == f.arrivalPath {
				s.archived[f.Path] = d
			}
		}
	}
}

// deletedFiles returns a file of the class Deleted for each delivery whose file the run should have
// listed, but which is not among the files in present. The result is sorted by path.
func (s *loadState) deletedFiles(present []*file) (files []*file) {
	listed := make(map[string]bool, len(present))
	for _, f := range present {
		listed[f.Path] = true
	}
	for path, d := range s.deliveries {
		if d.deleted || listed[path] || !s.cfg.covers(path) || s.source.ignored[path] {
			continue
		}
		if date, _ := s.cfg.pattern.Match(path); s.source.window.contains(date, d.Modified) {
			files = append(files, &file{
				File:    File{Path: path, Table: s.table.name, Size: d.Size, Modified: d.Modified, Date: date, Class: Deleted, Checksum: d.Checksum},
				version: d.Version, arrivalPath: path, previous: d, supersedes: d.stamps(),
			})
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// hasDeletedFiles reports whether this run or an earlier one has found a file of the table gone.
func (s *loadState) hasDeletedFiles(files []*file) bool {
	for _, d := range s.deliveries {
		if d.deleted {
			return true
		}
	}
	return slices.ContainsFunc(files, func(f *file) bool { return f.Class == Deleted })
}

// watchedArchives is how many of a table's archived files each run checks for growth.
const watchedArchives = 1000

// watchedPaths returns the archive paths of the most recently loaded files, which are checked for growth.
// It returns none for a remote source: there the archive holds a copy, which no writer has open.
func (s *loadState) watchedPaths() []string {
	if s.source.isRemote {
		return nil
	}
	paths := slices.SortedFunc(maps.Keys(s.archived), func(a, b string) int {
		x, y := s.archived[a], s.archived[b]
		return cmp.Or(cmp.Compare(y.lastPart.loadedAt, x.lastPart.loadedAt), y.Modified.Compare(x.Modified), strings.Compare(a, b))
	})
	return paths[:min(len(paths), watchedArchives)]
}

// unfinishedStamps returns the stamps whose last row came from a line with no line break, in a file
// that is still tracked and so may grow. Of the run's files, it counts only the files that are already committed.
func (s *loadState) unfinishedStamps(files []*file) map[stamp]bool {
	tracked := slices.Collect(maps.Values(s.deliveries))
	for _, path := range s.watchedPaths() {
		tracked = append(tracked, s.archived[path])
	}
	stamps := map[stamp]bool{}
	for _, d := range tracked {
		if d.lastRow == lastRowUnterminated {
			stamps[d.lastPart.stamp] = true
		}
	}
	for _, f := range files {
		if f.Status == Loaded && f.endsMidLine {
			stamps[f.stamp()] = true
		}
	}
	return stamps
}
