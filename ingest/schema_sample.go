package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A look is what one file shows when it is opened by itself.
type fileSample struct {
	file      *file
	separator string
	isJSON    bool
	header    string   // the sorted names of its columns
	fields    []string // as the file names them, also those that are left out
	columns   []sourceColumn
	notes     []string
	isRowless bool
	end       fileEnd
}

// column returns the file's column that goes into one of the table, or nil.
func (l *fileSample) column(name string) *sourceColumn {
	i := slices.IndexFunc(l.columns, func(c sourceColumn) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil
	}
	return &l.columns[i]
}

// lookAt opens files with the types of a shape, and returns what those that can be opened show.
func (in *schemaInferrer) sampleFiles(ctx context.Context, learned learnedSchema, files []*file, fullScan, findWider bool) (samples []*fileSample, err error) {
	o := in.samplingOpener(learned, fullScan)
	o.options.FindWider = findWider
	err = parallel.InOrder(ctx, files, func(f *file) (*fileSample, error) { return o.sample(ctx, f), nil }, func(_ *file, l *fileSample) error {
		if l != nil {
			samples = append(samples, l)
		}
		return nil
	}, nil)
	return samples, err
}

// surveyOpener returns an opener that infers what a shape leaves open.
func (in *schemaInferrer) samplingOpener(learned learnedSchema, fullScan bool) *fileOpener {
	o := in.readers.newOpener(learned.clone())
	o.inferNestedTypes()
	if fullScan {
		o.options.Sample = -1
	}
	return o
}

// lookAgain is [table.lookAt] for the files of earlier looks. The shape first learns the date
// formats and decimal marks that they proved, without which some files could not be opened.
func (in *schemaInferrer) resample(ctx context.Context, learned learnedSchema, earlier []*fileSample, fullScan, findWider bool) ([]*fileSample, error) {
	learned = learned.clone()
	files := make([]*file, len(earlier))
	for i, l := range earlier {
		files[i] = l.file
		for _, c := range l.columns {
			learned.learnFormats(l.separator, learned.column(c.Name).Source, c.Evidence)
		}
	}
	return in.sampleFiles(ctx, learned, files, fullScan, findWider)
}

// look returns nil for a file that cannot be opened, perhaps for want of what the
// others prove. If it is bad, reading it will tell.
func (o *fileOpener) sample(ctx context.Context, f *file) *fileSample {
	content, err := o.source.openObject(ctx, f.Path, f.version)
	if err != nil {
		return nil
	}
	defer content.Close()
	table, err := o.open(ctx, f, content)
	if err != nil {
		return nil
	}
	layout := table.Layout()
	if o.source.holdsOpenHeader(ctx, f, content, layout) {
		return nil
	}
	l := &fileSample{file: f, isJSON: o.isJSON(f), separator: layout.Options.Separator, notes: layout.Notes}
	if l.columns, err = o.columnsOf(f, layout); err != nil {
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
	isNew := func(c sourceColumn) bool { return o.learned.column(c.Name) == nil }
	hasOtherColumns := len(l.columns) != len(o.learned.Columns) || slices.ContainsFunc(l.columns, isNew)
	l.isRowless = layout.Rows == 0 || hasOtherColumns && o.hasOnlyHeader(ctx, f, table)
	if hasOtherColumns || slices.ContainsFunc(o.learned.Columns, func(c learnedColumn) bool { return c.Untyped }) {
		l.end = o.endOf(f, content, l.separator)
	}
	return l
}

// largestHeaderOnlyFile is the size up to which a file is read to see whether it has any rows.
const largestHeaderOnlyFile = 64 << 10

// hasOnlyHeader reports whether a file has no rows, neither good nor bad ones.
func (o *fileOpener) hasOnlyHeader(ctx context.Context, f *file, table formats.Table) bool {
	if f.Size > largestHeaderOnlyFile || table.Layout().Rows > 0 {
		return false
	}
	rows, err := formats.Read(ctx, table, connector.Scan{}, connector.RunOptions{Limits: o.cfg.opts.Limits}, connector.Origin{Resource: f.Path})
	if err != nil {
		return false
	}
	defer rows.Release()
	return !rows.Next() && rows.Err() == nil
}
