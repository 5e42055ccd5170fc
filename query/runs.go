package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A runSet finds the connections that a program names, and holds one Run on each.
type runSet struct {
	connections connector.Connections
	defaultName string
	locatePath  func(path string) (connector.Connector, string, error) // Options.Locate; may be nil
	options     connector.RunOptions

	open map[string]connector.Run // by the name of the connection
}

func newRunSet(opts Options) *runSet {
	options := opts.Run
	options.Sources = []string{} // Pin nothing at Begin. Each table is pinned when it is described.
	options.Progress = oneAtATime(options.Progress)
	return &runSet{
		connections: opts.Connections, defaultName: opts.Default, locatePath: opts.Locate,
		options: options, open: map[string]connector.Run{},
	}
}

// oneAtATime wraps a progress callback so that calls from several Runs never overlap.
func oneAtATime(progress func(done, total int64)) func(done, total int64) {
	if progress == nil {
		return nil
	}
	var mu sync.Mutex
	return func(done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		progress(done, total)
	}
}

// connection finds a connection by its name, ignoring letter case if there is no exact
// match. An empty name means the default connection. It returns the name as configured.
func (r *runSet) connection(name string) (string, connector.Connector, error) {
	names := slices.Sorted(maps.Keys(r.connections))
	name = cmp.Or(name, r.defaultName)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	name = cmp.Or(name, "local")
	if i := indexFold(names, name); i >= 0 {
		name = names[i]
	}
	conn := r.connections[name]
	if conn == nil {
		return "", nil, connector.Errorf(connector.ErrNotFound, "there is no connection %q%s", name, suggest.Hint(name, names))
	}
	return name, conn, nil
}

// begin returns the Run on a connection, and begins it on the first call.
func (r *runSet) begin(ctx context.Context, name string, conn connector.Connector) (connector.Run, error) {
	if run := r.open[name]; run != nil {
		return run, nil
	}
	run, err := conn.Begin(ctx, r.options)
	if err != nil {
		return nil, err
	}
	r.open[name] = run
	return run, nil
}

func (r *runSet) close() {
	for _, run := range r.open {
		run.Close()
	}
	clear(r.open)
}

// A location says through which connection a source is read.
type location struct {
	conn connector.Connector
	name string // the name of conn
	path string // the source's path within conn

	// isUnnamed is set if Options.Locate has chosen a connection other than the default
	// one. Its name is then made up from the path, so that no other path shares its Run.
	isUnnamed bool
}

// locate finds the connection of a table or a path in the program.
func (r *runSet) locate(connection, table, path string) (location, error) {
	name, conn, err := r.connection(connection)
	if connection == "" && connector.IsURL(path) && !canReadURL(conn, path) {
		return r.locateURL(path)
	}
	if table != "" || r.locatePath == nil {
		return location{conn: conn, name: name, path: path}, err
	}
	// Locate needs no default connection, so a missing one is not an error here.
	located, pathWithin, err := r.locatePath(path)
	if located != conn {
		return location{conn: located, name: "/" + path, path: pathWithin, isUnnamed: true}, err
	}
	return location{conn: conn, name: name, path: pathWithin}, err
}

// locateURL finds the bucket or server that contains a URL.
func (r *runSet) locateURL(url string) (location, error) {
	names, remotes := r.connections.Remotes()
	i, _, err := connector.Locate(remotes, url)
	if err != nil {
		return location{}, err
	}
	return location{conn: r.connections[names[i]], name: names[i], path: url}, nil
}

// canReadURL reports whether conn can read a URL through other connections. If so, it is a
// better choice than the bucket itself, because it can follow a table whose files are spread
// over several buckets.
func canReadURL(conn connector.Connector, url string) bool {
	reader, ok := conn.(connector.URLReader)
	if !ok {
		return false
	}
	_, _, err := connector.Locate(reader.Remotes(), url)
	return err == nil
}
