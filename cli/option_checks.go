package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local"
)

// An option that is given with --set or --set-out either takes effect or is refused. These
// checks cover the options that are valid for a format, but that the command would ignore.

// refuseOptions fails if any of the KEY=VALUE pairs has one of the keys.
func refuseOptions(flag string, pairs []string, reason string, keys ...string) error {
	for _, pair := range pairs {
		if key, _, _ := strings.Cut(pair, "="); slices.Contains(keys, key) {
			return usagef("%s: the option %q %s", flag, key, reason)
		}
	}
	return nil
}

// checkSourceOptions refuses those of the options that reading a path would ignore. findFormat
// returns the format of the path, several formats separated by commas, or "" if it is unknown.
func checkSourceOptions(declaration local.Table, options []string, findFormat func() string) error {
	if len(options) == 0 {
		return nil
	}
	if err := cmp.Or(
		refuseOptions("--set", options, "does not apply to a table that is only read; to give the destination a key, use --key", "key"),
		refuseOptions("--set", options, "does not apply to a table that is only read; use create --partition", "partition"),
	); err != nil {
		return err
	}
	formatNames := findFormat()
	if formatNames == "" {
		return nil
	}
	if format, _ := formats.Lookup(formatNames); recordsCompression(format) {
		reason := "is only for writing " + format.Name + ", since a file records how it is compressed; use convert --set-out"
		if err := refuseOptions("--set", options, reason, "compression"); err != nil {
			return err
		}
	}
	if err := filescan.TableConfig(declaration).CheckOptionsFor(strings.Split(formatNames, ", ")...); err != nil {
		return usagef("--set: %w", err)
	}
	return nil
}

// recordsCompression reports whether a format compresses data inside its files, as Parquet does,
// as opposed to having whole files compressed.
func recordsCompression(format formats.Definition) bool {
	return !format.PlainText && slices.Contains(format.OptionKeys, "compression")
}

// checkOutputOptions refuses those of the options that writing a single file would ignore.
func checkOutputOptions(out local.Table, options []string) error {
	if err := filescan.TableConfig(out).CheckOptions(); err != nil {
		return usagef("--set-out: %w", err)
	}
	ignored := []string{"key", "sample", "union_by_name", "sparse_keys", "quoted_nulls"}
	if formatOf(out).PlainText {
		ignored = append(ignored, "keep_empty_rows")
	} else { // A binary format, such as a workbook, does not write dates and numbers as text.
		ignored = append(ignored, "date_format", "timezone", "decimal_mark")
	}
	return refuseOptions("--set-out", options, "does not change the file that is written; leave it out, or give it to the source with --set", ignored...)
}

// formatOf returns the format that a file is declared to have, or else that of its extension.
// It returns the zero Definition if there is none.
func formatOf(file local.Table) formats.Definition {
	format, _ := formats.Lookup(cmp.Or(file.Format, local.FormatOf(file.Path)))
	return format
}

// keepsStructs reports whether the format of a file can store structs and maps. Other formats store their JSON.
func keepsStructs(file local.Table) bool { return filescan.SupportsStructs(formatOf(file).Name) }

// checkDateOptions refuses a date_format or a timezone that applies to none of the columns that are written.
func checkDateOptions(options formats.Options, schema *arrow.Schema) error {
	usedKeys := map[string]bool{} // the keys of date_format: names of columns, and "*" for all others
	usesTimezone := false
	for _, field := range schema.Fields() {
		t, _ := connector.TypeOf(field.Type) // The writer reports a column that has no Berth type.
		isTimestamp := t.Kind() == connector.KindTimestamp
		hasDate := isTimestamp || t.Kind() == connector.KindDatetime || t == connector.Date
		if !hasDate || options.DateFormat.For(field.Name) == "" {
			continue
		}
		usesTimezone = usesTimezone || isTimestamp
		if options.DateFormat[field.Name] != "" {
			usedKeys[field.Name] = true
		} else {
			usedKeys["*"] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(options.DateFormat)) {
		if !usedKeys[key] {
			return usagef("--set-out: the date_format %q applies to no column of dates or timestamps; leave it out, or give it to the source with --set", options.DateFormat[key])
		}
	}
	if options.Timezone != "" && !usesTimezone {
		return usagef(`--set-out: the option "timezone" applies only to a timestamp column that is written with a date_format; ` +
			"to write local times, add --set-out 'date_format=%%F %%T'; to name the zone of the source's times, use --set")
	}
	return nil
}
