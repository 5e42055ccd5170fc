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
	"github.com/berthdata/berth/internal/storerun"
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
	for name := range t.fields {
		o.known[name] = true
	}
	for _, c := range sh.Columns {
		if o.known[c.Source] = true; !c.Open {
			o.options.Inferred = append(o.options.Inferred, connector.Column{Name: c.Source, Type: c.Type.Flat()})
		}
		if c.Type.Flat().HoldsJSON() {
			o.options.Shapes = append(o.options.Shapes, connector.Column{Name: c.Source, Type: c.Type})
		}
	}
	if t.lenient() {
		o.siblings.Optional = t.Columns.Names()
	}
	return o
}

// lenient tells whether files may add columns and lack others.
func (j *job) lenient() bool { return j.opts.AllowSchemaChanges || j.UnionByName }

func (o *opener) open(ctx context.Context, f *file, content formats.File) (formats.Table, error) {
	table, err := o.openAs(ctx, f, content, nil)
	if err != nil {
		return nil, err
	} else if names := o.respelling(table.Layout()); len(names) > 0 {
		return o.openAs(ctx, f, content, names)
	}
	return table, nil
}

func (o *opener) openAs(ctx context.Context, f *file, content formats.File, names respelling) (formats.Table, error) {
	kind, err := storerun.Table{Format: o.Format, Options: o.options}.KindOf(f.origin)
	if err != nil {
		return nil, err
	}
	if _, keyed := kind.Codec.(json.Format); keyed && len(o.Fields)+len(o.Columns) > 0 && !o.OnlyFields {
		kind.Options.Sample = -1 // A key that came after the sample would be left out.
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
