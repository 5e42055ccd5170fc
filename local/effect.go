package local

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/journal"
)

var _ effects.Applier = (*Conn)(nil)

// Preview checks items and stages their new files under .berth/ in the root. It
// changes no table and no file. The plan can be applied for [journal.Lifetime].
func (c *Conn) Preview(ctx context.Context, items ...effects.Effect) (plan *effects.Plan, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	items, release, err := plans.Take(items)
	defer release()
	if err != nil {
		return nil, err
	}
	return inRun(ctx, c, func(ctx context.Context, r *run) (*effects.Plan, error) {
		p := &preview{Conn: c, run: r, draft: c.journal().Draft(), hasAttachment: c.journal().Attachments()}
		defer p.draft.Abandon()
		for _, item := range items {
			if err := p.add(ctx, item); err != nil {
				return nil, err
			}
		}
		return p.draft.Seal(ctx, c.config.Name)
	})
}

// A preview is one call of [Conn.Preview].
type preview struct {
	*Conn
	run           *run
	draft         *journal.Draft
	hasAttachment func(name string) (bool, error)
}

func (p *preview) add(ctx context.Context, effect effects.Effect) error {
	switch e := effect.(type) {
	case effects.StoreRows:
		return doing("storing table", e.Table, p.storeRows(ctx, e))
	case effects.CreateTable:
		return doing("creating table", e.Table, p.createTable(ctx, e))
	case effects.AppendRows:
		return doing("appending to table", e.Table, p.appendRows(ctx, e))
	case effects.UpsertRows:
		return doing("upserting into table", e.Table, p.upsertRows(ctx, e))
	case effects.DeleteRows:
		return doing("deleting from table", e.Table, p.deleteRows(ctx, e))
	case effects.ReplaceRows:
		return doing("replacing rows of table", e.Table, p.replaceRows(ctx, e))
	case effects.CompactTable:
		return doing("compacting table", e.Table, p.compactTable(ctx, e))
	case effects.MaintainTable:
		return doing("maintaining table", e.Table, p.maintainTable(ctx, e))
	case effects.ExpireSnapshots:
		return doing("expiring snapshots of table", e.Table, p.expireSnapshots(ctx, e))
	case effects.WriteFile:
		return doing("writing", e.Path, p.writeFile(ctx, e))
	case effects.DeleteFile:
		return doing("deleting", e.Path, p.deleteFile(ctx, e))
	case effects.Move:
		return doing("moving", e.Path, p.move(ctx, e))
	}
	return connector.Errorf(connector.ErrUnsupported, "the local connector has no effect %q", effect.Kind())
}

func doing(what, target string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s %q: %w", what, target, err)
	}
	return err
}
