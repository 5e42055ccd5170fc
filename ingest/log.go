package ingest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/effects"
)

// An Entry is a row of a load's log. The tags name its columns.
type Entry struct {
	Seq      int64     `json:"seq" berth:"seq"` // its position in the log, from 1
	Run      string    `json:"run" berth:"run"`
	Time     time.Time `json:"time" berth:"processed_at"` // when the run began
	Table    string    `json:"table" berth:"table_name"`
	File     string    `json:"file" berth:"file"`
	Class    Class     `json:"class" berth:"class"`
	Status   Status    `json:"status" berth:"status"`
	Size     int64     `json:"size" berth:"size"`
	Modified time.Time `json:"modified_time" berth:"modified_time"`
	Version  string    `json:"version" berth:"version"` // as the file was listed
	Checksum string    `json:"checksum,omitempty" berth:"checksum"`
	Rows     int64     `json:"rows" berth:"row_count"`
	Rejected int64     `json:"rejected,omitempty" berth:"rejected"`
	Error    string    `json:"error,omitempty" berth:"error"`
	Archive  string    `json:"archive,omitempty" berth:"archive"` // where the file is, or is to be, archived

	Root      string `json:"root,omitempty" berth:"root"` // the folder or URL that File is in
	MovedFrom string `json:"moved_from,omitempty" berth:"moved_from"`

	Detail string `json:"detail,omitempty" berth:"detail"` // what else happened, in words

	// Progress is what a later run needs to continue the file if it grows. Its format is not part of the API.
	Progress string `json:"-" berth:"progress"`
}

// A LogFilter narrows a log. The zero value keeps all of it.
type LogFilter struct {
	File   string // text that the path contains
	Status Status
	Run    string
	Since  time.Time
	Last   int // if positive, keep only that many of the latest entries
}

func (f LogFilter) matches(e Entry) bool {
	return strings.Contains(e.File, f.File) &&
		!e.Time.Before(f.Since) &&
		(f.Status == "" || e.Status == f.Status) &&
		(f.Run == "" || e.Run == f.Run)
}

// ReadLog returns the entries of a load's log that pass a filter, oldest first.
// A load that has never run has none.
func ReadLog(ctx context.Context, to effects.Checkpointer, load Load, filter LogFilter) ([]Entry, error) {
	s, err := load.spec()
	if err != nil {
		return nil, err
	}
	log, err := openLog(ctx, destination{to, s.LogTable()})
	if err != nil {
		return nil, err
	}
	if err := log.read(ctx); err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(log.entries, func(e Entry) bool { return !filter.matches(e) })
	if filter.Last > 0 {
		entries = entries[max(0, len(entries)-filter.Last):]
	}
	return entries, nil
}
