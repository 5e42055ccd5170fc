package meta

import "reflect"

// ConvertedType is the deprecated annotation that LogicalType replaced.
type ConvertedType int32

const convertedDecimal ConvertedType = 5

// Present is the value of an *Empty field that is set.
var Present = &Empty{}

// logicalTypeOfConverted maps each ConvertedType but DECIMAL to the LogicalType that means the same.
var logicalTypeOfConverted = [...]LogicalType{
	0:  {String: Present},
	1:  {Map: Present},
	2:  {Map: Present}, // MAP_KEY_VALUE, which some writers put in place of MAP
	3:  {List: Present},
	4:  {Enum: Present},
	6:  {Date: Present},
	7:  {Time: &TimeType{IsAdjustedToUTC: true, Unit: TimeUnit{Millis: Present}}},
	8:  {Time: &TimeType{IsAdjustedToUTC: true, Unit: TimeUnit{Micros: Present}}},
	9:  {Timestamp: &TimeType{IsAdjustedToUTC: true, Unit: TimeUnit{Millis: Present}}},
	10: {Timestamp: &TimeType{IsAdjustedToUTC: true, Unit: TimeUnit{Micros: Present}}},
	11: {Integer: &IntType{BitWidth: 8, IsSigned: false}},
	12: {Integer: &IntType{BitWidth: 16, IsSigned: false}},
	13: {Integer: &IntType{BitWidth: 32, IsSigned: false}},
	14: {Integer: &IntType{BitWidth: 64, IsSigned: false}},
	15: {Integer: &IntType{BitWidth: 8, IsSigned: true}},
	16: {Integer: &IntType{BitWidth: 16, IsSigned: true}},
	17: {Integer: &IntType{BitWidth: 32, IsSigned: true}},
	18: {Integer: &IntType{BitWidth: 64, IsSigned: true}},
	19: {JSON: Present},
}

// Annotation returns the logical type of e, from its LogicalType or else its ConvertedType. The
// result is zero if e has no annotation that this package knows.
func (e *SchemaElement) Annotation() LogicalType {
	hasKnownLogicalType := e.LogicalType != nil && *e.LogicalType != LogicalType{UnknownFields: e.LogicalType.UnknownFields}
	switch c := e.ConvertedType; {
	case hasKnownLogicalType:
		return *e.LogicalType
	case c == nil || *c < 0 || int(*c) >= len(logicalTypeOfConverted):
		return LogicalType{}
	case *c != convertedDecimal:
		return logicalTypeOfConverted[*c]
	case e.Scale == nil:
		return LogicalType{Decimal: &DecimalType{Scale: 0, Precision: e.Precision}}
	}
	return LogicalType{Decimal: &DecimalType{Scale: *e.Scale, Precision: e.Precision}}
}

// Annotate sets the LogicalType of e, and the ConvertedType that means the same. The converted
// types of times all mean UTC, but the specification requires them on local times too.
func (e *SchemaElement) Annotate(l LogicalType) {
	if l == (LogicalType{}) {
		return
	}
	e.LogicalType = &l
	if d := l.Decimal; d != nil {
		e.ConvertedType, e.Scale, e.Precision = new(convertedDecimal), &d.Scale, d.Precision
	}
	legacy := l
	if l.Time != nil {
		legacy.Time = &TimeType{IsAdjustedToUTC: true, Unit: l.Time.Unit}
	}
	if l.Timestamp != nil {
		legacy.Timestamp = &TimeType{IsAdjustedToUTC: true, Unit: l.Timestamp.Unit}
	}
	for c, meaning := range logicalTypeOfConverted {
		if reflect.DeepEqual(legacy, meaning) {
			e.ConvertedType = new(ConvertedType(c))
			return
		}
	}
}
