package union

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A Member is one file of a table.
type Member struct {
	// Path names the file in messages, and is the value of [connector.FileColumn].
	Path string

	// File is the content. If it also has a method Bytes() []byte, a scan uses that to avoid a copy.
	File   formats.File
	Format formats.Format

	// Kind is equal for members that have the same format and options.
	Kind string

	// Plain says that the file is uncompressed text, so that its size bounds its number of rows.
	Plain bool
}

// errorf returns the error for a column of the member that does not fit the rest of the table.
func (m Member) errorf(column, format string, args ...any) error {
	return &connector.ParseError{File: m.Path, Column: column, Reason: fmt.Sprintf(format, args...)}
}

// These hints end the errors about members that differ.
const (
	unionByNameHint = "with union_by_name, a column is NULL in the files that lack it"
	sampleHint      = "the table's columns were inferred from some of its files; with a sample of -1, every file is inspected"
)

// An Input lists the members of a table, and says how to read them.
type Input struct {
	// Name names the table in messages.
	Name string

	// Members are in the order of their rows. There must be at least one.
	Members []Member

	// Base is a prefix of every member's path. Only the key=value folders after it are columns.
	Base string

	Options formats.Options
	Limits  connector.Limits

	// Adapt, if it is not nil, turns the table's options into those of one member. It reports
	// as special any options that other members of the same Kind may not share. It must be safe
	// for concurrent use.
	Adapt func(ctx context.Context, member int, options formats.Options) (_ formats.Options, special bool, _ error)
}

// A Table has the rows of all its members. It is safe for concurrent use.
type Table struct {
	in     Input
	layout formats.Layout
	schema *tableSchema
	sample *sample

	opener    *opener
	mapper    *columnMapper
	templates []template
}

// A template is an opened text member. Other members that have the same kind and header are read
// with its types and its column mapping.
type template struct {
	kind    string
	model   formats.Template
	mapping *columnMapping
}

