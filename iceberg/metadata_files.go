package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// The specification has two ways to name metadata files. A file system table, which is what Berth
// and Hadoop's catalog write, has v1.metadata.json, v2.metadata.json and so on, and the highest is
// current. A metastore table has names like 00001-<uuid>.metadata.json, and only its catalog knows
// for certain which one is current.

const (
	versionHintName = "version-hint.text"

	// versionHintChecksumName is the file in which Hadoop keeps the checksum of the version hint.
	versionHintChecksumName = "." + versionHintName + ".crc"
)

// A metadataFile is one version of a table's metadata.
type metadataFile struct {
	name      string
	version   int
	metastore bool // it is named in the way of a metastore table
	modified  time.Time
}

var metadataNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:v(\d+)(?:\.gz)?|(\d+)-.*)\.metadata\.json(?:\.gz)?$`)
})

// parseMetadataName returns the version that a file name stands for, if any. Some writers number
// their versions by the clock, so a number may have any length.
func parseMetadataName(name string) (_ metadataFile, ok bool) {
	match := metadataNamePattern().FindStringSubmatch(name)
	if match == nil {
		return metadataFile{}, false
	}
	file := metadataFile{name: name, metastore: match[2] != ""}

	// Hadoop's catalog first writes a commit under a bare UUID, which may start with digits.
	stem, _, _ := strings.Cut(name, ".")
	if file.metastore && len(stem) == len(uuid.Nil.String()) && uuid.Validate(stem) == nil {
		return metadataFile{}, false
	}
	file.version, _ = strconv.Atoi(match[1] + match[2]) // A number that is out of range becomes the largest int.
	return file, true
}

// fileSystemVersion returns the metadata file of a file system table that has the given version.
func fileSystemVersion(version int) metadataFile {
	return metadataFile{name: fmt.Sprintf("v%d.metadata.json", version), version: version}
}

// metadataVersions describes the metadata files that a table had when it was opened.
type metadataVersions struct {
	current metadataFile   // the one that was read
	all     []metadataFile // by ascending version

	// externalCatalog is set if any file is named in the way of a metastore table.
	externalCatalog bool
}

// exists is false for a table that newTable returned.
func (v metadataVersions) exists() bool { return v.current.name != "" }

// listMetadata lists the metadata folder. It does not choose the current file.
func listMetadata(ctx context.Context, folder formats.Directory) (metadataVersions, error) {
	var versions metadataVersions
	dir := metadataPath(folder, "")
	for entry, err := range folder.Store.List(ctx, dir+"/*.metadata.json*") {
		if err != nil {
			return metadataVersions{}, err
		}
		if file, ok := parseMetadataName(path.Base(entry.Path)); ok && path.Dir(entry.Path) == dir {
			file.modified = entry.Modified
			versions.all = append(versions.all, file)
			versions.externalCatalog = versions.externalCatalog || file.metastore
		}
	}
	slices.SortStableFunc(versions.all, func(a, b metadataFile) int { return cmp.Compare(a.version, b.version) })
	return versions, nil
}

// readNamedMetadata reads the file that [formats.TimeTravel.Metadata] names.
func readNamedMetadata(files *fileIO, name string) (metadataVersions, *tableMetadata, error) {
	name = strings.TrimPrefix(name, files.folder.Path+"/")
	name = strings.TrimPrefix(name, "metadata/")
	if strings.Contains(name, "/") {
		return metadataVersions{}, nil, connector.Errorf(connector.ErrInvalid, `"metadata" must name a file in %s, not %q`, metadataPath(files.folder, ""), name)
	}
	meta, err := readMetadataFile(files, name)
	return metadataVersions{current: metadataFile{name: name}}, meta, err
}

// readCurrentMetadata finds the current metadata file and reads it.
func readCurrentMetadata(files *fileIO) (metadataVersions, *tableMetadata, error) {
	var lastMissing string
	for {
		versions, candidates, err := listCandidates(files)
		if err != nil {
			return versions, nil, err
		}
		file, meta, err := readLastUpdated(files, candidates)
		if !errors.Is(err, connector.ErrNotFound) {
			versions.current = file
			return versions, meta, err
		}
		// Another writer may have committed, and removed this file, since the listing. If a second
		// listing leads to the same file, then it is really lost.
		if file.name == lastMissing {
			return versions, nil, errDamaged(metadataPath(files.folder, file.name), "it is the table's newest metadata, and is missing")
		}
		lastMissing = file.name
	}
}

// readLastUpdated reads every candidate, and returns the one that was updated last. With an error,
// it returns the file that could not be read.
func readLastUpdated(files *fileIO, candidates []metadataFile) (last metadataFile, lastMeta *tableMetadata, _ error) {
	for _, file := range candidates {
		meta, err := readMetadataFile(files, file.name)
		if err != nil {
			return file, nil, err
		}
		if lastMeta == nil || meta.lastUpdatedMillis >= lastMeta.lastUpdatedMillis {
			last, lastMeta = file, meta
		}
	}
	return last, lastMeta, nil
}

// listCandidates lists the metadata folder, and returns the newest file of each way of naming them.
func listCandidates(files *fileIO) (versions metadataVersions, candidates []metadataFile, _ error) {
	folder := files.folder
	hintText, err := files.readPath(metadataPath(folder, versionHintName))
	if err != nil && !errors.Is(err, connector.ErrNotFound) {
		return versions, nil, err
	}
	hint := strings.TrimSpace(string(hintText))
	if versions, err = listMetadata(files.ctx, folder); err != nil {
		return versions, nil, err
	}
	var fileSystem, metastore []metadataFile
	for _, file := range versions.all {
		if file.metastore {
			metastore = append(metastore, file)
		} else {
			fileSystem = append(fileSystem, file)
		}
	}

	var newest metadataFile
	if n := len(fileSystem); n > 0 {
		newest = fileSystem[n-1]
		if n > 1 && fileSystem[n-2].version == newest.version {
			return versions, nil, errForked(folder, fileSystem[n-2], newest)
		}
	}
	// The hint is written after its commit. It may lag, but a version that it names must exist.
	if hinted, _ := strconv.Atoi(hint); hinted > newest.version && metastore == nil {
		newest = fileSystemVersion(hinted)
	}
	if newest.name != "" {
		candidates = append(candidates, newest)
	}
	if metastore != nil {
		file, err := newestMetastoreFile(folder, metastore, hint)
		return versions, append(candidates, file), err
	}
	if candidates == nil {
		return versions, nil, connector.Errorf(connector.ErrNotFound, "no Iceberg table exists at %s", folder.Path)
	}
	return versions, candidates, nil
}

// newestMetastoreFile returns the file with the highest version. It fails if the files show more
// than one history, unless the hint names one of the newest.
func newestMetastoreFile(folder formats.Directory, files []metadataFile, hint string) (metadataFile, error) {
	last := len(files) - 1
	for _, file := range files {
		isHinted := file.name == hint || strings.HasPrefix(file.name, hint+".")
		if file.version == files[last].version && isHinted {
			return file, nil
		}
	}
	switch {
	case last > 0 && files[last-1].version == files[last].version: // One of two commits lost a race.
		return metadataFile{}, errForked(folder, files[last-1], files[last])
	case last > 0 && files[1].version == 0: // The table was dropped and created again.
		return metadataFile{}, errForked(folder, files[0], files[1])
	}
	return files[last], nil
}

func errForked(folder formats.Directory, a, b metadataFile) error {
	return connector.Errorf(connector.ErrInvalid,
		`%s has both %s and %s, and its folder does not tell which history is the true one; set "metadata" to the current file`, folder.Path, a.name, b.name)
}

// readMetadataFile reads and parses a file of the metadata folder, which may be compressed with gzip.
func readMetadataFile(files *fileIO, name string) (*tableMetadata, error) {
	path := metadataPath(files.folder, name)
	data, err := files.readPath(path)
	if err != nil {
		return nil, err
	}
	checksum := xxh3.Hash(data)
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(unzipped, files.sizeLimit()+1)); err != nil {
			return nil, errDamaged(path, "it cannot be decompressed: %v", err)
		}
		if int64(len(data)) > files.sizeLimit() {
			return nil, files.errTooLarge(path)
		}
	}
	meta, err := parseMetadata(path, data)
	if err != nil {
		return nil, err
	}
	meta.checksum = checksum
	return meta, nil
}
