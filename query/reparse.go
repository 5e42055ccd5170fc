package query

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/query/internal/lineage"
	"github.com/berthdata/berth/query/internal/nested"
	"github.com/berthdata/berth/query/internal/syntax"
)

// This file passes a consumer's request for the text of a result column on to the parsers of
// the sources that feed it. See [connector.RequestTypes].
//
// A source column that the query only passes along is read again as text. If the query also
// computes with it, text would change the meaning of the query. The program then goes on only
// if every cell is written just as its value is formatted.
//
// A request for a timestamp is passed on in the same way to a source that has a timezone, since
// only its parser applies that. If the query computes with the column, the program is refused.

// A lossyColumn is a column of a source whose inferred type does not keep the text of its cells,
// or does not apply the source's timezone.
type lossyColumn struct {
	source *source
	connector.Column
	id lineage.Column
}

// lossyColumns lists those of all sources that are not yet read as text.
func (p *Program) lossyColumns() (columns []lossyColumn) {
	for i, s := range p.sources {
		for _, c := range s.columns {
			if s.inferred[c.Name].Lossy || s.inferred[c.Name].Zoned {
				columns = append(columns, lossyColumn{s, c, lineage.Column{Table: syntax.SourceName(i), Name: c.Name}})
			}
		}
	}
	return columns
}

// isZoned reports whether parsing the column as a timestamp would place its cells in the
// source's timezone, where converting its values would place them in UTC.
func (c lossyColumn) isZoned() bool { return c.source.inferred[c.Name].Zoned }

func (c lossyColumn) timezoneError() error {
	return connector.Errorf(connector.ErrInvalid,
		"%s: column %q is wanted as a timestamp, but the query also needs it as the inferred type %s, which would ignore its timezone; "+
			"declare its type, as in read_csv(path, types = {'name': 'TIMESTAMPTZ'}) or the columns of its table",
		c.source, c.Name, c.Type)
}

// checkComputedDatetime refuses to take a computed datetime as UTC, if it may be made from a column whose cells are in another zone.
func (p *Program) checkComputedDatetime(lossy []lossyColumn) error {
	for _, c := range lossy {
		if c.isZoned() && c.Type != connector.String && c.mayBeRead() && (p.lineage == nil || p.lineage.Computed[c.id] || c.Type.IsNested()) {
			return c.timezoneError()
		}
	}
	return nil
}

func (c lossyColumn) mayBeRead() bool {
	return c.source.needed == nil || slices.Contains(c.source.needed, c.Name)
}

// trace finds the lineage of the result, if some column is lossy. It needs the empty tables that
// stand in for the sources.
func (p *Program) trace(ctx context.Context) error {
	if p.lineage, p.castToText = nil, nil; len(p.lossyColumns()) == 0 {
		return nil
	}
	plan, err := p.db.Text(ctx, "SELECT json_serialize_plan($1::VARCHAR, skip_null := true)::VARCHAR", p.parsed.SQL)
	traced, ok := lineage.Trace(plan)
	if p.castToText = traced.CastToText; ok {
		p.lineage = &traced
	}
	return err
}

// feeding returns those of the lossy columns whose values may be in a column of the result.
func (p *Program) feeding(lossy []lossyColumn, result *arrow.Schema, field int) (columns []lossyColumn) {
	resultType, _ := connector.NestedTypeOf(result.Field(field).Type)
	for _, c := range lossy {
		if c.Type.IsNested() && c.Type != resultType && !nested.HasFractions(resultType) {
			continue // The other fields of a struct keep their text.
		}
		if p.lineage == nil && mayHold(resultType, c.Type) && c.mayBeRead() ||
			p.lineage != nil && field < len(p.lineage.Outputs) && slices.Contains(p.lineage.Outputs[field], c.id) {
			columns = append(columns, c)
		}
	}
	return columns
}

// mayHold reports whether a result of one type may hold the values of a column of another,
// for all that the types tell. It stands in for the lineage of a plan that was not understood.
func mayHold(result, column connector.Type) bool {
	for result.Kind() == connector.KindArray {
		result = result.Elem()
	}
	for column.Kind() == connector.KindArray {
		column = column.Elem()
	}
	switch result.Kind() {
	case connector.KindFloat64, connector.KindDecimal: // The common type of several kinds of number.
		return column == connector.Int64 || column == connector.Float64 || column.Kind() == connector.KindDecimal
	case connector.KindDatetime, connector.KindTimestamp:
		return column == connector.Date || column.Kind() == connector.KindDatetime || column.Kind() == result.Kind()
	}
	return column.Kind() == result.Kind()
}

