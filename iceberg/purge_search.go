package iceberg

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
)

// A rowFinder looks for the rows of a purge where a scan does not: among deleted rows, in delete
// files, in dropped columns, and in the deleted entries of manifests. Only its inspect methods are
// safe for concurrent use.
type rowFinder struct {
	reader  *tableReader
	columns []field
	request formats.Request
	matches func(arrow.RecordBatch) (bool, error)

	variants [][]field       // see columnVariants
	clean    map[string]bool // the canonical names of the files that have been searched without a match
}

func newRowFinder(t *table, reader *tableReader, request formats.Request, matches func(arrow.RecordBatch) (bool, error)) *rowFinder {
	return &rowFinder{
		reader: reader, columns: t.schema.columns, request: request, matches: matches,
		variants: columnVariants(t.schema.columns, t.meta.schemas, request.Fields), clean: map[string]bool{},
	}
}

// columnVariants returns the current columns, and then the same columns with the field IDs that the
// searched ones had in earlier schemas. A column that was dropped and added again has a new ID, and
// old files keep its values under the old one.
func columnVariants(current []field, schemas []*schema, searched []int) [][]field {
	variants := [][]field{current}
	for _, earlier := range schemas {
		columns := slices.Clone(current)
		for _, i := range searched {
			at := slices.IndexFunc(earlier.columns, func(f field) bool { return strings.EqualFold(f.Name, columns[i].Name) })
			// If the earlier field still exists, it is either this column or one that has been renamed.
			if at < 0 || findField(current, earlier.columns[at].ID) != nil {
				continue
			}
			dropped := earlier.columns[at]
			columns[i].ID, columns[i].Required = dropped.ID, false
			if isNested(dropped.Type) {
				columns[i].Type = dropped.Type
			}
		}
		hasSameIDs := func(variant []field) bool {
			return slices.EqualFunc(variant, columns, func(a, b field) bool { return a.ID == b.ID })
		}
		if !slices.ContainsFunc(variants, hasSameIDs) {
			variants = append(variants, columns)
		}
	}
	return variants
}

// inFile reports whether a data file or a delete file has a matching row, even one that has been deleted.
func (f *rowFinder) inFile(e *manifestEntry) (bool, error) {
	name := f.reader.files.paths.canonical(e.FilePath())
	if f.clean[name] || e.isDeletionVector() {
		return false, nil
	}
	withoutDeletes := []*scanTask{{manifestEntry: e}}
	matches := func(b fileBatch) (bool, error) { return f.matches(b.rows) }
	for _, columns := range f.variants {
		for found, err := range mapBatches(f.reader.data, withoutDeletes, newSelection(columns, f.request), matches, func(bool) {}) {
			if found || err != nil {
				return found, err
			}
		}
	}
	f.clean[name] = true
	return false, nil
}

// inDeletedEntries reports whether a manifest has a deleted entry that may show values of a matching row.
func (f *rowFinder) inDeletedEntries(m ice.ManifestFile, livePartitions map[partitionKey]bool) (bool, error) {
	if hasCounts(m) && m.DeletedDataFiles() == 0 {
		return false, nil
	}
	entries, err := f.reader.manifests.deletedEntries(m)
	if err != nil {
		return false, err
	}
	for _, e := range entries {
		if !revealsValues(e, livePartitions) {
			continue
		}
		found, err := f.inFile(e)
		if errors.Is(err, connector.ErrChanged) { // The file has expired, so only its metrics can rule it out.
			found, err = f.metricsAllowMatch(e), nil
		}
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// revealsValues reports whether a deleted entry shows values of its rows. Its bounds do. So does an
// identity or truncate partition, unless a live file has the same one.
func revealsValues(e *manifestEntry, livePartitions map[partitionKey]bool) bool {
	if len(e.LowerBoundValues())+len(e.UpperBoundValues()) > 0 {
		return true
	}
	keepsValue := func(f partitionField) bool {
		_, isTruncate := f.Transform.(ice.TruncateTransform)
		return f.isBound() && (f.isIdentity() || isTruncate)
	}
	return slices.ContainsFunc(e.spec.Fields, keepsValue) && !livePartitions[e.partitionKey()]
}

func (f *rowFinder) metricsAllowMatch(e *manifestEntry) bool {
	return slices.ContainsFunc(f.variants, func(columns []field) bool {
		return len(pruneFiles([]*manifestEntry{e}, columns, f.request)) > 0
	})
}

// footerInfo is what the footer and the dictionaries of a Parquet file show.
type footerInfo struct {
	rows      int64
	columnIDs map[int]bool // the field IDs of its top-level columns

	// hasHiddenValues is set if the file has values that no scan of the table sees: a column that the
	// table has dropped, or a dictionary entry that no row uses.
	hasHiddenValues bool
}

// canSearch reports whether a file has every column that the search needs.
func (f *rowFinder) canSearch(footer footerInfo) bool {
	return !slices.ContainsFunc(f.request.Fields, func(i int) bool { return !footer.columnIDs[f.columns[i].ID] })
}

func (f *rowFinder) inspect(e *manifestEntry) (footerInfo, error) {
	if !e.hasFormat(ice.ParquetFile) {
		return footerInfo{}, connector.Errorf(connector.ErrUnsupported, "%s: %q has the format %s, and only Parquet can be purged",
			f.reader.files.folder.Path, e.FilePath(), e.FileFormat())
	}
	return f.inspectParquet(e.FilePath())
}

func (f *rowFinder) inspectParquet(location string) (footerInfo, error) {
	files := f.reader.files
	input, err := files.openLocation(location)
	if err != nil {
		return footerInfo{}, err
	}
	defer input.Close()
	file, err := parquet.Format{}.Open(files.ctx, files.parquetInput(input))
	if err != nil {
		return footerInfo{}, err
	}
	layout := file.Layout()
	footer := footerInfo{rows: layout.Rows, columnIDs: map[int]bool{}}
	for _, column := range layout.Schema.Fields() {
		id, known := validFieldID(column)
		if mapped := mappedField(f.reader.data.mapping, column.Name).FieldID; !known && mapped != nil {
			id, known = *mapped, true
		}
		if known {
			footer.columnIDs[id] = true
		}
		if !known || !containsFieldID(f.columns, id) || f.hasDroppedField(column.Type) {
			footer.hasHiddenValues = true
		}
	}
	if retainer, ok := file.(formats.UnusedValueChecker); ok && !footer.hasHiddenValues {
		footer.hasHiddenValues, err = retainer.HasUnusedValues(files.ctx)
	}
	return footer, err
}

// validFieldID is like storedFieldID, but treats a negative ID as none.
func validFieldID(f arrow.Field) (id int, known bool) {
	id, known = storedFieldID(f)
	return id, known && id >= 0
}

// hasDroppedField reports whether a nested type of a file has a field that the table lacks.
func (f *rowFinder) hasDroppedField(t arrow.DataType) bool {
	nested, ok := t.(arrow.NestedType)
	return ok && slices.ContainsFunc(nested.Fields(), func(child arrow.Field) bool {
		id, known := validFieldID(child)
		return known && !containsFieldID(f.columns, id) || f.hasDroppedField(child.Type)
	})
}
