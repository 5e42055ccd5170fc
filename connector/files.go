package connector

import (
	"context"
	"iter"
	"time"
)

// A connector that has files offers these two sources beside its tables. Each has a row for every
// file, sorted by path.
const (
	Files    = "files"    // with the columns resource, version, path, size and modified_time
	Contents = "contents" // with the columns resource, version, path, media_type and content
)

// An Entry describes one file. It is a row of the [Files] source, and what a [Store] lists.
type Entry struct {
	// Resource and Version identify the file's content. They can be put in a [ContentRef].
	Resource string `json:"resource" berth:"resource"`
	Version  string `json:"version" berth:"version"`

	Path     string    `json:"path" berth:"path"`
	Size     int64     `json:"size" berth:"size"`
	Modified time.Time `json:"modified_time" berth:"modified_time"`
}

// A ContentRef names one version of a file's content, which [Run.Open] reads. It is a plain value,
// so it can be stored in a column or in JSON, and opened later by another process.
type ContentRef struct {
	Connection string `json:"connection"`
	Resource   string `json:"resource"`
	Version    string `json:"version"`
}

// ListFiles yields the entries of the [Files] source that match glob, sorted by path.
// The empty glob matches every file. An error ends the sequence.
func ListFiles(ctx context.Context, run Run, glob string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		rows, err := run.Read(ctx, Scan{Source: Files, Path: glob})
		if err != nil {
			yield(Entry{}, err)
			return
		}
		Rows[Entry](rows)(yield)
	}
}
