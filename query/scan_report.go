package query

import (
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// A scanReport collects the notes and statistics of all scans of a program. It is safe for
// concurrent use, because the scans run on DuckDB's threads.
type scanReport struct {
	mu        sync.Mutex
	notes     []string
	converted []string          // the result columns that the consumer converts from text
	stats     []connector.Stats // the latest statistics of each scan
}

// addNotes records the notes that it has not seen before.
func (r *scanReport) addNotes(notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	}
}

// markConverted records that the consumer converts a column from text. A note which says
// that the column was left as text no longer applies.
func (r *scanReport) markConverted(column string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.converted = append(r.converted, column)
}

func (r *scanReport) allNotes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return inferred.WithoutTextNotes(slices.Clone(r.notes), r.converted...)
}

// addScan registers a scan, and returns its index for setStats.
func (r *scanReport) addScan() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats = append(r.stats, connector.Stats{})
	return len(r.stats) - 1
}

func (r *scanReport) setStats(scan int, stats connector.Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats[scan] = stats
}

func (r *scanReport) totalStats() (total connector.Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stats := range r.stats {
		total.Rows += stats.Rows
		total.BytesRead += stats.BytesRead
		total.FilesRead += stats.FilesRead
		total.FilesSkipped += stats.FilesSkipped
		total.RowGroupsRead += stats.RowGroupsRead
		total.RowGroupsSkipped += stats.RowGroupsSkipped
	}
	return total
}

// A reportingReader is the reader of one scan. It passes its notes and statistics on to a
// report, and rewords the advice in its messages as SQL.
type reportingReader struct {
	*connector.Reader
	report *scanReport
	scan   int // the index of this scan in the report
	advice advice.Formatter

	// versions, if not nil, records the version of each file that the scan lists.
	versions *fileVersions
}

func (r *reportingReader) Next() bool {
	more := r.Reader.Next()
	if !more {
		r.report.addNotes(r.Notes())
	} else if r.versions != nil {
		r.versions.recordBatch(r.RecordBatch())
	}
	r.report.setStats(r.scan, r.Stats())
	return more
}

func (r *reportingReader) Notes() []string { return r.advice.RewordAll(r.Reader.Notes()) }

func (r *reportingReader) Err() error { return r.advice.RewordError(r.Reader.Err()) }

func (r *reportingReader) Release() {
	r.report.addNotes(r.Notes())
	r.Reader.Release()
}
