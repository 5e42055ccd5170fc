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

// An object is a version of a file that is closed when its context ends.
type object struct {
	connector.Object
	forget func() bool
}

func (s *source) openObject(ctx context.Context, path, version string) (connector.Object, error) {
	o, err := s.OpenObject(ctx, path, version)
	if err != nil {
		return nil, err
	}
	return object{o, context.AfterFunc(ctx, func() { o.Close() })}, nil
}

func (o object) Close() error {
	if !o.forget() {
		return nil
	}
	return o.Object.Close()
}

// An opener opens files with the types and spellings of a shape.
type opener struct {
	*table
	shape    shape
	options  formats.Options
	siblings formats.Siblings
	known    map[string]bool // the names in the files of its columns and fields
}

func (t *table) opener(sh shape) *opener {
	o := &opener{table: t, shape: sh, options: t.Load.Options, siblings: formats.Siblings{ShareOptions: !t.TablePerFile, DecimalCommas: sh.hasDecimalCommas()}}
	o.siblings.Currencies = sh.currencies()
	o.options.Inferred, o.known = nil, map[string]bool{}
	o.options.Columns, o.options.PaddedIntegers = t.withDefinedTypes(t.Columns), true
	for name := range t.fields {
		o.known[name] = true
	}
	for _, c := range sh.Columns {
		if o.known[c.Source] = true; !c.Open {
			o.options.Inferred = append(o.options.Inferred, connector.Column{Name: c.Source, Type: c.Type.Flat()})
		}
		if c.UserDefined || c.TakesDates {
			o.options.Defined = append(o.options.Defined, c.Source)
		}
		if c.Type.Flat().HoldsJSON() {
			o.options.Shapes = append(o.options.Shapes, connector.Column{Name: c.Source, Type: c.Type})
		}
	}
	for _, c := range t.Columns {
		// A file may have another name for a field. If it lacks the column, align refuses it.
		if _, isField := t.fields[c.Name]; isField || t.lenient() || t.SparseKeys {
			o.siblings.Optional = append(o.siblings.Optional, c.Name)
		}
	}
	for _, fields := range t.fieldsByColumn {
		if len(fields) > 1 { // The reader would add each of their names to every file.
			o.options.SparseKeys = false
		}
	}
	return o
}

// evolves tells whether this run may add columns and widen types.
func (j *job) evolves() bool { return j.SchemaChanges == Evolve || j.opts.AllowSchemaChanges }

// evolvesUnattended tells whether it does so by the load's setting alone, with nobody having looked at the files.
func (j *job) evolvesUnattended() bool {
	return j.SchemaChanges == Evolve && !j.opts.AllowSchemaChanges && !j.UnionByName
}

// lenient tells whether files may add columns and lack others.
func (j *job) lenient() bool { return j.evolves() || j.UnionByName }

func (o *opener) open(ctx context.Context, f *file, content formats.File) (formats.Table, error) {
	options, isJSON := o.options, o.isJSON(f)
	if isJSON && len(o.Fields)+len(o.Columns) > 0 && !o.OnlyFields {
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
func (o *opener) isJSON(f *file) bool {
	kind, _ := filescan.Table{Format: o.Format, Options: o.options}.KindOf(o.formatName(f.Path)) // Opening the file reports an error.
	_, isJSON := kind.Codec.(json.Format)
	return isJSON
}

// lacksColumns tells whether some column of the shape is in a file under no name.
func (o *opener) lacksColumns(layout formats.Layout, names aliases) bool {
	absent := 0
	for _, c := range o.shape.Columns {
		if !layout.Schema.HasField(c.Source) {
			absent++
		}
	}
	return absent > len(names.columns)
}

func (o *opener) openAs(ctx context.Context, f *file, content formats.File, options formats.Options, names aliases) (formats.Table, error) {
	kind, err := filescan.Table{Format: o.Format, Options: options}.KindOf(o.formatName(f.Path))
	if err != nil {
		return nil, err
	}
	in := formats.Input{Name: f.Path, File: content, Limits: o.opts.Limits, Siblings: o.siblings}
	for _, separator := range slices.Sorted(maps.Keys(o.shape.Dialects)) {
		d := o.shape.Dialects[separator]
		in.Options = kind.Options
		in.Options.DateFormat, in.Options.DecimalMark = merged(kind.Options.DateFormat, d.Dates), merged(kind.Options.DecimalMark, d.Marks)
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
