// Package union reads many files as one [formats.Table]. It knows nothing of
// where they lie.
//
// [Open] settles the columns from a sample of the members (survey.go, widen.go)
// and from their key=value folders (partition.go). A scan opens each member when
// its turn comes (cursor.go, bundle.go), and aligns its batches (member.go).
package union

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Member is one file of a table.
type Member struct {
	Path   string       // for messages and [connector.FileColumn]
	File   formats.File // if it has a method Bytes that returns its content, that spares a copy
	Format formats.Format

	// Kind is the same for members that have the same format and options.
	Kind string

	// Plain says that the file is text and not compressed, so that its size bounds its rows.
	Plain bool
}

// An Input is the members of a table, and how to read them.
type Input struct {
	Name    string
	Members []Member // at least one, in the order of their rows

	// Base is what the path of every member begins with. The key=value folders
	// after it are columns.
	Base string

	Options formats.Options
	Limits  connector.Limits

	// Adapt, unless it is nil, turns the table's options into those of a member. It
	// tells whether they are special to that member, and not common to its Kind. It
	// must be safe for concurrent use.
	Adapt func(ctx context.Context, member int, options formats.Options) (_ formats.Options, special bool, _ error)
}

// A Table is the rows of all its members.
type Table struct {
	in     Input
	layout formats.Layout
	fields []arrow.Field  // those of the schema, and then the virtual ones
	places map[string]int // of those of the schema
	stored int            // how many of them are in the files
	keys   []partition

	options  formats.Options // for each member
	siblings formats.Siblings
	dialects []dialect
	models   []model
	surveyed []int
	shortRow shortestRow
	findings map[string]*finding // of the survey, by column
	typed    map[string]bool     // the kinds whose files carry their types
}

// A model is a member by which others like it can be opened.
type model struct {
	kind string
	formats.Model
	*alignment
}

var virtual = []arrow.Field{
	{Name: connector.FileColumn, Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: connector.LineColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}

// Open finds the columns of the table. It looks into a sample of the members, or
// into all under Options.UnionByName or a Sample of -1.
func Open(ctx context.Context, in Input) (*Table, error) {
	in.Limits = in.Limits.WithDefaults()
	t := &Table{in: in, options: in.Options, typed: map[string]bool{}, layout: formats.Layout{Rows: -1, Virtual: virtual}}
	t.siblings.Currencies = new(formats.Currencies)
	t.layout.Currencies = t.siblings.Currencies
	t.siblings.ShareOptions = true
	for _, m := range in.Members {
		t.layout.Size += m.File.Size()
	}
	if t.layout.Size > in.Limits.Bytes {
		return nil, connector.Errorf(connector.ErrLimit, "%s: its %d bytes are more than the limit of %d", in.Name, t.layout.Size, in.Limits.Bytes)
	}
	var err error
	if t.keys, err = findPartitions(in); err != nil {
		return nil, err
	}
	if t.siblings.Optional = t.Keys(); in.Options.UnionByName {
		t.siblings.Optional = in.Options.Columns.Names()
	}
	found, err := t.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.settle(found); err != nil {
		return nil, err
	}
	return t, t.confirm(ctx, found)
}

// Layout tells what Open found. Its Options.Inferred has the types of the text
// members and of the key=value folders.
func (t *Table) Layout() formats.Layout { return t.layout }

func (t *Table) setFields(fields []arrow.Field) {
	t.layout.Schema, t.fields = arrow.NewSchema(fields, nil), slices.Concat(fields, virtual)
	t.places = make(map[string]int, len(fields))
	for i, f := range fields {
		t.places[f.Name] = i
	}
}

// openAs opens a member under the given options of the table.
func (t *Table) openAs(ctx context.Context, index int, options formats.Options) (_ formats.Table, special bool, err error) {
	if options, special, err = t.adapt(ctx, index, options); err != nil {
		return nil, false, err
	}
	m := t.in.Members[index]
	table, err := formats.Open(ctx, m.Format, formats.Input{Name: m.Path, File: m.File, Options: options, Limits: t.in.Limits, Siblings: t.siblings})
	if err == nil {
		t.shortRow.observe(table.Layout().RowBytes)
	}
	return table, special, err
}

func (t *Table) adapt(ctx context.Context, index int, options formats.Options) (_ formats.Options, special bool, _ error) {
	if t.in.Adapt == nil {
		return options, false, nil
	}
	return t.in.Adapt(ctx, index, options)
}

// open opens a member with the table's types, and with the spellings that the
// members of its dialect have proven.
func (t *Table) open(ctx context.Context, index int) (formats.Table, error) {
	for _, d := range t.dialects {
		table, _, err := t.openAs(ctx, index, d.spell(t.options))
		if err == nil && (table.Layout().Evidence == nil || table.Layout().Options.Separator == d.separator) {
			return table, nil
		}
	}
	table, _, err := t.openAs(ctx, index, t.options)
	return table, err
}

// Member opens one member by itself.
func (t *Table) Member(ctx context.Context, index int) (*Opened, error) {
	table, err := t.open(ctx, index)
	if err != nil {
		return nil, err
	}
	layout := table.Layout()
	a, err := t.align(index, layout)
	if err != nil {
		return nil, err
	}
	return &Opened{t, index, layout, table, a}, nil
}

// differs is the error for a member that does not fit the others.
func (t *Table) differs(index int, column, format string, args ...any) error {
	return &connector.ParseError{File: t.in.Members[index].Path, Column: column, Reason: fmt.Sprintf(format, args...)}
}
