package iceberg

import (
	"context"
	"fmt"
	"path"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// metadataPath returns the path in the store of a file in the table's metadata folder.
func metadataPath(folder formats.Directory, name string) string {
	return path.Join(folder.Path, "metadata", name)
}

// A table is one snapshot of an Iceberg table. It never changes: the methods that write stage the
// next version, which a new call of openTable reads.
type table struct {
	folder   formats.Directory
	options  formats.TimeTravel
	versions metadataVersions

	meta     *tableMetadata
	snapshot *snapshot // nil if nothing was ever committed
	schema   *schema
	mapping  ice.NameMapping

	// stored is the metadata as its file has it, whereas meta may have changes that the next commit
	// publishes. It is nil for a table that does not exist yet.
	stored *tableMetadata

	// openBytes is how many bytes openTable read. Every scan reports them as its own.
	openBytes int64

	// conversions is set by Altered. It has, by new field ID, the columns whose values the next
	// commit must convert to another type.
	conversions map[int]*conversion

	// These are set by WithView.
	declared connector.Columns
	where    connector.Filter
	openURL  urlOpener
}

var (
	_ formats.Merger     = (*table)(nil)
	_ formats.Purger     = (*table)(nil)
	_ formats.Maintainer = (*table)(nil)
)

// openTable reads a table's metadata, which pins its snapshot. It fails with [connector.ErrNotFound] if
// the folder holds no table.
func openTable(ctx context.Context, folder formats.Directory, options formats.TimeTravel) (_ *table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	files := newFileIO(ctx, folder)
	t := &table{folder: files.folder, options: options}
	if options.Metadata != "" {
		t.versions, t.meta, err = readNamedMetadata(files, options.Metadata)
	} else {
		t.versions, t.meta, err = readCurrentMetadata(files)
	}
	if err != nil {
		return nil, err
	}
	t.stored, t.openBytes = t.meta, files.bytesRead.Load()

	if t.snapshot, t.schema, err = t.meta.selectSnapshot(options); err != nil {
		return nil, fmt.Errorf("%s: %w", folder.Path, err)
	}
	if t.mapping, err = parseNameMapping(t.meta.properties[nameMappingProperty]); err != nil {
		return nil, t.meta.errDamaged("its name mapping cannot be read: %v", err)
	}
	if t.schema.ID != t.meta.currentSchemaID {
		t.mapping = mappingForOldSchema(t.mapping, t.schema.columns)
		for _, spec := range t.meta.specs {
			spec.bindForTimeTravel(t.schema)
		}
	}
	return t, nil
}

// WithView returns a copy of the table for one scan. The view's filter must be that of the scan,
// because the table skips the buckets that it rules out.
func (t *table) WithView(view formats.View) formats.SnapshotTable {
	viewed := *t
	viewed.declared, viewed.where, viewed.openURL = view.Columns, view.Where, view.OpenURL
	return &viewed
}

// Layout implements [formats.Table].
func (t *table) Layout() formats.Layout {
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

// absentVersion is the version of a table that has not been created yet.
const absentVersion = "iceberg:absent"

// Version returns a string that changes whenever the rows, the columns or the checkpoint change.
func (t *table) Version() string {
	if !t.versions.exists() {
		return absentVersion
	}
	return fmt.Sprintf("iceberg:%s:%d:%d", t.meta.uuid, t.snapshot.id(), t.schema.ID)
}

// IdentifierColumns returns the names of the table's identifier fields, which are its primary
// key. It returns nil if the table has none, or if one of them is nested in a struct.
func (t *table) IdentifierColumns() []string {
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

// narrowTypeNames has the Iceberg types that Berth reads as a wider type. Only uuid is an Arrow extension.
var narrowTypeNames = map[arrow.Type]string{arrow.INT32: "int", arrow.FLOAT32: "float", arrow.EXTENSION: "uuid"}

// NarrowTypes implements [formats.Merger].
func (t *table) NarrowTypes() (types map[string]string) {
	for _, f := range arrowSchema(t.schema.columns).Fields() {
		if name, isNarrow := narrowTypeNames[f.Type.ID()]; isNarrow {
			if types == nil {
				types = map[string]string{}
			}
			types[f.Name] = name
		}
	}
	return types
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

func (t *table) newReader(ctx context.Context) *tableReader {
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
