package database

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/plans"
)

// stageUpdateOrMatch stages the new values of an update, and the values by which rows are matched.
func (p previewer) stageUpdateOrMatch(r request, stage io.Writer) error {
	rows, err := p.requestSourceTypes(r)
	if err != nil {
		return err
	}
	sources, err := p.valueSources(r.set, rows.Schema())
	if err != nil {
		return err
	}
	schema := arrow.NewSchema(mapSlice(sources, func(s valueSource) arrow.Field { return s.field }), nil)
	projected := feed.Reader(schema, func() (arrow.RecordBatch, error) {
		batch, err := nextOf(rows)
		if err != nil {
			return nil, err
		}
		columns := mapSlice(sources, func(s valueSource) arrow.Array { return s.values(batch) })
		defer column.Release(columns)
		for i, m := range p.matched {
			if columns[len(p.given)+i].NullN() > 0 && !slices.Contains(p.Match.WithNulls, m.stored.Name) {
				p.Match.WithNulls = append(p.Match.WithNulls, m.stored.Name)
			}
		}
		return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
	}, nil)
	defer projected.Release()
	err = p.stageParsed(projected, stage)
	p.firstRows = nil // They have the matched values too, so samples come from the scratch table.
	return err
}

// requestSourceTypes returns the rows of the effect, after it has told their parser the types of the table's columns.
// For an effect with no rows, it returns one row that has no columns.
func (p previewer) requestSourceTypes(r request) (array.RecordReader, error) {
	if r.rows == nil {
		noColumns := arrow.NewSchema(nil, nil)
		return array.NewRecordReader(noColumns, []arrow.RecordBatch{array.NewRecordBatch(noColumns, nil, 1)})
	}
	var assigned connector.Columns
	for i, a := range r.set {
		if a.From != "" && p.given[i].checkReadable() == nil && !slices.Contains(assigned.Names(), a.From) {
			assigned = append(assigned, connector.Column{Name: a.From, Type: p.given[i].fullType()})
		}
	}
	stored := mapSlice(p.matched, func(m matchColumn) Column { return m.stored })
	// Only the effect's own reader reaches the parser. So the types are requested first, and the result is wrapped last.
	if _, err := plans.RequestColumns(r.rows, assigned, nil); err != nil {
		return nil, err
	}
	rows, err := plans.RequestKeys(r.rows, nestedTypesOf(stored), nil)
	if err != nil {
		return nil, err
	}
	if err := plans.CheckKeyTypes(rows.Schema(), schemaOf(stored), p.Match.Columns); err != nil {
		return nil, err
	}
	return plans.RequestColumns(rows, assigned, nil)
}

// A valueSource supplies the values of one staged column.
type valueSource struct {
	field    arrow.Field
	constant arrow.Array // has one value; it is nil if the values come from the effect's rows
	index    int         // the column of those rows
}

// values returns the column for a batch of the effect's rows. The caller releases it.
func (s valueSource) values(batch arrow.RecordBatch) arrow.Array {
	if s.constant != nil {
		return column.Take(memory.DefaultAllocator, s.constant, make([]int32, batch.NumRows()))
	}
	batch.Column(s.index).Retain()
	return batch.Column(s.index)
}

// valueSources returns a source for each staged column.
func (p previewer) valueSources(set []effects.Assignment, rows *arrow.Schema) (sources []valueSource, err error) {
	for i, c := range p.stagedColumns() {
		var assignment effects.Assignment
		if i < len(set) {
			assignment = set[i]
		} else {
			assignment.From = p.Match.Columns[i-len(set)]
		}
		source := valueSource{field: arrow.Field{Name: c.Name, Nullable: true}}
		if assignment.From == "" {
			if source.constant, err = constantFor(c, assignment.Value); err != nil {
				return nil, err
			}
			source.field.Type = source.constant.DataType()
		} else {
			if source.index, err = column.Find(rows, assignment.From); err != nil {
				return nil, err
			}
			source.field.Type = rows.Field(source.index).Type
			if isMatched := i >= len(set); isMatched { // The stager would give the scratch column's name in this error.
				if err := column.Convertible(source.field.Type, c.Wire); err != nil {
					return nil, fmt.Errorf("column %q: %w", assignment.From, err)
				}
			}
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// constantFor returns a literal as one value of the type in which a column is loaded.
func constantFor(c Column, value connector.Literal) (arrow.Array, error) {
	if c.Wire == nil {
		return nil, connector.Errorf(connector.ErrUnsupported, "column %q, which is %s, cannot be written", c.Name, c.Native)
	}
	if isNull := value == (connector.Literal{}); isNull && c.NotNull {
		return nil, connector.Errorf(connector.ErrInvalid, "the column %q cannot be set to NULL, because it requires a value", c.Name)
	} else if isNull {
		return column.Nulls(memory.DefaultAllocator, c.Wire, 1), nil
	}
	constant, err := predicate.LiteralArray(c.Name, c.Type, predicate.WidenFloat32(value, c.Type, c.Wire))
	if err == nil {
		constant, err = column.Convert(memory.DefaultAllocator, constant, c.Wire)
	}
	if err == nil {
		err = c.check(constant)
	}
	if badValue, ok := errors.AsType[*column.ValueError](err); ok {
		err = connector.Errorf(connector.ErrInvalid, "%s", badValue.Advice())
	}
	if err != nil {
		return nil, fmt.Errorf("the column %q cannot be set to %.80s: %w", c.Name, value, err)
	}
	return constant, nil
}
