package ingest

import (
	"encoding/json"
	"fmt"
	"time"
)

// fileProgress is what a later run needs to continue a file that has grown. It is stored as JSON
// in [Entry.Progress]. Entries of format 1 have none.
//
// Rows are counted from 0 as they stand in the file, so rejected rows count too.
type fileProgress struct {
	// Continues is the Seq of the entry that loaded the rows before FirstRow.
	Continues int64 `json:"continues,omitempty"`
	FirstRow  int64 `json:"first_row,omitempty"`

	// TotalRows is set if the file has more rows than the entry loaded or rejected.
	TotalRows int64 `json:"total_rows,omitempty"`

	// Body identifies the file's content, decompressed and without a footer, if that differs from its bytes. See [fingerprint].
	Body contentID `json:"body,omitzero"`

	LastRow lastRow `json:"last_row,omitempty"`

	// ArrivedAs and LoadedAt are the [stamp] of the rows, if the file was read from the archive.
	ArrivedAs string `json:"arrived_as,omitempty"`
	LoadedAt  int64  `json:"loaded_at,omitempty"`

	// CopyOf is the path of the file that delivers the rows, if this file is a copy. See [copyFinder.findCopies].
	CopyOf string `json:"copy_of,omitempty"`

	// Arrivals is set if the rows kept their earlier load times in a full refresh.
	Arrivals []arrival `json:"arrivals,omitempty"`

	// RecheckUntil is set if the file may change and keep its version. See [planner.markRecentlyModified].
	RecheckUntil time.Time `json:"recheck_until,omitzero"`
}

// A lastRow says whether the last row of a file may have been cut short by its writer.
type lastRow string

const (
	lastRowComplete     lastRow = ""
	lastRowUnterminated lastRow = "open"     // it was loaded from a line that has no line break
	lastRowRejected     lastRow = "rejected" // it was bad, perhaps only because the end of its line was missing
	lastRowUnknown      lastRow = "unknown"  // it was loaded by format 1, which did not record this
)

// noProgress is the encoding of the zero value, which most files have.
const noProgress = "{}"

func (p fileProgress) encode() string {
	text, _ := json.Marshal(p) // Nothing in it can fail to encode.
	return string(text)
}

func (e Entry) progress() (fileProgress, error) {
	switch e.Progress {
	case "":
		return fileProgress{LastRow: lastRowUnknown}, nil
	case noProgress:
		return fileProgress{}, nil
	}
	var p fileProgress
	if err := json.Unmarshal([]byte(e.Progress), &p); err != nil {
		return p, fmt.Errorf("entry %d: %w", e.Seq, err)
	}
	return p, nil
}

// progress describes a file that has been read, or was found unchanged.
func (f *file) progress() fileProgress {
	p := fileProgress{FirstRow: f.firstRow, Arrivals: f.arrivals, RecheckUntil: f.recheckUntil}
	if f.isArchived() {
		p.ArrivedAs, p.LoadedAt = f.arrivalPath, f.loadedAt.UnixMicro()
	}
	if f.copyOf != nil {
		p.CopyOf = f.copyOf.Path
	}
	if f.continues != nil {
		p.Continues = f.continues.seq
	}
	if f.totalRows > f.Rows+f.Rejected {
		p.TotalRows = f.totalRows
	}
	if f.fingerprint != nil && f.fingerprint.body != (contentID{f.Size, f.Checksum}) {
		p.Body = f.fingerprint.body
	}
	if f.endsMidLine {
		p.LastRow = lastRowUnterminated
	} else if f.endsRejected {
		p.LastRow = lastRowRejected
	}
	return p
}
