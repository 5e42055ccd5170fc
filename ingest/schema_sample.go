package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A fileSample is what one file shows of its columns when it is opened by itself.
type fileSample struct {
	file            *file
	separator       string
	hasKeyedRecords bool           // as in JSON, each record may leave out any column
	header          string         // the sorted names of its columns in lower case, to compare with other files
	fields          []string       // all the names in the file, including those that the load leaves out
	columns         []sourceColumn // those that go into the table
	notes           []string       // from the format
	isRowless       bool           // it names its columns, and has no rows
	end             fileEnd
}

// column returns the file's column that goes into the table's column with a name, or nil.
func (s *fileSample) column(name string) *sourceColumn {
	i := slices.IndexFunc(s.columns, func(c sourceColumn) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil
	}
	return &s.columns[i]
}

// sampleFiles opens files with the types of a schema, and returns a sample of each that can be opened.
// With findWider, a sample also tells which wider types its values need.
func (in *schemaInferrer) sampleFiles(ctx context.Context, learned learnedSchema, files []*file, fullScan, findWider bool) (samples []*fileSample, err error) {
	o := in.samplingOpener(learned, fullScan)
	o.options.FindWider = findWider
	open := func(f *file) (*fileSample, error) { return o.sample(ctx, f), nil }
	err = parallel.InOrder(ctx, files, open, func(_ *file, sample *fileSample) error {
		if sample != nil {
			samples = append(samples, sample)
		}
		return nil
	}, nil)
	return samples, err
}

// samplingOpener returns an opener that infers the types that a schema does not have yet.
func (in *schemaInferrer) samplingOpener(learned learnedSchema, fullScan bool) *fileOpener {
	o := in.readers.newOpener(learned.clone())
	o.inferNestedTypes()
	if fullScan {
		o.options.Sample = sampleAllRows
	}
	return o
}

// resample samples the files of earlier samples again. It uses the date formats and decimal marks that those
// samples proved, without which some files could not be opened.
func (in *schemaInferrer) resample(ctx context.Context, learned learnedSchema, earlier []*fileSample, fullScan, findWider bool) ([]*fileSample, error) {
	learned = learned.clone()
	files := make([]*file, len(earlier))
	for i, sample := range earlier {
		files[i] = sample.file
		for _, c := range sample.columns {
			learned.learnFormats(sample.separator, learned.column(c.Name).Source, c.Evidence)
		}
	}
	return in.sampleFiles(ctx, learned, files, fullScan, findWider)
}

// sample returns nil for a file that cannot be opened. The file may only need a format that other files
// prove. If it is really bad, that is reported when it is read.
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
	if o.source.hasUnterminatedHeader(ctx, f, content, layout) {
		return nil
	}
	sample := &fileSample{file: f, hasKeyedRecords: o.hasKeyedRecords(f), separator: layout.Options.Separator, notes: layout.Notes}
	if sample.columns, err = o.columnsOf(f, layout); err != nil {
		return nil
	}
	var names []string
	for _, c := range sample.columns {
		names = append(names, strings.ToLower(c.Name))
	}
	for _, field := range layout.Schema.Fields() {
		sample.fields = append(sample.fields, field.Name)
	}
	slices.Sort(names)
	sample.header = strings.Join(names, "\x00")
	isNew := func(c sourceColumn) bool { return o.learned.column(c.Name) == nil }
	hasOtherColumns := len(sample.columns) != len(o.learned.Columns) || slices.ContainsFunc(sample.columns, isNew)
	// Reading the file to count its rows is worthwhile only if the file could change the table's columns.
	sample.isRowless = layout.Rows == 0 || (hasOtherColumns && o.hasOnlyHeader(ctx, f, table))
	if hasOtherColumns || slices.ContainsFunc(o.learned.Columns, func(c learnedColumn) bool { return c.Untyped }) {
		sample.end = o.endOf(f, content, sample.separator)
	}
	return sample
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
