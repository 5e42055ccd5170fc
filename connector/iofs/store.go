package iofs

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/internal/runtime/tempcopy"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/internal/vfs"
)

// A store implements [connector.Remote] for a file system. It keeps no state, because a file system may change
// in ways that only its content shows.
type store struct {
	fsys fs.FS
	name string // of the connection
}

func (s store) Roots() []string { return []string{"fs://" + s.name + "/"} }

func (s store) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		names, err := s.find(ctx, cmp.Or(glob, "**"))
		if err != nil {
			yield(connector.Entry{}, err)
			return
		}
		for _, name := range names {
			entry, err := s.Stat(ctx, name)
			if errors.Is(err, connector.ErrNotFound) { // It is gone, or is not a regular file.
				continue
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// find returns the sorted paths that match a glob. It does not follow links to folders.
func (s store) find(ctx context.Context, glob string) (names []string, _ error) {
	if err := remote.Confine(glob); err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, connector.Errorf(connector.ErrInvalid, "%q is not a valid glob", glob)
	}
	matchesAnyDepth, maxSlashes := strings.Contains(glob, "**"), strings.Count(glob, "/")
	base := path.Clean(globs.LiteralDir(glob))
	err := fs.WalkDir(s.fsys, base, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case isMissing(err):
			return nil
		case err != nil:
			return classify(name, err)
		case strings.EqualFold(entry.Name(), vfs.Private) && name != base:
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			if name != base && !matchesAnyDepth && strings.Count(name, "/") >= maxSlashes {
				return fs.SkipDir
			}
		case name != base && doublestar.MatchUnvalidated(glob, name):
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names) // The walk puts a/b before a.txt.
	return names, err
}

func (s store) Stat(ctx context.Context, name string) (connector.Entry, error) {
	file, info, err := s.openFile(name)
	if err != nil {
		return connector.Entry{}, err
	}
	defer file.Close()
	version, err := checkVersion(ctx, name, info, file, "")
	if err != nil {
		return connector.Entry{}, err
	}
	modified := info.ModTime()
	if modified.IsZero() { // The year 1 does not fit a column of nanoseconds.
		modified = time.Unix(0, 0)
	}
	return connector.Entry{Resource: name, Version: version, Path: name, Size: info.Size(), Modified: modified.UTC()}, nil
}

func (s store) Open(ctx context.Context, name, version string) (connector.Object, error) {
	file, info, err := s.openVersion(name, version)
	if err != nil {
		return nil, err
	}
	size, modified := info.Size(), info.ModTime()
	if version, err = checkVersion(ctx, name, info, file, version); err != nil {
		file.Close()
		return nil, err
	}
	if seekable, ok := file.(randomAccessFile); ok {
		return &directObject{file: seekable, name: name, size: size, modified: modified}, nil
	}
	file.Close()
	return newCopiedObject(s, name, size, version), nil
}

// openVersion is openFile for a caller that may have seen a version of the file. It does not check that version.
func (s store) openVersion(name, version string) (fs.File, fs.FileInfo, error) {
	file, info, err := s.openFile(name)
	if version != "" && errors.Is(err, connector.ErrNotFound) {
		err = errChanged(name)
	}
	return file, info, err
}

// openFile opens a regular file. Anything else is not found.
func (s store) openFile(name string) (fs.File, fs.FileInfo, error) {
	if err := remote.Confine(name); err != nil {
		return nil, nil, err
	}
	if !fs.ValidPath(name) {
		return nil, nil, connector.Errorf(connector.ErrInvalid, `%q is not the path of a file: it must be UTF-8, and no part of it empty or "."`, name)
	}
	info, err := fs.Stat(s.fsys, name) // This comes first, because opening a pipe would block.
	if err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, nil, classify(name, err)
	}
	file, err := s.fsys.Open(name)
	if err != nil {
		return nil, nil, classify(name, err)
	}
	if info, err = file.Stat(); err != nil {
		file.Close()
		return nil, nil, classify(name, err)
	}
	return file, info, nil
}

// checkVersion returns the version of a file, which must be the wanted one unless that is empty.
func checkVersion(ctx context.Context, name string, info fs.FileInfo, content io.Reader, wanted string) (string, error) {
	version, err := versionOf(ctx, info, content)
	if err != nil {
		return "", classify(name, err)
	}
	if wanted != "" && version != wanted {
		return "", errChanged(name)
	}
	return version, nil
}

// versionOf returns a version that differs whenever the content of a file does. It reads content unless the
// file is in a ZIP archive.
func versionOf(ctx context.Context, info fs.FileInfo, content io.Reader) (string, error) {
	if header, ok := info.Sys().(*zip.FileHeader); ok {
		return fmt.Sprintf("crc32:%08x:%d", header.CRC32, info.Size()), nil
	}
	hash := xxh3.New()
	size, err := io.Copy(hash, tempcopy.WithContext(ctx, content))
	if err == nil && size != info.Size() { // Reading only info.Size bytes would cut the file short in silence.
		err = connector.Errorf(connector.ErrChanged, "it has %d bytes, and its size was given as %d", size, info.Size())
	}
	return fmt.Sprintf("xxh3:%x", hash.Sum128().Bytes()), err
}

func errChanged(name string) error {
	return connector.Errorf(connector.ErrChanged, "%s has been changed, replaced or deleted", name)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// classify gives an error from the file system its sentinel, unless it may be a failure of a disk or a network.
func classify(name string, err error) error {
	_, isBadCompression := errors.AsType[flate.CorruptInputError](err)
	switch {
	case isMissing(err):
		return connector.Errorf(connector.ErrNotFound, "%s does not exist", name)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid), errors.Is(err, fs.ErrClosed):
		return connector.Errorf(connector.ErrInvalid, "%s: %w", name, err)
	case errors.Is(err, zip.ErrChecksum), errors.Is(err, zip.ErrFormat), isBadCompression:
		return &connector.ParseError{File: name, Reason: "the archive is damaged: " + err.Error()}
	case errors.Is(err, zip.ErrAlgorithm):
		return connector.Errorf(connector.ErrUnsupported, "%s: %w", name, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // A format would mistake these for the end of the file.
		return &connector.ParseError{File: name, Reason: "it ends early: " + err.Error()}
	}
	return fmt.Errorf("%s: %w", name, err)
}
