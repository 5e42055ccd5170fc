package local

import (
	"context"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local/internal/disk"
)

func (c *Conn) checkWritable(path string) error {
	globs := c.config.Writable
	if globs == nil || slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }) {
		return nil
	}
	return connector.Errorf(connector.ErrOutsideRoot, `%q matches none of the connection's "writable" globs, %q`, path, globs)
}

// fileEffects returns the kinds of effect that some file may take.
func (c *Conn) fileEffects() []string {
	if c.config.Writable != nil && len(c.config.Writable) == 0 {
		return nil
	}
	return []string{effects.WriteFile{}.Kind(), effects.DeleteFile{}.Kind(), effects.Move{}.Kind()}
}

// tableEffects returns the kinds of effect that a table takes. One with no key
// has its rows deleted only by a filter.
func (c *Conn) tableEffects(table Table) []string {
	path, err := disk.Clean(table.Path)
	if err == nil && c.config.Writable != nil {
		path, err = c.fs.Resolve(path)
	}
	format, _ := table.entry().FileFormat()
	folder := c.isFolder(context.Background(), table) // Preview asks of each member whether it may change.
	if err != nil || folder && c.fileEffects() == nil || !folder && (format.Name == "" || c.checkWritable(path) != nil) {
		return nil
	}
	kinds := []string{effects.StoreRows{}.Kind(), effects.CreateTable{}.Kind(), effects.AppendRows{}.Kind(), effects.DeleteRows{}.Kind()}
	if format.Codec != nil && !format.Editable && !folder { // The file can only be replaced.
		return kinds[:2]
	}
	if len(table.Key) > 0 {
		kinds = append(kinds, effects.UpsertRows{}.Kind())
	}
	if table.entry().ReadsPast() {
		return nil
	}
	if format.TableFormat == nil {
		return kinds
	}
	writer, err := tableWriterOf(format)
	if err != nil {
		return nil
	}
	empty := writer.New(formats.Directory{}) // It has the abilities of every table of its format.
	if _, ok := empty.(formats.Merger); ok {
		kinds = append(kinds, effects.ReplaceRows{}.Kind())
	}
	if _, ok := empty.(formats.Maintainer); ok {
		kinds = append(kinds, effects.CompactTable{}.Kind(), effects.ExpireSnapshots{}.Kind(), effects.MaintainTable{}.Kind())
	}
	return kinds
}

// underRoot takes local:// off the paths of an effect, and refuses a URL.
func underRoot(paths ...*string) error {
	for _, path := range paths {
		if *path = strings.TrimPrefix(*path, connector.LocalScheme); connector.IsURL(*path) {
			return disk.ErrURL
		}
	}
	return nil
}

// table returns a table that an effect may change.
func (p *preview) table(ctx context.Context, name string) (Table, error) {
	table, err := p.Conn.table(ctx, name)
	if err == nil && connector.IsURL(table.Path) {
		err = disk.ErrURL
	}
	return table, err
}
