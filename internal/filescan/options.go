package filescan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// merged returns the columns of both lists, with the types of top where both have a name.
func merged(base, top connector.Columns) connector.Columns {
	all := slices.Clone(base)
	at := make(map[string]int, len(base))
	for i, column := range base {
		at[column.Name] = i
	}
	for _, column := range top {
		if i, ok := at[column.Name]; ok {
			all[i] = column
		} else {
			all = append(all, column)
		}
	}
	return all
}

// overlay returns base with every option that top sets. It goes through JSON, so
// that it need not name the plain options.
func overlay(base, top formats.Options) (formats.Options, error) {
	all := formats.Options{
		Columns:  merged(base.Columns, withDigitsOf(slices.Concat(base.Inferred, base.Columns), top.Columns)),
		Inferred: base.Inferred,
		Nested:   top.Nested,
		Shapes:   top.Shapes,
	}
	for _, layer := range []formats.Options{base, top} {
		if err := transcode(layer, &all); err != nil {
			return all, err
		}
	}
	if all.HeaderRow != nil && *all.HeaderRow == 0 {
		// A file that was stored with all its columns has them in that order, even if
		// they have names such as column3. One stored with none has no order to keep.
		all.ByPosition = top.ByPosition || len(base.Columns) > 0 && (base.ByPosition || len(base.Inferred) == 0)
	}
	all.DecimalMark = overlayByColumn(base.DecimalMark, top.DecimalMark)
	all.DateFormat = overlayByColumn(base.DateFormat, top.DateFormat)
	return all, nil
}

// overlayByColumn gives each column the value that top has for it, be that the
// one for all columns, and otherwise that of base.
func overlayByColumn(base, top formats.ByColumn) formats.ByColumn {
	if len(base) == 0 || top["*"] != "" {
		return top
	}
	all := maps.Clone(base)
	maps.Copy(all, top)
	return all
}

// withDigitsOf returns declared, with the digits of a second that a type leaves
// open taken from the stored column.
func withDigitsOf(stored, declared connector.Columns) connector.Columns {
	types := make(map[string]connector.Type, len(stored))
	for _, c := range stored {
		types[c.Name] = c.Type
	}
	declared = slices.Clone(declared)
	for i, c := range declared {
		if was, ok := types[c.Name]; ok && arrow.TypeEqual(column.Declared(c.Type, was.Arrow()), was.Arrow()) {
			declared[i].Type = was
		}
	}
	return declared
}

// spellOptions gives each option that is set as text: a string as it is, and any
// other value in JSON.
func spellOptions(options formats.Options) (map[string]string, error) {
	var values map[string]json.RawMessage
	if err := transcode(options, &values); err != nil {
		return nil, err
	}
	spelled := make(map[string]string, len(values))
	for key, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		spelled[key] = text
	}
	return spelled, nil
}

// transcode decodes the JSON of options, without their columns, into a value.
func transcode[T any](options formats.Options, into *T) error {
	options.Columns = nil
	data, err := json.Marshal(options)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
