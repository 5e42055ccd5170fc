package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/text/suggest"
)

// sampled is about how many files a quick survey looks into.
const sampled = 16

// A look is what one file shows when it is opened by itself.
type look struct {
	file      *file
	separator string
	isJSON    bool
	header    string   // the sorted names of its columns
	fields    []string // as the file names them, also those that are left out
	columns   []seen
	notes     []string
	isRowless bool
	end       fileEnd
}

// column returns the file's column that goes into one of the table, or nil.
func (l *look) column(name string) *seen {
	i := slices.IndexFunc(l.columns, func(c seen) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil
	}
	return &l.columns[i]
}

// survey returns the table's shape, completed from the start of some files, or if it
// is thorough from the whole of all. A quick one is unsure if the rest may well
// tell more; where they contradict it, reading them fails.
func (t *table) survey(ctx context.Context, files []*file, thorough bool) (sh shape, unsure bool, err error) {
	if err := t.checkDefinition(); err != nil {
		return sh, false, err
	}
	if sh = t.currentShape(); t.fresh() && len(files) > 0 {
		sh = shape{UserTable: sh.UserTable}.clone()
	}
	sh.sampledOnly, sh.causes = !thorough, map[string]*file{}
	if sh.accepted, err = t.findAccepted(ctx, files); err != nil {
		return sh, false, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.Size == 0 || f.copyOf != nil })
	if n := len(files); !thorough && n > sampled {
		for i := range sampled {
			files[i] = files[i*(n-1)/(sampled-1)]
		}
		files, sh.partial = files[:sampled], true
	}
	looks, err := t.lookAt(ctx, sh, files, thorough, t.evolves())
	if err != nil {
		return sh, false, err
	}
	first := len(sh.Columns) == 0
	looks = withLikeHeaders(sh, looks)
	if first && len(looks) > 0 {
		if err := t.checkFields(looks); err != nil {
			return sh, true, err
		}
	}
	sawEveryFile := len(looks) == len(files)
	looks = withoutRowless(&sh, looks)
	looks = t.admissible(sh, looks, t.lenient() || first && t.fresh() && !sh.UserTable)
	if first && len(looks) > 0 {
		looks = t.withoutOddFiles(sh, looks)
	}
	addedTyped := t.addColumns(&sh, looks)
	t.findLackedUserColumns(&sh, looks, sawEveryFile)
	if addedTyped { // The files have yet to be read with those types.
		if looks, err = t.lookAgain(ctx, sh, looks, thorough, t.evolves()); err != nil {
			return sh, false, err
		}
	}
	if err := t.disregardCutCells(ctx, sh, looks, thorough); err != nil {
		return sh, false, err
	}
	if t.evolves() {
		if err := t.widen(ctx, &sh, looks); err != nil {
			return sh, false, err
		}
	}
	unsure, mixed := t.infer(&sh, looks)
	if thorough && len(mixed) > 0 {
		if err := t.fitMixedNumbers(ctx, &sh, looks, mixed); err != nil {
			return sh, false, err
		}
	}
	return sh, unsure || len(sh.Columns) == 0 || sh.partial && len(sh.lacking) > 0, nil
}

// lookAt opens files with the types of a shape, and returns what those that can be opened show.
func (t *table) lookAt(ctx context.Context, sh shape, files []*file, thorough, findWider bool) (looks []*look, err error) {
	o := t.surveyOpener(sh, thorough)
	o.options.FindWider = findWider
	err = parallel.InOrder(ctx, files, func(f *file) (*look, error) { return o.look(ctx, f), nil }, func(_ *file, l *look) error {
		if l != nil {
			looks = append(looks, l)
		}
		return nil
	}, nil)
	return looks, err
}

// surveyOpener returns an opener that infers what a shape leaves open.
func (t *table) surveyOpener(sh shape, thorough bool) *opener {
	o := t.opener(sh.clone())
	o.inferShapes()
	if thorough {
		o.options.Sample = -1
	}
	return o
}

// lookAgain is [table.lookAt] for the files of earlier looks. The shape first learns the date
// formats and decimal marks that they proved, without which some files could not be opened.
func (t *table) lookAgain(ctx context.Context, sh shape, earlier []*look, thorough, findWider bool) ([]*look, error) {
	sh = sh.clone()
	files := make([]*file, len(earlier))
	for i, l := range earlier {
		files[i] = l.file
		for _, c := range l.columns {
			sh.learn(l.separator, sh.column(c.Name).Source, c.Evidence)
		}
	}
	return t.lookAt(ctx, sh, files, thorough, findWider)
}

