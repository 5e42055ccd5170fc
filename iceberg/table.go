package iceberg

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Options choose which state of a table to read (time travel). They are keys of the table's entry
// in the configuration. A table that has any of them set cannot be written.
type Options struct {
	// Snapshot is the ID of the snapshot to read in place of the current one.
	Snapshot int64 `json:"snapshot,omitempty"`

	// AsOf reads the snapshot that was current at that time.
	AsOf time.Time `json:"as_of,omitzero"`

	// Metadata names the file in the table's metadata folder to read in place of the newest.
	Metadata string `json:"metadata,omitempty"`
}

// A Folder is the place where a table is stored.
type Folder struct {
	Store connector.Store
	Path  string // a clean path in the Store

	// Root is the absolute path or URL of the Store's root. It is used to record the location of a
	// new table, and to find files outside the table's folder.
	Root string

	Limits connector.Limits // zero fields take their defaults
}

// metadataPath returns the path in the store of a file in the table's metadata folder.
func (f Folder) metadataPath(name string) string { return path.Join(f.Path, "metadata", name) }

// A Table is one snapshot of an Iceberg table. It implements [formats.Table]. A Table never
// changes: the methods that write stage the next version, which a new call of [Open] reads.
type Table struct {
	folder   Folder
	options  Options
	versions metadataVersions

	meta     *tableMetadata
	snapshot *snapshot // nil if nothing was ever committed
	schema   *schema
	mapping  ice.NameMapping

	// openBytes is how many bytes Open read. Every scan reports them as its own.
	openBytes int64

	// conversions is set by Altered. It has, by new field ID, the columns whose values the next
	// commit must convert to another type.
	conversions map[int]*conversion

	// These are set by For and Reaching.
	declared connector.Columns
	where    connector.Filter
	openURL  urlOpener
}

// Open reads a table's metadata, which pins its snapshot. It fails with [connector.ErrNotFound] if
// the folder holds no table.
func Open(ctx context.Context, folder Folder, options Options) (_ *Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	files := newFileIO(ctx, folder)
	t := &Table{folder: files.folder, options: options}
	if options.Metadata != "" {
		t.versions, t.meta, err = readNamedMetadata(files, options.Metadata)
	} else {
		t.versions, t.meta, err = readCurrentMetadata(files)
	}
	if err != nil {
		return nil, err
	}
	t.openBytes = files.bytesRead.Load()

	if t.snapshot, t.schema, err = t.meta.selectSnapshot(options); err != nil {
		return nil, fmt.Errorf("%s: %w", folder.Path, err)
	}
	if t.mapping, err = parseNameMapping(t.meta.properties[nameMappingProperty]); err != nil {
		return nil, t.meta.errDamaged("its name mapping cannot be read: %v", err)
	}
	if t.schema.ID != t.meta.currentSchemaID {
		t.mapping = mappingForOldSchema(t.mapping, t.schema.columns)
	}
	return t, nil
}

// For returns a copy of the table for one scan. [formats.Read] gives the declared columns their
// types. The filter must be that of the scan, because the table skips the buckets that it rules out.
func (t *Table) For(declared connector.Columns, where connector.Filter) *Table {
	view := *t
	view.declared, view.where = declared, where
	return &view
}

// Reaching returns a copy of the table that calls open for any file whose location is a URL
// outside both the table and the Store.
func (t *Table) Reaching(open func(ctx context.Context, url string) (connector.Object, error)) *Table {
	view := *t
	view.openURL = open
	return &view
}

// Layout implements [formats.Table].
func (t *Table) Layout() formats.Layout {
	// The total is optional. Without it the size is 0, which means unknown.
	size, _ := strconv.ParseInt(t.snapshot.summary()[summaryKeys[byteCount].total], 10, 64)
	layout := formats.Layout{
		Schema:  arrowSchema(t.schema.columns),
		Rows:    -1,
		Size:    max(size, 0),
		Options: formats.Options{Columns: t.declared},
	}
	if t.versions.externalCatalog {
		layout.Notes = []string{fmt.Sprintf(
			`another catalog owns this table, and only it knows the current version; read %s (set "metadata" for another)`, t.versions.current.name)}
	}
	return layout
}

// Absent is the version of a table that has not been created yet.
const Absent = "iceberg:absent"

// Version returns a string that changes whenever the rows, the columns or the checkpoint change.
func (t *Table) Version() string {
	if !t.versions.exists() {
		return Absent
	}
	return fmt.Sprintf("iceberg:%s:%d:%d", t.meta.uuid, t.snapshot.id(), t.schema.ID)
}

// IdentifierColumns returns the names of the table's identifier fields, which are its primary
// key. It returns nil if the table has none, or if one of them is nested in a struct.
func (t *Table) IdentifierColumns() []string {
	var names []string
	for _, id := range t.schema.IdentifierFieldIDs {
		i := indexOfFieldID(t.schema.columns, id)
		if i < 0 {
			return nil
		}
		names = append(names, t.schema.columns[i].Name)
	}
	return names
}

// A tableReader has the readers that one scan or one transaction uses. They share a context, a
// count of bytes and a list of notes.
type tableReader struct {
	files     *fileIO
	notes     *noteList
	manifests *manifestReader
	data      *dataReader
	planner   *scanPlanner
}

func (t *Table) newReader(ctx context.Context) *tableReader {
	r := &tableReader{files: newFileIO(ctx, t.folder), notes: new(noteList)}
	r.files.paths = newPathResolver(t.folder, t.meta.location)
	r.files.openURL = t.openURL
	r.manifests = &manifestReader{files: r.files, meta: t.meta, notes: r.notes}
	r.data = &dataReader{files: r.files, mapping: t.mapping, conversions: t.conversions}
	r.planner = &scanPlanner{
		manifests: r.manifests,
		data:      r.data,
		meta:      t.meta,
		snapshot:  t.snapshot,
		columns:   t.schema.columns,
		buckets:   bucketPruner{columns: t.schema.columns, declared: t.declared, where: t.where},
	}
	return r
}
