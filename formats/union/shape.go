package union

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// addShape merges the type that one member has for the column into the shape of all.
func (f *finding) addShape(field arrow.Field, e formats.Evidence) {
	if e.Empty {
		return
	}
	shape := cmp.Or(e.Shape, field.Type)
	f.shape = cmp.Or(column.MergeNested(cmp.Or(f.shape, shape), shape), connector.JSON.Arrow())
}

// applyShape gives the table's field for a json column the struct or map type on which the
// sampled members agree, if they do, and makes every text member read it the same way.
func (t *Table) applyShape(f *finding, field *arrow.Field, flat connector.Type) {
	if !flat.HoldsJSON() || f.shape == nil || slices.Contains(t.in.Options.Columns.Names(), field.Name) {
		return
	}
	shape, err := connector.NestedTypeOf(f.shape)
	if err != nil || !shape.IsNested() {
		shape = flat
	} else if f.inText || !arrow.TypeEqual(f.shape, field.Type) {
		field.Type = shape.Arrow()
	}
	t.options.Shapes = append(t.options.Shapes, connector.Column{Name: field.Name, Type: shape})
}
