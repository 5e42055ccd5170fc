package union

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

const (
	sampleSize   = 16 // about how many members are inspected by default
	maxTemplates = 4  // how many different headers get a [template]
)

// A sample holds the columns, types and dialects that were found by opening some of the table's
// members (files), each on its own. It does not change once [Open] has returned.
type sample struct {
	members   []int // the members that were inspected, in ascending order
	failed    []int // the members that did not parse alone; they are retried with the table's types
	templates []int // the first uncompressed text member with each header

	columns []*sampledColumn // in the order in which they were first seen
	byName  map[string]*sampledColumn

	dialects       []dialect
	decimalCommas  bool            // some column of some member has decimal commas
	selfDescribing map[string]bool // by Member.Kind: whether such files store their types
	notes          noteSet
}

// chooseSample returns the members to inspect: the first and the last, some that are evenly
// spaced between them, and the first of each kind.
func chooseSample(in Input) (chosen []int) {
	count := len(in.Members)
	step := (count + sampleSize - 1) / sampleSize
	if in.Options.UnionByName || in.Options.Sample < 0 {
		step = 1
	}
	seenKinds := map[string]bool{}
	for i, member := range in.Members {
		if i%step == 0 || i == count-1 || !seenKinds[member.Kind] {
			chosen = append(chosen, i)
			seenKinds[member.Kind] = true
		}
	}
	return chosen
}

// takeSample opens the chosen members on all cores, and merges their columns in order.
// A member that does not parse is set aside, unless no member parses.
func takeSample(ctx context.Context, in Input, opener *opener, partitions partitionList) (*sample, error) {
	s := &sample{members: chooseSample(in), byName: map[string]*sampledColumn{}, selfDescribing: map[string]bool{}}
	builder := sampleBuilder{sample: s, in: in, partitions: partitions, currencies: opener.siblings.Currencies, seenHeaders: map[string]bool{}}

	type inspection struct {
		layout        formats.Layout
		hasOwnOptions bool
		parseErr      error
	}
	inspect := func(index int) (inspection, error) {
		file, hasOwnOptions, err := opener.openWith(ctx, index, in.Options)
		if errors.Is(err, connector.ErrParse) {
			return inspection{parseErr: err}, nil
		} else if err != nil {
			return inspection{}, err
		}
		return inspection{layout: file.Layout(), hasOwnOptions: hasOwnOptions}, nil
	}
	var firstParseErr error
	merge := func(index int, result inspection) error {
		if result.parseErr != nil {
			s.failed = append(s.failed, index)
			firstParseErr = cmp.Or(firstParseErr, result.parseErr)
			return nil
		}
		return builder.addMember(index, result.layout, result.hasOwnOptions)
	}
	if err := parallel.InOrder(ctx, s.members, inspect, merge, nil); err != nil {
		return nil, err
	}
	if len(s.failed) == len(s.members) && firstParseErr != nil {
		return nil, firstParseErr
	}
	for _, d := range s.dialects {
		d.dropDisputed()
	}
	return s, nil
}

// A sampleBuilder merges the layouts of members into a sample.
type sampleBuilder struct {
	sample      *sample
	in          Input
	partitions  partitionList
	currencies  *formats.Currencies
	seenHeaders map[string]bool // the headers of sample.templates
}

func (b *sampleBuilder) addMember(index int, layout formats.Layout, hasOwnOptions bool) error {
	s, member := b.sample, b.in.Members[index]
	s.selfDescribing[member.Kind] = isSelfDescribing(layout)

	isFirst := len(s.columns) == 0
	for i, field := range layout.Schema.Fields() {
		column := s.byName[field.Name]
		if column == nil {
			if !isFirst && b.isRequired(field.Name) {
				return member.errorf(field.Name, "is not in %s; %s", b.in.Members[s.columns[0].firstMember].Path, unionByNameHint)
			}
			column = &sampledColumn{field: field, firstMember: index}
			s.byName[field.Name] = column
			s.columns = append(s.columns, column)
		}
		var evidence formats.Evidence
		if !isSelfDescribing(layout) {
			evidence = layout.Evidence[i]
			b.addTextEvidence(layout.Options.Separator, field.Name, evidence)
		}
		if err := column.merge(&b.in, index, field, evidence); err != nil {
			return err
		}
	}
	if len(s.columns) > b.in.Limits.Columns {
		return connector.Errorf(connector.ErrLimit, "%s: has more than the limit of %d columns", b.in.Name, b.in.Limits.Columns)
	}
	for _, column := range s.columns {
		if name := column.field.Name; b.isRequired(name) && !layout.Schema.HasField(name) {
			return member.errorf(name, "is missing, although %s has it; %s", b.in.Members[column.firstMember].Path, unionByNameHint)
		}
	}
	if member.Plain && !hasOwnOptions {
		b.offerTemplate(index, layout)
	}
	s.notes.add(index, layout.Notes)
	return nil
}

// isRequired reports whether every file must have a column if any file has it.
func (b *sampleBuilder) isRequired(column string) bool {
	return !b.in.Options.UnionByName && b.partitions.find(column) == nil
}

// addTextEvidence records how a text member writes the numbers and dates of a column.
func (b *sampleBuilder) addTextEvidence(separator, column string, evidence formats.Evidence) {
	b.dialectOf(separator).vote(column, evidence)
	if evidence.DecimalMark == "," {
		b.sample.decimalCommas = true
	}
	if evidence.Currency != "" {
		// The first currency wins. A scan reports any amount in another one.
		b.currencies.LoadOrStore(column, evidence.Currency)
	}
}

// dialectOf returns the dialect that has a separator, and adds it if there is none.
func (b *sampleBuilder) dialectOf(separator string) dialect {
	for _, d := range b.sample.dialects {
		if d.separator == separator {
			return d
		}
	}
	d := newDialect(separator)
	b.sample.dialects = append(b.sample.dialects, d)
	return d
}

// offerTemplate marks a member as a template, if no earlier one has its kind, separator and header.
func (b *sampleBuilder) offerTemplate(index int, layout formats.Layout) {
	if len(b.sample.templates) == maxTemplates {
		return
	}
	parts := []string{b.in.Members[index].Kind + layout.Options.Separator}
	for _, field := range layout.Schema.Fields() {
		parts = append(parts, field.Name)
	}
	if header := strings.Join(parts, "\x00"); !b.seenHeaders[header] {
		b.seenHeaders[header] = true
		b.sample.templates = append(b.sample.templates, index)
	}
}
