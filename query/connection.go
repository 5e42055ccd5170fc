package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// connection finds one by its name in any letter case, or the default one for "".
func (p *Program) connection(name string) (string, connector.Connector, error) {
	names := slices.Sorted(maps.Keys(p.opts.Connections))
	if name = cmp.Or(name, p.opts.Default); name == "" && len(names) == 1 {
		name = names[0]
	}
	name = cmp.Or(name, "local")
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 && !slices.Contains(names, name) {
		name = names[i]
	}
	conn := p.opts.Connections[name]
	if conn == nil {
		return "", nil, connector.Errorf(connector.ErrNotFound, "there is no connection %q%s", name, suggest.Hint(name, names))
	}
	return name, conn, nil
}

// begin returns the program's one Run on a connection.
func (p *Program) begin(ctx context.Context, name string, conn connector.Connector) (connector.Run, error) {
	if run := p.runs[name]; run != nil {
		return run, nil
	}
	opts := p.opts.Run
	opts.Sources, opts.Progress = []string{}, p.seen.inTurn(opts.Progress)
	run, err := conn.Begin(ctx, opts)
	if err == nil {
		p.runs[name] = run
	}
	return run, err
}

// locate finds the connection of a source, and its path there.
func (p *Program) locate(s *source) (connector.Connector, error) {
	name, conn, err := p.connection(s.Connection)
	if s.Connection == "" && connector.IsURL(s.Path) && !reaches(conn, s.Path) {
		names, remotes := p.opts.Connections.Remotes()
		i, _, err := connector.Locate(remotes, s.Path)
		if err != nil {
			return nil, err
		}
		s.Connection = names[i]
		return p.opts.Connections[s.Connection], nil
	}
	if s.Connection = name; s.Name != "" || p.opts.Locate == nil {
		return conn, err
	}
	located, path, err := p.opts.Locate(s.Path)
	if s.scan.Path = path; located != conn {
		s.Connection, s.elsewhere = "/"+s.Path, true // It has no name, and shares no Run.
	}
	return located, err
}

// reaches tells whether conn reads a URL through others. It is then the better one to
// ask, since it can follow an Iceberg table from one bucket into another.
func reaches(conn connector.Connector, url string) bool {
	reader, ok := conn.(connector.URLReader)
	if !ok {
		return false
	}
	_, _, err := connector.Locate(reader.Remotes(), url)
	return err == nil
}
