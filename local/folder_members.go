package local

import (
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A roster is the members of a table that is a folder or a glob.
type roster struct {
	*disk.Set
	filescan.Roster
}

func (c *Conn) isFolder(ctx context.Context, table Table) bool {
	return !table.entry().IsIceberg() && c.disk.NamesMany(ctx, table.Path)
}

// listMembers needs only the Path and the Format of table.
func (c *Conn) listMembers(ctx context.Context, table Table, overlay journal.Overlay) (roster, error) {
	set, err := c.disk.ListSet(ctx, table.Path, overlay, filescan.IsAsideFolder)
	if err != nil {
		return roster{}, err
	}
	if err := c.refuseManaged(ctx, set); err != nil {
		return roster{}, err
	}
	r := roster{Set: set, Roster: filescan.Roster{Format: table.Format, Whole: set.Pattern == "**"}}
	set.Files = slices.DeleteFunc(set.Files, func(m *disk.Member) bool { return !r.Admit(m.Path) })
	return r, nil
}

func (c *Conn) refuseManaged(ctx context.Context, set *disk.Set) error {
	guard := c.guard(ctx)
	for _, m := range set.Files {
		if err := guard.Check(m.Resolved); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conn) guard(ctx context.Context) *filescan.Guard {
	has := func(dir, name string) bool {
		_, err := c.fs.Lstat(path.Join(dir, name))
		return err == nil
	}
	return &filescan.Guard{
		HoldsDelta: func(dir string) (bool, error) { return has(dir, filescan.DeltaLog), nil },
		HoldsIceberg: func(dir string) (holds bool, _ error) {
			if has(dir, "metadata") {
				holds, _ = iceberg.Holds(ctx, c.icebergFolder(c.disk.View(), dir, connector.Limits{}))
			}
			return holds, nil
		},
	}
}
