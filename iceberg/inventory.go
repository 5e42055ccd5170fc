package iceberg

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ formats.Dropper = (*table)(nil)

// Inventory implements [formats.Dropper]. The table's own files are its metadata files, its checkpoint,
// the files in its folder that any snapshot refers to, and Hadoop's checksums of all those. An orphan
// file counts as foreign, since nothing proves whose it is.
func (t *table) Inventory(ctx context.Context) (inventory formats.Inventory, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if err := checkDroppable(t); err != nil {
		return inventory, err
	}
	reader := t.newReader(ctx)
	own, outside := map[string]bool{metadataPath(t.folder, versionHintName): true}, map[string]bool{}
	for _, file := range t.versions.all {
		own[metadataPath(t.folder, file.name)] = true
	}
	if checkpoint := t.meta.properties[checkpointProperty]; checkpointNamePattern().MatchString(checkpoint) {
		own[metadataPath(t.folder, checkpoint)] = true
	}
	err = walkTableFiles(reader.manifests, nil, func(file referencedFile) {
		if name, inside := reader.files.paths.resolveInTable(file.location); inside {
			own[name] = true
		} else {
			outside[reader.files.paths.canonical(file.location)] = true
		}
	})
	if err != nil {
		return inventory, err
	}

	listed, nestedTables, err := listFolder(ctx, t.folder)
	if err != nil {
		return inventory, err
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		isInOtherTable := slices.ContainsFunc(nestedTables, func(table string) bool { return strings.HasPrefix(name, table) })
		if (own[name] || own[checksumOwner(name)]) && !isInOtherTable {
			inventory.Files = append(inventory.Files, name)
		} else {
			inventory.Foreign = append(inventory.Foreign, name)
		}
	}
	if current := metadataPath(t.folder, t.versions.current.name); !listed[current] {
		return inventory, connector.Errorf(connector.ErrUnsupported, "%s is reached through a link, so the table cannot be dropped; remove its folder yourself", current)
	}
	inventory.Outside = slices.Sorted(maps.Keys(outside))
	inventory.Basis = toJSON(basis{MetadataFile: t.versions.current.name, MetadataChecksum: t.meta.checksum, TableUUID: t.meta.uuid})
	inventory.Rows, err = countRowsByManifests(reader.manifests, t.snapshot)
	return inventory, err
}

func checkDroppable(t *table) error {
	switch {
	case t.options != formats.TimeTravel{}:
		return connector.Errorf(connector.ErrInvalid, `%s cannot be dropped: its entry sets "snapshot", "as_of" or "metadata", and so reads its past`, t.folder.Path)
	case t.versions.externalCatalog:
		return connector.Errorf(connector.ErrUnsupported, "%s cannot be dropped: another catalog owns it; drop it through that catalog", t.folder.Path)
	}
	return checkGCEnabled(t)
}

// countRowsByManifests returns -1 if the snapshot has delete files, or its manifest list has no counts.
func countRowsByManifests(reader *manifestReader, s *snapshot) (int64, error) {
	manifests, err := reader.list(s)
	counts, uncounted := countListed(manifests)
	if err != nil || len(uncounted) > 0 || counts.deletes.files > 0 {
		return -1, err
	}
	return counts.data.rows, nil
}

// listFolder returns the files in a table's folder. It also returns the folders of any other tables
// in there, each with a trailing slash.
func listFolder(ctx context.Context, folder formats.Directory) (listed map[string]bool, nestedTables []string, _ error) {
	listed = map[string]bool{}
	for file, err := range folder.Store.List(ctx, path.Join(folder.Path, "**")) {
		if err != nil {
			return nil, nil, err
		}
		listed[file.Path] = true
		dir := path.Dir(file.Path)
		if path.Base(dir) == "metadata" && dir != metadataPath(folder, "") && metadataNamePattern().MatchString(path.Base(file.Path)) {
			nestedTables = append(nestedTables, path.Dir(dir)+"/")
		}
	}
	return listed, nestedTables, nil
}

// checksumOwner returns the file whose checksums Hadoop would keep under a name, or "". They are in .NAME.crc.
func checksumOwner(name string) string {
	base, hasDot := strings.CutPrefix(path.Base(name), ".")
	base, hasExtension := strings.CutSuffix(base, ".crc")
	if !hasDot || !hasExtension {
		return ""
	}
	return path.Join(path.Dir(name), base)
}