// look returns nil for a file that cannot be opened, perhaps for want of what the
// others prove. If it is bad, reading it will tell.
func (o *opener) look(ctx context.Context, f *file) *look {
	content, err := o.openObject(ctx, f.Path, f.version)
	if err != nil {
		return nil
	}
	defer content.Close()
	table, err := o.open(ctx, f, content)
	if err != nil {
		return nil
	}
	layout := table.Layout()
	if o.holdsOpenHeader(ctx, f, content, layout) {
		return nil
	}
	l := &look{file: f, isJSON: o.isJSON(f), separator: layout.Options.Separator, notes: layout.Notes}
	if l.columns, err = o.inspect(f, layout); err != nil {
		return nil
	}
	var names []string
	for _, c := range l.columns {
		names = append(names, strings.ToLower(c.Name))
	}
	for _, field := range layout.Schema.Fields() {
		l.fields = append(l.fields, field.Name)
	}
	slices.Sort(names)
	l.header = strings.Join(names, "\x00")
	isNew := func(c seen) bool { return o.shape.column(c.Name) == nil }
	hasOtherColumns := len(l.columns) != len(o.shape.Columns) || slices.ContainsFunc(l.columns, isNew)
	l.isRowless = layout.Rows == 0 || hasOtherColumns && o.hasOnlyHeader(ctx, f, table)
	if hasOtherColumns || slices.ContainsFunc(o.shape.Columns, func(c shapeColumn) bool { return c.Open }) {
		l.end = o.endOf(f, content, l.separator)
	}
	return l
}

// largestHeaderOnlyFile is the size up to which a file is read to see whether it has any rows.
const largestHeaderOnlyFile = 64 << 10

// hasOnlyHeader reports whether a file has no rows, neither good nor bad ones.
func (o *opener) hasOnlyHeader(ctx context.Context, f *file, table formats.Table) bool {
	if f.Size > largestHeaderOnlyFile || table.Layout().Rows > 0 {
		return false
	}
	rows, err := formats.Read(ctx, table, connector.Scan{}, connector.RunOptions{Limits: o.opts.Limits}, connector.Origin{Resource: f.Path})
	if err != nil {
		return false
	}
	defer rows.Release()
	return !rows.Next() && rows.Err() == nil
}

// withoutRowless leaves out the files that have no rows, so that they change no column. They
// count only if nothing else tells the columns of the table.
func withoutRowless(sh *shape, looks []*look) []*look {
	if len(sh.Columns) == 0 && !slices.ContainsFunc(looks, func(l *look) bool { return !l.isRowless }) {
		return looks
	}
	sh.rowless = map[*file]bool{}
	for _, l := range looks {
		sh.rowless[l.file] = l.isRowless
	}
	return slices.DeleteFunc(looks, func(l *look) bool { return l.isRowless })
}

// withoutOddFiles chooses the files that set the columns of a new table, so that an odd one
// fails alone even if it comes first. Those are the files with the commonest columns. Where
// files may differ, as JSON files do in their optional keys, it is enough to share one of them.
// A file that an earlier run accepted is never odd.
func (t *table) withoutOddFiles(sh shape, looks []*look) []*look {
	if t.SparseKeys || t.lenient() && !t.evolvesUnattended() {
		return looks
	}
	wasAccepted := func(l *look) bool {
		_, found := sh.accepted[l.file]
		return found
	}
	mayDiffer := t.lenient() || !slices.ContainsFunc(looks, func(l *look) bool { return !l.isJSON })
	if !mayDiffer && slices.ContainsFunc(looks, wasAccepted) { // Then a new column is a schema change.
		isNew := func(c seen) bool {
			_, exists := t.presentColumn(c.Name)
			return !exists
		}
		return slices.DeleteFunc(looks, func(l *look) bool { return !wasAccepted(l) && slices.ContainsFunc(l.columns, isNew) })
	}
	count := map[string]int{}
	for _, l := range looks {
		count[l.header]++
	}
	commonest := slices.MaxFunc(looks, func(a, b *look) int {
		if mayDiffer && count[a.header] == count[b.header] { // An error page has few columns.
			return cmp.Compare(len(a.columns), len(b.columns))
		}
		return cmp.Compare(count[a.header], count[b.header])
	})
	isCommon := func(c seen) bool {
		return slices.ContainsFunc(commonest.columns, func(other seen) bool { return strings.EqualFold(c.Name, other.Name) })
	}
	return slices.DeleteFunc(looks, func(l *look) bool {
		return !wasAccepted(l) && l.header != commonest.header && (!mayDiffer || !slices.ContainsFunc(l.columns, isCommon))
	})
}

// checkFields refuses a field that no file has. It is likely mistyped, and so would let through
// a column that was to be skipped. A field may wait for later files if the table evolves, or if
// another name stands for its column in these.
func (t *table) checkFields(looks []*look) error {
	if t.TablePerFile {
		return nil
	}
	var present []string
	for _, l := range looks {
		present = append(present, l.fields...)
	}
	present = slices.Compact(slices.Sorted(slices.Values(present)))
	for _, f := range t.Fields {
		name, _ := t.destination(f.Name)
		sharesColumn := func(other string) bool {
			otherName, included := t.destination(other)
			return included && !f.Skip && strings.EqualFold(otherName, name)
		}
		if slices.Contains(present, f.Name) || slices.ContainsFunc(present, sharesColumn) {
			continue
		}
		near := suggest.Near(f.Name, present)
		if mayBeMistyped := f.Skip && near != "" && !t.fields[near].Skip; t.evolves() && !mayBeMistyped {
			t.notes.add("", []string{fmt.Sprintf("no file has the field %q yet%s", f.Name, suggest.Hint(f.Name, present))})
			continue
		}
		return fmt.Errorf("%s: %w", looks[0].file.Path,
			connector.Errorf(connector.ErrNotFound, "no file has the field %q%s", f.Name, suggest.Hint(f.Name, present)))
	}
	return nil
}