// markInferred records in the schema of a result which of its columns a lossy column feeds.
func (p *Program) markInferred(result *arrow.Schema) *arrow.Schema {
	lossy := p.lossyColumns()
	var columns []inferred.Column
	for i, field := range result.Fields() {
		feeding := p.feeding(lossy, result, i)
		isZoned := slices.ContainsFunc(feeding, lossyColumn.isZoned) || len(feeding) == 0 && mayLackZone(field) && p.checkComputedDatetime(lossy) != nil
		if len(feeding) > 0 || isZoned {
			isLossy := slices.ContainsFunc(feeding, func(c lossyColumn) bool { return c.Type != connector.String })
			columns = append(columns, inferred.Column{Name: field.Name, Lossy: isLossy, Zoned: isZoned})
		}
	}
	return inferred.Mark(result, columns)
}

// mayLackZone reports whether a field of the result would be taken as UTC on its way into a timestamp.
func mayLackZone(field arrow.Field) bool {
	t, _ := connector.TypeOf(field.Type) // A result has only types that map.
	return t.Kind() == connector.KindDatetime || t == connector.Date || t == connector.String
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
		at := slices.IndexFunc(requests, func(r connector.TypeRequest) bool { return r.Column == field.Name })
		feeding := s.feeding(lossy, result, i)
		if at >= 0 && wantsInstant(requests[at].Type) && len(feeding) == 0 && mayLackZone(field) {
			if err := s.checkComputedDatetime(lossy); err != nil {
				return nil, nil, err
			}
		}
		for _, c := range feeding {
			earlier, isWanted := wanted[c.id]
			switch {
			case at < 0 || !c.needsParserFor(requests[at].Type) || c.isBuiltIntoTypedFields(requests[at], field):
				wantedTyped[c.id] = true
			case isWanted && wantsInstant(earlier.Type) != wantsInstant(requests[at].Type):
				return nil, nil, c.timezoneError()
			case !isWanted || earlier.Digits && (requests[at].Exact || !requests[at].Digits):
				wanted[c.id] = c.requestFor(requests[at], field)
			}
		}
	}
	// Running the query again would call its tasks twice for some rows.
	mustStayTyped := func(c lineage.Column) bool { return wantedTyped[c] || len(s.parsed.Tasks) > 0 }
	if changed, err := s.reparseSources(s.ctx, wanted, mustStayTyped); err != nil {
		return nil, nil, err
	} else if changed {
		if err := s.run(); err != nil {
			return nil, nil, err
		}
	}
	return s.result.Schema, s, nil
}

// needsParserFor reports whether converting the column's values to a type may give a wrong result.
func (c lossyColumn) needsParserFor(t connector.Type) bool {
	return wantsText(t) && c.Type != connector.String || wantsInstant(t) && c.isZoned() || c.needsTimezone(t)
}

// needsTimezone reports whether the source's timezone applies to the column, or to a value inside it, in the wanted type.
func (c lossyColumn) needsTimezone(wanted connector.Type) bool {
	return c.isZoned() && nested.Retype(c.Type, wanted, becomesInstant) != c.Type
}

func becomesInstant(scalar, wanted connector.Type) bool {
	return wantsInstant(wanted) && !wantsInstant(scalar)
}

func wantsInstant(t connector.Type) bool { return t.Kind() == connector.KindTimestamp }

// wantsText tells whether t is text, or may have text inside.
func wantsText(t connector.Type) bool {
	if t.Kind() == connector.KindArray {
		return wantsText(t.Elem())
	}
	return t == connector.String || t == connector.JSON || t.IsNested()
}

// isBuiltIntoTypedFields tells whether the query builds a struct of the column, and no field of that is turned into text.
func (c lossyColumn) isBuiltIntoTypedFields(request connector.TypeRequest, result arrow.Field) bool {
	resultType, _ := connector.NestedTypeOf(result.Type)
	asText := func(_, wanted connector.Type) bool { return wanted == connector.String }
	return request.Type.IsNested() && resultType.IsNested() && resultType != c.Type && nested.Retype(resultType, request.Type, asText) == resultType
}

