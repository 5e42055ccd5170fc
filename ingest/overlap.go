package ingest

import (
	"path/filepath"
	"slices"
	"strings"
)

// checkOverlap refuses to create an Iceberg table in the folder of the arriving files, or where
// the load would take the table's own files for arriving ones. A table that exists is left
// alone, since earlier versions created such tables.
func (t *table) checkOverlap() error {
	if t.exists() || t.checkpoint.Folder == "" || t.root == "" {
		return nil
	}
	folder := filepath.ToSlash(t.checkpoint.Folder) + "/"
	root := filepath.ToSlash(t.root)
	isInFolder := func(path string) bool { return strings.HasPrefix(root+path, folder) }
	if isInFolder(t.pattern.Glob+"/") || slices.ContainsFunc(t.files, func(f *file) bool { return isInFolder(f.Path) }) {
		return invalid(`the Iceberg table %s would be created in the folder %s, which holds the arriving files; `+
			`give it another name with "table", or load into another folder`, t.name, t.checkpoint.Folder)
	}
	relative, isUnderRoot := strings.CutPrefix(folder, root)
	if isUnderRoot && (t.covers(relative+"data/part.parquet") || t.covers(relative+"metadata/v1.metadata.json")) {
		return invalid(`the Iceberg table %s would be created in the folder %s, where the path %s would match its own files; `+
			`narrow the path, or load into another folder`, t.name, t.checkpoint.Folder, t.Path)
	}
	return nil
}
