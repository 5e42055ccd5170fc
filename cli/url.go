package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local"
)

// urlReader returns the connection through which a URL is read as a table.
func (a *app) urlReader() (*local.Conn, error) {
	if home, err := a.home(); err == nil || a.connections == nil {
		return home, err
	}
	conn, err := a.openFolder("local", ".") // Nothing under this root is named.
	if err == nil {
		_, remotes := a.connections.Remotes()
		conn.ReadThrough(remotes...)
	}
	return conn, err
}

// owner returns the connection that changes the files at a path or a URL, and their name there.
func (a *app) owner(arg string) (connector.Connector, string, error) {
	if !connector.IsURL(arg) {
		conn, err := a.home()
		return conn, strings.TrimPrefix(arg, connector.LocalScheme), err
	}
	if err := a.connect(); err != nil {
		return nil, "", err
	}
	names, remotes := a.connections.Remotes()
	i, root, err := connector.Locate(remotes, arg)
	if err != nil {
		return nil, "", err
	}
	return a.connections[names[i]], arg[min(len(root), len(arg)):], nil
}

// writing returns the effect that writes the file at a path or a URL as it is now, and its connection.
func (a *app) writing(arg string, overwrite bool) (connector.Connector, effects.WriteFile, error) {
	conn, name, err := a.owner(arg)
	if err != nil {
		return nil, effects.WriteFile{}, err
	}
	put := effects.WriteFile{Path: name, Overwrite: overwrite}
	if entries, _ := a.matching(conn, name); isOnly(entries, name) { // Preview tells what is wrong with the path.
		put.IfVersion = entries[0].Version
	}
	return conn, put, nil
}

// export writes the rows of a source as the object at the URL that is given for a table.
func (c *storeCommand) export(a *app, overwrite bool) error {
	if c.Key != nil {
		return usagef("an object keeps no --key")
	} else if err := checkOneObject(c.Table); err != nil {
		return err
	}
	from, err := a.source(c.From, c.sourceFlags)
	if err != nil {
		return err
	}
	conn, put, err := a.writing(c.Table, overwrite)
	if err != nil {
		return err
	}
	rows, err := a.read(from, connector.Scan{Native: true, Nested: filescan.HasStructs(local.FormatOf(c.Table))})
	if err != nil {
		return err
	}
	defer rows.Release()
	put.Rows = rows
	return a.carryOut(conn, c.approvalFlags, rows.Notes, put)
}

func checkOneObject(url string) error {
	if strings.ContainsAny(url, "*?") || strings.HasSuffix(url, "/") {
		return usagef("rows go into a bucket as one object, so its URL cannot be a folder or a glob")
	}
	return nil
}

// upload makes what write gives the object at a URL, without asking.
func (a *app) upload(url string, overwrite bool, write func(io.Writer) error) error {
	if err := checkOneObject(url); err != nil {
		return err
	}
	conn, put, err := a.writing(url, overwrite)
	if err != nil {
		return err
	} else if put.IfVersion != "" && !overwrite {
		return fmt.Errorf("%s %w", url, errTaken)
	}
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(write(w))
	}()
	defer func() { r.Close(); <-written }()
	put.Content = r
	return a.carryOut(conn, approvalFlags{Yes: true}, nil, put)
}
