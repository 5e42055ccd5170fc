package iceberg

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ formats.Alterer = (*table)(nil)

// AlterColumns stages a new current schema. It adds no snapshot and writes no data file: a column that
// stays keeps its field ID, and an added one gets an ID that no file has.
func (t *table) AlterColumns(ctx context.Context, to formats.Commit, edit formats.ColumnEdit) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if err := (Format{}).CheckColumns(slices.Concat(edit.Add, edit.Widen)); err != nil {
		return formats.CommitResult{}, err
	}
	if err := checkEqualityDeletes(ctx, t, edit.Drop); err != nil {
		return formats.CommitResult{}, err
	}
	u := newSchemaUpdate(t)
	if err := u.applyEdit(edit); err != nil {
		return formats.CommitResult{}, err
	}
	altered, err := u.finish()
	if err != nil {
		return formats.CommitResult{}, err
	}
	tx, err := newTransaction(ctx, altered, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	moveColumnProperties(tx.next, t, altered.schema.columns)
	if len(edit.Drop) > 0 && t.snapshot != nil {
		tx.reader.notes.addf("the dropped values stay in the data files, where time travel still reads them; a purge erases them")
	}
	if t.meta.properties[checkpointProperty] != "" {
		for _, note := range plans.LoadNotesOfAlteration(edit.Drop, edit.Rename) {
			tx.reader.notes.addf("%s", note)
		}
	}
	tx.result.Schema = arrowSchema(altered.schema.columns)
	return tx.finish(time.Time{})
}

// SplitPartitionTerm implements [formats.Alterer].
func (t *table) SplitPartitionTerm(term string) (before, column, after string) {
	const columnGroup = 4
	call := transformCallPattern().FindStringSubmatchIndex(term)
	if call == nil || indexOfFieldName(t.schema.columns, term) >= 0 {
		return "", term, ""
	}
	start, end := call[2*columnGroup], call[2*columnGroup+1]
	return term[:start], term[start:end], term[end:]
}

// applyEdit makes the changes that need nothing but new metadata, and refuses any other.
func (u *schemaUpdate) applyEdit(edit formats.ColumnEdit) error {
	for _, name := range edit.Drop {
		if err := u.apply(formats.Alteration{Column: name}); err != nil {
			return err
		}
	}
	for i := range u.columns {
		f := &u.columns[i]
		if wider, ok := edit.WiderType(f.Name); ok {
			if err := u.promote(f, wider); err != nil {
				return err
			}
		}
		if name, _ := edit.NewName(f.Name); name != f.Name {
			if err := u.rename(f, name); err != nil {
				return err
			}
		}
	}
	if len(edit.Add) == 0 {
		return nil
	}
	added, err := u.ids.fieldsFromArrow(edit.Add.Schema().Fields()...)
	u.columns = append(u.columns, added...)
	return err
}

func (u *schemaUpdate) promote(f *field, to connector.Type) error {
	promoted, ok := u.ids.evolve(f.Type, to.Arrow())
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "the column %q of %s cannot become %s without rewriting its data files: Iceberg promotes only int to long, "+
			"float to double, and a decimal to more digits at the same scale; replace the table from a query that casts the column", f.Name, u.base.folder.Path, to)
	}
	f.Type = promoted
	return nil
}

// rename also adds the new name to the name mapping. The old one stays there, for the files that have it.
func (u *schemaUpdate) rename(f *field, name string) error {
	entry, holder := indexOfMappedID(u.mapping, f.ID), indexOfMappedName(u.mapping, name)
	switch {
	case holder >= 0 && holder != entry:
		return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot be renamed to %q: the table's name mapping gives that name to another field, "+
			"so imported files would have the wrong values in it; choose another name", f.Name, u.base.folder.Path, name)
	case holder < 0 && entry >= 0:
		u.mapping = slices.Clone(u.mapping)
		moveName(u.mapping, entry, name)
	}
	f.Name = name
	return nil
}

// checkEqualityDeletes refuses to drop a column by which current delete files find their rows. The
// specification allows that, but other engines then fail to read the table.
func checkEqualityDeletes(ctx context.Context, t *table, dropped []string) error {
	if len(dropped) == 0 {
		return nil
	}
	reader := t.newReader(ctx).manifests
	manifests, err := reader.list(t.snapshot)
	if err != nil {
		return err
	}
	deleteFiles, err := reader.allLiveEntries(slices.DeleteFunc(slices.Clone(manifests), isDataManifest))
	if err != nil {
		return err
	}
	for _, e := range deleteFiles {
		if e.ContentType() != ice.EntryContentEqDeletes {
			continue
		}
		for _, id := range e.EqualityFieldIDs() {
			if path := findField(t.schema.columns, id); path != nil && slices.Contains(dropped, path.column().Name) {
				return connector.Errorf(connector.ErrInvalid, "the column %q of %s cannot be dropped, since equality deletes compare it; compact the table first",
					path.column().Name, t.folder.Path)
			}
		}
	}
	return nil
}

// columnPropertyPrefixes start the table properties whose keys end in the full name of a field.
var columnPropertyPrefixes = []string{
	"write.metadata.metrics.column.",
	"write.parquet.bloom-filter-enabled.column.",
	"write.parquet.bloom-filter-fpp.column.",
	"write.parquet.stats-enabled.column.",
}

// moveColumnProperties makes such properties follow their fields, and removes those of dropped fields.
// Iceberg's Java library refuses to write to a table that has one for an unknown column.
func moveColumnProperties(next jsonObject, old *table, columns []field) {
	var properties map[string]string
	_ = next.get("properties", &properties) // parseMetadata has checked them.
	oldIDs, _ := indexNames(old.schema.columns)
	moved := map[string]string{}
	for key, value := range old.meta.properties {
		for _, prefix := range columnPropertyPrefixes {
			name, hasPrefix := strings.CutPrefix(key, prefix)
			id, isField := oldIDs[name]
			if !hasPrefix || !isField {
				continue
			}
			delete(properties, key)
			if path := findField(columns, id); path != nil {
				oldColumn := findField(old.schema.columns, id).column()
				moved[prefix+path.column().Name+strings.TrimPrefix(name, oldColumn.Name)] = value
			}
		}
	}
	if properties != nil {
		maps.Copy(properties, moved)
		next.set("properties", properties)
	}
}
