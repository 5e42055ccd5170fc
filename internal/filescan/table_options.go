package filescan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/validtext"
)

// CheckOptions refuses an option that the table's format would ignore, and text that is not
// UTF-8. It is meant for options that a user gave, and not for detected or stored ones.
// If neither Format nor Path implies a single format, as with a folder, any format's options are allowed.
func (t TableConfig) CheckOptions() error {
	if err := validtext.Check(t, "Path"); err != nil {
		return err
	}
	if format := cmp.Or(strings.ToLower(t.Format), FormatOf(t.Path)); format != "" {
		return t.CheckOptionsFor(format)
	}
	return t.checkCustomOptions(formats.Registered(), "any format")
}

// CheckOptionsFor refuses an option that all of the named formats would ignore.
func (t TableConfig) CheckOptionsFor(formatNames ...string) error {
	candidates := make([]formats.Definition, len(formatNames))
	for i, name := range formatNames {
		candidates[i], _ = formats.Lookup(name) // An unknown format uses no option.
	}
	description := "the format " + strings.Join(formatNames, " or ")

	if err := t.checkBuiltinOptions(candidates, description); err != nil {
		return err
	}
	if err := t.checkCustomOptions(candidates, description); err != nil {
		return err
	}
	if len(candidates) == 1 && candidates[0].CheckOptions != nil {
		return candidates[0].CheckOptions(t.Options)
	}
	return nil
}

// checkBuiltinOptions refuses a field of [formats.Options] that none of the candidates uses.
// description names the candidates in the error.
func (t TableConfig) checkBuiltinOptions(candidates []formats.Definition, description string) error {
	builtin := t.Options
	builtin.FormatOptions = nil
	values, err := optionsAsText(builtin)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		usesKey := func(format formats.Definition) bool { return usesOption(format, key, values[key]) }
		if !slices.ContainsFunc(candidates, usesKey) {
			return t.unusedOptionError(key, description)
		}
	}
	return nil
}

// checkCustomOptions refuses a key of "format_options" that none of the candidates declares.
func (t TableConfig) checkCustomOptions(candidates []formats.Definition, description string) error {
	for _, key := range slices.Sorted(maps.Keys(t.FormatOptions)) {
		usesKey := func(format formats.Definition) bool { return slices.Contains(format.CustomOptions, key) }
		if !slices.ContainsFunc(candidates, usesKey) {
			return t.unusedOptionError(key, description)
		}
	}
	return nil
}

func (t TableConfig) unusedOptionError(key, formatDescription string) error {
	return connector.Errorf(connector.ErrInvalid, "%s: the option %q does not apply to %s; leave it out", t.Path, key, formatDescription)
}

// usesOption reports whether an option with this value has any effect on a table of the format.
func usesOption(format formats.Definition, key, value string) bool {
	// These two say how the files of a folder are combined, so they apply to every file format.
	combinesFiles := key == "union_by_name" || (key == "sample" && value == "-1")
	if combinesFiles && format.Codec != nil {
		return true
	}
	return slices.Contains(format.OptionKeys, key)
}
