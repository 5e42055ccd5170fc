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

// Walk yields the files that match a glob, sorted by path. Unlike [Store.List], it computes no
// versions. If a file has the glob as its literal name, only that file matches. A link to a
// folder is followed only if the glob names it literally, so a walk never loops.
func (s *Store) Walk(ctx context.Context, text string) iter.Seq2[*File, error] {
	return func(yield func(*File, error) bool) {
		err := s.walkGlob(ctx, text, func(f *File) bool { return yield(f, nil) })
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// errStopped unwinds a walk whose caller wants no more files.
var errStopped = errors.New("the caller has stopped")

func (s *Store) walkGlob(ctx context.Context, text string, yield func(*File) bool) error {
	g, err := s.parseGlob(text)
	if err != nil {
		return err
	}
	entries, err := s.listFolder(g.base)
	if err != nil {
		return err
	}
	byPath := func(f *File, path string) int { return strings.Compare(f.Path, path) }
	i, isLiteralName := slices.BinarySearchFunc(entries, g.prefix()+g.pattern, byPath)
	if isLiteralName && g.pattern != matchAll {
		yield(entries[i])
		return nil
	}
	if !doublestar.ValidatePattern(g.pattern) {
		return connector.Errorf(connector.ErrInvalid, "%q is neither a file nor a valid glob", text)
	}
	return s.walk(ctx, g, entries, 0, yield)
}

// walk yields the matches among entries and below them. Meanwhile, other goroutines list the
// folders that it will enter next.
func (s *Store) walk(ctx context.Context, g glob, entries []*File, depth int, yield func(*File) bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var folders []*File
	for _, e := range entries {
		if !e.Mode.IsDir() {
			continue
		}
		name := path.Base(e.Path)
		if !g.mayMatchIn(depth, name) {
			continue
		}
		if s.skip == nil || !s.skip(name) {
			folders = append(folders, e)
		}
	}
	var listings *parallel.Stream[[]*File]
	if len(folders) > 0 {
		const allCores = 0
		listings = parallel.Start(ctx, allCores, parallel.Each(folders, io.EOF, s.listSubfolder), func([]*File) {})
		defer listings.Close()
	}
	prefixLength := len(g.prefix())
	for _, e := range entries {
		if len(folders) > 0 && e == folders[0] {
			folders = folders[1:]
			children, err := listings.Next()
			if err == nil {
				err = s.walk(ctx, g, children, depth+1, yield)
			}
			if err != nil {
				return err
			}
			continue
		}
		isMatch := e.Mode.IsRegular() && g.matches(e.Path[prefixLength:])
		if isMatch && !yield(e) {
			return errStopped
		}
	}
	return nil
}

func (s *Store) listSubfolder(folder *File) ([]*File, error) {
	return s.listFolder(strings.TrimSuffix(folder.Path, "/"))
}

// listFolder returns the files and folders in a folder, as they were when it was first listed.
// The path of a folder ends in a slash, so that it sorts where its files belong.
func (s *Store) listFolder(name string) ([]*File, error) {
	readOnce := sync.OnceValues(func() ([]*File, error) { return s.readFolder(name) })
	stored, _ := s.folders.LoadOrStore(name, readOnce) // An earlier call's function wins.
	read := stored.(func() ([]*File, error))
	return read()
}

func (s *Store) readFolder(name string) ([]*File, error) {
	entries, err := s.fs.ReadDir(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // It was removed since its parent was listed.
	} else if err != nil {
		return nil, classify(name, err)
	}
	prefix := prefixOf(name)
	files := make([]File, len(entries)) // This is one allocation for all of them.
	sorted := make([]*File, 0, len(entries))
	for i := range entries {
		e, f := &entries[i], &files[i]
		f.Path, f.Info = prefix+e.Name, &e.Info
		isLink := e.Mode&fs.ModeSymlink != 0
		switch {
		case isPrivate(e.Name):
			continue
		case e.Mode.IsDir():
			f.Path += "/"
		case e.Mode.IsRegular():
		case !isLink: // It is a device, a pipe or a socket.
			continue
		default:
			if leadsToFile := s.followLink(f.Path, f.Info); !leadsToFile {
				continue
			}
		}
		f.isLink = isLink
		sorted = append(sorted, f)
	}
	sortByPath(sorted)
	return sorted, nil
}

// followLink sets info to describe the target of a link. It returns false unless that target is a
// regular file inside the root.
func (s *Store) followLink(path string, info *vfs.Info) bool {
	resolved, err := s.resolve(path)
	if err == nil {
		*info, err = s.fs.Stat(resolved)
	}
	return err == nil && info.Mode.IsRegular()
}
