package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/local"
)

// writeFileEffect returns a WriteFile without content for a path or a URL, and its connection.
// If the file exists, the effect requires the version that it has now.
func (a *app) writeFileEffect(arg string, overwrite bool) (connector.Connector, effects.WriteFile, error) {
	conn, name, err := a.locateForWrite(arg)
	if err != nil {
		return nil, effects.WriteFile{}, err
	}
	put := effects.WriteFile{Path: name, Overwrite: overwrite}
	if entries, _ := a.runs.matchFiles(conn, name); isSingleFile(entries, name) { // Preview reports any problem with the path.
		put.IfVersion = entries[0].Version
	}
	return conn, put, nil
}

// writeObject writes the rows of --from as one object. It is used if TABLE is a URL.
func (c *storeCommand) writeObject(a *app, overwrite bool) error {
	if c.Key != nil {
		return usagef("--key does not apply to a URL, because an object is always replaced whole")
	}
	if err := checkOneObject(c.Table); err != nil {
		return err
	}
	from, err := a.tables.source(c.From, c.sourceFlags)
	if err != nil {
		return err
	}
	conn, put, err := a.writeFileEffect(c.Table, overwrite)
	if err != nil {
		return err
	}
	rows, err := a.runs.read(from, connector.Scan{Native: true, Nested: keepsStructs(local.Table{Path: c.Table})})
	if err != nil {
		return err
	}
	defer rows.Release()
	put.Rows = rows
	return a.previewAndApply(conn, c.approvalFlags, rows.Notes, put)
}

func checkOneObject(url string) error {
	if globs.HasWildcard(url) || strings.HasSuffix(url, "/") {
		return usagef("rows are written to a bucket as one object, so the URL cannot be a folder or a glob")
	}
	return nil
}

// upload is like [writeAtomically] for the object at a URL. It does not ask for approval.
func (a *app) upload(url string, overwrite bool, write func(io.Writer) error) error {
	if err := checkOneObject(url); err != nil {
		return err
	}
	conn, put, err := a.writeFileEffect(url, overwrite)
	if err != nil {
		return err
	}
	if put.IfVersion != "" && !overwrite {
		return fmt.Errorf("%s %w", url, errAlreadyExists)
	}
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(write(w))
	}()
	defer func() {
		r.Close() // This unblocks the writer if Preview has stopped reading.
		<-written
	}()
	put.Content = r
	return a.previewAndApply(conn, approvalFlags{Yes: true}, nil, put)
}
