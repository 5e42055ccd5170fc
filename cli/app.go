package cli

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

const defaultConfig = "berth.json"

type globalFlags struct {
	Config string   `short:"c" placeholder:"FILE" xor:"root" help:"The configuration; berth.json if there is one here."`
	Root   string   `placeholder:"DIR" xor:"root" help:"Use this folder as the root, with no configuration."`
	Max    []string `placeholder:"KEY=N" sep:"none" help:"A limit on each read, such as bytes=1000000. The keys are rows, bytes, record_bytes, columns, depth, footer_bytes, page_bytes and workbook_bytes."`
}

// An app is what every command runs with.
type app struct {
	ctx context.Context
	*console
	flags globalFlags

	connections connector.Connections
	unconfined  bool   // a path that is only read may lie anywhere
	sourcePath  string // the SOURCE, if it is a path and so takes --set
	opened      []io.Closer
	reading     []io.Closer // the Runs and programs that have been begun
}

// connect opens the connections that the flags call for.
func (a *app) connect() (err error) {
	if a.connections != nil {
		return nil
	}
	if a.flags.Config == "" && a.flags.Root == "" && !a.unconfined {
		_, err := os.Lstat(defaultConfig)
		a.unconfined = err != nil
	}
	if a.flags.Root == "" && !a.unconfined {
		a.connections, err = connector.Load(cmp.Or(a.flags.Config, defaultConfig))
		a.opened = append(a.opened, a.connections)
		return err
	}
	conn, err := a.openFolder("local", cmp.Or(a.flags.Root, "."))
	if err == nil {
		a.connections = connector.Connections{"local": conn}
	}
	return err
}

func (a *app) openFolder(name, root string) (*local.Conn, error) {
	conn, err := local.Open(local.Config{Name: name, Root: root})
	if err == nil {
		a.opened = append(a.opened, conn)
	}
	return conn, err
}

func (a *app) connectionNames() []string { return slices.Sorted(maps.Keys(a.connections)) }

// folders returns the names of the local connections.
func (a *app) folders() []string {
	return slices.DeleteFunc(a.connectionNames(), func(name string) bool { return !isLocal(a.connections[name]) })
}

func isLocal(conn connector.Connector) bool {
	_, ok := conn.(*local.Conn)
	return ok
}

// home returns the connection that paths belong to: the one named "local", or
// else the only folder.
func (a *app) home() (*local.Conn, error) {
	if err := a.connect(); err != nil {
		return nil, err
	}
	name := "local"
	if folders := a.folders(); len(folders) == 1 {
		name = folders[0]
	}
	conn, ok := a.connections[name].(*local.Conn)
	if !ok {
		return nil, usagef(`a path needs a connection named "local"; use a table's name, a URL or --root`)
	}
	return conn, nil
}

// begin starts a Run that pins only what it reads, and ends with its connection.
func (a *app) begin(conn connector.Connector) (connector.Run, error) {
	opts, err := a.runOptions()
	if err != nil {
		return nil, err
	}
	run, err := conn.Begin(a.ctx, opts)
	if err == nil {
		a.reading = append(a.reading, run)
	}
	return run, err
}

// endReads lets go of all that was read. A snapshot of a database that stayed open
// would hold up a change to its table.
func (a *app) endReads() {
	for _, c := range a.reading {
		c.Close()
	}
	a.reading = nil
}

func (a *app) runOptions() (connector.RunOptions, error) {
	opts := connector.RunOptions{Sources: []string{}, Progress: a.progress}
	if err := decodePairs(a.flags.Max, &opts.Limits); err != nil {
		return opts, usagef("--max: %w", err)
	}
	return opts, nil
}

func (a *app) close() {
	for _, c := range a.opened {
		c.Close()
	}
}
