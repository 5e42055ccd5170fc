package database

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

var _ effects.StructKeeper = (*Conn)(nil)

// KeepsStructs reports whether the database has struct and map columns, and an effect could write to one.
func (c *Conn) KeepsStructs(ctx context.Context, effect effects.Effect) bool {
	switch e := effect.(type) {
	case effects.CreateTable, effects.ReplaceRows:
		return c.opts.Structs
	case effects.StoreRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.AppendRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.UpsertRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.UpdateRows:
		return c.takesNestedRows(ctx, e.Table)
	case effects.DeleteRows:
		return len(e.Match) > 0 && c.takesNestedRows(ctx, e.Table)
	}
	return false
}

// takesNestedRows reports whether a table has a struct or map column, or does not exist yet and so could get
// one.
func (c *Conn) takesNestedRows(ctx context.Context, table string) bool {
	if !c.opts.Structs {
		return false
	}
	run, err := c.Begin(ctx, connector.RunOptions{Sources: []string{}})
	if err != nil {
		return false // The effect will fail too.
	}
	defer run.Close()
	description, err := run.Describe(ctx, connector.Scan{Source: table, Nested: true})
	return err != nil || connector.HasNested(description.Schema)
}

// columnsFor returns the columns that a new table gets for rows with a schema.
func (c *Conn) columnsFor(rows *arrow.Schema) (connector.Columns, error) {
	if c.opts.Structs {
		return connector.NestedColumnsOf(rows)
	}
	return connector.ColumnsOf(rows)
}

// nestedSchemaOf is schemaOf for a scan that keeps structs and maps.
func nestedSchemaOf(columns []Column) *arrow.Schema { return nestedTypesOf(columns).Schema() }

// nestedTypesOf is typesOf with structs and maps in place of their JSON.
func nestedTypesOf(columns []Column) connector.Columns {
	return mapSlice(columns, func(c Column) connector.Column {
		return connector.Column{Name: c.Name, Type: cmp.Or(c.Nested, c.Type)}
	})
}

// servesAs reports whether the existing column c can be kept in place of the column made, which a new table
// would have. A struct column can take rows with JSON, but not the reverse.
func (c Column) servesAs(made Column) bool {
	return c.Name == made.Name && c.Type == made.Type && (!made.Nested.IsNested() || c.Nested == made.Nested)
}

// lacksOnlyFieldsOf reports whether other is the same as c except for additional struct fields.
func (c Column) lacksOnlyFieldsOf(other Column) bool {
	return c.Nested.IsNested() && c.Nested != other.Nested && column.WithNewFields(c.Nested, other.Nested) == other.Nested
}
