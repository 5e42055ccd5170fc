package local

import (
	"context"
	"errors"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A folderPin is the members that a Run found, or why there are none to read.
type folderPin struct {
	roster
	path    string
	version string
	err     error

	hasAttachment func(name string) (bool, error)
}

type folderKey struct{ path, format string }

func folderKeyOf(table Table) folderKey {
	path, _ := disk.Clean(table.Path) // A bad one is never pinned.
	return folderKey{path, table.Format}
}

// pinFolder holds the members of a table as they are between two effects.
func (r *run) pinFolder(ctx context.Context, table Table) (*folderPin, error) {
	const attempts = 4 // to catch the folder at rest
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	p, err := r.folders.Get(folderKeyOf(table), func() (*folderPin, error) {
		p := &folderPin{path: path, hasAttachment: r.conn.journal().Attachments()}
		release := func() {}
		look := func(overlay journal.Overlay) (err error) {
			release()
			release = func() {}
			if p.roster, err = r.conn.listMembers(ctx, table, overlay); err != nil {
				return err
			}
			held, err := r.store.PinSet(ctx, p.Set)
			if err == nil {
				release, p.version = held, p.Version()
			}
			return err
		}
		for range attempts {
			if p.err = r.conn.journal().View(ctx, look); !errors.Is(p.err, connector.ErrChanged) {
				break
			}
		}
		if err := r.Hold(release); err != nil {
			release()
			return nil, err
		}
		if p.err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return p, nil
	})
	if err != nil {
		return nil, err
	}
	return p, p.err
}

func (r *run) openFolder(ctx context.Context, name string, table Table) (*filescan.Folder, error) {
	p, err := r.pinFolder(ctx, table)
	if err != nil {
		return nil, err
	}
	in := filescan.Members{
		Origin: r.origin(p.path, p.version), Base: p.Prefix(), Files: make([]union.Member, len(p.Files)), Notes: p.Notes(), Stored: p.storedOptions(r.conn),
		Identify: func(i int) (string, string) { return p.Files[i].Resolved, p.Files[i].Info.IdentityVersion() },
	}
	for i, m := range p.Files {
		in.Files[i] = union.Member{Path: m.Path, File: m}
	}
	return r.OpenFolder(ctx, name, table.entry(), in)
}

// storedOptions returns what finds the options that a member was stored with, if any.
func (p *folderPin) storedOptions(c *Conn) func(context.Context, int) (*filescan.Stored, error) {
	var found sync.Map // from a member to its stored options, if something is attached to its path
	return func(ctx context.Context, i int) (*filescan.Stored, error) {
		m := p.Files[i]
		if has, err := p.hasAttachment(optionsName(m.Resolved)); !has {
			return nil, err
		}
		known, ok := found.Load(i)
		if !ok {
			stored, err := c.optionsAt(ctx, m.Resolved, m.Info, m)
			if err != nil {
				return nil, err
			}
			known, _ = found.LoadOrStore(i, stored)
		}
		return known.(*filescan.Stored), nil
	}
}
