package connector

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/structmap"
)

// typeSystem describes each [Type] to package structmap, which cannot import this package.
type typeSystem struct{}

func (typeSystem) Parse(name string) (*structmap.ColumnType, error) {
	t, err := ParseType(name)
	if err != nil {
		return nil, err
	}
	return describeType(t, t.Arrow()), nil
}

func (typeSystem) Describe(dt arrow.DataType) *structmap.ColumnType {
	t, err := TypeOf(dt)
	if err != nil {
		return &structmap.ColumnType{Name: dt.String(), Arrow: dt}
	}
	return describeType(t, dt)
}

// goTypes has the Go type of each kind of column in a row that is a map[string]any or a []any. See [Rows].
var goTypes = map[Kind]reflect.Type{
	KindString:     reflect.TypeFor[string](),
	KindInt64:      reflect.TypeFor[int64](),
	KindFloat64:    reflect.TypeFor[float64](),
	KindDecimal:    reflect.TypeFor[json.Number](),
	KindBool:       reflect.TypeFor[bool](),
	KindDate:       reflect.TypeFor[string](),
	KindTime:       reflect.TypeFor[string](),
	KindTimestamp:  reflect.TypeFor[time.Time](),
	KindDatetime:   reflect.TypeFor[string](),
	KindBytes:      reflect.TypeFor[[]byte](),
	KindJSON:       reflect.TypeFor[json.RawMessage](),
	KindArray:      reflect.TypeFor[[]any](),
	KindContentRef: reflect.TypeFor[ContentRef](),
	KindStruct:     reflect.TypeFor[json.RawMessage](),
	KindMap:        reflect.TypeFor[json.RawMessage](),
}

// describeType describes a column of type t whose arrays have the Arrow type dt.
func describeType(t Type, dt arrow.DataType) *structmap.ColumnType {
	column := &structmap.ColumnType{
		Kind: structmap.Kind(kindNames[t.Kind()]), Name: t.String(), Arrow: dt, Precision: t.precision, Scale: t.scale,
		GoType: goTypes[t.Kind()],
	}
	if t.Kind() != KindArray {
		return column
	}
	if list, ok := dt.(arrow.ListLikeType); ok {
		column.Elem = describeType(t.Elem(), list.Elem())
	} else { // The lists are inside a dictionary or an extension type.
		column.Elem = describeType(t.Elem(), t.Elem().Arrow())
	}
	return column
}
