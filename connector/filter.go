package connector

import "fmt"

// A Filter is a condition on a row. It follows SQL's rules for NULL: a row is kept only if the
// condition is true, and a comparison with NULL is neither true nor false. A nil Filter is always
// true, even as a part of another Filter. An effect refuses a Filter with such a part.
//
// Build one with [Eq], [And] and similar functions, or with [ParseFilter]. Its String method returns
// text that ParseFilter reads back.
//
// A Filter is a tree of [Comparison], [Membership], [NullTest], [Match], [Conjunction],
// [Disjunction] and [Negation] values. A connector can walk it with a type switch, to push the
// filter down to its source.
type Filter interface {
	fmt.Stringer
	isFilter()
}

// An Op is a comparison operator. It is a bit set of the orderings for which it is true, so that
// OpLe is OpLt|OpEq.
type Op uint8

// The operators.
const (
	OpLt Op = 1 << iota
	OpEq
	OpGt

	OpLe = OpLt | OpEq
	OpGe = OpGt | OpEq
	OpNe = OpLt | OpGt
)

// mirrored returns the operator that has the same meaning with its operands swapped.
func (op Op) mirrored() Op {
	mirror := op & OpEq
	if op&OpLt != 0 {
		mirror |= OpGt
	}
	if op&OpGt != 0 {
		mirror |= OpLt
	}
	return mirror
}

// A Comparison compares a column with a value.
type Comparison struct {
	Column string
	Op     Op
	Value  Literal
}

// A Membership is true where a column equals one of the values.
type Membership struct {
	Column string
	Values []Literal
}

// A NullTest is true where a column is NULL.
type NullTest struct{ Column string }

// A Match is SQL's LIKE. In Pattern, % stands for any text and _ for one character.
type Match struct {
	Column     string
	Pattern    string
	Escape     rune // if it is not 0, the character that makes the next one literal
	IgnoreCase bool
}

// A Conjunction is true where all of its terms are. An empty one is TRUE.
type Conjunction []Filter

// A Disjunction is true where any of its terms is. An empty one is FALSE.
type Disjunction []Filter

// A Negation is true where its operand is false.
type Negation struct{ Operand Filter }

func (Comparison) isFilter()  {}
func (Membership) isFilter()  {}
func (NullTest) isFilter()    {}
func (Match) isFilter()       {}
func (Conjunction) isFilter() {}
func (Disjunction) isFilter() {}
func (Negation) isFilter()    {}
