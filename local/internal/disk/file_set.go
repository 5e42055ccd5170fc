package disk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/globs"
)

// A FileSet is the files of a folder or a glob, as they were at one moment.
type FileSet struct {
	Folder  string    // the deepest folder that holds every possible match; "." for the root
	Pattern string    // relative to Folder; "**" if the set is the whole folder
	Files   []*Member // sorted by path
}

// Prefix returns what every path in the set starts with.
func (s *FileSet) Prefix() string { return prefixOf(s.Folder) }

// IsWholeFolder reports whether the set stands for everything below Folder.
func (s *FileSet) IsWholeFolder() bool { return s.Pattern == matchAll }

// Find returns the file at path, or nil if the set has none.
func (s *FileSet) Find(path string) *Member {
	i, found := slices.BinarySearchFunc(s.Files, path, func(m *Member, path string) int { return strings.Compare(m.Path, path) })
	if !found {
		return nil
	}
	return s.Files[i]
}

// Matches reports whether a path is under the set's folder, and matches its pattern.
func (s *FileSet) Matches(path string) bool {
	rest, ok := strings.CutPrefix(path, s.Prefix())
	return ok && glob{pattern: s.Pattern}.matches(rest)
}

// IsFolderOrGlob reports whether text stands for a [FileSet], and not for one file. It fails if a fault
// keeps it from finding that out. A path that is bad or off limits is reported when it is used.
func (d *Disk) IsFolderOrGlob(ctx context.Context, text string) (bool, error) {
	name, err := Clean(text)
	if err != nil {
		return false, nil //nolint:nilerr // The path is bad.
	}
	lookup := func() (globs.Kind, error) {
		switch info, err := d.fs.Stat(name); {
		case err != nil:
			return globs.Missing, onlyFault(classify(name, err))
		case info.Mode.IsDir():
			return globs.Directory, nil
		}
		return globs.File, nil
	}
	var walkErr error
	matches := func() bool {
		for _, err := range d.NewStore().Walk(ctx, name) {
			walkErr = onlyFault(err)
			return err == nil
		}
		return false
	}
	kind, err := globs.Classify(text, globs.Probe{Lookup: lookup, Matches: matches})
	return kind == globs.Directory || kind == globs.Glob, cmp.Or(err, walkErr)
}

// onlyFault returns err, unless it says that a path is missing, bad or off limits.
func onlyFault(err error) error {
	if errors.Is(err, connector.ErrNotFound) || errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrOutsideRoot) {
		return nil
	}
	return err
}

// BaseFolder returns the Folder of the [FileSet] that text stands for.
func (d *Disk) BaseFolder(text string) (string, error) {
	g, err := d.NewStore().parseFileSet(text)
	return g.base, err
}

// parseFileSet is [Store.parseGlob], except that the base also takes in folders that do not exist yet.
func (s *Store) parseFileSet(text string) (glob, error) {
	g, err := s.parseGlob(text)
	for err == nil && g.pattern != matchAll {
		first, rest, more := strings.Cut(g.pattern, "/")
		if globs.HasSyntax(first) {
			break
		}
		g.base, g.pattern = path.Join(g.base, first), rest
		if !more {
			g.pattern = matchAll
		}
	}
	return g, err
}

// ListFileSet lists the current files of a folder or a glob. It does not enter the folders for
// whose names skip is true.
func (d *Disk) ListFileSet(ctx context.Context, text string, skip func(folder string) bool) (*FileSet, error) {
	s := d.NewStore()
	s.skip = skip
	g, err := s.parseFileSet(text)
	if err != nil {
		return nil, err
	}
	set := &FileSet{Folder: g.base, Pattern: g.pattern}
	resolvedFolder, err := d.resolve(g.base)
	if err != nil {
		return nil, err
	}
	prefix, resolvedPrefix := set.Prefix(), prefixOf(resolvedFolder)
	for f, err := range s.Walk(ctx, text) {
		if err != nil {
			return nil, err
		}
		resolved := f.Path
		if f.isLink {
			if resolved, err = d.resolve(f.Path); err != nil {
				return nil, err
			}
		} else if prefix != resolvedPrefix {
			resolved = resolvedPrefix + f.Path[len(prefix):]
		}
		if strings.HasPrefix(f.Path, prefix) {
			set.Files = append(set.Files, &Member{Path: f.Path, Resolved: resolved, Info: *f.Info, fs: d.fs})
		}
	}
	return set, nil
}

// Version returns a string that changes whenever a file of the set is added, removed or changed.
func (s *FileSet) Version() string {
	sum := sha256.New()
	var entry []byte
	for _, m := range s.Files {
		entry = append(entry[:0], m.Path[len(s.Prefix()):]...)
		entry = append(entry, 0) // No path contains NUL, so it marks where the path ends.
		for _, word := range [...]int64{m.Info.Size, m.Info.Modified, m.Info.Changed, int64(m.Info.Inode)} {
			entry = binary.LittleEndian.AppendUint64(entry, uint64(word))
		}
		sum.Write(entry)
	}
	const versionBytes = 16 // 128 bits are enough to tell versions apart
	return "files:" + hex.EncodeToString(sum.Sum(nil)[:versionBytes])
}
