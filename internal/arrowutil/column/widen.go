package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// Wider returns a type that holds every value of both, or nil.
func Wider(a, b arrow.DataType) arrow.DataType {
	if arrow.TypeEqual(a, b) {
		return a
	}
	x, errX := connector.TypeOf(a)
	y, errY := connector.TypeOf(b)
	if errX != nil || errY != nil {
		return widerDuration(a, b)
	}
	if both := widerType(x, y); both.Kind() != 0 {
		return both.Arrow()
	}
	return nil
}

// widerDuration returns the type with the finer unit, of two durations or lists of them, or nil.
func widerDuration(a, b arrow.DataType) arrow.DataType {
	if a.ID() == arrow.DURATION && b.ID() == arrow.DURATION {
		if unitOf(a) < unitOf(b) {
			return a
		}
		return b
	}
	if a.ID() == arrow.LIST && b.ID() == arrow.LIST {
		if elem := widerDuration(a.(*arrow.ListType).Elem(), b.(*arrow.ListType).Elem()); elem != nil {
			return arrow.ListOf(elem)
		}
	}
	return nil
}

// widerType is [Wider] for column types. It returns the zero Type if none holds both.
func widerType(x, y connector.Type) connector.Type {
	const int64Digits = 19
	if x.Kind() > y.Kind() {
		x, y = y, x
	}
	switch kind := y.Kind(); {
	case x == y:
		return x
	case x == connector.Int64 && kind == connector.KindDecimal:
		return widerType(connector.Decimal(int64Digits, 0), y)
	case x == connector.Date && kind == connector.KindDatetime:
		return y
	case x.Kind() != kind:
		return connector.Type{}
	case kind == connector.KindDecimal:
		scale := max(x.Scale(), y.Scale())
		wholeDigits := max(x.Precision()-x.Scale(), y.Precision()-y.Scale())
		return connector.Decimal(min(wholeDigits+scale, connector.MaxPrecision), scale)
	case kind == connector.KindArray:
		if elem := widerType(x.Elem(), y.Elem()); elem.Kind() != 0 {
			return connector.Array(elem)
		}
	default: // Only their digits of a second can differ.
		return x.WithDigits(max(x.Scale(), y.Scale()))
	}
	return connector.Type{}
}

// WiderValues is like [Wider], but also widens integers and floats to floats, as inference does within one text
// file. An integer that a float cannot hold then fails the read.
func WiderValues(a, b arrow.DataType) arrow.DataType {
	if arrow.IsFloating(a.ID()) {
		a, b = b, a
	}
	if arrow.IsInteger(a.ID()) && arrow.IsFloating(b.ID()) {
		return arrow.PrimitiveTypes.Float64
	}
	return Wider(a, b)
}

// WiderInferred is [WiderValues] for two inferred types. If no other type holds both, it returns one that keeps the original text.
func WiderInferred(a, b arrow.DataType) arrow.DataType {
	if both := WiderValues(a, b); both != nil {
		return both
	}
	if arrow.IsNested(a.ID()) || arrow.IsNested(b.ID()) || a.ID() == arrow.EXTENSION || b.ID() == arrow.EXTENSION {
		return connector.JSON.Arrow()
	}
	return arrow.BinaryTypes.String
}
