package iceberg

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// An orphanSweep decides which orphan files a purge removes. No manifest names those, so it works
// from a listing of the table's folder.
type orphanSweep struct {
	table  *table
	files  *fileIO
	stager *fileStager
	finder *rowFinder

	needed           map[string]bool // the files that the remaining snapshots need
	retired          map[string]bool // the files to remove, to which run adds
	reportUnsearched func(path, reason string)
}

// run retires the orphans that may hold a matching row. It reports the files that are not the
// table's to remove.
func (s *orphanSweep) run() error {
	listed, nestedTables, err := s.list()
	if err != nil {
		return err
	}
	namesAreReliable := s.listsAllNeeded(listed)
	checkpoint := metadataPath(s.table.folder, s.table.meta.properties[checkpointProperty])
	var checksums []string
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		switch {
		case s.needed[name] || s.retired[name]:
		case name == checkpoint:
			s.reportUnsearched(name, "it is the table's checkpoint")
		case slices.ContainsFunc(nestedTables, func(table string) bool { return strings.HasPrefix(name, table) }):
			s.reportUnsearched(name, "it belongs to another table")
		case !s.isIcebergFile(name):
			s.reportUnsearched(name, "it is not a file of the table")
		case !namesAreReliable:
			s.reportUnsearched(name, "no manifest names it, but it may be another name of a file that the table needs")
		case path.Ext(name) == ".crc":
			checksums = append(checksums, name)
		case !s.isCleanDataFile(name):
			s.retired[name] = true
		}
	}
	if s.files.ctx.Err() != nil {
		return context.Cause(s.files.ctx)
	}
	for _, name := range checksums { // Hadoop keeps .NAME.crc beside the file NAME.
		ownerName := strings.TrimSuffix(strings.TrimPrefix(path.Base(name), "."), ".crc")
		if owner := path.Join(path.Dir(name), ownerName); s.retired[owner] || !listed[owner] {
			s.retired[name] = true
		}
	}
	return nil
}

// list returns the files in the table's folder, apart from those that the commit itself replaces or
// retires. It also returns the folders of any other tables in there, each with a trailing slash.
func (s *orphanSweep) list() (listed map[string]bool, nestedTables []string, _ error) {
	folder := s.table.folder
	listed, nestedTables, err := listFolder(s.files.ctx, folder)
	if err != nil {
		return nil, nil, err
	}
	delete(listed, metadataPath(folder, versionHintName))
	delete(listed, metadataPath(folder, versionHintChecksumName))
	for _, file := range s.table.versions.all {
		delete(listed, metadataPath(folder, file.name))
	}
	return listed, nestedTables, nil
}

// listsAllNeeded reports whether a listing has each needed file under the name that the metadata
// gives it. Links and case-insensitive file systems can make the two differ, and a needed file
// would then look like an orphan.
func (s *orphanSweep) listsAllNeeded(listed map[string]bool) bool {
	for name := range s.needed {
		if strings.HasPrefix(name, s.table.folder.Path+"/") && !listed[name] && !s.stager.isStaged(name) {
			return false
		}
	}
	return true
}

// orphanExtensions are those of the files that Iceberg's writers leave behind.
var orphanExtensions = []string{".parquet", ".avro", ".orc", ".puffin", ".stats", ".checkpoint", ".crc", ".tmp"}

// isIcebergFile reports whether a file's folder and name show that a writer of the table left it.
func (s *orphanSweep) isIcebergFile(name string) bool {
	inMetadata := strings.HasPrefix(name, metadataPath(s.table.folder, "")+"/")
	inData := strings.HasPrefix(name, path.Join(s.table.folder.Path, "data")+"/")
	if inMetadata && strings.Contains(path.Base(name), ".metadata.json") {
		return true
	}
	return (inMetadata || inData) && slices.Contains(orphanExtensions, strings.ToLower(path.Ext(name)))
}

// isCleanDataFile reports whether an orphan is a data file that provably has no matching row. Such a
// file stays, because another writer may be about to commit it.
func (s *orphanSweep) isCleanDataFile(name string) bool {
	if !strings.EqualFold(path.Ext(name), ".parquet") {
		return false
	}
	location := s.files.paths.locationOf(strings.TrimPrefix(name, s.table.folder.Path+"/"))
	footer, err := s.finder.inspectParquet(location)
	if err != nil || footer.hasHiddenValues || footer.rows == 0 || !s.finder.canSearch(footer) {
		return false
	}
	file, err := newParquetFile(location, footer.rows, 0)
	if err != nil {
		return false
	}
	found, err := s.finder.inFile(&manifestEntry{DataFile: file.Build(), spec: new(partitionSpec)})
	return !found && err == nil
}
