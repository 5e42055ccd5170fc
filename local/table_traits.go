package local

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local/internal/disk"
)

var (
	_ effects.TableInspector = (*Conn)(nil)
	_ effects.PathResolver   = (*Conn)(nil)
)

// InspectTable implements [effects.TableInspector].
func (c *Conn) InspectTable(ctx context.Context, name string) (effects.TableTraits, error) {
	table, err := c.catalog.lookup(ctx, name)
	if errors.Is(err, connector.ErrNotFound) {
		if table, err = newTable(name, c.config.DefaultFormat); err != nil {
			return effects.TableTraits{Name: name}, nil //nolint:nilerr // No table can have the name, which an effect will report.
		}
	} else if err != nil {
		return effects.TableTraits{}, err
	}
	traits := effects.TableTraits{Name: name, Path: table.Path, Declared: table.Columns, MatchesJSON: true}
	kind, err := c.root.kindOf(ctx, table)
	if err != nil {
		return effects.TableTraits{}, err
	}
	traits.IsFile = kind == fileKind
	if path, err := disk.Clean(table.Path); err == nil && traits.IsFile {
		info, err := c.root.fs.Stat(path)
		traits.IsBlank = err == nil && info.Size == 0
	}
	return traits, nil
}

// RealPath implements [effects.PathResolver].
func (c *Conn) RealPath(path string) string {
	if clean, err := disk.Clean(path); err == nil {
		path = clean
	}
	if resolved, err := c.root.fs.Resolve(path); err == nil { // A bad path is reported when it is used.
		path = resolved
	}
	return filepath.ToSlash(filepath.Join(realPath(c.root.path, "."), path))
}
