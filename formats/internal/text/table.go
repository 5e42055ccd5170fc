package text

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Table is a [Source] with its types settled.
type Table struct {
	*Source
	columns []tableColumn // in the order of the schema
	layout  formats.Layout
	like    *likeness

	currencies *formats.Currencies // shared with the other files of the table, if there are any

	ownSpelling bool // a reading rests on what the sample proved or left open
	undecided   bool // the sample left the spelling of a declared column open, or a column of a Sheet empty
}

// A tableColumn is a field of the file, as it is read.
type tableColumn struct {
	reading
	name     string
	field    int
	declared bool
}

// Open settles the types of s from its declared columns and a sample.
func Open(ctx context.Context, s *Source) (*Table, error) {
	if err := CheckWidth(s.Input, s.Fields); err != nil {
		return nil, err
	}
	s.dropOptional()
	t := &Table{Source: s, like: new(likeness), currencies: cmp.Or(s.Siblings.Currencies, new(formats.Currencies))}
	if err := t.arrange(); err != nil {
		return nil, err
	}
	whole, err := t.infer(ctx, s)
	if !whole && t.undecided {
		// What the sample leaves open, the rest of the file may settle.
		all := *s
		all.Options.Sample, all.Guessed = -1, false
		_, err = t.infer(ctx, &all)
	}
	if err != nil {
		return t, err
	}
	if err := t.findWiderTypes(ctx); err != nil {
		return t, err
	}
	return t, t.inferShapes(ctx)
}

// CheckRows refuses options that count rows backwards.
func CheckRows(o formats.Options) error {
	if o.HeaderRow != nil && *o.HeaderRow < 0 || o.SkipRows < 0 || o.SkipFooter < 0 {
		return connector.Errorf(connector.ErrInvalid, "header_row, skip_rows and skip_footer cannot be negative")
	}
	return nil
}

// CheckWidth refuses a file with more columns than the limit.
func CheckWidth(in formats.Input, columns int) error {
	if columns <= in.Limits.Columns {
		return nil
	}
	return connector.Errorf(connector.ErrLimit, "%s: has more than the limit of %d columns", in.Name, in.Limits.Columns)
}

// Layout tells what Open found.
func (t *Table) Layout() formats.Layout { return t.layout }

// arrange lists the columns with the types that are given. The declared ones
// keep their declared order, in the places that they have in the file.
func (t *Table) arrange() error {
	if err := t.Missing(); err != nil {
		return err
	}
	earlier := map[string]connector.Type{}
	for _, c := range t.Options.Inferred {
		earlier[c.Name] = c.Type
	}
	t.columns = make([]tableColumn, len(t.Names))
	for field, name := range t.Names {
		defined := slices.Contains(t.Options.Defined, name)
		t.columns[field] = tableColumn{reading{typ: earlier[name], inferred: !defined}, name, field, defined}
	}
	fields, _ := t.match()
	for i, place := range slices.Sorted(slices.Values(fields)) {
		c := t.Options.Columns[i]
		if err := c.Type.Validate(); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		t.columns[place] = tableColumn{reading{typ: c.Type}, c.Name, fields[i], true}
	}
	if t.Options.ByPosition { // A declared name may be that of a later field.
		names, notes := distinct(t.names())
		for i, name := range names {
			t.columns[i].name = name
		}
		t.Notes = append(t.Notes, notes...)
	}
	return nil
}

func (t *Table) names() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

// cells returns a column of b, with its NULL values made NULL.
func (t *Table) cells(b *Block, c tableColumn) *cells {
	cells := t.column(b, c.field)
	if len(t.Options.NullValues) > 0 {
		cells.nullify(t.Options.NullValues, c.quotesProtect(t.JSON) && !t.AllQuoted && t.Sheet == nil)
	}
	if t.AllQuoted {
		cells.nullify([]string{""}, false)
	}
	return cells
}
