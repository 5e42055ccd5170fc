package cli

import (
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

const defaultConfig = "berth.json"

// A workspace holds the connections of a command. They come from one of three places:
//
//   - A configuration file, which is --config or else berth.json in the current folder.
//   - With --root, one connection to that folder.
//   - Otherwise, one connection to the current folder. The workspace is then unconfined.
type workspace struct {
	configFlag, rootFlag string

	connections connector.Connections // nil until connect has succeeded

	// unconfined says that a path which is only read may lie outside the root. Changes are always confined.
	unconfined bool

	opened []io.Closer // everything that close must close
}

// connect opens the connections, unless they are open already. It contacts no server.
func (w *workspace) connect() (err error) {
	if w.connections != nil {
		return nil
	}
	if w.configFlag == "" && w.rootFlag == "" && !w.unconfined {
		_, err := os.Lstat(defaultConfig)
		w.unconfined = err != nil
	}
	if w.usesConfig() {
		w.connections, err = connector.Load(w.configPath())
		w.closeLater(w.connections)
		return err
	}
	conn, err := w.openFolder("local", cmp.Or(w.rootFlag, "."))
	if err != nil {
		return err
	}
	w.connections = connector.Connections{"local": conn}
	return nil
}

// usesConfig reports whether the connections come from a configuration file. It is valid once connect has been called.
func (w *workspace) usesConfig() bool { return w.rootFlag == "" && !w.unconfined }

func (w *workspace) configPath() string { return cmp.Or(w.configFlag, defaultConfig) }

// openFolder opens a connection to a folder, which is closed with the workspace.
func (w *workspace) openFolder(name, root string) (*local.Conn, error) {
	conn, err := local.Open(local.Config{Name: name, Root: root})
	if err != nil {
		return nil, err
	}
	w.closeLater(conn)
	return conn, nil
}

func (w *workspace) closeLater(c io.Closer) { w.opened = append(w.opened, c) }

func (w *workspace) close() {
	for _, c := range w.opened {
		c.Close()
	}
}

// connectionNames returns the names of all connections, sorted.
func (w *workspace) connectionNames() []string { return slices.Sorted(maps.Keys(w.connections)) }

// connectionsThatAre returns the connections that implement an interface, in order of name.
func connectionsThatAre[Interface any](w *workspace) (conns []Interface, _ error) {
	if err := w.connect(); err != nil {
		return nil, err
	}
	for _, name := range w.connectionNames() {
		if conn, ok := w.connections[name].(Interface); ok {
			conns = append(conns, conn)
		}
	}
	return conns, nil
}

// folderNames returns the names of the connections to local folders, sorted.
func (w *workspace) folderNames() []string {
	return slices.DeleteFunc(w.connectionNames(), func(name string) bool { return !isLocal(w.connections[name]) })
}

func isLocal(conn connector.Connector) bool {
	_, ok := conn.(*local.Conn)
	return ok
}

// defaultFolder returns the connection that paths are relative to. That is the only
// connection to a local folder or, if there are several, the one named "local".
func (w *workspace) defaultFolder() (*local.Conn, error) {
	if err := w.connect(); err != nil {
		return nil, err
	}
	name := "local"
	if folders := w.folderNames(); len(folders) == 1 {
		name = folders[0]
	}
	conn, ok := w.connections[name].(*local.Conn)
	if !ok {
		return nil, usagef(`a path needs a connection named "local"; add one to the configuration, or use a table's name, a URL or --root`)
	}
	return conn, nil
}

// urlReader returns a connection that reads the files at a URL as a table, through the
// configured buckets and servers.
func (w *workspace) urlReader() (*local.Conn, error) {
	if err := w.connect(); err != nil {
		return nil, err
	}
	if conn, err := w.defaultFolder(); err == nil {
		return conn, nil
	}
	conn, err := w.openFolder("local", ".") // The root does not matter, since only URLs are read.
	if err != nil {
		return nil, err
	}
	_, remotes := w.connections.Remotes()
	conn.ReadThrough(remotes...)
	return conn, nil
}

// locateForWrite returns the connection that can change the files at a path, a glob or a URL,
// and their path within that connection.
func (w *workspace) locateForWrite(arg string) (connector.Connector, string, error) {
	if !connector.IsURL(arg) {
		conn, err := w.defaultFolder()
		return conn, strings.TrimPrefix(arg, connector.LocalScheme), err
	}
	if err := w.connect(); err != nil {
		return nil, "", err
	}
	names, remotes := w.connections.Remotes()
	i, rootURL, err := connector.Locate(remotes, arg)
	if err != nil {
		return nil, "", err
	}
	return w.connections[names[i]], arg[min(len(rootURL), len(arg)):], nil
}
