package ingest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/filescan"
)

// A Failure is a group of files that failed for the same reason.
type Failure struct {
	Files []string // their paths, in the order of the report
	Err   error    // the error of the first file; the others differ from it at most in their file, line and cell
}

// Error gives the reason once, with the number of files and a few of their names.
func (f *Failure) Error() string {
	if len(f.Files) > 1 {
		return fmt.Sprintf("%d files failed for the same reason (%s); the first: %v", len(f.Files), filescan.SummarizePaths(f.Files), f.Err)
	}
	if text := f.Err.Error(); strings.Contains(text, f.Files[0]) {
		return text
	}
	return fmt.Sprintf("%s: %v", f.Files[0], f.Err)
}

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

// Failures groups the files that have an error by its reason, in the order of their first files.
func (r *Report) Failures() []*Failure {
	var failures []*Failure
	byReason := map[string]*Failure{}
	for _, f := range r.Files {
		if f.Err == nil {
			continue
		}
		reason := reasonOf(f)
		if byReason[reason] == nil {
			byReason[reason] = &Failure{Err: f.Err}
			failures = append(failures, byReason[reason])
		}
		byReason[reason].Files = append(byReason[reason].Files, f.Path)
	}
	return failures
}

var lineOrRowNumber = regexp.MustCompile(`\b(line|row) \d+`)

// reasonOf returns a file's error message without the parts that differ from file to file. The result
// only groups messages for display. No decision of a load depends on it.
func reasonOf(f File) string {
	text := f.Err.Error()
	if bad, ok := errors.AsType[*connector.ParseError](f.Err); ok {
		text = bad.Column + ": " + bad.Reason
	} else if bad, ok := errors.AsType[*column.ValueError](f.Err); ok {
		text = bad.Column + ": " + bad.Reason
	}
	return lineOrRowNumber.ReplaceAllString(strings.ReplaceAll(text, f.Path, ""), "")
}

// failure returns one error for all the files that failed, or nil if none did.
func (r *Report) failure() error {
	failures := r.Failures()
	if len(failures) == 0 {
		return nil
	} else if len(failures) == 1 {
		return failures[0]
	}
	files := 0
	for _, f := range failures {
		files += len(f.Files)
	}
	return fmt.Errorf("%d files failed, for %d reasons; one of them: %w", files, len(failures), failures[0])
}