// Open finds the schema of a table. It inspects a sample of the members, or all of them if
// Options.UnionByName is set or Options.Sample is -1.
func Open(ctx context.Context, in Input) (*Table, error) {
	in.Limits = in.Limits.WithDefaults()
	var size int64
	for _, member := range in.Members {
		size += member.File.Size()
	}
	if size > in.Limits.Bytes {
		return nil, connector.Errorf(connector.ErrLimit, "%s: its files have %d bytes, which is more than the limit of %d", in.Name, size, in.Limits.Bytes)
	}
	partitions, err := findPartitions(in)
	if err != nil {
		return nil, err
	}

	opener := newOpener(in, partitions.names())
	sample, err := takeSample(ctx, in, opener, partitions)
	if err != nil {
		return nil, err
	}
	schema, layout, err := inferSchema(in, sample, partitions)
	if err != nil {
		return nil, err
	}
	opener.adopt(layout.Options, sample)

	layout.Size = size
	layout.Currencies = opener.siblings.Currencies
	if len(sample.dialects) == 1 {
		// All the text members agree, so their decimal marks and date formats are the table's.
		layout.Options = sample.dialects[0].complete(layout.Options)
	}
	t := &Table{
		in: in, layout: layout, schema: schema, sample: sample, opener: opener,
		mapper: &columnMapper{schema: schema, options: in.Options, sample: sample},
	}
	if err := t.reopenSampled(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// reopenSampled opens some sampled members again, now with the table's types, as a scan would.
// The members that failed to open on their own must succeed this time. The members that the
// sample chose as templates are kept open.
func (t *Table) reopenSampled(ctx context.Context) error {
	open := func(index int) (*OpenMember, error) { return t.OpenMember(ctx, index) }
	keepTemplate := func(index int, member *OpenMember) error {
		model, isModel := member.File.(formats.Template)
		if isModel && slices.Contains(t.sample.templates, index) {
			t.templates = append(t.templates, template{kind: t.in.Members[index].Kind, model: model, mapping: member.mapping})
		}
		return nil
	}
	return parallel.InOrder(ctx, slices.Concat(t.sample.failed, t.sample.templates), open, keepTemplate, nil)
}

// Layout implements [formats.Table]. Its Options.Inferred has the types in which text members
// and partition values are read.
func (t *Table) Layout() formats.Layout { return t.layout }

// Scan implements [formats.Table]. Members are opened later, as the cursor reaches them.
func (t *Table) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	return newCursor(ctx, t, req), nil
}

// OpenMember opens one member, and checks that its columns fit the table.
func (t *Table) OpenMember(ctx context.Context, index int) (*OpenMember, error) {
	file, err := t.opener.open(ctx, index)
	if err != nil {
		return nil, err
	}
	fileLayout := file.Layout()
	mapping, err := t.mapper.mapColumns(t.in.Members[index], fileLayout)
	if err != nil {
		return nil, err
	}
	return &OpenMember{File: file, table: t, index: index, fileLayout: fileLayout, mapping: mapping}, nil
}

// Keys returns the keys of the table's key=value folders.
func (t *Table) Keys() []string { return t.schema.paths.partitions.names() }

// InFiles reports whether a column is stored in the files, and not only in their folders' names.
func (t *Table) InFiles(column string) bool {
	_, stored := t.schema.storedField(column)
	return stored
}

// FellBackToText reports whether a field is text only because the members disagree on its type.
// One value may then be written in several ways, such as 3 and 003.
func (t *Table) FellBackToText(field int) bool {
	f := t.schema.fields[field]
	column := t.sample.byName[f.Name]
	return column != nil && column.hasNonStrings && column.inferredInText && f.Type.ID() == arrow.STRING
}

// Matching returns, in ascending order, the members whose paths do not rule out a match for req.
func (t *Table) Matching(req formats.Request) []int {
	return t.schema.paths.prune(req, t.schema.pathBounds)
}

// MatchingOrLacking is like [Table.Matching], but never rules out a member for having no folder
// with some key. Only Options.UnionByName allows such members.
func (t *Table) MatchingOrLacking(req formats.Request) []int {
	if !t.in.Options.UnionByName {
		return t.Matching(req)
	}
	return t.schema.paths.prune(req, func(field int) formats.Bounds {
		bounds := t.schema.pathBounds(field)
		for member, allNulls := range bounds.AllNulls {
			bounds.AllNulls[member] = allNulls && t.schema.paths.hasKey(member, t.schema.fields[field].Name)
		}
		return bounds
	})
}

// Reparse implements [formats.Reparser]. It opens the table again, with the added fields in
// every member.
func (t *Table) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	in := t.in
	in.Members = slices.Clone(in.Members)
	in.Limits.Columns += len(requests)
	for i := range in.Members {
		in.Members[i].Format = formats.WithReparse(in.Members[i].Format, requests)
	}
	reparsed, err := Open(ctx, in)
	if err != nil {
		return nil, err
	}
	return reparsed, nil
}

// SchemaDependsOn reports whether removing some members would change how the others are read: whether
// a column, a type, a decimal mark or a date format comes only from the removed members.
// Their indexes must ascend.
func (t *Table) SchemaDependsOn(ctx context.Context, removed []int) (bool, error) {
	in := t.in
	in.Members, in.Options.Inferred = nil, nil
	var kept []int
	for index, member := range t.in.Members {
		if _, isRemoved := slices.BinarySearch(removed, index); !isRemoved {
			in.Members = append(in.Members, member)
			kept = append(kept, index)
		}
	}
	if len(kept) == 0 {
		return true, nil
	}
	in.Adapt = func(ctx context.Context, i int, options formats.Options) (formats.Options, bool, error) {
		return t.opener.adapt(ctx, kept[i], options)
	}
	remainder, err := Open(ctx, in)
	if errors.Is(err, connector.ErrParse) {
		return true, nil
	} else if err != nil {
		return false, err
	}

	sameField := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	before, after := t.layout.Options, remainder.layout.Options
	unchanged := slices.EqualFunc(t.schema.storedFields(), remainder.schema.storedFields(), sameField) &&
		maps.Equal(before.DecimalMark, after.DecimalMark) &&
		maps.Equal(before.DateFormat, after.DateFormat)
	return !unchanged, nil
}
