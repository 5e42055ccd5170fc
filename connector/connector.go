package connector

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Connector is one configured connection. Its methods must be safe for concurrent use.
//
// Every error from a Connector or its Runs must match exactly one of the sentinels such as
// [ErrNotFound], unless the work was interrupted from outside. Use [Errorf] to make such an error.
type Connector interface {
	// Sources lists what a [Scan] may name. The list must be sorted by name.
	Sources(ctx context.Context) ([]Source, error)

	// Begin starts a Run, and pins the sources that opts names.
	//
	// A problem with one source must not fail Begin. It must be reported when that source is read.
	// The caller must close the Run.
	Begin(ctx context.Context, opts RunOptions) (Run, error)

	// Close closes the connection, and must end the Runs that are still open.
	// It must be safe to call more than once.
	Close() error
}

// A Run is a consistent view of a connection. Once a source is pinned, every read of it must give
// the same rows or fail with [ErrChanged]. Its methods must be safe for concurrent use.
type Run interface {
	// Describe returns what Read would for scan, without the rows. The schema and the origin must
	// equal those of the Reader.
	Describe(ctx context.Context, scan Scan) (Description, error)

	// Read streams the rows that scan selects. The caller must release the Reader.
	//
	// Read must apply the scan's columns, filter and limit exactly; package formats can do that
	// for a connector. A source that has an order, as a file does, must return its rows in that
	// order. Any other may choose an order, but must use the same one in each read.
	//
	// An unknown source or column is [ErrNotFound], a malformed scan is [ErrInvalid], and exceeding
	// the Run's [Limits] is [ErrLimit]. Read may return such an error itself, or leave it to
	// [Reader.Err]. Canceling ctx must stop the read. A read that ends before its last row, for
	// any reason, must end with an error.
	Read(ctx context.Context, scan Scan) (*Reader, error)

	// Open opens the version of a file that ref names, or the current one if ref has no Version.
	// The caller must close the result.
	//
	// Open must fail with [ErrChanged] if that version is gone, with [ErrNotFound] if there is no
	// such file, and with [ErrOutsideRoot] if the path leaves the connection's root. It must accept
	// a reference from any Run of the same connection, even one in another process.
	Open(ctx context.Context, ref ContentRef) (io.ReadSeekCloser, error)

	// Close stops the Run's readers and releases what it has pinned. Later reads must fail.
	// It must be safe to call more than once.
	Close() error
}

// A Source is a table or a listing that a [Scan] can name.
type Source struct {
	Name string `json:"name"`

	// Format names the format of a table, such as "csv". It is for display. To find out how a
	// table behaves, use the fields below.
	Format string `json:"format,omitempty"`

	// Key lists the columns that identify a row, if the table has a key.
	Key []string `json:"key,omitempty"`

	// Site says where the source's work runs, such as "host:local". It must not be empty.
	Site string `json:"site"`

	// Effects lists the kinds of effect that the source accepts, such as "append_rows".
	Effects []string `json:"effects,omitempty"`

	// StoreAppends says that storing rows adds them to the table. Otherwise a store replaces the table's rows.
	StoreAppends bool `json:"store_appends,omitempty"`

	// HasSnapshots says that the table keeps its past states, which can be listed and read.
	HasSnapshots bool `json:"has_snapshots,omitempty"`
}

// RunOptions configure a [Run]. The zero value is ready to use.
type RunOptions struct {
	// Sources names the sources that Begin pins. Nil means every declared table, and an empty
	// list means none. Any other source is pinned when it is first used. With nil, so is a table at a
	// URL that cannot be pinned within two seconds.
	Sources []string

	// Limits bound each read of the Run.
	Limits Limits

	// Allocator provides the memory for batches. If it is nil, the memory of released batches is
	// pooled and reused.
	Allocator memory.Allocator

	// Threads is the most goroutines that decode one read. 0 means GOMAXPROCS.
	Threads int

	// Progress, if it is not nil, is told how many bytes a read has fetched, and how many it may
	// need in total. It is called from [Reader.Next].
	Progress func(done, total int64)
}
