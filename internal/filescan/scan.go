package filescan

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A ScanSource is a table or a listing that has been pinned and opened, and is ready to be scanned.
type ScanSource struct {
	Table  formats.Table
	Origin connector.Origin

	format   string // for the description; a folder may list several
	numFiles int    // 0 unless the table is a folder or a glob

	snapshot formats.SnapshotTable // nil unless the table has a table format
	view     formats.View          // Table is this view of snapshot
}

// A sourceKey is everything in a scan that decides how its table is opened.
type sourceKey struct {
	name          string // of a declared table
	path, options string // of a table that is not declared
	nested        bool   // the scan keeps structs
}

// Describe implements [connector.Run].
func (r *Run) Describe(ctx context.Context, scan connector.Scan) (_ connector.Description, err error) {
	ctx, finish, err := r.StartTask(ctx)
	if err != nil {
		return connector.Description{}, err
	}
	defer finish()
	defer fault.Recover(connector.ErrInvalid, &err)
	source, err := r.openSource(ctx, scan)
	if err != nil {
		return connector.Description{}, err
	}
	description, err := formats.Describe(source.Table, scan, source.Origin)
	if err != nil {
		return connector.Description{}, err
	}
	description.Format, description.Files = source.format, source.numFiles
	description.Options, err = optionsAsText(source.Table.Layout().Options)
	return description, err
}

// Read implements [connector.Run].
func (r *Run) Read(ctx context.Context, scan connector.Scan) (_ *connector.Reader, err error) {
	ctx, finish, err := r.StartTask(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil { // Otherwise the task lasts until the reader is closed.
			finish()
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	source, err := r.openSource(ctx, scan)
	if err != nil {
		return nil, err
	}
	return formats.ReadAndNotify(ctx, source.tableForFilter(scan.Where), scan, r.Options, source.Origin, finish)
}

// openSource opens what a scan reads. A table is opened once, and shared by the run's later scans.
func (r *Run) openSource(ctx context.Context, scan connector.Scan) (*ScanSource, error) {
	if scan.Source != "" && scan.Options != nil {
		return nil, connector.Errorf(connector.ErrInvalid,
			"a scan can have Options only with a Path; the source %s takes its options from the configuration", scan.Source)
	}
	if IsListing(scan.Source) {
		return r.openListing(scan.Source, scan.Path)
	}
	hasSource, hasPath := scan.Source != "", scan.Path != ""
	if hasSource == hasPath {
		return nil, connector.Errorf(connector.ErrInvalid, "a scan of a table needs a Source or a Path, and not both")
	}
	key := sourceKey{name: scan.Source, path: scan.Path, options: string(scan.Options), nested: scan.Nested}
	return r.sources.Get(key, func() (_ *ScanSource, err error) {
		var table TableConfig
		if scan.Source == "" {
			table, err = tableFromScan(scan)
		} else {
			table, err = r.root.DeclaredTable(ctx, scan.Source)
		}
		if err != nil {
			return nil, err
		}
		table.Nested = scan.Nested
		return r.OpenTable(ctx, scan.Source, table)
	})
}

func (r *Run) openListing(source, glob string) (*ScanSource, error) {
	storage, err := r.storageFor(glob)
	if err != nil {
		return nil, err
	}
	table, err := storage.Listing(source, glob)
	return &ScanSource{Table: table, Origin: connector.Origin{Connection: r.group.Name, Resource: source}}, err
}
