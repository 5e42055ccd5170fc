package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/local"
)

// declared finds "name" or "connection.name". It returns the zero source if arg
// is to be taken as the path of table instead.
func (a *app) declared(arg string, table local.Table) (source, error) {
	if err := a.connect(); err != nil {
		return source{}, err
	}
	if connector.IsURL(arg) {
		return source{}, nil
	} else if found, err := a.elsewhere(arg, table); found.conn != nil || err != nil {
		return found, err
	}
	var matches []source
	var known, spelled []string
	for _, connection := range a.folders() {
		conn := a.connections[connection]
		sources, err := conn.Sources(a.ctx)
		if err != nil {
			return source{}, err
		}
		for _, s := range sources {
			full := connection + "." + s.Name
			if arg == full {
				return source{conn, s.Name}, nil
			}
			if known = append(known, s.Name, full); arg == s.Name {
				matches, spelled = append(matches, source{conn, s.Name}), append(spelled, full)
			}
		}
	}
	if len(matches) > 1 {
		return source{}, usagef("%s could be %s", arg, strings.Join(spelled, " or "))
	} else if len(matches) == 1 {
		return matches[0], nil
	}
	hint := suggest.Hint(arg, known)
	if table.Format == "" && local.FormatOf(arg) == "" && (hint != "" || !strings.ContainsAny(arg, "./")) && !a.namesMany(arg) {
		return source{}, fmt.Errorf("%q is not a declared table, nor a path whose extension tells its format%s", arg, hint)
	}
	return source{}, nil
}

// elsewhere finds a source of a connection that is no folder, without contacting any
// that arg does not name. What is not there is for that connection to say.
func (a *app) elsewhere(arg string, table local.Table) (source, error) {
	connection, name, _ := strings.Cut(arg, ".")
	if a.connections[connection] == nil && len(a.connections) == 1 && !strings.ContainsAny(arg, "*?") {
		connection, name = a.connectionNames()[0], arg
	}
	conn := a.connections[connection]
	if conn == nil || isLocal(conn) || name == "" || strings.Contains(arg, "/") {
		return source{}, nil
	} else if table.Format == "" && local.FormatOf(arg) == "" {
		return source{conn, name}, nil
	}
	sources, err := conn.Sources(a.ctx) // It could be a file, such as dest.csv, but a name wins.
	if !slices.ContainsFunc(sources, func(s connector.Source) bool { return s.Name == name }) {
		return source{}, err
	}
	return source{conn, name}, nil
}
