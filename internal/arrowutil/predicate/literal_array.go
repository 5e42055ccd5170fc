package predicate

import (
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// LiteralArray returns an array of one string, or of bytes, that converts to the value of type typ which a filter
// on the named column finds equal to a literal. It fails with a [*column.ValueError] if there is no such value.
// A filter cannot compare JSON and
// arrays, so their literal is JSON text. The literal must not be NULL.
func LiteralArray(name string, typ connector.Type, value connector.Literal) (arrow.Array, error) {
	text := value.Text
	if kind := typ.Kind(); kind != connector.KindJSON && kind != connector.KindArray {
		schema := connector.Columns{{Name: name, Type: typ}}.Schema()
		if _, err := Bind(connector.Eq(name, value), schema); err != nil {
			return nil, err
		}
		nearest, comparison := Nearest(typ, value)
		if comparison != connector.OpEq {
			return nil, &column.ValueError{Value: value.Text, Reason: "it does not fit " + typ.String(), Remedy: column.RoundingRemedy(value.Text, typ.Arrow())}
		}
		text = nearest
	}
	b := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	b.AppendString(text)
	if typ == connector.Bytes {
		return b.NewArray(), nil
	}
	return column.Convert(memory.DefaultAllocator, b.NewArray(), arrow.BinaryTypes.String)
}

// WidenFloat32 prepares a literal for a column of the type typ whose values are stored in the type stored. If the
// column holds float32s and one of them prints as the literal, like 0.7, it returns the literal of exactly that
// float32. It returns any other literal as it is, as it does a whole number, which may be an identifier.
func WidenFloat32(value connector.Literal, typ connector.Type, stored arrow.DataType) connector.Literal {
	if typ != connector.Float64 || stored.ID() != arrow.FLOAT32 || value.Kind != connector.KindDecimal {
		return value
	}
	narrow, err := strconv.ParseFloat(value.Text, 32)
	if err != nil || narrow == math.Trunc(narrow) {
		return value
	}
	given, isNumber := new(big.Rat).SetString(value.Text)
	printed, isFinite := new(big.Rat).SetString(strconv.FormatFloat(narrow, 'g', -1, 32))
	if !isNumber || !isFinite || given.Cmp(printed) != 0 {
		return value
	}
	return connector.LiteralOf(narrow)
}
