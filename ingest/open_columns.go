package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A sourceColumn is a column as one file has it.
type sourceColumn struct {
	learnedColumn
	formats.Evidence

	declared bool // the load's settings give its type

	// nested is its type with structs and maps, where Type has json. Fields that have had no value have Arrow's null type.
	nested arrow.DataType
}

// columnsOf returns the columns of a file that go into the table.
func (o *fileOpener) columnsOf(f *file, layout formats.Layout) (columns []sourceColumn, err error) {
	names := takenNames{}
	variants := o.caseVariants(layout)
	for i, field := range layout.Schema.Fields() {
		name, included := o.cfg.columnName(cmp.Or(variants[field.Name], field.Name))
		if !included {
			continue
		}
		c := sourceColumn{learnedColumn: learnedColumn{Name: name, Source: field.Name}}
		if layout.Evidence != nil {
			c.Evidence = layout.Evidence[i]
		}
		c.Untyped = c.Empty || field.Type.ID() == arrow.NULL
		if declared, ok := o.declaredType(field.Name); ok {
			if f := o.cfg.fieldFor(field.Name); f.Substitute != nil { // It is read as text, and parsed after that.
				declared = cmp.Or(f.Type, declared)
			}
			field.Type = column.Declared(declared, field.Type)
			c.Untyped, c.NestedType, c.declared = false, nil, true
		}
		c.nested = cmp.Or(c.NestedType, field.Type)
		if c.Type, err = connector.TypeOf(field.Type); err != nil {
			return nil, fmt.Errorf("%s: column %q: %w; skip that field", f.Path, field.Name, err)
		}
		if err := names.claim(name, field.Name); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// declaredType returns the type in which a file's column has to be read.
func (o *fileOpener) declaredType(column string) (connector.Type, bool) {
	if len(o.options.Columns) == 0 {
		return connector.Type{}, false
	}
	column = cmp.Or(o.cfg.fieldFor(column).Name, column)
	i := slices.IndexFunc(o.options.Columns, func(c connector.Column) bool { return c.Name == column })
	if i < 0 {
		return connector.Type{}, false
	}
	return o.options.Columns[i].Type, true
}
