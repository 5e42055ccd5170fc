package ingest

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
)

// A source is the files of a load, as one run of their connection sees them. It lists, opens and fingerprints them.
type source struct {
	*filescan.Run
	cfg      *runConfig
	window   window
	listedAt time.Time // by the real clock; no listing of this source is older
	root     string    // the folder or URL that paths are relative to, or "" if the connection does not say
	isRemote bool      // the files are on a server, which has a clock of its own

	// ignored has the paths that the run leaves alone, such as archived files and those outside
	// the window. They are neither loaded nor taken for deleted.
	ignored map[string]bool
}

func openSource(ctx context.Context, from connector.Connector, cfg *runConfig) (*source, error) {
	window, err := cfg.opts.window(cfg.spec)
	if err != nil {
		return nil, err
	}
	run, err := from.Begin(ctx, connector.RunOptions{Sources: []string{}, Limits: cfg.opts.Limits})
	if err != nil {
		return nil, err
	}
	files, ok := run.(*filescan.Run)
	if !ok {
		run.Close()
		return nil, connector.Errorf(connector.ErrUnsupported, "a load reads from a folder, a bucket or a file server, and this connection has no files")
	}
	_, isRemote := from.(connector.Remote)
	return &source{
		Run: files, cfg: cfg, window: window, listedAt: time.Now(),
		root: rootOf(from, cfg.Path), isRemote: isRemote || connector.IsURL(cfg.Path),
	}, nil
}

// rootOf returns the folder or URL that the paths of a load are relative to, or "" if it is not known.
func rootOf(from connector.Connector, path string) string {
	if connector.IsURL(path) {
		return ""
	}
	switch from := from.(type) {
	case connector.Remote:
		return from.Roots()[0] // Any further roots are other URLs for the same folder.
	case interface{ Root() string }:
		root, _ := filepath.Abs(from.Root())
		root, _ = filepath.EvalSymlinks(root) // If the root is unusable, the listing reports that.
		return strings.TrimSuffix(sanitize(root), "/") + "/"
	}
	return ""
}

// A listing has the load's files that are in the window, sorted by table and then by path.
type listing struct {
	files         []*file
	outsideWindow map[string]bool // the paths that match, and are not in the window
	notes         []string
}

func (l listing) empty() bool { return len(l.files)+len(l.outsideWindow) == 0 }

func (s *source) list(ctx context.Context) (l listing, _ error) {
	filter := filescan.FileFilter{Format: s.cfg.Format}
	l.outsideWindow = map[string]bool{}
	for entry, err := range s.Entries(ctx, s.cfg.pattern.Glob) {
		if err != nil {
			return listing{}, err
		}
		if f := s.cfg.newFile(&filter, entry, entry.Path); f != nil {
			if s.window.contains(f.Date, f.Modified) {
				l.files = append(l.files, f)
			} else {
				l.outsideWindow[f.Path] = true
			}
		}
	}
	l.notes = filter.Notes()
	if s.cfg.TablePerFile {
		slices.SortStableFunc(l.files, func(a, b *file) int { return strings.Compare(a.Table, b.Table) })
	}
	return l, nil
}

// newFile returns the file for a listed entry that arrived at a path which the load's glob matches. It returns
// nil if the load leaves the entry out, for example because of its extension.
func (s *spec) newFile(filter *filescan.FileFilter, entry connector.Entry, arrivalPath string) *file {
	date, ok := s.pattern.Match(arrivalPath)
	filter.WholeFolder = s.Format != "" && s.pattern.InFolder(arrivalPath)
	if !ok || s.inArchive(arrivalPath) || !filter.Include(s.formatName(arrivalPath)) {
		return nil
	}
	f := &file{version: entry.Version, arrivalPath: arrivalPath}
	f.File = File{Path: entry.Path, Table: s.Table, Size: entry.Size, Modified: entry.Modified.Truncate(time.Microsecond), Date: date}
	if s.TablePerFile {
		stem := s.pattern.Stem(s.formatName(arrivalPath))
		f.Table += cmp.Or(snakeCase(stem), snakeCase(s.pattern.Name()), "file")
	}
	return f
}

// checkFolder returns an error if the folder of the load's path is missing.
func (s *source) checkFolder() error {
	if s.cfg.AllowEmpty || s.cfg.pattern.Base == "" || s.HasFolder(s.cfg.pattern.Base) {
		return nil
	}
	return connector.Errorf(connector.ErrNotFound, "the folder %s does not exist%s", s.cfg.pattern.Base, orAllowEmpty)
}

const orAllowEmpty = "; if that is as it should be, set allow_empty"

// A cancelableObject is an open file that is closed when its context ends.
type cancelableObject struct {
	connector.Object
	stopWatching func() bool
}

// openObject opens one version of a file, or the latest if version is empty. Canceling ctx interrupts its reads.
func (s *source) openObject(ctx context.Context, path, version string) (connector.Object, error) {
	o, err := s.OpenObject(ctx, path, version)
	if err != nil {
		return nil, err
	}
	return cancelableObject{o, context.AfterFunc(ctx, func() { o.Close() })}, nil
}

func (o cancelableObject) Close() error {
	if !o.stopWatching() {
		return nil
	}
	return o.Object.Close()
}
