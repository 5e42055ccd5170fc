package text

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

var (
	errSettled = errors.New("no more rows are needed")
	errGuess   = errors.New("the sample has more keys than were guessed")
)

// infer samples the columns, and settles their readings and the layout.
func (t *Table) infer(ctx context.Context, sampled *Source) (whole bool, err error) {
	zone, err := lookUpZone(t.Options.Timezone)
	if err != nil {
		return false, err
	}
	profiles, err := t.newProfiles()
	if err != nil {
		return false, err
	}
	paddings := make([]padding, len(profiles))
	whole, err = sampled.Sample(ctx, func(b *Block) error {
		if sampled.Guessed && len(b.Strays) > 0 {
			return errGuess
		}
		settled := !sampled.Guessed // Only the whole sample bears a guess out.
		for i, c := range t.columns {
			if p := &profiles[i]; !p.settled() {
				p.add(t.evidence(b, c), func(row int) int64 { return b.lineOf(b.Rows[row]) })
				settled = settled && p.settled()
			}
		}
		t.measurePadding(b, profiles, paddings)
		if settled {
			return errSettled
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSettled) {
		return false, err
	}
	commaIsUsual := t.commaIsUsual(profiles)
	verdicts := make([]verdict, len(profiles))
	for i, c := range t.columns {
		if t.Sheet != nil && !whole && sampled.Options.Sample == 0 && c.typ.Kind() == 0 && profiles[i].total == 0 {
			t.undecided = true // Its cells have types, which reading it as text would lose.
			return false, nil
		}
		v := profiles[i].conclude(habits{profiles[i].mark, commaIsUsual})
		if verdicts[i] = v; v.doubt != "" && c.typ.Kind() != 0 {
			t.undecided = true
			return whole, &connector.ParseError{File: t.Name, Line: v.about.line, Column: c.name, Cell: v.about.cell, Reason: v.doubt, Problem: v.problem}
		}
	}
	t.adopt(verdicts, zone)
	t.weigh(profiles, verdicts, commaIsUsual)
	return whole, t.noteTwinSpellings(ctx, sampled, paddings)
}

func (t *Table) newProfiles() ([]profile, error) {
	profiles := make([]profile, len(t.columns))
	for i, c := range t.columns {
		given, err := givenSpelling(t.Options, c.name, t.JSON)
		if err != nil {
			return nil, err
		}
		if t.Sheet != nil && !c.declared {
			given = reading{} // None of its text is parsed.
		}
		profiles[i] = profile{want: c.typ, depth: t.Limits.Depth, mark: given.numerals.mark, moments: momentProfile{given: given.calendar.layout}}
		profiles[i].exhaustive = t.mayWiden(c) // A late fraction may prove the decimal mark.
		profiles[i].amounts = c.isNumeric() && !t.isStrict(c)
		profiles[i].numbers.Integers = !c.declared && c.typ == connector.Int64 // Other files had them.
	}
	return profiles, nil
}

// isStrict reports whether the user has left the type of a column to Berth.
func (t *Table) isStrict(c tableColumn) bool {
	return !c.declared || slices.Contains(t.Options.Strict, c.name)
}

// commaIsUsual tells whether 1.234 may well mean a thousand and more in this file.
func (t *Table) commaIsUsual(profiles []profile) bool {
	var points, commas bool
	for i := range profiles {
		if p := &profiles[i]; 2*p.count[classNumber] > p.total {
			points, commas = points || p.numbers.proven() == '.', commas || p.numbers.proven() == ','
		}
	}
	return !t.JSON && (commas || (t.Options.Separator == ";" || t.Siblings.DecimalCommas) && !points)
}

// givenSpelling returns what the options say of a column's numbers and dates.
// JSON has only the decimal point.
func givenSpelling(o formats.Options, column string, json bool) (r reading, err error) {
	switch mark := o.DecimalMark.For(column); {
	case mark != "" && mark != "." && mark != ",":
		return r, connector.Errorf(connector.ErrInvalid, `decimal_mark is "." or ",", not %q`, mark)
	case mark != "" && !json:
		r.numerals.mark = mark[0]
	}
	if format := o.DateFormat.For(column); format != "" {
		r.calendar.layout, err = newLayout(format)
	}
	return r, err
}

// adopt takes the verdicts as the columns' readings, and describes the table.
func (t *Table) adopt(verdicts []verdict, zone *time.Location) {
	t.layout = formats.Layout{Rows: -1, RowBytes: t.rowBytes, Options: t.Options, Notes: slices.Clone(t.Notes)}
	t.layout.Virtual, t.layout.Currencies = []arrow.Field{lineField}, t.currencies
	found := &t.layout.Options
	found.Inferred, found.DateFormat, found.DecimalMark = nil, formats.ByColumn{}, formats.ByColumn{}
	maps.Copy(found.DateFormat, t.Options.DateFormat)
	maps.Copy(found.DecimalMark, t.Options.DecimalMark)
	all := make(connector.Columns, 0, len(verdicts))
	for i, v := range verdicts {
		c := &t.columns[i]
		takesPadding := t.Options.PaddedIntegers && c.typ == connector.Int64
		c.reading = v.reading
		c.inferred, c.calendar.inferred, c.calendar.zone = !c.declared, !c.declared, zone
		c.numerals.inferred = !c.declared && !takesPadding
		c.numerals.strict = t.isStrict(*c)
		if all = append(all, connector.Column{Name: c.name, Type: c.typ}); c.inferred {
			found.Inferred = append(found.Inferred, all[i])
		}
		switch l := c.calendar.layout; {
		case v.doubt != "":
			t.note("%s", v.note(c.name))
		case l != nil && found.DateFormat.For(c.name) == "":
			found.DateFormat[c.name] = l.format
			t.note("column %q has dates in the form %s", c.name, l.format)
		case found.DecimalMark.For(c.name) != "":
		case c.numerals.mark == ',':
			found.DecimalMark[c.name] = ","
			t.note("column %q has decimal commas", c.name)
		case c.numerals.mark == '.' && (v.grouped || t.Options.Separator == ";"):
			found.DecimalMark[c.name] = "."
		}
	}
	if t.startsWithUnits(verdicts) {
		t.note("line %d may be a second header or a row of units; to read the rows below it, set header_row to %[1]d", t.Line)
	}
	t.layout.Schema = all.Schema()
}

// startsWithUnits reports whether the first row has words in every column that
// would otherwise have a type, and in at least one.
func (t *Table) startsWithUnits(verdicts []verdict) bool {
	spoiled := false
	for _, v := range verdicts {
		switch {
		case v.typ != connector.String:
			return false
		case v.oddCell && v.about.line == t.Line && !isNullMarker(v.about.cell):
			spoiled = true
		}
	}
	return spoiled && !t.JSON && t.Options.HeaderRow != nil && *t.Options.HeaderRow > 0
}

func (t *Table) note(format string, args ...any) {
	t.layout.Notes = append(t.layout.Notes, fmt.Sprintf(format, args...))
}
