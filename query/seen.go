package query

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// A seen gathers what the reads of a program have met, on DuckDB's threads.
type seen struct {
	mu        sync.Mutex
	remarks   []string
	converted []string // the columns of the result that its consumer converts from text
	work      []*connector.Stats
	versions  map[string]string        // by path, of the files that the effect may act on
	nameOf    func(file string) string // the path of a file for that effect

	progress sync.Mutex
}

func (s *seen) note(notes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(s.remarks, note) {
			s.remarks = append(s.remarks, note)
		}
	}
}

func (s *seen) notes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return inferred.WithoutTextNotes(slices.Clone(s.remarks), s.converted...)
}

func (s *seen) markConverted(column string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.converted = append(s.converted, column)
}

func (s *seen) stats() (sum connector.Stats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.work {
		sum.Rows += w.Rows
		sum.BytesRead += w.BytesRead
		sum.FilesRead += w.FilesRead
		sum.FilesSkipped += w.FilesSkipped
		sum.RowGroupsRead += w.RowGroupsRead
		sum.RowGroupsSkipped += w.RowGroupsSkipped
	}
	return sum
}

// version notes that of a file, unless an earlier one was seen.
func (s *seen) version(path, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.versions == nil {
		s.versions = map[string]string{}
	}
	path = s.nameOf(path)
	if _, known := s.versions[path]; !known {
		s.versions[strings.Clone(path)] = strings.Clone(version)
	}
}

// versionOf returns the version at which a file was read, or "".
func (s *seen) versionOf(file string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.versions[file], s.versions[path.Clean(file)])
}

// inTurn keeps the calls of a host's progress function from overlapping.
func (s *seen) inTurn(progress func(done, total int64)) func(done, total int64) {
	if progress == nil {
		return nil
	}
	return func(done, total int64) {
		s.progress.Lock()
		defer s.progress.Unlock()
		progress(done, total)
	}
}

// watch reports a read to s, and for a listing also the version of each file.
func (s *seen) watch(rows *connector.Reader, listing bool, spelling advice.Spelling) array.RecordReader {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &watched{Reader: rows, seen: s, listing: listing, spelling: spelling}
	s.work = append(s.work, &w.work)
	return w
}

type watched struct {
	*connector.Reader
	seen     *seen
	listing  bool
	spelling advice.Spelling
	work     connector.Stats // under the lock of seen
}

func (w *watched) Next() bool {
	more := w.Reader.Next()
	if more && w.listing {
		paths, versions := textColumn(w.RecordBatch(), "path"), textColumn(w.RecordBatch(), "version")
		for row := range paths.Len() {
			w.seen.version(paths.Value(row), versions.Value(row))
		}
	}
	if !more {
		w.seen.note(w.Notes())
	}
	w.seen.mu.Lock()
	defer w.seen.mu.Unlock()
	w.work = w.Stats()
	return more
}

func (w *watched) Notes() []string { return w.spelling.RewordAll(w.Reader.Notes()) }

func (w *watched) Err() error { return w.spelling.RewordError(w.Reader.Err()) }

func (w *watched) Release() {
	w.seen.note(w.Notes())
	w.Reader.Release()
}

func textColumn(batch arrow.RecordBatch, name string) *array.String {
	return batch.Column(batch.Schema().FieldIndices(name)[0]).(*array.String)
}
