package query

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// textColumns lists the columns of all sources that are inferred to be strings.
func (l queryLineage) textColumns() []lossyColumn {
	return l.inferredColumns(func(t connector.Type, _ inferred.Column) bool { return t == connector.String })
}

// checkTextAsNumbers refuses to pass a text column on to a consumer that wants numbers, if the column's parser
// cannot tell which decimal mark it has. The consumer would convert 1.500 to 1.5, although it may mean 1500.
//
// The parser says so when it starts, so no row is read. The query may well filter out the cells that are not numbers.
func (l queryLineage) checkTextAsNumbers(ctx context.Context, result *arrow.Schema, requests []connector.TypeRequest) error {
	text := l.textColumns()
	for i, field := range result.Fields() {
		at := indexOfRequest(requests, field.Name)
		if at < 0 || !isNumber(requests[at].Type) {
			continue
		}
		for _, column := range l.inputsOf(text, result, i) {
			request := requests[at]
			request.Column = column.Name
			rows, err := column.readAs(ctx, request)
			if err != nil {
				return column.source.advice.RewordError(err)
			}
			rows.Release()
		}
	}
	return nil
}

func isNumber(t connector.Type) bool {
	return t == connector.Int64 || t == connector.Float64 || t.Kind() == connector.KindDecimal
}
