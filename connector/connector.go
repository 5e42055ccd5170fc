// Package connector defines how a host program reads typed tables and files.
//
// A [Connector] names its sources and begins a [Run]. A Run sees each source as
// it was when pinned, and answers a [Scan] with a [Reader] of Arrow batches.
// [Rows] and [FromSlice] trade those batches for Go structs.
//
// A [Filter] is built by [Eq], [And] and their like, or from text by [ParseFilter].
// Each column has a [Type]. A refusal matches one sentinel, such as [ErrNotFound],
// and a [ParseError] says where a file is wrong.
//
// [Load] opens the connections of a berth.json. To write a connector, implement
// Connector, or just [Remote] for a place that holds files, and [Register] it.
// Package effects has the interface for writing.
package connector

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The sources that every connector with files offers beside its tables.
const (
	Files    = "files"    // resource, version, path, size, modified_time
	Contents = "contents" // resource, version, path, media_type, content
)

// A Connector is one configured connection. It is safe for concurrent use.
type Connector interface {
	// Sources lists what a [Scan] may name, sorted by name.
	Sources(ctx context.Context) ([]Source, error)

	// Begin pins sources and starts a Run. Trouble with one source is reported
	// when that source is read, not here.
	Begin(ctx context.Context, opts RunOptions) (Run, error)

	// Close ends the Runs that are still open.
	Close() error
}

// A Run is a consistent view of a connection: a source reads the same each
// time, or fails with [ErrChanged]. It is safe for concurrent use.
type Run interface {
	// Describe tells what Read would return for scan, without the rows.
	Describe(ctx context.Context, scan Scan) (Description, error)

	// Read streams the rows of scan in the order of the source. The caller
	// releases the Reader. Cancelling ctx stops it.
	Read(ctx context.Context, scan Scan) (*Reader, error)

	// Open reads the content that ref names, or fails with [ErrChanged] if that
	// version is gone.
	Open(ctx context.Context, ref ContentRef) (io.ReadSeekCloser, error)

	// Close stops the Run's readers and lets go of what it pinned.
	Close() error
}

// A Source is something that can be scanned by name.
type Source struct {
	Name    string   `json:"name"`
	Format  string   `json:"format,omitempty"`
	Key     []string `json:"key,omitempty"`
	Site    string   `json:"site"`              // where its work runs, such as "host:local"
	Effects []string `json:"effects,omitempty"` // the kinds of effect that it takes

	// StoreAppends says that storing rows adds them to the table. Otherwise a store replaces the table's rows.
	StoreAppends bool `json:"store_appends,omitempty"`

	// HasSnapshots says that the table keeps its past states, which can be listed and read.
	HasSnapshots bool `json:"has_snapshots,omitempty"`
}

// RunOptions configure a [Run]. The zero value is ready to use.
type RunOptions struct {
	// Sources are pinned by Begin; nil means every declared table. Anything else
	// is pinned at its first use.
	Sources []string

	Limits Limits

	// Allocator provides the memory of batches. If it is nil, released batches
	// are recycled.
	Allocator memory.Allocator

	// Threads caps the goroutines that decode one read; 0 means GOMAXPROCS.
	Threads int

	// Progress, if set, is told how many bytes a read has fetched out of how many
	// it may need. It is called from [Reader.Next].
	Progress func(done, total int64)
}
