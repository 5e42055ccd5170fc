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

// bind returns the node for f, or if not is set for its negation.
func (p *Predicate) bind(f connector.Filter, not bool, schema *arrow.Schema) (node, error) {
	switch f := f.(type) {
	case nil:
		return junction{all: !not}, nil
	case connector.Negation:
		return p.bind(f.Operand, !not, schema)
	case connector.Conjunction:
		return p.bindTerms(f, !not, not, schema)
	case connector.Disjunction:
		return p.bindTerms(f, not, not, schema)
	case connector.NullTest:
		place, err := p.use(schema, f.Column)
		return nullTest{place, not}, err
	case connector.Comparison:
		if f.Op == 0 || f.Op > connector.OpGe {
			return nil, connector.Errorf(connector.ErrInvalid, "%s: no such operator", f)
		}
		return p.bindValues(schema, f.Column, func(d domain, place int) (node, error) { return d.comparison(place, f, not) })
	case connector.Membership:
		return p.bindValues(schema, f.Column, func(d domain, place int) (node, error) { return d.membership(place, f, not) })
	case connector.Match:
		return p.bindValues(schema, f.Column, func(d domain, place int) (node, error) { return bindMatch(d, place, f, not) })
	}
	return nil, connector.Errorf(connector.ErrInvalid, "%T is not a kind of filter; use the value in place of a pointer", f)
}

func (p *Predicate) bindTerms(terms []connector.Filter, all, not bool, schema *arrow.Schema) (_ node, err error) {
	j := junction{all, make([]node, len(terms))}
	for i, term := range terms {
		if j.terms[i], err = p.bind(term, not, schema); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (p *Predicate) bindValues(schema *arrow.Schema, name string, build func(domain, int) (node, error)) (node, error) {
	place, err := p.use(schema, name)
	if err != nil {
		return nil, err
	}
	t, err := connector.TypeOf(p.types[place])
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	d := domainOf(t)
	if d == nil {
		return nil, connector.Errorf(connector.ErrInvalid, "column %q is %s, which only IS NULL and IS NOT NULL can test", name, t)
	}
	n, err := build(d, place)
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "column %q is %s: %v", name, t, err)
	}
	return n, nil
}

// use returns the index of a column among the columns that the predicate reads.
func (p *Predicate) use(schema *arrow.Schema, name string) (int, error) {
	field, err := column.Find(schema, name)
	if err != nil {
		return 0, err
	}
	if place := slices.Index(p.fields, field); place >= 0 {
		return place, nil
	}
	dt := schema.Field(field).Type
	if t, err := connector.TypeOf(dt); err == nil && (domainOf(t) != nil || dt.ID() == arrow.DICTIONARY) {
		dt = t.Arrow()
	}
	p.fields, p.types = append(p.fields, field), append(p.types, dt)
	return len(p.fields) - 1, nil
}
