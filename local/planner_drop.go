package local

import (
	"context"
	"errors"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
)

func (p *planner) dropTable(ctx context.Context, e effects.DropTable) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Preview: effects.FullDiff}
	table, err := p.catalog.lookupForWrite(ctx, e.Table)
	if err == nil {
		err = p.tables.checkExists(ctx, table)
	}
	switch isMissing := errors.Is(err, connector.ErrNotFound); {
	case isMissing && e.IfExists && e.IfVersion == "":
		item.Notes = []string{"there is no such table, so nothing changes"}
		return p.builder.Nothing(ctx, item)
	case err != nil:
		return missingTableError(err, e.IfVersion)
	}
	if err := p.tables.drop(ctx, item, table, e.IfVersion); err != nil {
		return err
	}
	if _, configured := p.catalog.findConfigured(e.Table); configured {
		item.Notes = append(item.Notes, "the table stays declared, since the configuration names it")
	} else if err := p.builder.SetMetadata([]journal.Metadata{endOfDeclaration(e.Table)}); err != nil {
		return err
	}
	rejects := e.Table + plans.RejectsSuffix
	if _, err := p.catalog.lookup(ctx, rejects); err == nil {
		item.Notes = append(item.Notes, "the table "+rejects+", in which a load keeps its rejected rows, is not dropped")
	}
	return nil
}
