package predicate

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// LiteralArray returns an array of one string, or of bytes, that converts to the value of type typ which a filter
// on the named column finds equal to a literal. It fails if there is no such value. A filter cannot compare JSON and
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
			return nil, connector.Errorf(connector.ErrInvalid, "it does not fit %s", typ)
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
