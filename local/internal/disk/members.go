package disk

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/internal/text/globs"
)

// A FileSet is the files of a folder or a glob, at one moment.
type FileSet struct {
	Folder  string // the deepest that holds all that could match; "." for the root
	Pattern string // relative to Folder; "**" if the set is the whole of it
	Files   []*Member
}

// Prefix is what the paths in the set begin with.
func (s *FileSet) Prefix() string { return prefixOf(s.Folder) }

// IsWholeFolder reports whether the set stands for everything below Folder.
func (s *FileSet) IsWholeFolder() bool { return s.Pattern == "**" }

// Find returns the file at path, or nil if the set has none.
func (s *FileSet) Find(path string) *Member {
	i, found := slices.BinarySearchFunc(s.Files, path, func(m *Member, path string) int { return strings.Compare(m.Path, path) })
	if !found {
		return nil
	}
	return s.Files[i]
}

// Matches tells whether a path would be in the set.
func (s *FileSet) Matches(path string) bool {
	rest, ok := strings.CutPrefix(path, s.Prefix())
	return ok && glob{pattern: s.Pattern}.matches(rest)
}

// IsFolderOrGlob reports whether a path stands for a [FileSet], which is a directory or a glob.
func (d *Disk) IsFolderOrGlob(ctx context.Context, text string) bool {
	name, err := Clean(text)
	if err != nil {
		return false
	}
	lookup := func() (globs.Kind, error) {
		switch info, err := d.fs.Stat(name); {
		case err != nil:
			return globs.Missing, nil // Any trouble shows when the path is read.
		case info.Mode.IsDir():
			return globs.Directory, nil
		}
		return globs.File, nil
	}
	matches := func() bool {
		for _, err := range d.NewStore().Walk(ctx, name) {
			return err == nil
		}
		return false
	}
	kind, _ := globs.Classify(text, globs.Probe{Lookup: lookup, Matches: matches})
	return kind == globs.Directory || kind == globs.Glob
}

// BaseFolder returns the Folder of the [FileSet] that a path stands for.
func (d *Disk) BaseFolder(text string) (string, error) {
	g, err := d.NewStore().parseSet(text)
	return g.base, err
}

// parseSet counts to the base the folders that are yet to be made.
func (s *Store) parseSet(text string) (glob, error) {
	g, err := s.parseGlob(text)
	for err == nil && g.pattern != "**" {
		first, rest, more := strings.Cut(g.pattern, "/")
		if globs.HasSyntax(first) {
			break
		}
		if g.base, g.pattern = path.Join(g.base, first), rest; !more {
			g.pattern = "**"
		}
	}
	return g, err
}

// ListFileSet lists a folder or a glob afresh, but for the folders in it that skip names.
// The overlay maps paths, with links followed, to where their content is, or to ""
// if they are gone.
func (d *Disk) ListFileSet(ctx context.Context, text string, overlay map[string]string, skip func(folder string) bool) (*FileSet, error) {
	s := d.NewStore()
	s.skip = skip
	g, err := s.parseSet(text)
	if err != nil {
		return nil, err
	}
	set := &FileSet{Folder: g.base, Pattern: g.pattern}
	folder, err := d.resolve(g.base)
	if err != nil {
		return nil, err
	}
	prefix, resolved := set.Prefix(), prefixOf(folder)
	for f, err := range s.Walk(ctx, text) {
		if err != nil {
			return nil, err
		}
		m := &Member{Path: f.Path, Resolved: f.Path, Info: *f.Info, fs: d.fs}
		if f.linked {
			m.Resolved, err = d.resolve(f.Path)
		} else if prefix != resolved {
			m.Resolved = resolved + f.Path[len(prefix):]
		}
		if err != nil {
			return nil, err
		}
		if _, replaced := overlay[m.Resolved]; !replaced && strings.HasPrefix(f.Path, prefix) {
			m.at, set.Files = m.Resolved, append(set.Files, m)
		}
	}
	for place, slot := range overlay {
		rest, inside := strings.CutPrefix(place, resolved)
		if !inside || slot == "" || !doublestar.MatchUnvalidated(g.pattern, rest) || slices.ContainsFunc(strings.Split(rest, "/")[:strings.Count(rest, "/")], skip) {
			continue
		}
		info, err := d.fs.Lstat(slot)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, changed(prefix + rest)
		} else if err != nil {
			return nil, classify(prefix+rest, err)
		}
		set.Files = append(set.Files, &Member{Path: prefix + rest, Resolved: place, Info: info, fs: d.fs, at: slot})
	}
	if len(overlay) > 0 {
		slices.SortFunc(set.Files, func(a, b *Member) int { return strings.Compare(a.Path, b.Path) })
	}
	return set, nil
}

// Version differs whenever a file is added, removed or changed.
func (s *FileSet) Version() string {
	sum := sha256.New()
	var entry []byte
	for _, m := range s.Files {
		entry = append(append(entry[:0], m.Path[len(s.Prefix()):]...), 0)
		for _, word := range [...]int64{m.Info.Size, m.Info.Modified, m.Info.Changed, int64(m.Info.Inode)} {
			entry = binary.LittleEndian.AppendUint64(entry, uint64(word))
		}
		sum.Write(entry)
	}
	return "files:" + hex.EncodeToString(sum.Sum(nil)[:16])
}
