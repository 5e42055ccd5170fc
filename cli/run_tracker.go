package cli

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/local"
)

// A runTracker begins the Runs through which a command reads, and can end them all. A Run
// that it does not end is closed with its connection.
type runTracker struct {
	ctx      context.Context
	limits   []string // the values of --max
	progress func(done, total int64)

	open []io.Closer // Runs and SQL programs
}

// options returns the options for a Run that pins only what it reads.
func (t *runTracker) options() (connector.RunOptions, error) {
	opts := connector.RunOptions{Sources: []string{}, Progress: t.progress}
	if err := decodeKeyValues(t.limits, &opts.Limits); err != nil {
		return opts, usagef("--max: %w", err)
	}
	return opts, nil
}

func (t *runTracker) begin(conn connector.Connector) (connector.Run, error) {
	opts, err := t.options()
	if err != nil {
		return nil, err
	}
	run, err := conn.Begin(t.ctx, opts)
	if err != nil {
		return nil, err
	}
	t.track(run)
	return run, nil
}

// track adds something that endAll must close. It must be safe to close twice.
func (t *runTracker) track(run io.Closer) { t.open = append(t.open, run) }

// endAll closes every Run. It is called before a plan is applied, because an open snapshot of
// a database would block a change to its table.
func (t *runTracker) endAll() {
	for _, run := range t.open {
		run.Close()
	}
	t.open = nil
}

// read starts a scan of a table in a new Run. The caller releases the Reader.
func (t *runTracker) read(table tableRef, scan connector.Scan) (*connector.Reader, error) {
	run, err := t.begin(table.conn)
	if err != nil {
		return nil, err
	}
	scan.Source = table.name
	rows, err := run.Read(t.ctx, scan)
	if err != nil {
		return nil, err
	}
	folder, isFolder := table.conn.(*local.Conn)
	if !scan.Native || !isFolder {
		return rows, nil
	}
	declaration, _ := folder.Table(table.name) // It fails for a listing, which has no declared columns.
	return withDeclaredTypes(rows, declaration.Columns)
}

// tryDescribe describes a table, or returns the zero Description if the table cannot be read.
// The caller's next step reports that error, if it matters.
func (t *runTracker) tryDescribe(table tableRef) connector.Description {
	run, err := t.begin(table.conn)
	if err != nil {
		return connector.Description{}
	}
	defer run.Close()
	description, _ := run.Describe(t.ctx, connector.Scan{Source: table.name, Native: true})
	return description
}

// matchFiles lists the files that a command is to change. It fails if none matches. It also
// refuses the name of a folder, so that nobody removes or moves a whole tree by accident.
func (t *runTracker) matchFiles(conn connector.Connector, glob string) (entries []connector.Entry, err error) {
	errIsFolder := usagef("%q is a folder; to select its files, use %q", glob, path.Join(glob, "**"))
	if folder, ok := conn.(*local.Conn); ok && isFolderIn(folder, glob) {
		return nil, errIsFolder
	}
	run, err := t.begin(conn)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	name := path.Clean(glob)
	for entry, err := range connector.ListFiles(t.ctx, run, glob) {
		if err != nil {
			return nil, err
		}
		// A bucket has no real folders. There, a name is a folder if files are listed below it.
		if !globs.HasWildcard(name) && (name == "." || strings.HasPrefix(entry.Path, name+"/")) {
			return nil, errIsFolder
		}
		entries = append(entries, entry)
	}
	if entries == nil {
		return nil, fmt.Errorf("no file matches %q", glob)
	}
	return entries, nil
}

// isSingleFile reports whether the name for which entries were listed is the path of one file, as opposed to a glob.
func isSingleFile(entries []connector.Entry, name string) bool {
	return len(entries) == 1 && (entries[0].Path == name || entries[0].Path == path.Clean(name))
}
