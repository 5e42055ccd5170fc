package ingest

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

// A fileOpener opens files with the types and formats of a learned schema, and checks their columns
// against it. It is safe for concurrent use.
type fileOpener struct {
	cfg    *runConfig
	source *source
	table  *targetTable

	learned    learnedSchema
	options    formats.Options
	siblings   formats.Siblings
	knownNames map[string]bool // the names that the schema's columns and the load's fields have in the files
}

// newOpener turns a learned schema into the options that make a format read files with it.
func (rf *readerFactory) newOpener(learned learnedSchema) *fileOpener {
	cfg := rf.cfg
	o := &fileOpener{cfg: cfg, source: rf.source, table: rf.table, learned: learned, knownNames: map[string]bool{}}
	o.siblings = formats.Siblings{
		ShareOptions:  !cfg.TablePerFile,
		DecimalCommas: learned.hasDecimalCommas(),
		Currencies:    learned.currencies(),
	}
	o.options = cfg.Options
	o.options.Columns = rf.table.withDefinedTypes(cfg.Columns)
	o.options.PaddedIntegers = true
	o.options.Inferred = nil

	for name := range cfg.fields {
		o.knownNames[name] = true
	}
	for _, c := range learned.Columns {
		o.knownNames[c.Source] = true
		if !c.Untyped {
			o.options.Inferred = append(o.options.Inferred, connector.Column{Name: c.Source, Type: c.Type.Flat()})
		}
		if c.UserDefined || c.TakesDates {
			o.options.Defined = append(o.options.Defined, c.Source)
		}
		if c.Type.Flat().HoldsJSON() {
			o.options.NestedTypes = append(o.options.NestedTypes, connector.Column{Name: c.Source, Type: c.Type})
		}
	}
	for _, c := range cfg.Columns {
		// A file may have another name for a field. If it really lacks the column, matchColumns refuses it.
		if _, isField := cfg.fields[c.Name]; isField || cfg.allowsColumnDifferences() || cfg.SparseKeys {
			o.siblings.OptionalColumns = append(o.siblings.OptionalColumns, c.Name)
		}
	}
	for _, fields := range cfg.fieldsByColumn {
		if len(fields) > 1 { // With sparse keys, the format would add each of these names to every file.
			o.options.SparseKeys = false
		}
	}
	return o
}

// sampleAllRows is the value of formats.Options.Sample that infers columns and types from a whole file.
const sampleAllRows = -1

// open opens the content of a file. The options depend on the names that the file has for its columns,
// which are known only once it is open, so it may be opened up to three times.
func (o *fileOpener) open(ctx context.Context, f *file, content formats.File) (formats.Table, error) {
	options, isKeyed := o.options, o.hasKeyedRecords(f)
	declaresColumns := len(o.cfg.Fields) > 0 || len(o.cfg.Columns) > 0
	if isKeyed && declaresColumns && !o.cfg.OnlyFields {
		options.Sample = sampleAllRows // A key that came after the sample would be left out.
	}
	table, err := o.openAs(ctx, f, content, options, aliases{})
	if err != nil {
		return nil, err
	}
	names := o.aliasesOf(table.Layout())
	if isKeyed && options.Sample != sampleAllRows && o.lacksColumns(table.Layout(), names) { // An optional key may come after the sample.
		options.Sample = sampleAllRows
		if table, err = o.openAs(ctx, f, content, options, aliases{}); err != nil {
			return nil, err
		}
		names = o.aliasesOf(table.Layout())
	}
	// Text formats drop the optional columns that a file lacks. Other formats would fail on them, so they are removed here.
	layout := table.Layout()
	isAbsent := func(c connector.Column) bool {
		if layout.Schema.HasField(c.Name) || !slices.Contains(o.siblings.OptionalColumns, c.Name) {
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

// hasKeyedRecords reports whether each record of a file names its own fields, as in JSON, and so may leave out any of them.
func (o *fileOpener) hasKeyedRecords(f *file) bool {
	kind, _ := filescan.TableConfig{Format: o.cfg.Format, Options: o.options}.FileTypeOf(o.cfg.formatName(f.Path)) // Opening the file reports an error.
	return kind.KeyedRecords
}

// lacksColumns reports whether a file lacks some column of the schema, also under any alias.
func (o *fileOpener) lacksColumns(layout formats.Layout, names aliases) bool {
	absent := 0
	for _, c := range o.learned.Columns {
		if !layout.Schema.HasField(c.Source) {
			absent++
		}
	}
	return absent > len(names.columns)
}

// openAs opens a file with some options, plus the date formats and decimal marks that earlier files
// with the same separator have proven. The separator is known only once the file is open, so it
// tries each learned dialect until one fits.
func (o *fileOpener) openAs(ctx context.Context, f *file, content formats.File, options formats.Options, names aliases) (formats.Table, error) {
	kind, err := filescan.TableConfig{Format: o.cfg.Format, Options: options}.FileTypeOf(o.cfg.formatName(f.Path))
	if err != nil {
		return nil, err
	}
	in := formats.Input{Name: f.Path, File: content, Limits: o.cfg.opts.Limits, Siblings: o.siblings}
	for _, separator := range slices.Sorted(maps.Keys(o.learned.Dialects)) {
		d := o.learned.Dialects[separator]
		in.Options = kind.Options
		in.Options.DateFormat = withLearnedFormats(kind.Options.DateFormat, d.Dates)
		in.Options.DecimalMark = withLearnedFormats(kind.Options.DecimalMark, d.Marks)
		in.Options = names.apply(in.Options)
		table, err := formats.Open(ctx, kind.Codec, in)
		if err != nil {
			continue
		}
		hasNoDialect := table.Layout().Evidence == nil // The format infers nothing from text.
		if hasNoDialect || table.Layout().Options.Separator == separator {
			return table, nil
		}
	}
	in.Options = names.apply(kind.Options)
	return formats.Open(ctx, kind.Codec, in)
}

// maxEmptyFileSize leaves room for a byte-order mark, "[]" and a little white space. isEmpty does not read larger files.
const maxEmptyFileSize = 16

// isEmpty reports whether a file has only a byte-order mark, white space or an empty JSON array. Such a
// file has no rows, and does not name its columns either.
func isEmpty(content formats.File) (bool, error) {
	if content.Size() > maxEmptyFileSize {
		return false, nil
	}
	text, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	words := strings.Fields(strings.TrimPrefix(string(text), "\uFEFF"))
	bare := strings.Join(words, "")
	return bare == "" || bare == "[]", err
}
