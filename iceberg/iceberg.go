// Package iceberg reads and changes Apache Iceberg tables that lie in a folder,
// with no catalog service. It reads format versions 1 to 3, and writes version 2.
// A program uses it through package local, which publishes what is staged here.
//
// A read goes from the metadata file (locate.go, metadata.go) through the
// manifests that may match (manifest.go, bounds.go, plan.go) to data files
// (cursor.go, datafile.go), whose columns are found by field ID (project.go) and
// whose deleted rows are left out (positions.go, equality.go).
//
// A change (edit.go, merge.go, create.go, compact.go, expire.go, maintain.go) hands a [Stage] data files
// (fanout.go), manifests (snapshot.go) and the next metadata file (draft.go), and
// leaves it to its caller to sync and publish them. It keeps that file in a form that
// Iceberg's Java library loads (field_ids.go, field_names.go, repair.go).
package iceberg

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Options choose what to read of a table. They are keys of its entry in the
// configuration. A table that has any of them set cannot be written.
type Options struct {
	// Snapshot is the ID of the snapshot to read in place of the current one.
	Snapshot int64 `json:"snapshot,omitempty"`

	// AsOf reads the snapshot that was current at that time.
	AsOf time.Time `json:"as_of,omitzero"`

	// Metadata names the file in the table's metadata folder to read in place of the newest.
	Metadata string `json:"metadata,omitempty"`
}

// A Folder is where a table lies.
type Folder struct {
	Store connector.Store
	Path  string // in the Store, and clean

	// Root is the absolute path or URL of the Store's root. A new table records its
	// location by it, and files outside a table's folder are found by it.
	Root string

	Limits connector.Limits // zero fields take their defaults
}

// A Table is one snapshot of a table, as a [formats.Table].
type Table struct {
	folder   Folder
	options  Options
	file     metadataFile
	siblings []metadataFile // all that were listed
	foreign  bool           // a catalog elsewhere holds the pointer
	opening  int64          // the bytes that Open read
	notes    []string

	meta     *metadata
	snapshot *snapshot // nil if nothing was ever committed
	schema   *schema
	mapping  []nameMapping

	// conversions has, by field ID, the retyped columns whose values the next change writes again.
	conversions map[int]*conversion

	declared connector.Columns
	where    connector.Filter
	openURL  func(ctx context.Context, url string) (connector.Object, error)
}

// Open reads a table's metadata, and so pins its snapshot. It fails with
// [connector.ErrNotFound] if the folder holds no table.
func Open(ctx context.Context, folder Folder, options Options) (_ *Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	folder.Limits = folder.Limits.WithDefaults()
	t := &Table{folder: folder, options: options}
	if err := t.locate(ctx); err != nil {
		return nil, err
	}
	if err := t.chooseSnapshot(); err != nil {
		return nil, fmt.Errorf("%s: %w", folder.Path, err)
	}
	if t.mapping, err = parseMapping(t.meta.properties[nameMappingProperty]); err != nil {
		return nil, t.badMetadata("its name mapping cannot be read: %v", err)
	}
	if t.schema.ID != t.meta.currentSchema {
		t.mapping = mappingAsOf(t.mapping, t.schema.Fields)
	}
	return t, nil
}

// For returns the table as it serves one scan. The declared columns get their
// types in [formats.Read]. The filter must be that of the scan, and lets the
// table skip the buckets that it rules out.
func (t *Table) For(declared connector.Columns, where connector.Filter) *Table {
	view := *t
	view.declared, view.where = declared, where
	return &view
}

// Reaching returns the table for reads that may follow its metadata to a URL outside
// both the table and the Store.
func (t *Table) Reaching(open func(ctx context.Context, url string) (connector.Object, error)) *Table {
	view := *t
	view.openURL = open
	return &view
}

// Layout implements [formats.Table].
func (t *Table) Layout() formats.Layout {
	size, _ := strconv.ParseInt(t.snapshot.summary()["total-files-size"], 10, 64) // Without it, the size is not known.
	return formats.Layout{Schema: arrowSchema(t.schema.Fields), Rows: -1, Size: max(size, 0), Options: formats.Options{Columns: t.declared}, Notes: t.notes}
}

// Absent is the version of a table that is yet to be created.
const Absent = "iceberg:absent"

// Version differs whenever the rows, the columns or the checkpoint do.
func (t *Table) Version() string {
	if t.file.name == "" {
		return Absent
	}
	return fmt.Sprintf("iceberg:%s:%d:%d", t.meta.uuid, t.snapshot.id(), t.schema.ID)
}

func (t *Table) metadataPath(name string) string { return path.Join(t.folder.Path, "metadata", name) }

// badMetadata is [damaged] for the metadata file that t was read from.
func (t *Table) badMetadata(format string, args ...any) error {
	return damaged(t.metadataPath(t.file.name), format, args...)
}

func damaged(file, format string, args ...any) error {
	return &connector.ParseError{File: file, Reason: fmt.Sprintf(format, args...)}
}