// requestFor turns a request for a field of the result into one for a column that feeds it. Where
// a struct is taken apart or built, it is not known which value goes where, so all are wanted as text.
func (c lossyColumn) requestFor(request connector.TypeRequest, result arrow.Field) connector.TypeRequest {
	resultType, _ := connector.NestedTypeOf(result.Type)
	if resultType != c.Type && (c.Type.IsNested() || request.Type.IsNested()) {
		request.Type = connector.String
	}
	return request
}

// matchSetOperations reads as text the columns that a UNION or its like joins to strings,
// and as timestamps those with a timezone that it joins to timestamps.
func (p *Program) matchSetOperations(ctx context.Context) error {
	wanted := map[lineage.Column]connector.TypeRequest{}
	var inResult []lineage.Column
	if p.lineage != nil {
		inResult = slices.Concat(p.lineage.Outputs...)
	}
	for _, c := range p.lossyColumns() {
		if slices.Contains(p.castToText, c.id) && c.needsParserFor(connector.String) {
			wanted[c.id] = connector.TypeRequest{Type: connector.String}
		} else if p.lineage != nil && slices.Contains(p.lineage.CastToInstant, c.id) && c.needsParserFor(connector.Timestamp) {
			wanted[c.id] = connector.TypeRequest{Type: connector.Timestamp}
		}
	}
	_, err := p.reparseSources(ctx, wanted, func(c lineage.Column) bool { return !wantsInstant(wanted[c].Type) && slices.Contains(inResult, c) })
	return err
}

// reparseSources makes the sources give the wanted columns in the wanted types, and reports whether any does.
// If so, the program is compiled again and its earlier result is closed.
func (p *Program) reparseSources(ctx context.Context, wanted map[lineage.Column]connector.TypeRequest, mustStayTyped func(lineage.Column) bool) (changed bool, err error) {
	for _, c := range p.lossyColumns() {
		request, isWanted := wanted[c.id]
		if isWanted && c.Type.IsNested() {
			request.Type = nested.Retype(c.Type, request.Type, func(field, wanted connector.Type) bool {
				return nested.FractionAsText(field, wanted) || c.isZoned() && becomesInstant(field, wanted)
			})
			isWanted = request.Type != c.Type
		}
		switch request.Column = c.Name; {
		case !isWanted:
		case p.lineage != nil && !p.lineage.Computed[c.id] && !mustStayTyped(c.id):
			if wantsInstant(request.Type) && c.Type.Kind() == connector.KindDatetime && request.Type.Scale() == 0 {
				request.Type = request.Type.WithDigits(c.Type.Scale())
			}
			c.source.request(request)
			changed = true
		case wantsInstant(request.Type), c.needsTimezone(request.Type):
			return false, c.timezoneError()
		case !request.Digits || request.Exact: // A number is the same number, whatever its digits.
			if err := c.checkCellsAreCanonical(ctx, request); err != nil {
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
// Of a struct, it compares the fields that are strings in the wanted type.
func (c lossyColumn) checkCellsAreCanonical(ctx context.Context, wanted connector.TypeRequest) error {
	textType := connector.String
	if c.Type.IsNested() {
		textType = wanted.Type
	} else if c.Type.Kind() == connector.KindArray {
		textType = connector.Array(connector.String)
	}
	nextCell, stop := parallel.Pull2(c.texts(ctx, connector.TypeRequest{Column: c.Name, Type: textType, Digits: wanted.Digits}))
	defer stop()
	for value, err := range c.texts(ctx, connector.TypeRequest{Column: c.Name, Type: c.Type}) {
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

// sameText compares a cell with its formatted value. In an array or a struct, only the values that are text have quotes.
func sameText(cell, value string, t connector.Type) bool {
	if t.Kind() == connector.KindArray || t.IsNested() {
		return strings.ReplaceAll(cell, `"`, "") == strings.ReplaceAll(value, `"`, "")
	}
	return cell == value
}

// texts yields the column's values in a type, formatted, and nil for each NULL.
func (c lossyColumn) texts(ctx context.Context, request connector.TypeRequest) iter.Seq2[*string, error] {
	return func(yield func(*string, error) bool) {
		scan := c.source.scan
		scan.Columns = []string{c.Name}
		rows, err := c.source.run.Read(ctx, scan)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Release()
		err = connector.RequestTypes(rows, request)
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
