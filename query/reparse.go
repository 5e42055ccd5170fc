package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/lineage"
)

// This file passes a request for the type of a result column on to the parsers of the
// sources that feed the column. See [connector.RequestTypes].
//
// Suppose that a CSV column is inferred as a float, and the consumer wants a string. Formatting
// the float would turn the cell 1.10 into 1.1. If the query only passes the column through,
// the source is read again with that column as text. If the query also computes with it, text
// would change the query's meaning. The program then continues only if every cell is already
// written exactly as its value is formatted.
//
// A request for a timestamp is passed on in the same way to a source that has a timezone,
// because only the parser applies that timezone. If the query computes with such a column,
// the program is refused.

// sourceRequests are the types in which lossy source columns are wanted.
type sourceRequests struct {
	types map[lineage.Column]connector.TypeRequest

	// keepType marks the columns that are also needed in their inferred type.
	keepType map[lineage.Column]bool
}

func newSourceRequests() sourceRequests {
	return sourceRequests{types: map[lineage.Column]connector.TypeRequest{}, keepType: map[lineage.Column]bool{}}
}

func indexOfRequest(requests []connector.TypeRequest, column string) int {
	return slices.IndexFunc(requests, func(request connector.TypeRequest) bool { return request.Column == column })
}

// requestsFromResult translates requests for result columns into requests for source columns.
func (l queryLineage) requestsFromResult(result *arrow.Schema, requests []connector.TypeRequest) (sourceRequests, error) {
	wanted, lossy := newSourceRequests(), l.lossyColumns()
	for i, field := range result.Fields() {
		inputs := l.inputsOf(lossy, result, i)
		requestIndex := indexOfRequest(requests, field.Name)
		if requestIndex < 0 {
			for _, column := range inputs {
				wanted.keepType[column.id] = true
			}
			continue
		}
		request := requests[requestIndex]
		if isTimestamp(request.Type) && len(inputs) == 0 && mayLackZone(field) {
			if column, found := l.computedZonedColumn(lossy); found {
				return wanted, column.timezoneError()
			}
		}
		for _, column := range inputs {
			if err := wanted.add(column, request, field); err != nil {
				return wanted, err
			}
		}
	}
	return wanted, nil
}

// add records what a request for a result field means for one column that feeds the field.
func (r sourceRequests) add(column lossyColumn, request connector.TypeRequest, field arrow.Field) error {
	earlier, hasEarlier := r.types[column.id]
	isStricter := earlier.Digits && (request.Exact || !request.Digits)
	switch {
	case !column.needsParserFor(request.Type) || column.isBuiltIntoTypedFields(request, field):
		r.keepType[column.id] = true
	case hasEarlier && isTimestamp(earlier.Type) != isTimestamp(request.Type):
		return column.timezoneError()
	case !hasEarlier || isStricter:
		r.types[column.id] = column.requestFor(request, field)
	}
	return nil
}

// requestsFromSetOperations returns the requests that the query itself implies. A column that
// UNION, EXCEPT or INTERSECT combines with strings is wanted as text. One that has a timezone
// and is combined with timestamps is wanted as a timestamp.
func (l queryLineage) requestsFromSetOperations() sourceRequests {
	var inResult, castToTimestamp []lineage.Column
	if l.traced != nil {
		inResult, castToTimestamp = slices.Concat(l.traced.Outputs...), l.traced.CastToTimestamp
	}
	wanted := newSourceRequests()
	for _, column := range l.lossyColumns() {
		switch {
		case slices.Contains(l.castToText, column.id) && column.needsParserFor(connector.String):
			wanted.types[column.id] = connector.TypeRequest{Type: connector.String}
			wanted.keepType[column.id] = slices.Contains(inResult, column.id)
		case slices.Contains(castToTimestamp, column.id) && column.needsParserFor(connector.Timestamp):
			wanted.types[column.id] = connector.TypeRequest{Type: connector.Timestamp}
		}
	}
	return wanted
}

// applyRequests changes the type of each wanted column that the query only passes through,
// and reports whether it changed any. For the other wanted columns, it fails unless converting
// their values is known to give the same result as parsing their cells.
//
// It calls stopQuery before it changes a source, because a running query reads its sources on
// other goroutines.
func (l queryLineage) applyRequests(ctx context.Context, wanted sourceRequests, stopQuery func()) (changed bool, _ error) {
	for _, column := range l.lossyColumns() {
		request, isWanted := wanted.types[column.id]
		if !isWanted {
			continue
		}
		request.Column = column.Name
		if column.Type.IsNested() {
			request.Type = column.withLossyFieldsAs(request.Type)
			if request.Type == column.Type {
				continue
			}
		}
		switch {
		case !l.mayComputeWith(column) && !wanted.keepType[column.id]:
			if isTimestamp(request.Type) && column.Type.Kind() == connector.KindDatetime && request.Type.Scale() == 0 {
				request.Type = request.Type.WithDigits(column.Type.Scale()) // Keep the fractional seconds.
			}
			stopQuery()
			column.source.requestType(request)
			changed = true
		case isTimestamp(request.Type), column.needsTimezone(request.Type):
			return false, column.timezoneError()
		case request.Digits && !request.Exact:
			// The consumer wants a number, which is the same however its digits were written.
		default:
			if err := column.checkCellsAreCanonical(ctx, request); err != nil {
				return false, err
			}
		}
	}
	return changed, nil
}
