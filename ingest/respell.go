package ingest

import (
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A respelling maps the names of a file's columns to those by which the load knows
// them, where the two differ in case alone.
type respelling map[string]string

func (o *opener) respelling(layout formats.Layout) respelling {
	r, absent := respelling{}, map[string]string{}
	for name := range o.known {
		if !layout.Schema.HasField(name) {
			absent[strings.ToLower(name)] = max(name, absent[strings.ToLower(name)])
		}
	}
	for _, field := range layout.Schema.Fields() {
		if name, ok := absent[strings.ToLower(field.Name)]; ok && !o.known[field.Name] {
			r[field.Name] = name
		}
	}
	return r
}

// apply makes what options say of a column hold for the file's name as well.
func (r respelling) apply(options formats.Options) formats.Options {
	if len(r) == 0 {
		return options
	}
	options.Inferred, options.Shapes = slices.Clone(options.Inferred), slices.Clone(options.Shapes)
	options.DateFormat, options.DecimalMark = maps.Clone(options.DateFormat), maps.Clone(options.DecimalMark)
	for name, known := range r {
		for _, types := range []connector.Columns{options.Inferred, options.Shapes} {
			if i := slices.IndexFunc(types, func(c connector.Column) bool { return c.Name == known }); i >= 0 {
				types[i].Name = name
			}
		}
		for _, spellings := range []formats.ByColumn{options.DateFormat, options.DecimalMark} {
			if spelling, ok := spellings[known]; ok {
				spellings[name] = spelling
				delete(spellings, known)
			}
		}
	}
	return options
}
