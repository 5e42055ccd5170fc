package query

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/query/internal/lineage"
	"github.com/berthdata/berth/query/internal/nested"
)

// A lossyColumn is a source column whose inferred type loses information. Either its values
// do not keep the text of the cells, or they do not have the source's timezone applied.
type lossyColumn struct {
	connector.Column
	source *source
	id     lineage.Column
}

// isZoned reports whether parsing the column as a timestamp would place its cells in the
// source's timezone, whereas converting its values would place them in UTC.
func (c lossyColumn) isZoned() bool { return c.source.inferred[c.Name].Zoned }

func (c lossyColumn) mayBeRead() bool { return c.source.mayRead(c.Name) }

func (c lossyColumn) timezoneError() error {
	return connector.Errorf(connector.ErrInvalid,
		"%s: column %q is wanted as a timestamp, but the query also needs it as the inferred type %s, which would ignore its timezone; "+
			"declare its type, as in read_csv(path, types = {'name': 'TIMESTAMPTZ'}) or the columns of its table",
		c.source, c.Name, c.Type)
}

// needsParserFor reports whether converting the column's values to the wanted type may give
// a different result than parsing its cells as that type.
func (c lossyColumn) needsParserFor(wanted connector.Type) bool {
	losesText := mayHoldText(wanted) && c.Type != connector.String
	losesZone := isTimestamp(wanted) && c.isZoned()
	return losesText || losesZone || c.needsTimezone(wanted)
}

// needsTimezone reports whether the wanted type turns the column, or a value inside it, into
// a timestamp to which the source's timezone applies.
func (c lossyColumn) needsTimezone(wanted connector.Type) bool {
	return c.isZoned() && nested.Retype(c.Type, wanted, becomesTimestamp) != c.Type
}

// withLossyFieldsAs returns the column's nested type, in which each field that would lose its
// text or its timezone has the type that it has in wanted.
func (c lossyColumn) withLossyFieldsAs(wanted connector.Type) connector.Type {
	return nested.Retype(c.Type, wanted, func(field, wantedField connector.Type) bool {
		losesText := nested.FractionAsText(field, wantedField)
		losesZone := c.isZoned() && becomesTimestamp(field, wantedField)
		return losesText || losesZone
	})
}

func isTimestamp(t connector.Type) bool { return t.Kind() == connector.KindTimestamp }

func becomesTimestamp(scalar, wanted connector.Type) bool {
	return isTimestamp(wanted) && !isTimestamp(scalar)
}

// mayHoldText reports whether t is text, or may have text inside.
func mayHoldText(t connector.Type) bool {
	if t.Kind() == connector.KindArray {
		return mayHoldText(t.Elem())
	}
	return t == connector.String || t == connector.JSON || t.IsNested()
}

// isBuiltIntoTypedFields reports whether the query builds a struct from the column, and the
// request turns no field of that struct into text.
func (c lossyColumn) isBuiltIntoTypedFields(request connector.TypeRequest, result arrow.Field) bool {
	resultType, _ := connector.NestedTypeOf(result.Type)
	if !request.Type.IsNested() || !resultType.IsNested() || resultType == c.Type {
		return false
	}
	becomesText := func(_, wanted connector.Type) bool { return wanted == connector.String }
	return nested.Retype(resultType, request.Type, becomesText) == resultType
}

// requestFor turns a request for a result field into one for this column, which feeds the field.
// If the query builds a struct or takes one apart, the lineage does not say which value goes
// where, so all values are requested as text.
func (c lossyColumn) requestFor(request connector.TypeRequest, result arrow.Field) connector.TypeRequest {
	resultType, _ := connector.NestedTypeOf(result.Type)
	if resultType != c.Type && (c.Type.IsNested() || request.Type.IsNested()) {
		request.Type = connector.String
	}
	return request
}

// checkCellsAreCanonical reads the column both as text and in its inferred type, and fails at
// the first cell whose text differs from its formatted value. In a struct, it compares the
// fields that are strings in the wanted type.
func (c lossyColumn) checkCellsAreCanonical(ctx context.Context, wanted connector.TypeRequest) error {
	textType := connector.String
	if c.Type.IsNested() {
		textType = wanted.Type
	} else if c.Type.Kind() == connector.KindArray {
		textType = connector.Array(connector.String)
	}
	cells := c.formattedValues(ctx, connector.TypeRequest{Column: c.Name, Type: textType, Digits: wanted.Digits})
	values := c.formattedValues(ctx, connector.TypeRequest{Column: c.Name, Type: c.Type})
	nextCell, stop := parallel.Pull2(cells)
	defer stop()
	for value, valueErr := range values {
		cell, cellErr, _ := nextCell()
		if err := cmp.Or(valueErr, cellErr); err != nil {
			return err
		}
		if value != nil && cell != nil && !sameText(*cell, *value, c.Type) {
			return connector.Errorf(connector.ErrInvalid,
				"%s: column %q is wanted as text, but the query also needs it as the inferred type %s, which would turn the cell %.40q into %.40q; "+
					"declare its type, as in read_csv(path, types = {'name': 'VARCHAR'}) or the columns of its table, and cast it where the query needs a value",
				c.source, c.Name, c.Type, *cell, *value)
		}
	}
	return nil
}

// sameText compares a cell with its formatted value. It ignores quotes in an array or a
// struct, because an element has them when it is read as text and lacks them otherwise.
func sameText(cell, value string, t connector.Type) bool {
	if t.Kind() == connector.KindArray || t.IsNested() {
		return strings.ReplaceAll(cell, `"`, "") == strings.ReplaceAll(value, `"`, "")
	}
	return cell == value
}

// readAs starts a read of the column alone, parsed in the requested type. The caller releases the result.
func (c lossyColumn) readAs(ctx context.Context, request connector.TypeRequest) (*connector.Reader, error) {
	run, scan := c.source.run, c.source.scan
	if pending := c.source.pending; pending != nil { // Only the stored table has cells.
		run, scan = pending.stored.run, pending.stored.scan
		request.Column = pending.inferred[c.Name].Name
	}
	scan.Columns = []string{request.Column}
	rows, err := run.Read(ctx, scan)
	if err != nil {
		return nil, err
	}
	if err := connector.RequestTypes(rows, request); err != nil {
		rows.Release()
		return nil, err
	}
	return rows, nil
}

// formattedValues reads the column in the requested type, and yields each value as text, or nil for a NULL.
func (c lossyColumn) formattedValues(ctx context.Context, request connector.TypeRequest) iter.Seq2[*string, error] {
	return func(yield func(*string, error) bool) {
		rows, err := c.readAs(ctx, request)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Release()
		for rows.Next() {
			values := rows.RecordBatch().Column(0)
			format, err := render.Text(values)
			if err != nil {
				yield(nil, err)
				return
			}
			for row := range values.Len() {
				var text *string
				if values.IsValid(row) {
					text = new(string(format(nil, row)))
				}
				if !yield(text, nil) {
					return
				}
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}
