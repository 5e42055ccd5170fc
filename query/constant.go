package query

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
)

// plainNumber matches a number that is not a code such as 007, and that any parser reads in the same way.
var plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d+)$`)

// convertConstant returns a constant of SET as a literal for a column, and as an array of one value on the
// Go heap. It converts the constant as INSERT would, and fails if that would change it.
//
// The array is nil if the constant has to be passed as a column of rows. That is so if no literal
// has the column's type, or if the connector must judge the conversion, as it must that of a code.
func convertConstant(constant connector.Literal, to connector.Column) (connector.Literal, arrow.Array, error) {
	if constant == (connector.Literal{}) {
		return constant, column.Nulls(memory.DefaultAllocator, to.Type.Arrow(), 1), nil
	}
	kind, text := literalKind(to.Type), constant.Text
	if kind == 0 || constant.Kind != kind && constant.Kind != connector.KindString {
		return constant, nil, nil
	}
	if constant.Kind == connector.KindTimestamp && to.Type.Kind() == connector.KindDatetime {
		text = strings.TrimSuffix(text, "Z") // The session's time zone is UTC.
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.Append(text)
	value, err := column.Convert(memory.DefaultAllocator, builder.NewArray(), to.Type.Arrow())
	if err != nil {
		if constant.Kind == kind {
			return constant, nil, fmt.Errorf("%w; Berth does not round, so use round, date_trunc or a cast", withColumn(err, to.Name))
		}
		return constant, nil, withColumn(err, to.Name)
	}
	if kind == connector.KindDecimal {
		floats, isFloat := value.(*array.Float64)
		isNegativeZero := isFloat && floats.Value(0) == 0 && text[0] == '-' // A literal need not keep that sign.
		if isNegativeZero || !plainNumber.MatchString(text) {
			return constant, nil, nil
		}
		return connector.Literal{Kind: kind, Text: text}, value, nil
	}
	format, err := render.Text(value)
	if err != nil {
		return constant, nil, err
	}
	return connector.Literal{Kind: kind, Text: string(format(nil, 0))}, value, nil
}

// literalKind returns the kind of literal that expresses the values of a type, or 0 if there is none.
func literalKind(t connector.Type) connector.Kind {
	switch kind := t.Kind(); kind {
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal:
		return connector.KindDecimal
	case connector.KindDatetime:
		return connector.KindTimestamp
	case connector.KindString, connector.KindBool, connector.KindDate, connector.KindTime, connector.KindTimestamp:
		return kind
	}
	return 0
}
