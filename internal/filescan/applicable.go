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
// UTF-8. It is for options that a user gave, not those that were found or stored. If neither
// the table's format nor its path names one format, as in a mixed folder, any option may apply.
func (t Table) CheckOptions() error {
	if err := validtext.Check(t, "Path"); err != nil {
		return err
	}
	if format := cmp.Or(strings.ToLower(t.Format), FormatOf(t.Path)); format != "" {
		return t.CheckOptionsFor(format)
	}
	return t.checkFormatOptions(formats.Registered(), "any format")
}

// CheckOptionsFor refuses an option that all of the named formats would ignore.
func (t Table) CheckOptionsFor(names ...string) error {
	candidates := make([]formats.Definition, len(names))
	for i, name := range names {
		candidates[i], _ = formats.Lookup(name) // An unknown format uses no option.
	}
	described := "the format " + strings.Join(names, " or ")

	common := t.Options
	common.FormatOptions = nil
	options, err := spellOptions(common)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		uses := func(format formats.Definition) bool { return usesOption(format, key, options[key]) }
		if !slices.ContainsFunc(candidates, uses) {
			return t.unusedOption(key, described)
		}
	}
	if err := t.checkFormatOptions(candidates, described); err != nil {
		return err
	}
	if len(candidates) == 1 && candidates[0].CheckOptions != nil {
		return candidates[0].CheckOptions(t.Options)
	}
	return nil
}

// checkFormatOptions refuses a key of "format_options" that none of the candidates declares.
func (t Table) checkFormatOptions(candidates []formats.Definition, described string) error {
	for _, key := range slices.Sorted(maps.Keys(t.FormatOptions)) {
		uses := func(format formats.Definition) bool { return slices.Contains(format.CustomOptions, key) }
		if !slices.ContainsFunc(candidates, uses) {
			return t.unusedOption(key, described)
		}
	}
	return nil
}

func (t Table) unusedOption(key, describedFormats string) error {
	return connector.Errorf(connector.ErrInvalid, "%s: the option %q does not apply to %s; leave it out", t.Path, key, describedFormats)
}

// usesOption reports whether an option with this value has any effect on a table of the format.
func usesOption(format formats.Definition, key, value string) bool {
	// These two say how the files of a folder are combined, whatever their format.
	combinesFiles := key == "union_by_name" || key == "sample" && value == "-1"
	return combinesFiles && format.Codec != nil || slices.Contains(format.OptionKeys, key)
}
