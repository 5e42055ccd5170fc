package meta

import "reflect"

// Converted is the annotation that preceded Logical.
type Converted int32

const convertedDecimal Converted = 5

// Set is the value of an *Empty that is present.
var Set = &Empty{}

var meanings = [...]Logical{
	0:  {String: Set},
	1:  {Map: Set},
	2:  {Map: Set}, // MAP_KEY_VALUE, which some writers put in place of MAP
	3:  {List: Set},
	4:  {Enum: Set},
	6:  {Date: Set},
	7:  {Time: &Time{true, Unit{Millis: Set}}},
	8:  {Time: &Time{true, Unit{Micros: Set}}},
	9:  {Timestamp: &Time{true, Unit{Millis: Set}}},
	10: {Timestamp: &Time{true, Unit{Micros: Set}}},
	11: {Integer: &Integer{8, false}},
	12: {Integer: &Integer{16, false}},
	13: {Integer: &Integer{32, false}},
	14: {Integer: &Integer{64, false}},
	15: {Integer: &Integer{8, true}},
	16: {Integer: &Integer{16, true}},
	17: {Integer: &Integer{32, true}},
	18: {Integer: &Integer{64, true}},
	19: {JSON: Set},
}

// Meaning returns the logical type of e from whichever annotation it has. It is
// zero if there is none that this package knows.
func (e *Element) Meaning() Logical {
	switch c := e.Converted; {
	case e.Logical != nil && *e.Logical != Logical{Rest: e.Logical.Rest}:
		return *e.Logical
	case c == nil || *c < 0 || int(*c) >= len(meanings):
		return Logical{}
	case *c != convertedDecimal:
		return meanings[*c]
	case e.Scale == nil:
		return Logical{Decimal: &Decimal{0, e.Precision}}
	}
	return Logical{Decimal: &Decimal{*e.Scale, e.Precision}}
}

// Annotate gives e a logical type, and the older annotation that means the same. The older
// annotations of times all mean UTC, but the specification requires them on local times too.
func (e *Element) Annotate(l Logical) {
	if l == (Logical{}) {
		return
	}
	e.Logical = &l
	if d := l.Decimal; d != nil {
		e.Converted, e.Scale, e.Precision = new(convertedDecimal), &d.Scale, d.Precision
	}
	legacy := l
	if l.Time != nil {
		legacy.Time = &Time{true, l.Time.Unit}
	}
	if l.Timestamp != nil {
		legacy.Timestamp = &Time{true, l.Timestamp.Unit}
	}
	for c, meaning := range meanings {
		if reflect.DeepEqual(legacy, meaning) {
			e.Converted = new(Converted(c))
			return
		}
	}
}
