package filescan

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A remoteStorage is the [Storage] for a [connector.Remote].
//
// It deals with two kinds of path. Its exported methods take and return full paths, which start
// with rootURL. The store takes and returns keys, which are those paths without rootURL.
type remoteStorage struct {
	run   *Run
	store connector.Remote

	// rootURL is one of the store's roots. It is empty if the store is the connection itself and
	// paths are relative.
	rootURL string

	stats      Memo[string, statPin]    // by key
	listings   Memo[string, listingPin] // by glob
	detections Memo[detectionKey, bool]
}

// remoteFor returns the storage that a URL refers to.
func (r *Run) remoteFor(url string) (*remoteStorage, error) {
	i, rootURL, err := connector.Locate(r.group.Remotes, url)
	if err != nil {
		return nil, err
	}
	return r.remotes.Get(rootURL, func() (*remoteStorage, error) {
		return &remoteStorage{run: r, store: r.group.Remotes[i], rootURL: rootURL}, nil
	})
}

// openURL implements [formats.View.OpenURL].
func (r *Run) openURL(ctx context.Context, url string) (connector.Object, error) {
	storage, err := r.remoteFor(url)
	if err != nil {
		return nil, err
	}
	key, err := storage.keyOf(url)
	if err != nil {
		return nil, err
	}
	const currentVersion = ""
	return openCancelable(ctx, storage.store, key, currentVersion)
}

// primaryRoot returns one URL of the store's root. A store may be known by several URLs, which all
// lead to the same place, so the first is used.
func (s *remoteStorage) primaryRoot() string { return s.store.Roots()[0] }

// keyOf returns the key for a full path, or "" for the root. It does not clean the path as
// path.Clean would, because a//b and a/b are different objects.
func (s *remoteStorage) keyOf(fullPath string) (string, error) {
	key := fullPath[min(len(s.rootURL), len(fullPath)):] // The root itself may lack its final slash.
	key = strings.TrimSuffix(key, "/")
	if strings.HasPrefix(key, "/") || slices.Contains(strings.Split(key, "/"), "..") {
		return "", connector.Errorf(connector.ErrOutsideRoot, "%q leads outside %s", fullPath, s.primaryRoot())
	}
	if key == "." {
		return "", nil
	}
	return strings.TrimPrefix(key, "./"), nil
}

func (s *remoteStorage) origin(key, version string) connector.Origin {
	return connector.Origin{Connection: s.run.group.Name, Resource: s.rootURL + key, Version: version}
}

// A statPin is what a run found at a key. file is nil if it found nothing.
type statPin struct{ file *remoteFile }

// stat returns the file at a key, or nil if there is none. The rest of the run gets the same answer.
func (s *remoteStorage) stat(ctx context.Context, key string) (*remoteFile, error) {
	if key == "" {
		return nil, nil
	}
	pin, err := s.stats.Get(key, func() (*statPin, error) {
		entry, err := s.store.Stat(ctx, key)
		if errors.Is(err, connector.ErrNotFound) {
			return &statPin{}, nil
		}
		if err != nil {
			return nil, err
		}
		return &statPin{file: &remoteFile{storage: s, entry: entry}}, nil
	})
	if err != nil {
		return nil, err
	}
	return pin.file, nil
}

func (s *remoteStorage) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	key, err := s.keyOf(path)
	if err != nil {
		return nil, err
	}
	return s.store.Open(ctx, key, version)
}

func (s *remoteStorage) Listing(source, glob string) (formats.Table, error) {
	_, err := s.keyOf(glob)
	return NewListing[*remoteFile](s.run, remoteLister{s}, source, glob), err
}

func (s *remoteStorage) Entries(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for file, err := range (remoteLister{s}).Walk(ctx, glob) {
			if err != nil {
				yield(connector.Entry{}, err)
				return
			}
			entry := file.entry
			entry.Path = file.fullPath()
			entry.Resource = entry.Path
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func (*remoteStorage) HasFolder(string) bool { return true }
