package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A TextMismatch says how the comparisons of a column's native type differ from those of its text, for a column that
// Berth reads as text. A filter compares the text, in a read and in an effect alike.
type TextMismatch int

// The mismatches.
const (
	ComparesAsText TextMismatch = iota // as char(n) and uuid do
	HasOwnOrder                        // as an enum does; equal values have the same text
	IsQuantity                         // as a numeric is: 9 is less than 10, and 10 equals 10.0
)

// textComparisons are the terms of a filter that compare columns which have a [TextMismatch].
type textComparisons struct {
	ordered []Column // the columns that are compared by <, <=, > or >=
	equated []connector.Membership
}

// collect adds the terms of a filter that is valid for the table.
func (tc *textComparisons) collect(t *Table, filter connector.Filter) {
	var terms []connector.Filter
	switch f := filter.(type) {
	case connector.Conjunction:
		terms = f
	case connector.Disjunction:
		terms = f
	case connector.Negation:
		terms = append(terms, f.Operand)
	case connector.Comparison:
		if f.Op == connector.OpEq || f.Op == connector.OpNe {
			terms = append(terms, connector.Membership{Column: f.Column, Values: []connector.Literal{f.Value}})
		} else if c := t.column(f.Column); c.TextMismatch != ComparesAsText {
			tc.ordered = append(tc.ordered, c)
		}
	case connector.Membership:
		if t.column(f.Column).TextMismatch == IsQuantity {
			tc.equated = append(tc.equated, f)
		}
	}
	for _, term := range terms {
		tc.collect(t, term)
	}
}

// textNotes returns the notes of a read that returns or tests the given columns. It names each quantity that is read
// as text, and any other column that the filter puts in another order than the database would.
func textNotes(d Dialect, t *Table, used []Column, filter connector.Filter) (notes []string) {
	var compared textComparisons
	compared.collect(t, filter)
	for _, c := range t.Columns {
		if c.TextMismatch == IsQuantity && slices.Contains(namesOf(used), c.Name) || slices.Contains(namesOf(compared.ordered), c.Name) {
			notes = append(notes, c.describeTextMismatch(d.sourceName(t.Name))+"; "+c.textMismatchRemedy())
		}
	}
	return notes
}

func (c Column) describeTextMismatch(table string) string {
	effect := "so it is sorted alphabetically, and not in the order of its type"
	if c.TextMismatch == IsQuantity {
		effect = "so '9' is greater than '10', and '10' is not '10.0'"
	}
	return fmt.Sprintf("the column %q of %q has the type %.80s, which Berth reads and compares as text, %s", c.Name, table, c.Native, effect)
}

func (c Column) textMismatchRemedy() string {
	if c.TextMismatch == IsQuantity {
		return fmt.Sprintf("cast it in SQL, as in CAST(%s AS DECIMAL(38,9)) for a number, or change its type in the database, such as to numeric(38,9)", Quote(c.Name))
	}
	return "list the values that you mean with IN"
}

var _ effects.FilterChecker = (*Conn)(nil)

// CheckFilter implements [effects.FilterChecker].
func (c *Conn) CheckFilter(ctx context.Context, table string, where connector.Filter) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if where == nil {
		return nil
	}
	return c.withSession(ctx, Reading, func(s Session) error {
		name, err := s.Dialect().parseSourceName(table)
		if err != nil {
			return err
		}
		t, err := s.Catalog().Describe(ctx, name)
		if t == nil || err != nil {
			return err
		}
		if _, misfit := t.filterColumns(where); misfit != nil {
			return nil //nolint:nilerr // The filter may be meant for the columns that an earlier effect gives the table.
		}
		e := &boundChange{change: change{Name: t.Name}, transaction: newTransaction(ctx, s), table: t, into: s.Dialect().Table(t.Name)}
		return previewer{e}.checkTextComparisonsIn(where)
	})
}

// checkTextComparisons checks the filter of the change, if it has one.
func (p previewer) checkTextComparisons() error {
	if p.Where == "" {
		return nil
	}
	filter, err := connector.ParseFilter(p.Where)
	if err != nil {
		return err
	}
	return p.checkTextComparisonsIn(filter)
}

// checkTextComparisonsIn refuses a filter that may select other rows by their text than it would by their values. It
// refuses every test of order. It allows a test of equality unless some row has one of the values with another text.
func (p previewer) checkTextComparisonsIn(filter connector.Filter) error {
	var compared textComparisons
	compared.collect(p.table, filter)
	refuse := func(c Column) error {
		return connector.Errorf(connector.ErrUnsupported, "the filter could select the wrong rows: %s; %s", c.describeTextMismatch(p.dialect.sourceName(p.Name)), c.textMismatchRemedy())
	}
	if len(compared.ordered) > 0 {
		return refuse(compared.ordered[0])
	}
	for _, term := range compared.equated {
		c := p.table.column(term.Column)
		if found, err := p.hasValueWithOtherText(c, term.Values); err != nil {
			return fmt.Errorf("comparing the column %q of %q: %w", c.Name, p.dialect.sourceName(p.Name), err)
		} else if found {
			return refuse(c)
		}
	}
	return nil
}

// hasValueWithOtherText reports whether, in some row, the column equals one of the literals by the rules of its native
// type, while its text is none of them.
func (p previewer) hasValueWithOtherText(c Column, literals []connector.Literal) (bool, error) {
	var texts []string
	for _, l := range literals {
		if l.Kind != 0 && isText(l.Text) {
			texts = append(texts, l.Text)
		}
	}
	if len(texts) == 0 {
		return false, nil
	}
	list := List(texts, QuoteText) // A literal with no cast takes the type of what it is compared with.
	condition := fmt.Sprintf("(%s IN (%s) AND %s NOT IN (%[2]s))", c.qualifiedBy("t"), list, c.exact("t"))
	if err := p.shadows[p.Name].copyRows(condition); err != nil {
		return false, err
	}
	return p.hasRow("FROM " + p.into + " t WHERE " + condition)
}
