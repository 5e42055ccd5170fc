package formats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A Reparser is a [Table] whose columns are parsed from text, and so can be parsed in the
// types that a consumer requests.
type Reparser interface {
	// Reparse returns the table with one more field for each request, named by [ReparsedName].
	// The table's own fields stay as they are, so that a filter means what it did. A request
	// for a column that the table lacks is ignored.
	Reparse(ctx context.Context, requests []connector.TypeRequest) (Table, error)
}

// ReparsedName returns the name of the field that [Reparser.Reparse] adds for a column.
func ReparsedName(column string) string { return column + "\x00reparsed" }

// Reparse calls the method of a table that is a [Reparser]. It returns any other table as it
// is, provided that the table has none of the requested columns.
func Reparse(ctx context.Context, table Table, requests []connector.TypeRequest) (Table, error) {
	if reparser, ok := table.(Reparser); ok {
		return reparser.Reparse(ctx, requests)
	}
	for _, request := range requests {
		if table.Layout().Schema.HasField(request.Column) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"column %q is wanted as %s, but some of its files carry a type for it and others are text; declare its type in the columns of the source",
				request.Column, request.Type)
		}
	}
	return table, nil
}

// Reparsing returns a format that opens a file as format does, and then calls [Reparse].
func Reparsing(format Format, requests []connector.TypeRequest) Format {
	return &reparsingFormat{format, requests}
}

type reparsingFormat struct {
	Format
	requests []connector.TypeRequest
}

func (f *reparsingFormat) Open(ctx context.Context, in Input) (Table, error) {
	table, err := f.Format.Open(ctx, in)
	if err != nil {
		return nil, err
	}
	return Reparse(ctx, table, f.requests)
}

// Reparse implements [connector.Reparser].
func (r *reading) Reparse(requests []connector.TypeRequest) (_ *arrow.Schema, _ connector.Batches, err error) {
	stopped := false
	r.closed.Do(func() { // The new reading takes over the duty to call onClose.
		r.stopWork()
		stopped = true
	})
	if !stopped {
		return nil, nil, context.Cause(r.ctx)
	}
	defer func() {
		if err != nil {
			r.onClose()
		}
	}()
	defer fault.Recover(connector.ErrParse, &err)
	spec := r.readSpec
	spec.requests = slices.Concat(spec.requests, requests)
	table, err := Reparse(spec.callerCtx, spec.table, spec.requests)
	if err != nil {
		return nil, nil, spec.blameRequest(err)
	}
	p, err := spec.planReparsed(table, r.schema)
	if err != nil {
		return nil, nil, err
	}
	next, err := spec.start(table, p)
	if err != nil {
		return nil, nil, err
	}
	return p.out.schema, next, nil
}

// planReparsed plans a scan of a reparsed table that returns the columns of current, taking
// each requested one from the field that was added for it.
func (s *readSpec) planReparsed(table Table, current *arrow.Schema) (*plan, error) {
	scan, fields, wasInferred := s.scan, current.Fields(), inferred.Columns(current)
	scan.Columns = make([]string, len(fields))
	var stillInferred []inferred.Column
	for i, field := range fields {
		scan.Columns[i] = field.Name
		if s.isRequested(field.Name) {
			scan.Columns[i] = ReparsedName(field.Name)
		} else if column, ok := wasInferred[field.Name]; ok {
			stillInferred = append(stillInferred, column)
		}
	}
	p, err := newPlan(table.Layout(), scan, s.name, s.opts.Allocator)
	if err != nil {
		return nil, err
	}
	for i := range fields {
		fields[i].Type = p.out.schema.Field(i).Type
	}
	p.out.schema = inferred.Mark(arrow.NewSchema(fields, nil), stillInferred)
	return p, nil
}

func (s *readSpec) isRequested(column string) bool {
	return slices.ContainsFunc(s.requests, func(request connector.TypeRequest) bool { return request.Column == column })
}

// blameRequest turns the error for a cell that does not fit a requested type into
// [connector.ErrInvalid]. The file is sound, and it is the consumer that cannot take the value.
func (s *readSpec) blameRequest(err error) error {
	if len(s.requests) == 0 {
		return err
	}
	misfit, ok := errors.AsType[*connector.ParseError](err)
	if ok && slices.ContainsFunc(s.requests, func(r connector.TypeRequest) bool { return r.Column == misfit.Column && r.Type != connector.String }) {
		return connector.Errorf(connector.ErrInvalid, "%s", err.Error())
	}
	return err
}

// withoutOutdated drops the notes on how the type of a requested column was inferred.
func (s *readSpec) withoutOutdated(notes []string) []string {
	for _, request := range s.requests {
		if !request.Digits && request.Type == connector.String {
			about := fmt.Sprintf("column %q ", request.Column)
			notes = slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return strings.Contains(note, about) })
		} else if request.Type != connector.String {
			notes = inferred.WithoutTextNotes(notes, request.Column)
		}
	}
	return notes
}

// markInferred records in the schema of the plan's rows which columns have an inferred type.
func (p *plan) markInferred(layout Layout) {
	var columns []inferred.Column
	for i, at := range p.out.columns {
		if !layout.IsInferred(p.request.Fields[at]) {
			continue
		}
		field := p.out.schema.Field(i)
		isPlainInteger := field.Type.ID() == arrow.INT64 && layout.Options.DecimalMark[field.Name] == "" // Grouped digits have a mark.
		isZoned := layout.Options.Timezone != "" && layout.Options.Timezone != "UTC" && lacksOffset(field.Type)
		columns = append(columns, inferred.Column{Name: field.Name, Lossy: field.Type.ID() != arrow.STRING && !isPlainInteger, Zoned: isZoned})
	}
	p.out.schema = inferred.Mark(p.out.schema, columns)
}

// IsInferred reports whether the type of a field of the schema is inferred from text.
func (l *Layout) IsInferred(field int) bool {
	return field < len(l.Evidence) && l.Evidence[field].Inferred || field < len(l.InferredFields) && l.InferredFields[field]
}

// lacksOffset reports whether values of a type can be converted to timestamps, and may have no offset.
func lacksOffset(dt arrow.DataType) bool {
	if container, ok := dt.(arrow.NestedType); ok {
		return slices.ContainsFunc(container.Fields(), func(field arrow.Field) bool { return lacksOffset(field.Type) })
	}
	timestamp, ok := dt.(*arrow.TimestampType)
	return ok && timestamp.TimeZone == "" || dt.ID() == arrow.DATE32 || dt.ID() == arrow.STRING
}
