package union

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// sampled is about how many members tell the columns of a table.
const sampled = 16

// A survey is what some members, each opened by itself, show of the table.
type survey struct {
	members  []int
	failed   []int // perhaps only for want of what the others prove
	models   []int // the first with each kind and header
	columns  []*finding
	named    map[string]*finding
	dialects []dialect
	commas   bool // some member has decimal commas
	headers  map[string]bool
	notes    notes
}

// sample returns the first and last members, some evenly between them, and the
// first of each kind.
func (t *Table) sample() (members []int) {
	n, kinds := len(t.in.Members), map[string]bool{}
	step := (n + sampled - 1) / sampled
	if t.in.Options.UnionByName || t.in.Options.Sample < 0 {
		step = 1
	}
	for i, m := range t.in.Members {
		if i%step == 0 || i == n-1 || !kinds[m.Kind] {
			members, kinds[m.Kind] = append(members, i), true
		}
	}
	return members
}

func (t *Table) survey(ctx context.Context) (*survey, error) {
	type look struct {
		formats.Layout
		special bool
		err     error
	}
	s := &survey{members: t.sample(), named: map[string]*finding{}, headers: map[string]bool{}}
	var failure error
	err := parallel.InOrder(ctx, s.members, func(index int) (look, error) {
		table, special, err := t.openAs(ctx, index, t.options)
		if errors.Is(err, connector.ErrParse) {
			return look{err: err}, nil
		} else if err != nil {
			return look{}, err
		}
		return look{Layout: table.Layout(), special: special}, nil
	}, func(index int, l look) error {
		if l.err != nil {
			s.failed, failure = append(s.failed, index), cmp.Or(failure, l.err)
			return nil
		}
		return t.take(s, index, l.Layout, l.special)
	}, nil)
	if err == nil && len(s.failed) == len(s.members) {
		err = failure
	}
	return s, err
}

// take adds one member to the survey.
func (t *Table) take(s *survey, index int, layout formats.Layout, special bool) error {
	const mostModels = 4
	m := t.in.Members[index]
	t.typed[m.Kind] = layout.Evidence == nil
	header, first := m.Kind+layout.Options.Separator, len(s.columns) == 0
	for i, field := range layout.Schema.Fields() {
		f := s.named[field.Name]
		if f == nil {
			if !first && !t.in.Options.UnionByName && t.key(field.Name) == nil {
				return t.differs(index, field.Name, "is not in %s; %s", t.in.Members[s.columns[0].first].Path, orUnion)
			}
			f = &finding{field: field, first: index}
			s.named[field.Name], s.columns = f, append(s.columns, f)
		}
		var evidence formats.Evidence
		if layout.Evidence != nil {
			evidence = layout.Evidence[i]
			s.dialect(layout.Options.Separator).add(field.Name, evidence)
			s.commas = s.commas || evidence.DecimalMark == ","
			if evidence.Currency != "" {
				t.siblings.Currencies.Agree(field.Name, evidence.Currency) // A scan refuses any other.
			}
		}
		if err := t.weigh(f, index, field, evidence); err != nil {
			return err
		}
		header += "\x00" + field.Name
	}
	if len(s.columns) > t.in.Limits.Columns {
		return connector.Errorf(connector.ErrLimit, "%s: has more than the limit of %d columns", t.in.Name, t.in.Limits.Columns)
	}
	if m.Plain && !special && !s.headers[header] && len(s.models) < mostModels {
		s.headers[header], s.models = true, append(s.models, index)
	}
	s.notes.add(index, layout.Notes)
	for _, f := range s.columns {
		if !t.in.Options.UnionByName && !layout.Schema.HasField(f.field.Name) && t.key(f.field.Name) == nil {
			return t.differs(index, f.field.Name, "is missing, although %s has it; %s", t.in.Members[f.first].Path, orUnion)
		}
	}
	return nil
}

const ambiguousPoint = "has both whole numbers and numbers like 3.000 in the table's files, so its point may be a thousands mark; set decimal_mark"

const orUnion = "with union_by_name, a column is NULL in the files that lack it"

// settle makes the table's columns of what the survey found.
func (t *Table) settle(s *survey) error {
	var fields []arrow.Field
	var inferred connector.Columns
	opened := len(s.members) - len(s.failed)
	for _, f := range s.columns {
		ambiguous := f.numbers.Ambiguous() && !f.provenMark
		if ambiguous && (f.fixed != nil || !f.inText) {
			return t.differs(f.paddedBy, f.field.Name, "%s", ambiguousPoint)
		} else if ambiguous && f.guessed.ID() != arrow.STRING {
			f.guessed = arrow.BinaryTypes.String
			s.notes.add(f.paddedBy, []string{fmt.Sprintf("column %q is read as text: it %s", f.field.Name, ambiguousPoint)})
		}
		field, text := f.conclude()
		t.applyShape(f, &field, text)
		t.layout.InferredFields = append(t.layout.InferredFields, f.inText)
		field.Nullable = field.Nullable || f.members < opened || opened < len(t.in.Members)
		if fields = append(fields, field); text.Kind() != 0 {
			inferred = append(inferred, connector.Column{Name: field.Name, Type: text})
		}
		if text != connector.String {
			s.notes.drop(fmt.Sprintf("column %q is read as text", field.Name))
		} else {
			s.notes.drop(fmt.Sprintf("column %q is read as numbers", field.Name))
		}
	}
	t.stored, t.surveyed, t.findings = len(fields), s.members, s.named
	for i := range t.keys {
		k := &t.keys[i]
		if k.inFiles = s.named[k.name] != nil; k.inFiles {
			continue
		}
		typ, err := k.settle(t.in)
		if err != nil {
			return err
		}
		fields = append(fields, arrow.Field{Name: k.name, Type: typ.Arrow(), Nullable: true})
		if k.texts.NullN() < k.texts.Len() {
			inferred = append(inferred, connector.Column{Name: k.name, Type: typ})
		}
	}
	t.setFields(fields)
	t.options.Inferred, t.siblings.DecimalCommas = inferred, s.commas
	t.dialects = slices.DeleteFunc(slices.Clone(s.dialects), func(d dialect) bool { return !d.settle() })
	t.layout.Options, t.layout.Notes = t.options, s.notes.spell(t.in.Members)
	if len(t.dialects) == 1 && len(s.dialects) == 1 {
		t.layout.Options = t.dialects[0].spell(t.options)
	}
	if len(s.members) < len(t.in.Members) {
		t.layout.Notes = append(t.layout.Notes, fmt.Sprintf("the columns are those of %d of the %d files; a sample of -1 looks at all", len(s.members), len(t.in.Members)))
	}
	return nil
}

// confirm opens, as a scan would, the members that failed by themselves and those
// that are to be models.
func (t *Table) confirm(ctx context.Context, s *survey) error {
	return parallel.InOrder(ctx, slices.Concat(s.failed, s.models), func(index int) (*Opened, error) { return t.Member(ctx, index) }, func(index int, o *Opened) error {
		if like, ok := o.File.(formats.Model); ok && slices.Contains(s.models, index) {
			t.models = append(t.models, model{t.in.Members[index].Kind, like, o.alignment})
		}
		return nil
	}, nil)
}
