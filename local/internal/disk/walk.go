package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/vfs"
)

// Walk is List without the cost of versions. A path that exists wins over its
// reading as a glob. Links to folders are followed only where the glob spells
// them out, so no walk goes round in circles.
func (s *Store) Walk(ctx context.Context, text string) iter.Seq2[*File, error] {
	return func(yield func(*File, error) bool) {
		if err := s.walkGlob(ctx, text, func(f *File) bool { return yield(f, nil) }); err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

var errEnough = errors.New("the caller has stopped")

func (s *Store) walkGlob(ctx context.Context, text string, yield func(*File) bool) error {
	g, err := s.parseGlob(text)
	if err != nil {
		return err
	}
	entries, err := s.folder(g.base)
	if err != nil {
		return err
	}
	byPath := func(f *File, path string) int { return strings.Compare(f.Path, path) }
	if i, literal := slices.BinarySearchFunc(entries, g.prefix()+g.pattern, byPath); literal && g.pattern != "**" {
		yield(entries[i])
		return nil
	}
	if !doublestar.ValidatePattern(g.pattern) {
		return connector.Errorf(connector.ErrInvalid, "%q is neither a file nor a valid glob", text)
	}
	return s.walk(ctx, g, entries, 0, yield)
}

// walk yields the matches among entries and below them, while other goroutines
// list the folders that it will enter next.
func (s *Store) walk(ctx context.Context, g glob, entries []*File, depth int, yield func(*File) bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var folders []*File
	for _, e := range entries {
		if e.Mode.IsDir() && g.enters(depth, path.Base(e.Path)) && (s.skip == nil || !s.skip(path.Base(e.Path))) {
			folders = append(folders, e)
		}
	}
	var ahead *parallel.Stream[[]*File]
	if len(folders) > 0 {
		ahead = parallel.Start(ctx, 0, parallel.Each(folders, io.EOF, s.below), func([]*File) {})
		defer ahead.Close()
	}
	skip := len(g.prefix())
	for _, e := range entries {
		if len(folders) > 0 && e == folders[0] {
			folders = folders[1:]
			below, err := ahead.Next()
			if err == nil {
				err = s.walk(ctx, g, below, depth+1, yield)
			}
			if err != nil {
				return err
			}
		} else if e.Mode.IsRegular() && g.matches(e.Path[skip:]) && !yield(e) {
			return errEnough
		}
	}
	return nil
}

func (s *Store) below(folder *File) ([]*File, error) {
	return s.folder(strings.TrimSuffix(folder.Path, "/"))
}

// folder returns the files and folders in a folder, as they were the first time.
// The path of a folder ends in a slash, which sorts it where its files belong.
func (s *Store) folder(name string) ([]*File, error) {
	read, _ := s.folders.LoadOrStore(name, sync.OnceValues(func() ([]*File, error) { return s.readFolder(name) }))
	return read.(func() ([]*File, error))()
}

func (s *Store) readFolder(name string) ([]*File, error) {
	entries, err := s.fs.ReadDir(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // It has gone since its parent was listed.
	} else if err != nil {
		return nil, classify(name, err)
	}
	prefix := prefixOf(name)
	files, sorted := make([]File, len(entries)), make([]*File, 0, len(entries))
	for i := range entries {
		e, f := &entries[i], &files[i]
		f.Path, f.Info = prefix+e.Name, &e.Info
		linked := e.Mode&fs.ModeSymlink != 0
		switch {
		case isPrivate(e.Name):
			continue
		case e.Mode.IsDir():
			f.Path += "/"
		case e.Mode.IsRegular():
		case !linked || !s.followLink(f.Path, f.Info):
			continue
		}
		f.linked = linked
		sorted = append(sorted, f)
	}
	sortByPath(sorted)
	return sorted, nil
}

// followLink describes the target of a link, if that is a file that may be read.
func (s *Store) followLink(path string, info *vfs.Info) bool {
	resolved, err := s.resolve(path)
	if err == nil {
		*info, err = s.fs.Stat(resolved)
	}
	return err == nil && info.Mode.IsRegular()
}
