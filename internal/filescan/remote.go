package filescan

import (
	"context"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
)

// A remote is the [Place] of a [connector.Remote]. The paths that it takes and
// gives start with root, and those of the store do not.
type remote struct {
	run   *Run
	store connector.Remote
	root  string // one of the store's, or "" for its own connection

	files    Memo[string, statPin]    // by path in the store
	listings Memo[string, listingPin] // by glob
	detected Memo[detection, bool]
}

// A detection is the question whether a directory holds a table of a table format.
type detection struct{ format, dir string }

// A statPin is the file that a Run found at a path, or nil.
type statPin struct{ file *remoteFile }

func (r *Run) remoteOf(url string) (*remote, error) {
	i, root, err := connector.Locate(r.runs.Remotes, url)
	if err != nil {
		return nil, err
	}
	return r.remotes.Get(root, func() (*remote, error) { return &remote{run: r, store: r.runs.Remotes[i], root: root}, nil })
}

// inStore returns a path as the store knows it, "" for its root. It is not cleaned
// any further, since a//b and a/b are two objects.
func (m *remote) inStore(text string) (string, error) {
	name := strings.TrimSuffix(text[min(len(m.root), len(text)):], "/")
	if strings.HasPrefix(name, "/") || slices.Contains(strings.Split(name, "/"), "..") {
		return "", connector.Errorf(connector.ErrOutsideRoot, "%q leads outside %s", text, m.store.Roots()[0])
	} else if name == "." {
		return "", nil
	}
	return strings.TrimPrefix(name, "./"), nil
}

// stat pins the file at a path in the store, or that there is none.
func (m *remote) stat(ctx context.Context, name string) (*remoteFile, error) {
	if name == "" {
		return nil, nil
	}
	p, err := m.files.Get(name, func() (*statPin, error) {
		entry, err := m.store.Stat(ctx, name)
		if errors.Is(err, connector.ErrNotFound) {
			return &statPin{}, nil
		} else if err != nil {
			return nil, err
		}
		return &statPin{&remoteFile{at: m, entry: entry}}, nil
	})
	if err != nil {
		return nil, err
	}
	return p.file, nil
}

func (m *remote) OpenObject(ctx context.Context, path, version string) (connector.Object, error) {
	name, err := m.inStore(path)
	if err != nil {
		return nil, err
	}
	return m.store.Open(ctx, name, version)
}

func (m *remote) Listing(source, glob string) (formats.Table, error) {
	_, err := m.inStore(glob)
	return Listing[*remoteFile](m.run, remoteLister{m}, source, glob), err
}

func (m *remote) origin(name, version string) connector.Origin {
	return connector.Origin{Connection: m.run.runs.Name, Resource: m.root + name, Version: version}
}

func (m *remote) directory(name string) formats.Directory {
	return formats.Directory{Store: tableStore{m.store}, Path: path.Clean(name), Root: m.store.Roots()[0], Limits: m.run.Options.Limits}
}

// A tableStore takes the folder of a glob as a name, whatever it is spelled with,
// and lets no object outlive the work that opened it.
type tableStore struct{ connector.Store }

func (s tableStore) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	dir, pattern := path.Split(glob)
	return s.Store.List(ctx, globs.Escape(dir)+pattern)
}

func (s tableStore) Open(ctx context.Context, path, version string) (connector.Object, error) {
	return openBound(ctx, s.Store, path, version)
}

// openURL opens a file that the metadata of a table names.
func (r *Run) openURL(ctx context.Context, url string) (connector.Object, error) {
	m, err := r.remoteOf(url)
	if err != nil {
		return nil, err
	}
	name, err := m.inStore(url)
	if err != nil {
		return nil, err
	}
	return openBound(ctx, m.store, name, "")
}
