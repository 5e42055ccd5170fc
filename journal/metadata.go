package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
)

// Metadata is data about a table, such as its schema, that is published atomically with a file.
// It takes effect at the moment when the file reaches its destination and no earlier, whatever
// crashes. With a removal, it takes effect when the file is removed. If Data is nil, the name has no
// metadata from then on. Items that use the same Name wait for each other, like items on the same path.
type Metadata struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// ErrDamagedMetadata is wrapped by the error for table metadata that is malformed or fails its
// checksum. That error also matches [connector.ErrParse]. Publishing new metadata under the same
// name repairs it.
var ErrDamagedMetadata = errors.New("the record is damaged")

func errDamagedMetadata(name string) error {
	return fmt.Errorf("%w: %w", ErrDamagedMetadata,
		&connector.ParseError{File: metadataFile(name), Reason: "it is malformed or fails its checksum"})
}

// LatestMetadata returns the table metadata that was last published under a name, whatever has become
// of its file since. It returns nil if there is none. It neither locks nor writes.
func (j *Journal) LatestMetadata(ctx context.Context, name string) ([]byte, error) {
	if version, found := j.metadata.findProjected(name); found && !version.ended {
		return version.data, nil
	}
	history, err := j.metadata.read(name)
	if err != nil {
		return nil, err
	}
	if pending := history.Pending; pending != nil {
		// The file may be in a group that has committed, and has yet to rename it.
		manifests, err := readManifests(j.disk)
		if err != nil {
			return nil, err
		}
		location := string(pending.Path)
		for _, m := range manifests {
			files, _, err := pendingFiles(ctx, j.disk, m.group)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(files, func(file *item) bool { return file.renameTarget() == location }); i >= 0 {
				location = files[i].renameSource()
			}
		}
		published, err := j.disk.isAt(ctx, location, &pending.File)
		if err != nil && (!pending.Removed || !errors.Is(err, fs.ErrPermission)) {
			return nil, err
		}
		if published {
			return pending.Data, nil
		}
	}
	switch {
	case history.Damaged:
		return nil, errDamagedMetadata(name)
	case len(history.Accepted) == 0:
		return nil, nil
	}
	return history.Accepted[0].Data, nil
}

// MetadataForFile returns the table metadata under a name that applies to one open file, or nil.
// info must describe the file that content reads. It neither locks nor writes.
//
// If the file has the content of one of the last eight files that were published with metadata under
// that name, it returns that file's metadata. This holds for a copy of the file too, which is hashed to
// find out. If another program has edited or replaced the file since, it returns the newest metadata and
// reports edited as true.
// [Options.MetadataNameFor] says when metadata stops applying.
func (j *Journal) MetadataForFile(ctx context.Context, name string, info FileInfo, content io.ReaderAt) (data []byte, edited bool, err error) {
	projected, _ := j.metadata.findProjected(name)
	if projected.file.looksUnchanged(info) {
		return projected.data, false, nil
	}
	history, err := j.metadata.read(name)
	if err != nil {
		return nil, false, err
	}
	if projected.ended {
		history.Ended, history.Damaged = true, false
	}
	return history.forFile(ctx, name, info, content)
}

// forFile is [Journal.MetadataForFile] for the history of a name.
func (h *metadataHistory) forFile(ctx context.Context, name string, info FileInfo, content io.ReaderAt) (data []byte, edited bool, err error) {
	if data, err = h.findByContent(ctx, info, content); data != nil || err != nil {
		return data, false, err
	}
	replacedThisFile := func(v metadataVersion) bool { return v.Replaced != nil && v.Replaced.looksUnchanged(info) }
	switch {
	case h.isPendingFor(info):
		return h.Pending.Data, true, nil
	case h.Damaged:
		return nil, false, errDamagedMetadata(name)
	case h.Ended || len(h.Accepted) == 0:
		return nil, false, nil
	case slices.ContainsFunc(h.Accepted, replacedThisFile):
		return nil, false, nil // The caller opened the file before it was replaced, so it is older than the metadata.
	}
	return h.Accepted[0].Data, true, nil
}

// MetadataFilter returns a function that reports whether table metadata may exist under a name. The
// function lists one directory at its first call, so it is a cheap way to test many names.
func (j *Journal) MetadataFilter() func(name string) (bool, error) { return j.metadata.existenceTest() }

func (m metadataStore) existenceTest() func(name string) (bool, error) {
	list := sync.OnceValues(func() (map[string]bool, error) {
		entries, err := m.disk.ReadDir(metadataDir)
		files := make(map[string]bool, len(entries))
		for _, e := range entries {
			files[metadataDir+"/"+e.Name] = true
		}
		return files, ignore(err, fs.ErrNotExist)
	})
	return func(name string) (bool, error) {
		if version, _ := m.findProjected(name); version.data != nil {
			return true, nil
		}
		files, err := list()
		return len(files) > 0 && files[metadataFile(name)], err
	}
}

// MetadataNames returns the names that were given to [PlanBuilder.AddMetadataName], in no particular order.
// [Journal.LatestMetadata] tells which of them were published.
func (j *Journal) MetadataNames() ([]string, error) { return j.metadata.listedNames() }
