package local

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
)

func (p *planner) alterTable(ctx context.Context, e effects.AlterTable) error {
	table, err := p.catalog.lookupForWrite(ctx, e.Table)
	if err != nil {
		return err
	}
	declared, err := p.catalog.declarationsOf(ctx, e.Table, table)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table}
	return p.tables.alter(ctx, table, alterEffect{AlterTable: e, item: item, declared: declared})
}

// definitionEffects returns those of AlterTable and DropTable that a table of a format takes. The format
// is zero for a folder whose members may have any.
func definitionEffects(format formats.Definition) (kinds []string) {
	canAlter, canDrop := !format.ReadOnly, true
	if writable, ok := format.TableFormat.(formats.WritableFormat); format.TableFormat != nil {
		if !ok {
			return nil
		}
		empty := writable.New(formats.Directory{})
		_, canAlter = empty.(formats.Alterer)
		_, canDrop = empty.(formats.Dropper)
	}
	if canAlter {
		kinds = append(kinds, effects.AlterTable{}.Kind())
	}
	if canDrop {
		kinds = append(kinds, effects.DropTable{}.Kind())
	}
	return kinds
}

// An alterEffect is an AlterTable with all that is needed to stage it for any kind of table.
type alterEffect struct {
	effects.AlterTable
	item     *effects.Item
	declared declarations
}

// bind checks the effect against a table that has the given layout, and describes the result in the item.
// keepsStructs is false if the table stores structs and maps as JSON.
func (e alterEffect) bind(table Table, layout formats.Layout, keepsStructs bool) (*plans.Alteration, formats.ColumnEdit, error) {
	effect := e.AlterTable
	effect.Add = slices.Clone(effect.Add)
	for i, added := range effect.Add {
		if err := added.Type.Validate(); err != nil {
			break // AlterColumns reports it.
		}
		if !keepsStructs {
			added.Type = added.Type.Flat()
		}
		effect.Add[i].Type, _ = connector.NestedTypeOf(added.Type.Arrow()) // This fixes a time unit that is left open.
	}
	alteration, err := plans.AlterColumns(columnsAsRead(layout, table.Columns), table.Key, effect)
	if err != nil {
		return nil, formats.ColumnEdit{}, err
	}
	edit := formats.ColumnEdit{Add: effect.Add, Rename: effect.Rename, Drop: effect.Drop}
	for _, c := range alteration.Columns {
		if c.Widened {
			edit.Widen = append(edit.Widen, connector.Column{Name: c.Was.Name, Type: c.Type})
		}
	}
	e.item.Columns, e.item.ColumnChanges = alteration.After(), alteration.Changes()
	e.item.Notes = slices.Concat(e.item.Notes, layout.AmbiguityNotes, alteration.WideningNotes(layout.Schema))
	return alteration, edit, e.declared.checkColumns(alteration)
}

// columnsAsRead returns the columns of a table in the types that a scan with Nested gives them.
func columnsAsRead(layout formats.Layout, declared connector.Columns) connector.Columns {
	columns := make(connector.Columns, layout.Schema.NumFields())
	for i, field := range layout.Schema.Fields() {
		stored := field.Type
		if at := slices.Index(declared.Names(), field.Name); at >= 0 {
			stored = column.Declared(declared[at].Type, stored)
		}
		typ, err := connector.NestedTypeOf(stored)
		if err != nil { // A duration, for example, can be read only as text.
			typ = connector.String
		}
		columns[i] = connector.Column{Name: field.Name, Type: typ}
	}
	return columns
}
