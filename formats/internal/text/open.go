package text

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/infer"
)

// Open resolves the columns of a source, from the declared columns and from a sample of the rows.
// The table keeps s, which the caller must not change afterwards.
func Open(ctx context.Context, s *Source) (*Table, error) {
	if err := CheckWidth(s.Input, s.Fields); err != nil {
		return nil, err
	}
	s.dropMissingOptional()
	columns, notes, err := listColumns(s)
	if err != nil {
		return nil, err
	}
	s.Notes = append(s.Notes, notes...)

	b := tableBuilder{src: s, columns: columns, currencies: cmp.Or(s.Siblings.Currencies, new(formats.Currencies))}
	if err := b.inferTypes(ctx); err != nil {
		return nil, err
	}
	if err := b.findWiderTypes(ctx); err != nil {
		return nil, err
	}
	if err := b.inferNestedTypes(ctx); err != nil {
		return nil, err
	}
	return &Table{
		src: s, columns: b.columns, layout: b.layout, currencies: b.currencies,
		hasSampledFormats: b.hasSampledFormats, signature: new(signature),
	}, nil
}

// A tableBuilder fills in the fields of a [Table] while the file is opened.
type tableBuilder struct {
	src               *Source
	columns           []tableColumn
	layout            formats.Layout
	currencies        *formats.Currencies
	hasSampledFormats bool
}

func (b *tableBuilder) notef(format string, args ...any) {
	b.layout.Notes = append(b.layout.Notes, fmt.Sprintf(format, args...))
}

// inferTypes resolves the type and the format of every column, and creates the layout.
func (b *tableBuilder) inferTypes(ctx context.Context) error {
	zone, err := datefmt.LoadZone(b.src.Options.Timezone)
	if err != nil {
		return err
	}
	sampled, err := profileColumns(ctx, b.src, b.columns, &b.src.Body, b.src.NamesAreGuessed)
	if err != nil {
		return err
	}
	if sampled.needsWholeFile() {
		wholeFile := b.src.Body
		wholeFile.Options.Sample = -1
		if sampled, err = profileColumns(ctx, b.src, b.columns, &wholeFile, false); err != nil {
			return err
		}
	}
	if err := sampled.ambiguityError(); err != nil {
		return err
	}

	b.startLayout()
	schema := make(connector.Columns, len(b.columns))
	for i := range b.columns {
		c, result := &b.columns[i], sampled.results[i]
		b.setFormat(c, result.Format, zone)
		b.recordFormat(*c, result)
		b.layout.Evidence[i] = b.evidence(*c, sampled.profiles[i], result)
		b.hasSampledFormats = b.hasSampledFormats || b.formatDependsOnSample(*c, b.layout.Evidence[i], sampled.commaIsLikely)
		schema[i] = connector.Column{Name: c.name, Type: c.Type}
	}
	b.layout.Schema = schema.Schema()

	if sampled.firstRowMayBeUnits() {
		b.notef("line %d may be a second header or a row of units; to read the rows below it, set header_row to %[1]d", b.src.Line)
	}
	notes, err := sampled.trailingZeroNotes(ctx)
	b.layout.Notes = append(b.layout.Notes, notes...)
	return err
}

// startLayout creates the layout, with a copy of the options to which recordFormat adds.
func (b *tableBuilder) startLayout() {
	given := b.src.Options
	resolved := given
	resolved.Inferred, resolved.DateFormat, resolved.DecimalMark = nil, formats.ByColumn{}, formats.ByColumn{}
	maps.Copy(resolved.DateFormat, given.DateFormat)
	maps.Copy(resolved.DecimalMark, given.DecimalMark)
	b.layout = formats.Layout{
		Rows: -1, MeanRowBytes: b.src.RowBytes, Options: resolved, Notes: slices.Clone(b.src.Notes),
		Virtual: []arrow.Field{lineField}, Currencies: b.currencies, Evidence: make([]formats.Evidence, len(b.columns)),
	}
}

// setFormat gives a column the format that inference chose, and sets how strictly it is parsed.
func (b *tableBuilder) setFormat(c *tableColumn, format decode.Format, zone *time.Location) {
	acceptsPaddedIntegers := b.src.Options.PaddedIntegers && c.Type == connector.Int64
	c.Format = format
	c.Inferred = !c.declared
	c.Dates.Inferred, c.Dates.Zone = c.Inferred, zone
	c.Numbers.Inferred = c.Inferred && !acceptsPaddedIntegers
	c.Numbers.Strict = c.isStrict(b.src.Options)
}

// isStrict reports whether the column's type was not the user's choice. See [numfmt.Format].
func (c tableColumn) isStrict(o formats.Options) bool {
	return !c.declared || slices.Contains(o.Strict, c.name)
}

// recordFormat adds what was inferred about a column to the layout's options and notes, so that
// opening the file with those options gives the same result.
func (b *tableBuilder) recordFormat(c tableColumn, result infer.Result) {
	o := &b.layout.Options
	if c.Inferred {
		o.Inferred = append(o.Inferred, connector.Column{Name: c.name, Type: c.Type})
	}
	switch {
	case result.Issue != "":
		b.notef("%s", result.Note(c.name))
	case c.Dates.Layout != nil && o.DateFormat.For(c.name) == "":
		o.DateFormat[c.name] = c.Dates.Layout.Option()
		b.notef("column %q has dates in the form %s", c.name, c.Dates.Layout.Option())
	case o.DecimalMark.For(c.name) != "":
	case c.Numbers.DecimalMark == ',':
		o.DecimalMark[c.name] = ","
		b.notef("column %q has decimal commas", c.name)
	case c.Numbers.DecimalMark == '.' && (result.HasGroups || o.Separator == ";"):
		o.DecimalMark[c.name] = "."
	case c.Numbers.Sampled.Points && o.Separator == ";":
		// Another column has vouched for the point. With its own mark given, that column is not sampled again.
		o.DecimalMark[c.name] = "."
	}
}

// evidence returns what the sample showed about a column, for comparison with other files.
// If this is the table's only file, it also fixes the column's currency.
func (b *tableBuilder) evidence(c tableColumn, profile *infer.Profile, result infer.Result) formats.Evidence {
	s := b.src
	e := formats.Evidence{
		Inferred: !c.declared, Empty: profile.Empty() && !profile.TypeIsGiven(), Ambiguous: result.Ambiguous,
		Currency: profile.Currency(), DateFormat: result.Dates.Layout.Option(),
	}
	if e.Currency != "" && s.Siblings.Currencies == nil {
		b.currencies.LoadOrStore(c.name, e.Currency)
	}
	if !s.JSON && s.Sheet == nil {
		e.Numbers = result.Numbers.Sampled
	}
	// A decimal_mark for all columns at once proves nothing about this one.
	isOnlyDefault := s.Options.DecimalMark[c.name] == "" && s.Options.DecimalMark["*"] != ""
	if mark := result.Numbers.DecimalMark; mark != 0 && !isOnlyDefault {
		e.DecimalMark = string(mark)
	}
	return e
}

// formatDependsOnSample reports whether another file might need a different date layout or
// decimal mark for the column.
func (b *tableBuilder) formatDependsOnSample(c tableColumn, e formats.Evidence, commaIsLikely bool) bool {
	o := b.src.Options
	layoutWasInferred := e.DateFormat != "" && e.DateFormat != o.DateFormat.For(c.name)
	usesMark := c.IsNumeric() && (c.Type != connector.Int64 || c.declared)
	mayUseComma := o.DecimalMark.For(c.name) == "" && (commaIsLikely || e.DecimalMark == ",")
	return layoutWasInferred || usesMark && mayUseComma
}
