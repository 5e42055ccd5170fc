package query

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/fault"
	"github.com/berthdata/berth/internal/inferred"
	"github.com/berthdata/berth/internal/parallel"
	"github.com/berthdata/berth/internal/predicate"
	"github.com/berthdata/berth/internal/render"
	"github.com/berthdata/berth/query/internal/lineage"
	"github.com/berthdata/berth/query/internal/syntax"
)

// This file passes a consumer's request for the text of a result column on to the parsers of
// the sources that feed it. See [connector.RequestTypes].
//
// A source column that the query only passes along is read again as text. If the query also
// computes with it, text would change the meaning of the query. The program then goes on only
// if every cell is written just as its value is formatted.

// A lossyColumn is a column of a source whose inferred type does not keep the text of its cells.
type lossyColumn struct {
	source *source
	connector.Column
	id lineage.Column
}

// lossyColumns lists those of all sources that are not yet read as text.
func (p *Program) lossyColumns() (columns []lossyColumn) {
	for i, s := range p.sources {
		for _, c := range s.columns {
			if s.inferred[c.Name].Lossy {
				columns = append(columns, lossyColumn{s, c, lineage.Column{Table: syntax.SourceName(i), Name: c.Name}})
			}
		}
	}
	return columns
}

// trace finds the lineage of the result, if some column is lossy. It needs the empty tables that
// stand in for the sources.
func (p *Program) trace(ctx context.Context) error {
	if p.lineage = nil; len(p.lossyColumns()) == 0 {
		return nil
	}
	plan, err := p.db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, skip_null := true)::VARCHAR", p.parsed.SQL)
	if traced, ok := lineage.Trace(plan); ok {
		p.lineage = &traced
	}
	return err
}

// feeding returns those of the lossy columns whose values may be in a column of the result.
func (p *Program) feeding(lossy []lossyColumn, result *arrow.Schema, field int) (columns []lossyColumn) {
	resultType, _ := connector.TypeOf(result.Field(field).Type)
	for _, c := range lossy {
		if p.lineage == nil && c.Type.Kind() == resultType.Kind() && (c.source.needed == nil || slices.Contains(c.source.needed, c.Name)) ||
			p.lineage != nil && field < len(p.lineage.Outputs) && slices.Contains(p.lineage.Outputs[field], c.id) {
			columns = append(columns, c)
		}
	}
	return columns
}

// markInferred records in the schema of a result which of its columns a lossy column feeds.
func (p *Program) markInferred(result *arrow.Schema) *arrow.Schema {
	lossy := p.lossyColumns()
	var columns []inferred.Column
	for i, field := range result.Fields() {
		if len(p.feeding(lossy, result, i)) > 0 {
			columns = append(columns, inferred.Column{Name: field.Name, Lossy: true})
		}
	}
	return inferred.Mark(result, columns)
}

// Reparse implements [connector.Reparser].
func (s *stream) Reparse(requests []connector.TypeRequest) (_ *arrow.Schema, _ connector.Batches, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.result == nil {
		return nil, nil, cmp.Or(context.Cause(s.ctx), errClosed)
	}
	result, lossy := s.result.Schema, s.lossyColumns()
	wanted, wantedTyped := map[lineage.Column]connector.TypeRequest{}, map[lineage.Column]bool{}
	for i, field := range result.Fields() {
		at := slices.IndexFunc(requests, func(r connector.TypeRequest) bool { return r.Column == field.Name && wantsText(r.Type) })
		for _, c := range s.feeding(lossy, result, i) {
			if at < 0 {
				wantedTyped[c.id] = true
			} else if earlier, ok := wanted[c.id]; !ok || earlier.Digits {
				wanted[c.id] = requests[at]
			}
		}
	}
	// Running the query again would call its tasks twice for some rows.
	mustStayTyped := func(c lineage.Column) bool { return wantedTyped[c] || len(s.parsed.Tasks) > 0 }
	if changed, err := s.readAsText(s.ctx, wanted, mustStayTyped); err != nil {
		return nil, nil, err
	} else if changed {
		if err := s.run(); err != nil {
			return nil, nil, err
		}
	}
	return s.result.Schema, s, nil
}

func wantsText(t connector.Type) bool {
	return t == connector.String || t == connector.JSON || t.Kind() == connector.KindArray
}

