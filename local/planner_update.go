package local

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local/internal/rowedit"
)

func (p *planner) updateRows(ctx context.Context, e effects.UpdateRows) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Key: slices.Clone(e.Match), Where: e.Condition}
	effect := rowEffect{
		item:      item,
		rows:      e.Rows,
		ifVersion: e.IfVersion,
		needsKey:  e.Rows != nil && len(e.Match) == 0,
		hasFilter: e.Where != nil,
		sources:   map[string]string{},
		bind: func(table rowedit.Schema, _ array.RecordReader) (*rowedit.Change, error) {
			return rowedit.Update(table, e)
		},
	}
	for _, assignment := range e.Set {
		item.Set = append(item.Set, assignment.String())
		if assignment.From != "" {
			effect.sources[assignment.Column] = assignment.From
		}
	}
	if e.Where != nil {
		item.Where = e.Where.String()
	} else if e.All {
		item.Notes = append(item.Notes, "EVERY row of the table is updated")
	}
	return p.editRows(ctx, effect)
}
