package filescan

import (
	"context"
	"iter"
	"path"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
)

// detectTableFormat returns the name of the format of the table in dir, or "" if dir is a plain folder.
func (s *remoteStorage) detectTableFormat(ctx context.Context, dir string) (string, error) {
	for _, format := range TableFormats() {
		isTable, err := s.holdsTable(ctx, format, dir)
		if err != nil {
			return "", err
		}
		if isTable {
			return format.Name, nil
		}
	}
	return "", nil
}

type detectionKey struct{ format, dir string }

// holdsTable reports whether dir is a table of a table format. The answer is cached, so
// it stays the same for the rest of the run.
func (s *remoteStorage) holdsTable(ctx context.Context, format formats.Definition, dir string) (bool, error) {
	key := detectionKey{format: format.Name, dir: path.Clean(dir)}
	isTable, err := s.detections.Get(key, func() (*bool, error) {
		isTable, err := format.TableFormat.Detect(ctx, s.directory(dir))
		if err != nil {
			return nil, err
		}
		return &isTable, nil
	})
	return err == nil && *isTable, err
}

// directory returns the directory at key for a table format to read.
func (s *remoteStorage) directory(key string) formats.Directory {
	return formats.Directory{Store: tableFormatStore{s.store}, Path: path.Clean(key), Root: s.primaryRoot(), Limits: s.run.Options.Limits}
}

// A tableFormatStore is the store that a table format is given.
type tableFormatStore struct{ connector.Store }

// List treats only the last element of glob as a pattern, because the name of the table's
// directory may contain characters such as [ or *.
func (s tableFormatStore) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	dir, pattern := path.Split(glob)
	return s.Store.List(ctx, globs.Escape(dir)+pattern)
}

// Open returns an object that is closed when ctx is canceled, so that it cannot outlive the
// call or the read that opened it.
func (s tableFormatStore) Open(ctx context.Context, path, version string) (connector.Object, error) {
	return openCancelable(ctx, s.Store, path, version)
}
