package ingest

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/json"
	"github.com/berthdata/berth/internal/filescan"
)

// An opener opens files with the types and spellings of a shape.
type fileOpener struct {
	cfg    *runConfig
	source *source
	table  *targetTable

	learned    learnedSchema
	options    formats.Options
	siblings   formats.Siblings
	knownNames map[string]bool // the names in the files of its columns and fields
}

func (rf *readerFactory) newOpener(learned learnedSchema) *fileOpener {
	o := &fileOpener{cfg: rf.cfg, source: rf.source, table: rf.table, learned: learned, options: rf.cfg.Load.Options, siblings: formats.Siblings{ShareOptions: !rf.cfg.TablePerFile, DecimalCommas: learned.hasDecimalCommas()}}
	o.siblings.Currencies = learned.currencies()
	o.options.Inferred, o.knownNames = nil, map[string]bool{}
	o.options.Columns, o.options.PaddedIntegers = rf.table.withDefinedTypes(rf.cfg.Columns), true
	for name := range rf.cfg.fields {
		o.knownNames[name] = true
	}
	for _, c := range learned.Columns {
		if o.knownNames[c.Source] = true; !c.Untyped {
			o.options.Inferred = append(o.options.Inferred, connector.Column{Name: c.Source, Type: c.Type.Flat()})
		}
		if c.UserDefined || c.TakesDates {
			o.options.Defined = append(o.options.Defined, c.Source)
		}
		if c.Type.Flat().HoldsJSON() {
			o.options.Shapes = append(o.options.Shapes, connector.Column{Name: c.Source, Type: c.Type})
		}
	}
	for _, c := range rf.cfg.Columns {
		// A file may have another name for a field. If it lacks the column, align refuses it.
		if _, isField := rf.cfg.fields[c.Name]; isField || rf.cfg.allowsColumnDifferences() || rf.cfg.SparseKeys {
			o.siblings.Optional = append(o.siblings.Optional, c.Name)
		}
	}
	for _, fields := range rf.cfg.fieldsByColumn {
		if len(fields) > 1 { // The reader would add each of their names to every file.
			o.options.SparseKeys = false
		}
	}
	return o
}

func (o *fileOpener) open(ctx context.Context, f *file, content formats.File) (formats.Table, error) {
	options, isJSON := o.options, o.isJSON(f)
	if isJSON && len(o.cfg.Fields)+len(o.cfg.Columns) > 0 && !o.cfg.OnlyFields {
		options.Sample = -1 // A key that came after the sample would be left out.
	}
	table, err := o.openAs(ctx, f, content, options, aliases{})
	if err != nil {
		return nil, err
	}
	names := o.aliasesOf(table.Layout())
	if isJSON && options.Sample != -1 && o.lacksColumns(table.Layout(), names) { // An optional key may come after the sample.
		options.Sample = -1
		if table, err = o.openAs(ctx, f, content, options, aliases{}); err != nil {
			return nil, err
		}
		names = o.aliasesOf(table.Layout())
	}
	// Text formats drop the optional columns that a file lacks, and others would fail on them.
	layout := table.Layout()
	isAbsent := func(c connector.Column) bool {
		if layout.Schema.HasField(c.Name) || !slices.Contains(o.siblings.Optional, c.Name) {
			return false
		}
		return !slices.Contains(slices.Collect(maps.Values(names.fields)), c.Name)
	}
	if slices.ContainsFunc(layout.Options.Columns, isAbsent) {
		options.Columns = slices.DeleteFunc(slices.Clone(options.Columns), isAbsent)
	} else if names.isEmpty() {
		return table, nil
	}
	return o.openAs(ctx, f, content, options, names)
}

// isJSON tells whether a file is read as JSON, whose rows may leave out any key.
func (o *fileOpener) isJSON(f *file) bool {
	kind, _ := filescan.Table{Format: o.cfg.Format, Options: o.options}.KindOf(o.cfg.formatName(f.Path)) // Opening the file reports an error.
	_, isJSON := kind.Codec.(json.Format)
	return isJSON
}

// lacksColumns tells whether some column of the shape is in a file under no name.
func (o *fileOpener) lacksColumns(layout formats.Layout, names aliases) bool {
	absent := 0
	for _, c := range o.learned.Columns {
		if !layout.Schema.HasField(c.Source) {
			absent++
		}
	}
	return absent > len(names.columns)
}

func (o *fileOpener) openAs(ctx context.Context, f *file, content formats.File, options formats.Options, names aliases) (formats.Table, error) {
	kind, err := filescan.Table{Format: o.cfg.Format, Options: options}.KindOf(o.cfg.formatName(f.Path))
	if err != nil {
		return nil, err
	}
	in := formats.Input{Name: f.Path, File: content, Limits: o.cfg.opts.Limits, Siblings: o.siblings}
	for _, separator := range slices.Sorted(maps.Keys(o.learned.Dialects)) {
		d := o.learned.Dialects[separator]
		in.Options = kind.Options
		in.Options.DateFormat, in.Options.DecimalMark = withLearnedFormats(kind.Options.DateFormat, d.Dates), withLearnedFormats(kind.Options.DecimalMark, d.Marks)
		in.Options = names.apply(in.Options)
		table, err := formats.Open(ctx, kind.Codec, in)
		if err == nil && (table.Layout().Evidence == nil || table.Layout().Options.Separator == separator) {
			return table, nil
		}
	}
	in.Options = names.apply(kind.Options)
	return formats.Open(ctx, kind.Codec, in)
}

// isEmpty knows the files that have no rows, and do not name their columns either.
func isEmpty(content formats.File) (bool, error) {
	if content.Size() > 16 {
		return false, nil
	}
	text, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	bare := strings.Join(strings.Fields(strings.TrimPrefix(string(text), "\uFEFF")), "")
	return bare == "" || bare == "[]", err
}
