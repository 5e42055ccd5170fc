package local

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// A folderPlace is the [place] of a table that is a folder or a glob.
type folderPlace struct {
	preview *preview
	group   *journal.Group
	table   Table
	pin     *folderPin

	opened  *filescan.Folder // nil if openErr says why
	openErr error
}

// A folderBasis is what a group requires of its table at Apply.
type folderBasis struct {
	Path    []byte `json:"path"`
	Format  string `json:"format,omitempty"`
	Version string `json:"version"`
}

// inFolder makes one group of what change stages. The members are pinned within
// it, since starting a group finishes any that a crash has left. The table must be
// at versions, and as it was when rows, which may be nil, were read from it.
func (p *preview) inFolder(
	ctx context.Context, item *effects.Item, table Table, versions []string, rows array.RecordReader, change func(context.Context, *folderPlace) error,
) error {
	if err := table.entry().CheckSnapshotKeys(); err != nil {
		return err
	}
	folder, err := p.disk.FolderOf(table.Path)
	if err != nil {
		return err
	}
	item.Path = folder
	err = p.draft.Group(ctx, item, func(group *journal.Group) error {
		return p.do(ctx, func(ctx context.Context, r *run) (err error) {
			f := &folderPlace{preview: p, group: group, table: table}
			if f.pin, err = r.pinFolder(ctx, table); err != nil {
				return err
			}
			versions = slices.Concat(versions, p.impliedVersions(rows, f.pin.path))
			if slices.ContainsFunc(versions, func(v string) bool { return v != "" && v != f.pin.version }) {
				return connector.Errorf(connector.ErrConflict, "%s has changed since it was read", f.pin.path)
			}
			if err := f.checkFilesRead(ctx, r, rows); err != nil {
				return err
			}
			if group.Basis, err = json.Marshal(folderBasis{[]byte(table.Path), table.Format, f.pin.version}); err != nil {
				return err
			}
			f.opened, f.openErr = r.openFolder(ctx, item.Table, table)
			item.Notes = append(item.Notes, f.pin.Notes()...)
			return change(ctx, f)
		})
	})
	return asConflict(err, connector.ErrChanged, connector.ErrExists)
}

// checkGroup refuses a group whose table has gained, lost or changed a member.
func (c *Conn) checkGroup(ctx context.Context, change journal.Change) error {
	var basis folderBasis
	if err := json.Unmarshal(change.Basis, &basis); err != nil {
		return &connector.ParseError{File: change.Folder, Reason: "the plan's record of this table is damaged: " + err.Error()}
	}
	now, err := c.listMembers(ctx, Table{Path: string(basis.Path), Format: basis.Format}, nil)
	if err == nil && now.Version() != basis.Version {
		err = connector.Errorf(connector.ErrConflict, "a file of %s was added, removed or changed since the preview", basis.Path)
	}
	return err
}

func (f *folderPlace) layout() (formats.Layout, error) {
	if f.openErr != nil {
		return formats.Layout{}, f.openErr
	}
	return f.opened.Layout(), nil
}

func (f *folderPlace) create(ctx context.Context, item *effects.Item, _ journal.Condition, rows array.RecordReader) error {
	return f.replace(ctx, item, rows)
}
