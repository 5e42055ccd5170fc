package predicate

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// never matches no row. That is the result of a comparison with NULL, and of its negation.
var never node = junction{}

// bind returns the node for f, or for NOT f if negated is set.
func (p *Predicate) bind(f connector.Filter, negated bool, schema *arrow.Schema) (node, error) {
	switch f := f.(type) {
	case nil:
		return junction{all: !negated}, nil
	case connector.Negation:
		return p.bind(f.Operand, !negated, schema)
	case connector.Conjunction:
		return p.bindTerms(f, !negated, negated, schema)
	case connector.Disjunction:
		return p.bindTerms(f, negated, negated, schema)
	case connector.NullTest:
		columnIndex, err := p.addColumn(schema, f.Column)
		return nullTest{columnIndex, negated}, err
	case connector.Comparison:
		if f.Op == 0 || f.Op > connector.OpGe {
			return nil, connector.Errorf(connector.ErrInvalid, "%s: no such operator", f)
		}
		return p.bindValues(schema, f.Column, func(tests testBuilder, columnIndex int) (node, error) {
			return tests.comparison(columnIndex, f, negated)
		})
	case connector.Membership:
		return p.bindValues(schema, f.Column, func(tests testBuilder, columnIndex int) (node, error) {
			return tests.membership(columnIndex, f, negated)
		})
	case connector.Match:
		return p.bindValues(schema, f.Column, func(tests testBuilder, columnIndex int) (node, error) {
			return bindMatch(tests, columnIndex, f, negated)
		})
	}
	return nil, connector.Errorf(connector.ErrInvalid, "%T is not a kind of filter; use the value in place of a pointer", f)
}

// bindTerms binds an AND if all is set, and otherwise an OR. The caller has applied De Morgan's laws to all.
func (p *Predicate) bindTerms(terms []connector.Filter, all, negated bool, schema *arrow.Schema) (_ node, err error) {
	j := junction{all, make([]node, len(terms))}
	for i, term := range terms {
		if j.terms[i], err = p.bind(term, negated, schema); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// bindValues binds a test of a column's values. build makes the node.
func (p *Predicate) bindValues(schema *arrow.Schema, name string, build func(testBuilder, int) (node, error)) (node, error) {
	columnIndex, err := p.addColumn(schema, name)
	if err != nil {
		return nil, err
	}
	t, err := connector.TypeOf(p.types[columnIndex])
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	tests := testBuilderOf(t)
	if tests == nil {
		return nil, connector.Errorf(connector.ErrInvalid, "column %q is %s, which only IS NULL and IS NOT NULL can test", name, t)
	}
	n, err := build(tests, columnIndex)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "column %q is %s: %v", name, t, err)
	}
	return n, nil
}

// addColumn returns the index of a column in p.fields, and adds it if it is not there yet.
func (p *Predicate) addColumn(schema *arrow.Schema, name string) (int, error) {
	field, err := column.Find(schema, name)
	if err != nil {
		return 0, err
	}
	if columnIndex := slices.Index(p.fields, field); columnIndex >= 0 {
		return columnIndex, nil
	}
	dt := schema.Field(field).Type
	if t, err := connector.TypeOf(dt); err == nil && (testBuilderOf(t) != nil || dt.ID() == arrow.DICTIONARY) {
		dt = t.Arrow()
	}
	p.fields, p.types = append(p.fields, field), append(p.types, dt)
	return len(p.fields) - 1, nil
}
