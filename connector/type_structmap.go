package connector

import (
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

// describeType describes a column of type t whose arrays have the Arrow type dt.
func describeType(t Type, dt arrow.DataType) *structmap.ColumnType {
	column := &structmap.ColumnType{
		Kind: structmap.Kind(kindNames[t.Kind()]), Name: t.String(), Arrow: dt, Precision: t.precision, Scale: t.scale,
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
