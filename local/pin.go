package local

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// A pin is what a Run found at a path: a file, or why there is none to read.
type pin struct {
	path   string
	object *disk.Object
	err    error

	stored    *filescan.Stored
	storedErr error // fails only a table that does not ignore the stored types
}

// table pins the declaration of a table, since a created one goes with its file.
func (r *run) table(ctx context.Context, name string) (Table, error) {
	pinned, err := r.tables.Get(name, func() (*Table, error) {
		table, err := r.conn.table(ctx, name)
		if err != nil {
			return nil, err
		}
		return &table, nil
	})
	if err != nil {
		return Table{}, err
	}
	return *pinned, nil
}

// pin holds the file of a table, with the options it was stored with, which a
// later effect could replace. All the names of a path share its pin.
func (r *run) pin(ctx context.Context, table Table) (*pin, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	p, err := r.pins.Get(path, func() (*pin, error) {
		p := &pin{path: path}
		if p.object, p.err = r.store.Pin(ctx, path); p.err == nil {
			p.err = r.Hold(func() { p.object.Close() })
		}
		if format, _ := table.entry().FileFormat(); p.err == nil && (format.Text || format.Codec == nil) {
			p.stored, p.storedErr = r.conn.storedOptions(ctx, path, p.object)
		}
		if cmp.Or(p.err, p.storedErr) != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return p, nil
	})
	if err != nil {
		return nil, err
	}
	if table.IgnoreStoredTypes {
		return p, p.err
	}
	return p, cmp.Or(p.err, p.storedErr)
}

func (r *run) origin(path, version string) connector.Origin {
	return connector.Origin{Connection: r.conn.config.Name, Root: r.conn.root, Resource: path, Version: version}
}
