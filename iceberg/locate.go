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
)

const hintName = "version-hint.text"

// A metadataFile is one version of a table's metadata. In a folder that is its
// own catalog the files are v1, v2 and so on, and the highest is current. Other
// catalogs name them 00001-<uuid>, and keep for themselves which is current.
type metadataFile struct {
	name     string
	number   int
	own      bool
	modified time.Time
}

var metadataName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:v(\d+)(?:\.gz)?|(\d+)-.*)\.metadata\.json(?:\.gz)?$`)
})

// parseMetadataName returns the version that a file name stands for, if any. Some writers
// number their versions by the clock, so a number may have any length.
func parseMetadataName(name string) (_ metadataFile, ok bool) {
	match := metadataName().FindStringSubmatch(name)
	if match == nil {
		return metadataFile{}, false
	}
	// Hadoop's catalog first writes a commit under a bare UUID, which may start with digits.
	if stem, _, _ := strings.Cut(name, "."); match[2] != "" && len(stem) == len(uuid.Nil.String()) && uuid.Validate(stem) == nil {
		return metadataFile{}, false
	}
	number, _ := strconv.Atoi(match[1] + match[2]) // One that is out of range becomes the largest.
	return metadataFile{name: name, number: number, own: match[1] != ""}, true
}

func ownFile(number int) metadataFile {
	return metadataFile{name: fmt.Sprintf("v%d.metadata.json", number), number: number, own: true}
}

// Holds tells whether a folder has the metadata of a table.
func Holds(ctx context.Context, folder Folder) (bool, error) {
	files, err := listMetadata(ctx, folder)
	return len(files) > 0, err
}

// listMetadata returns the metadata files by ascending number.
func listMetadata(ctx context.Context, folder Folder) (files []metadataFile, _ error) {
	dir := path.Join(folder.Path, "metadata")
	for entry, err := range folder.Store.List(ctx, dir+"/*.metadata.json*") {
		if err != nil {
			return nil, err
		}
		if file, ok := parseMetadataName(path.Base(entry.Path)); ok && path.Dir(entry.Path) == dir {
			file.modified = entry.Modified
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b metadataFile) int { return cmp.Compare(a.number, b.number) })
	return files, nil
}

// locate finds the current metadata file, and reads it.
func (t *Table) locate(ctx context.Context) (err error) {
	f := t.fetcher(ctx)
	defer func() { t.opening = f.bytes.Load() }()
	if name := t.options.Metadata; name != "" {
		if name = strings.TrimPrefix(strings.TrimPrefix(name, t.folder.Path+"/"), "metadata/"); strings.Contains(name, "/") {
			return connector.Errorf(connector.ErrInvalid, `"metadata" must name a file in %s, not %q`, t.metadataPath(""), name)
		}
		t.file.name = name
		t.meta, err = f.metadata(name)
		return err
	}
	return t.readNewest(f, "")
}

// readNewest is given the file that its last try found missing, if any.
func (t *Table) readNewest(f *fetcher, missed string) error {
	hint, err := f.readAll(t.metadataPath(hintName))
	if err != nil && !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	if t.siblings, err = listMetadata(f.ctx, t.folder); err != nil {
		return err
	}
	candidates, err := t.candidates(strings.TrimSpace(string(hint)))
	if err != nil {
		return err
	}
	for _, file := range candidates {
		meta, err := f.metadata(file.name)
		if errors.Is(err, connector.ErrNotFound) && file.name != missed {
			t.meta = nil // Another writer may have committed and tidied since the listing.
			return t.readNewest(f, file.name)
		} else if errors.Is(err, connector.ErrNotFound) {
			return damaged(t.metadataPath(file.name), "it is the table's newest metadata, and is missing")
		} else if err != nil {
			return err
		}
		if t.meta == nil || meta.updated >= t.meta.updated {
			t.file, t.meta = file, meta
		}
	}
	if t.foreign {
		t.notes = append(t.notes, fmt.Sprintf(
			`another catalog owns this table, and only it knows the current version; read %s (set "metadata" for another)`, t.file.name))
	}
	return nil
}

// candidates returns the newest file of each way of naming them.
func (t *Table) candidates(hint string) (candidates []metadataFile, _ error) {
	var own, previous metadataFile
	var others []metadataFile
	for _, file := range t.siblings {
		if file.own {
			previous, own = own, file
		} else {
			others = append(others, file)
		}
	}
	if previous.own && previous.number == own.number {
		return nil, t.errForked(previous, own)
	}
	// A hint is written after its commit, so it may lag but is never ahead.
	if hinted, _ := strconv.Atoi(hint); hinted > own.number && others == nil {
		own = ownFile(hinted)
	}
	if own.own {
		candidates = append(candidates, own)
	}
	if t.foreign = others != nil; !t.foreign {
		if candidates == nil {
			return nil, connector.Errorf(connector.ErrNotFound, "no Iceberg table exists at %s", t.folder.Path)
		}
		return candidates, nil
	}
	last := len(others) - 1
	for _, file := range others {
		if file.number == others[last].number && (file.name == hint || strings.HasPrefix(file.name, hint+".")) {
			return append(candidates, file), nil
		}
	}
	// Two last files are a commit that lost a race; two first ones, a table that was dropped and made again.
	for _, i := range []int{last, 1} {
		if last > 0 && others[i].number == others[i-1].number && (i == last || others[i].number == 0) {
			return nil, t.errForked(others[i-1], others[i])
		}
	}
	return append(candidates, others[last]), nil
}

func (t *Table) errForked(a, b metadataFile) error {
	return connector.Errorf(connector.ErrInvalid,
		`%s has both %s and %s, and its folder does not tell which history is the true one; set "metadata" to the current file`, t.folder.Path, a.name, b.name)
}

func (f *fetcher) metadata(name string) (*metadata, error) {
	file := f.metadataPath(name)
	data, err := f.readAll(file)
	if err != nil {
		return nil, err
	}
	sum := xxh3.Hash(data)
	if z, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		limit := f.metadataLimit()
		if data, err = io.ReadAll(io.LimitReader(z, limit+1)); err != nil {
			return nil, damaged(file, "it cannot be decompressed: %v", err)
		} else if int64(len(data)) > limit {
			return nil, f.tooLarge(file)
		}
	}
	m, err := parseMetadata(file, data)
	if err == nil {
		m.sum = sum
	}
	return m, err
}
