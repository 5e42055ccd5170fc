package union

import (
	"context"

	"github.com/berthdata/berth/formats"
)

// An OpenMember is one member of a table, whose columns have been checked against the table's.
// It is a [formats.Table] that has the schema of the whole table and the rows of the member.
type OpenMember struct {
	// File is the member with its own columns and types.
	File formats.Table

	table      *Table
	index      int
	fileLayout formats.Layout
	mapping    *columnMapping
}

// Layout returns the layout of the whole table.
func (o *OpenMember) Layout() formats.Layout { return o.table.layout }

// Scan reads the member's rows as rows of the table.
func (o *OpenMember) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	return o.project(req).scan(ctx, o.File, o.index)
}

func (o *OpenMember) project(req formats.Request) *projection {
	schema := o.table.schema
	return newProjection(schema, o.mapping, req, schema.project(req.Fields))
}

// Lacks reports whether a field of the table is NULL in all the member's rows, because neither
// its file nor its path has a column of that name.
func (o *OpenMember) Lacks(field int) bool {
	schema := o.table.schema
	return !schema.isVirtual(field) && !o.mapping.has(field) && !schema.paths.hasKey(o.index, schema.fields[field].Name)
}

// PathColumns returns the keys of the key=value folders in the member's path.
func (o *OpenMember) PathColumns() []string { return o.table.schema.paths.keysOf(o.index) }
