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

// Reparse implements [connector.Reparser]. It stops this stream, and starts the read again with
// the requested columns in their new types.
func (s *batchStream) Reparse(requests []connector.TypeRequest) (_ *arrow.Schema, _ connector.Batches, err error) {
	// Close this stream without calling onClose, since the new stream goes on using the table.
	wasOpen := false
	s.closeOnce.Do(func() {
		s.stopJobs()
		wasOpen = true
	})
	if !wasOpen {
		return nil, nil, context.Cause(s.jobsCtx)
	}
	defer func() {
		if err != nil { // There is no new stream to call it.
			s.args.onClose()
		}
	}()
	defer fault.Recover(connector.ErrParse, &err)

	args := s.args
	args.requests = slices.Concat(args.requests, requests)
	table, err := Reparse(args.ctx, args.table, args.requests)
	if err != nil {
		return nil, nil, args.requests.reclassifyError(err)
	}
	plan, err := planReparsedRead(args, table, s.schema)
	if err != nil {
		return nil, nil, err
	}
	restarted, err := startStream(args, table, plan)
	if err != nil {
		return nil, nil, err
	}
	return plan.output.schema, restarted, nil
}

// planReparsedRead plans a read of a reparsed table that returns the same columns as oldSchema.
// Each requested column is read from the field that was added for it, but keeps its own name.
func planReparsedRead(args readArgs, table Table, oldSchema *arrow.Schema) (*readPlan, error) {
	fields := oldSchema.Fields()
	wasInferred := inferred.Columns(oldSchema)
	var stillInferred []inferred.Column
	scan := args.scan
	scan.Columns = make([]string, len(fields))
	for i, field := range fields {
		if args.requests.has(field.Name) {
			scan.Columns[i] = ReparsedName(field.Name)
			continue
		}
		scan.Columns[i] = field.Name
		if column, ok := wasInferred[field.Name]; ok {
			stillInferred = append(stillInferred, column)
		}
	}
	plan, err := planRead(table.Layout(), scan, args.origin.Resource, args.opts.Allocator)
	if err != nil {
		return nil, err
	}
	for i := range fields {
		fields[i].Type = plan.output.schema.Field(i).Type
	}
	plan.output.schema = inferred.Mark(arrow.NewSchema(fields, nil), stillInferred)
	return plan, nil
}

// typeRequests are the types that the consumer of a read has asked for so far.
type typeRequests []connector.TypeRequest

func (requests typeRequests) has(column string) bool {
	return slices.ContainsFunc(requests, func(request connector.TypeRequest) bool { return request.Column == column })
}

// reclassifyError turns a parse error in a requested column into [connector.ErrInvalid]. The file
// is not malformed: it has a value that the consumer cannot accept.
func (requests typeRequests) reclassifyError(err error) error {
	if len(requests) == 0 {
		return err
	}
	parseErr, ok := errors.AsType[*connector.ParseError](err)
	if !ok {
		return err
	}
	for _, request := range requests {
		if request.Column == parseErr.Column && request.Type != connector.String {
			return connector.Errorf(connector.ErrInvalid, "%s", err.Error())
		}
	}
	return err
}

// dropOutdatedNotes returns notes without those on how the type of a requested column was inferred.
func (requests typeRequests) dropOutdatedNotes(notes []string) []string {
	for _, request := range requests {
		switch {
		case request.Type != connector.String:
			notes = inferred.WithoutTextNotes(notes, request.Column)
		case !request.Digits: // The column is now read as plain text, so no note on it still applies.
			subject := fmt.Sprintf("column %q ", request.Column)
			notes = slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return strings.Contains(note, subject) })
		}
	}
	return notes
}