// matchSetOperations reads as text the columns that a UNION or its like joins to strings.
func (p *Program) matchSetOperations(ctx context.Context) error {
	if p.lineage == nil {
		return nil
	}
	wanted := map[lineage.Column]connector.TypeRequest{}
	for _, c := range p.lineage.CastToText {
		wanted[c] = connector.TypeRequest{Type: connector.String}
	}
	inResult := slices.Concat(p.lineage.Outputs...)
	_, err := p.readAsText(ctx, wanted, func(c lineage.Column) bool { return slices.Contains(inResult, c) })
	return err
}

// readAsText makes the sources give the wanted columns as text, and reports whether any does.
// If so, the program is compiled again and its earlier result is closed.
func (p *Program) readAsText(ctx context.Context, wanted map[lineage.Column]connector.TypeRequest, mustStayTyped func(lineage.Column) bool) (changed bool, err error) {
	for _, c := range p.lossyColumns() {
		request, isWanted := wanted[c.id]
		switch request.Column = c.Name; {
		case !isWanted:
		case p.lineage != nil && !p.lineage.Computed[c.id] && !mustStayTyped(c.id):
			c.source.request(request)
			changed = true
		case !request.Digits: // A number is the same number, whatever its digits.
			if err := c.checkCellsAreCanonical(ctx); err != nil {
				return false, err
			}
		}
	}
	if !changed {
		return false, nil
	}
	p.stop()
	return true, p.compile(ctx)
}

// request changes the type in which SQL sees a column.
func (s *source) request(request connector.TypeRequest) {
	s.requests = append(s.requests, request)
	s.columns = slices.Clone(s.columns)
	s.columns[slices.Index(s.columns.Names(), request.Column)].Type = request.Type
	s.needed, s.scan.Where = nil, nil
	delete(s.inferred, request.Column)
}

// pushable returns filter, or nil if it tests a column that SQL sees as text: the scan would
// test that column in its inferred type.
func (s *source) pushable(filter connector.Filter) connector.Filter {
	if filter == nil || len(s.requests) == 0 {
		return filter
	}
	others := slices.DeleteFunc(slices.Clone(s.columns), func(c connector.Column) bool {
		return slices.ContainsFunc(s.requests, func(r connector.TypeRequest) bool { return r.Column == c.Name })
	})
	if _, err := predicate.Bind(filter, others.Schema()); err != nil {
		return nil
	}
	return filter
}

// checkCellsAreCanonical reads the column twice, and fails at a cell that differs from its formatted value.
func (c lossyColumn) checkCellsAreCanonical(ctx context.Context) error {
	textType := connector.String
	if c.Type.Kind() == connector.KindArray {
		textType = connector.Array(connector.String)
	}
	nextCell, stop := parallel.Pull2(c.texts(ctx, textType))
	defer stop()
	for value, err := range c.texts(ctx, c.Type) {
		cell, cellErr, _ := nextCell()
		if err := cmp.Or(err, cellErr); err != nil {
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

// sameText compares a cell with its formatted value. In an array, only the elements that are text have quotes.
func sameText(cell, value string, t connector.Type) bool {
	if t.Kind() == connector.KindArray {
		return strings.ReplaceAll(cell, `"`, "") == strings.ReplaceAll(value, `"`, "")
	}
	return cell == value
}

// texts yields the column's values in a type, formatted, and nil for each NULL.
func (c lossyColumn) texts(ctx context.Context, as connector.Type) iter.Seq2[*string, error] {
	return func(yield func(*string, error) bool) {
		scan := c.source.scan
		scan.Columns = []string{c.Name}
		rows, err := c.source.run.Read(ctx, scan)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Release()
		err = connector.RequestTypes(rows, connector.TypeRequest{Column: c.Name, Type: as})
		for err == nil && rows.Next() {
			values := rows.RecordBatch().Column(0)
			var format render.Func
			format, err = render.Text(values)
			for row := 0; err == nil && row < values.Len(); row++ {
				var text *string
				if values.IsValid(row) {
					text = new(string(format(nil, row)))
				}
				if !yield(text, nil) {
					return
				}
			}
		}
		if err := cmp.Or(err, rows.Err()); err != nil {
			yield(nil, err)
		}
	}
}
