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

// A file is a [File] in the course of a run. Its Status is empty while it is in hand.
type file struct {
	File
	version  string
	origin   string    // where it arrived, which is its Path unless it is read from the archive
	loadedAt time.Time // of the rows that it brings

	earlier  *delivery // what has been loaded from its path, if anything
	required bool      // the table is not to change without it

	// supersedes names the stored rows that this file replaces, or that Mirror marks
	// if the file is deleted. It is never set for a file that a load with a key reads.
	supersedes []stamp

	// A file that has only grown continues a delivery. Its rows before firstRow were
	// delivered then, and the reader skips them. The bad rows before seenRows were
	// reported then. Both numbers count rejected rows too.
	continues          *delivery
	firstRow, seenRows int64

	// cut is set in a load with a key if the last row that was delivered from this file turns
	// out to have been cut short. It is that row's stamp, and firstRow points at the row.
	// If format 1 loaded it, firstRow is 0: all rows with the stamp are delivered again.
	cut *stamp

	// copyOf is set if another file has all of this one's content, and delivers its rows. See [table.findCopies].
	copyOf *file

	// arrivals has the load times that the rows keep in a full refresh. The last of them is loadedAt.
	arrivals []arrival

	recheckUntil time.Time // see [table.markFresh]
	reread       bool      // it was compared by content with the earlier one

	scannedFor *delivery // the earlier one, if the fingerprint already tells whether the file begins with its chain

	trial bool // it is read only to be compared, which reports no progress and no bad rows

	// These are known once the file has been read.
	fingerprint  *fingerprint
	totalRows    int64 // including those that were skipped or rejected
	endsMidLine  bool  // its last delivered row comes from a last line with no line break, and so may be cut
	endsRejected bool  // its last row is bad
}

// A source is one view of the files of a load.
type source struct {
	*filescan.Run
	*spec
	window
	listedAt time.Time // by the real clock; its listings are no older
	root     string    // what the paths of its files follow, if the connection tells
}

func (o Options) openSource(ctx context.Context, from connector.Connector, s *spec) (*source, error) {
	w, err := o.window(s)
	if err != nil {
		return nil, err
	}
	run, err := from.Begin(ctx, connector.RunOptions{Sources: []string{}, Limits: o.Limits})
	if err != nil {
		return nil, err
	}
	files, ok := run.(*filescan.Run)
	if !ok {
		run.Close()
		return nil, connector.Errorf(connector.ErrUnsupported, "a load reads from a folder, a bucket or a file server, and this connection has no files")
	}
	return &source{files, s, w, time.Now(), rootOf(from, s.Path)}, nil
}

func rootOf(from connector.Connector, path string) string {
	if connector.IsURL(path) {
		return ""
	}
	switch from := from.(type) {
	case connector.Remote:
		return from.Roots()[0]
	case interface{ Root() string }:
		root, _ := filepath.Abs(from.Root())
		root, _ = filepath.EvalSymlinks(root) // The listing tells what is wrong with it.
		return strings.TrimSuffix(storable(root), "/") + "/"
	}
	return ""
}

// Match lists the files that a run would look at, and their tables. It reads none,
// and so leaves out their Class and Status.
func (o Options) Match(ctx context.Context, from connector.Connector, load Load) ([]File, error) {
	s, err := load.spec()
	if err != nil {
		return nil, err
	}
	source, err := o.openSource(ctx, from, s)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	found, err := source.list(ctx)
	if err == nil && found.empty() {
		err = source.checkFolder()
	}
	return appendFiles(nil, found.files), err
}

// A listing is the files in the window, by table and then by path.
type listing struct {
	files   []*file
	outside map[string]bool // the paths that match, and are not in the window
	notes   []string
}

func (l listing) empty() bool { return len(l.files)+len(l.outside) == 0 }

func (s *source) list(ctx context.Context) (l listing, _ error) {
	roster := filescan.Roster{Format: s.Format}
	l.outside = map[string]bool{}
	for entry, err := range s.Entries(ctx, s.pattern.Glob) {
		if err != nil {
			return listing{}, err
		}
		if f := s.admit(&roster, entry, entry.Path); f != nil {
			if s.holds(f.Date, f.Modified) {
				l.files = append(l.files, f)
			} else {
				l.outside[f.Path] = true
			}
		}
	}
	if l.notes = roster.Notes(); s.TablePerFile {
		slices.SortStableFunc(l.files, func(a, b *file) int { return strings.Compare(a.Table, b.Table) })
	}
	return l, nil
}

// admit returns the file of an entry that arrived at a covered path, if it is the load's.
func (s *spec) admit(roster *filescan.Roster, entry connector.Entry, origin string) *file {
	date, ok := s.pattern.Match(origin)
	if roster.Whole = s.Format != "" && s.pattern.Whole(origin); !ok || s.inArchive(origin) || !roster.Admit(s.formatName(origin)) {
		return nil
	}
	f := &file{version: entry.Version, origin: origin}
	f.File = File{Path: entry.Path, Table: s.Table, Size: entry.Size, Modified: entry.Modified.Truncate(time.Microsecond), Date: date}
	if s.TablePerFile {
		f.Table += cmp.Or(snakeCase(s.pattern.Stem(s.formatName(origin))), snakeCase(s.pattern.Name()), "file")
	}
	return f
}

// covers tells whether a file at a path would be the load's.
func (s *spec) covers(path string) bool {
	if !s.pattern.Covers(path) || s.inArchive(path) {
		return false
	}
	_, ok := s.pattern.Match(path)
	return ok
}

func (s *spec) inArchive(path string) bool {
	return s.ArchiveTo != "" && strings.HasPrefix(path, s.ArchiveTo+"/")
}

func (s *source) checkFolder() error {
	if s.AllowEmpty || s.pattern.Base == "" || s.HasFolder(s.pattern.Base) {
		return nil
	}
	return connector.Errorf(connector.ErrNotFound, "the folder %s does not exist%s", s.pattern.Base, orAllowEmpty)
}

const orAllowEmpty = "; if that is as it should be, set allow_empty"

func appendFiles(all []File, files []*file) []File {
	all = slices.Grow(all, len(files))
	for _, f := range files {
		all = append(all, f.File)
	}
	return all
}
