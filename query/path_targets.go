package query

import (
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/syntax"
)

// declarePathTargets turns each path that a statement changes into a table, through [Options.Declare]. From
// that statement on, the same path means that table wherever it is read, so that it shows the earlier changes.
func declarePathTargets(statements []*syntax.Statement, declare func(path string) (connection, table string, _ error)) error {
	tables := map[string]tableName{} // by the clean path
	clean := func(file string) string { return path.Clean(strings.TrimPrefix(file, connector.LocalScheme)) }
	for _, statement := range statements {
		for _, query := range statement.WithSubstatements() {
			if effect := query.Effect; effect != nil && effect.Path != "" {
				table, isDeclared := tables[clean(effect.Path)]
				var err error
				switch {
				case isDeclared:
				case declare == nil:
					err = connector.Errorf(connector.ErrInvalid, "%q is a path, and a statement can change only a table; "+
						`declare one for it, in "tables" of the connection's configuration, or set Options.Declare`, effect.Path)
				default:
					table.connection, table.table, err = declare(effect.Path)
				}
				if err != nil {
					return statement.Wrap(err)
				}
				tables[clean(effect.Path)], effect.Connection, effect.Table = table, table.connection, table.table
			}
			for i := range query.Sources {
				source := &query.Sources[i]
				if table, isDeclared := tables[clean(source.Path)]; isDeclared && source.Path != "" && source.Name == "" && source.Options == nil {
					source.Connection, source.Name, source.Path = table.connection, table.table, ""
				}
			}
		}
	}
	return nil
}
