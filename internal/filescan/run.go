package filescan

import (
	"context"
	"iter"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A Place is a folder or a bucket, as one Run sees it. It pins what it opens.
type Place interface {
	// Listing returns the source files or contents.
	Listing(source, glob string) (formats.Table, error)

	// OpenTable opens a table, whose name is empty for a bare path.
	OpenTable(ctx context.Context, name string, table Table) (*Opened, error)

	// OpenObject is [connector.Store.Open].
	OpenObject(ctx context.Context, path, version string) (connector.Object, error)

	// Entries is [Run.Entries].
	Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error]

	// HasFolder is [Run.HasFolder].
	HasFolder(path string) bool

	// Guard returns [Guard.Check] for the files whose paths begin with base.
	Guard(ctx context.Context, base string) func(path string) error
}

// A Home is the place of a connection's paths that are not URLs.
type Home interface {
	Place

	// Declared returns the table of a name, the same each time.
	Declared(ctx context.Context, name string) (Table, error)
}

// An Opened is a source that is ready to be scanned.
type Opened struct {
	Table  formats.Table
	Origin connector.Origin

	format string
	files  int // of a folder or a glob

	snapshot formats.SnapshotTable // nil unless the table has a table format
	view     formats.View          // with which Table was made from snapshot
}

// A Run is a [connector.Run] over files.
type Run struct {
	Options connector.RunOptions

	runs  *Runs
	home  Home
	close func()

	work    closers // calls and reads under way
	objects closers // pinned files and opened content
	demand  demand
	fetched fetched
	ahead   sync.WaitGroup // of the files that are being opened before their turn

	remotes   Memo[string, remote] // by root
	tables    Memo[tableKey, Opened]
	snapshots Memo[snapshotKey, snapshotPin]
}

// A tableKey has the name of a declared table, or else a bare path and its options.
type tableKey struct {
	name, path, options string
	nested              bool // it is opened for a scan that keeps structs
}

// Describe implements [connector.Run].
func (r *Run) Describe(ctx context.Context, scan connector.Scan) (_ connector.Description, err error) {
	ctx, leave, err := r.Enter(ctx)
	if err != nil {
		return connector.Description{}, err
	}
	defer leave()
	defer fault.Recover(connector.ErrInvalid, &err)
	source, err := r.open(ctx, scan)
	if err != nil {
		return connector.Description{}, err
	}
	description, err := formats.Describe(source.Table, scan, source.Origin)
	if err != nil {
		return connector.Description{}, err
	}
	description.Format, description.Files = source.format, source.files
	description.Options, err = spellOptions(source.Table.Layout().Options)
	return description, err
}

// Read implements [connector.Run].
func (r *Run) Read(ctx context.Context, scan connector.Scan) (_ *connector.Reader, err error) {
	ctx, leave, err := r.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			leave()
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	source, err := r.open(ctx, scan)
	if err != nil {
		return nil, err
	}
	return formats.ReadAndNotify(ctx, source.filtered(scan.Where), scan, r.Options, source.Origin, leave)
}

// open finds the source of a scan.
func (r *Run) open(ctx context.Context, scan connector.Scan) (*Opened, error) {
	if scan.Source != "" && scan.Options != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "Options are for a Path; %s takes its own from the configuration", scan.Source)
	}
	if IsListing(scan.Source) {
		place, err := r.placeOf(scan.Path)
		if err != nil {
			return nil, err
		}
		table, err := place.Listing(scan.Source, scan.Path)
		return &Opened{Table: table, Origin: connector.Origin{Connection: r.runs.Name, Resource: scan.Source}}, err
	}
	if (scan.Source == "") == (scan.Path == "") {
		return nil, connector.Errorf(connector.ErrInvalid, "a scan of a table needs a Source or a Path, and not both")
	}
	return r.tables.Get(tableKey{scan.Source, scan.Path, string(scan.Options), scan.Nested}, func() (_ *Opened, err error) {
		var table Table
		if scan.Source == "" {
			table, err = tableOf(scan)
		} else {
			table, err = r.home.Declared(ctx, scan.Source)
		}
		if err != nil {
			return nil, err
		}
		table.Nested = scan.Nested
		return r.OpenTable(ctx, scan.Source, table)
	})
}

// OpenTable is that of the table's [Place].
func (r *Run) OpenTable(ctx context.Context, name string, table Table) (*Opened, error) {
	place, err := r.placeOf(table.Path)
	if err != nil {
		return nil, err
	}
	return place.OpenTable(ctx, name, table)
}

func (r *Run) placeOf(path string) (Place, error) {
	if !connector.IsURL(path) {
		return r.home, nil
	}
	return r.remoteOf(path)
}
