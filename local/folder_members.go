package local

import (
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/formats"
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
	return !table.entry().HasSnapshots() && c.disk.NamesMany(ctx, table.Path)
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
	return &filescan.Guard{
		HoldsDelta: func(dir string) (bool, error) { return c.exists(path.Join(dir, filescan.DeltaLog)), nil },
		Holds: func(format formats.Definition, dir string) (bool, error) {
			metadataDir := path.Join(dir, format.TableFormat.Signature().MetadataDir)
			return c.exists(metadataDir) && c.detect(ctx, format, dir), nil
		},
	}
}
