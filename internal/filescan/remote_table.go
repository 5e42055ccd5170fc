package filescan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/globs"
)

// PinURLs pins tables that lie at URLs. Their trouble shows when they are read. A
// Run that names no sources may need none of them, and so does not wait long.
func (r *Run) PinURLs(ctx context.Context, tables []Table) {
	const patience, atOnce = 2 * time.Second, 16
	if r.Options.Sources == nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, table := range tables {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			m, err := r.remoteOf(table.Path)
			if err == nil {
				_, err = m.pin(ctx, table)
			}
			return err
		})
	}
	_ = group.Wait()
}

// A remotePin is a table's file, its snapshot, or else the files of its glob.
type remotePin struct {
	match
	snapshot formats.SnapshotTable
	format   string // of the snapshot
	files    []*remoteFile
}

// pin finds the same each time, since each thing that it looks at is pinned.
func (m *remote) pin(ctx context.Context, table Table) (p remotePin, err error) {
	if table.HasSnapshots() {
		p.name, err = m.inStore(table.Path)
	} else if p.match, err = m.match(ctx, table.Path); err == nil && p.whole && table.Format == "" {
		table.Format, err = m.tableFormatAt(ctx, strings.TrimSuffix(p.base, "/"))
		if p.name == p.glob {
			table.Format = "" // A glob of all the files of such a table is refused later.
		}
	}
	if err != nil || p.file != nil {
		return p, err
	} else if table.HasSnapshots() {
		p.format = table.Format
		p.snapshot, err = m.run.PinSnapshot(ctx, m.root+p.name, m.directory(p.name), table)
		if err != nil && m.root != "" { // Its messages have only the paths in the store.
			err = fmt.Errorf("in %s: %w", m.root, err)
		}
		return p, err
	}
	for f, err := range m.list(ctx, p.glob) {
		if err != nil {
			return p, err
		}
		if folders := strings.Split(f.entry.Path[len(p.base):], "/"); !slices.ContainsFunc(folders[:len(folders)-1], IsAsideFolder) {
			p.files = append(p.files, f)
		}
	}
	return p, nil
}

// tableFormatAt returns the name of the table format that dir holds, or "".
func (m *remote) tableFormatAt(ctx context.Context, dir string) (string, error) {
	for _, format := range TableFormats() {
		if holds, err := m.detect(ctx, format, dir); err != nil {
			return "", err
		} else if holds {
			return format.Name, nil
		}
	}
	return "", nil
}

func (m *remote) detect(ctx context.Context, format formats.Definition, dir string) (bool, error) {
	holds, err := m.detected.Get(detection{format.Name, path.Clean(dir)}, func() (*bool, error) {
		holds, err := format.TableFormat.Detect(ctx, m.directory(dir))
		if err != nil {
			return nil, err
		}
		return &holds, nil
	})
	return err == nil && *holds, err
}

func (m *remote) OpenTable(ctx context.Context, name string, table Table) (*Opened, error) {
	p, err := m.pin(ctx, table)
	switch {
	case err != nil:
		return nil, err
	case p.snapshot != nil:
		table.Format = p.format
		return m.run.OpenSnapshot(p.snapshot, table, m.origin(p.name, p.snapshot.Version())), nil
	case p.file != nil:
		return m.run.OpenFile(ctx, name, table, File{Origin: m.origin(p.name, p.file.entry.Version), Content: p.file})
	case len(p.files) == 0 && !globs.HasWildcard(p.name):
		return nil, connector.Errorf(connector.ErrNotFound, "%s does not exist", table.Path)
	}
	if err := m.refuseManaged(ctx, p); err != nil {
		return nil, err
	}
	roster, sum := Roster{Format: table.Format, Whole: p.whole}, sha256.New()
	files := slices.DeleteFunc(p.files, func(f *remoteFile) bool { return !roster.Admit(m.root + f.entry.Path) })
	for _, f := range files {
		fmt.Fprintf(sum, "%q%q", f.entry.Path, f.entry.Version)
	}
	members := Members{Origin: m.origin(p.name, fmt.Sprintf("files:%x", sum.Sum(nil)[:16])), Base: m.root + p.base, Files: queue(files), Notes: roster.Notes()}
	members.Identify = func(i int) (string, string) { return m.root + files[i].entry.Path, files[i].entry.Version }
	f, err := m.run.OpenFolder(ctx, name, table, members)
	if err != nil {
		return nil, err
	}
	return f.Opened(), nil
}
