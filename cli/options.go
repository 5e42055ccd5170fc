package cli

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local"
)

// An option that is given with --set or --set-out either takes effect or is refused.

// refuseOptions fails if any of the KEY=VALUE pairs has one of the keys.
func refuseOptions(flag string, pairs []string, reason string, keys ...string) error {
	for _, pair := range pairs {
		if key, _, _ := strings.Cut(pair, "="); slices.Contains(keys, key) {
			return usagef("%s: the option %q %s", flag, key, reason)
		}
	}
	return nil
}

// checkSourceOptions refuses the options in set that reading the declared path would ignore.
func (a *app) checkSourceOptions(from source, table local.Table, set []string) error {
	if err := cmp.Or(
		refuseOptions("--set", set, "does not apply to a table that is only read; to give the destination a key, use --key", "key"),
		refuseOptions("--set", set, "does not apply to a table that is only read; use create --partition", "partition"),
	); err != nil || len(set) == 0 {
		return err
	}
	found := cmp.Or(strings.ToLower(table.Format), local.FormatOf(table.Path))
	if found == "" { // Only the files of a folder tell. If they cannot be read, the read says why.
		found = a.describe(from).Format
	}
	if found == "" {
		return nil
	}
	if found == "parquet" {
		if err := refuseOptions("--set", set, "is for writing Parquet, and a read finds the codec in the file; use convert --set-out", "compression"); err != nil {
			return err
		}
	}
	if err := filescan.Table(table).CheckOptionsFor(strings.Split(found, ", ")...); err != nil {
		return usagef("--set: %w", err)
	}
	return nil
}

// checkOutputOptions refuses the options in set that writing a single file would ignore.
func checkOutputOptions(out local.Table, set []string) error {
	if err := filescan.Table(out).CheckOptions(); err != nil {
		return usagef("--set-out: %w", err)
	}
	readOnly := []string{"key", "sample", "union_by_name", "sparse_keys", "quoted_nulls"}
	if !strings.EqualFold(cmp.Or(out.Format, local.FormatOf(out.Path)), "xlsx") {
		readOnly = append(readOnly, "keep_empty_rows")
	} else { // A sheet has cells for dates and numbers.
		readOnly = append(readOnly, "date_format", "timezone", "decimal_mark")
	}
	return refuseOptions("--set-out", set, "does not change the file that is written; leave it out, or give it to the source with --set", readOnly...)
}

// checkDateOptions refuses a date_format or a timezone that applies to none of the columns that are written.
func checkDateOptions(options formats.Options, schema *arrow.Schema) error {
	isUsed, usesZone := map[string]bool{}, false // by key of date_format
	for _, field := range schema.Fields() {
		t, _ := connector.TypeOf(field.Type) // The writer refuses a column that has no type.
		isInstant := t.Kind() == connector.KindTimestamp
		if options.DateFormat.For(field.Name) == "" || !isInstant && t.Kind() != connector.KindDatetime && t != connector.Date {
			continue
		}
		if usesZone = usesZone || isInstant; options.DateFormat[field.Name] != "" {
			isUsed[field.Name] = true
		} else {
			isUsed["*"] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(options.DateFormat)) {
		if !isUsed[key] {
			return usagef("--set-out: the date_format %q applies to no column of dates or timestamps; leave it out, or give it to the source with --set", options.DateFormat[key])
		}
	}
	if options.Timezone != "" && !usesZone {
		return usagef(`--set-out: the option "timezone" applies only to a timestamp column that is written with a date_format; ` +
			"to write local times, add --set-out 'date_format=%%F %%T'; to name the zone of the source's times, use --set")
	}
	return nil
}

// withDeclaredTypes takes rows over, and converts the columns that are declared. A native scan
// leaves the columns of Parquet and Iceberg in their own types, whatever is declared.
func withDeclaredTypes(rows *connector.Reader, declared connector.Columns) (*connector.Reader, error) {
	fields, changed := rows.Schema().Fields(), false
	for _, c := range declared {
		for _, i := range rows.Schema().FieldIndices(c.Name) {
			// A column that already has the declared type keeps its own layout, such as int32 or a struct.
			to := column.Declared(c.Type, fields[i].Type)
			if own, err := connector.TypeOf(fields[i].Type); err != nil || !arrow.TypeEqual(own.Arrow(), to) {
				fields[i].Type, changed = to, true
			}
		}
	}
	if !changed {
		return rows, nil
	}
	converted, err := formats.Cast(rows, arrow.NewSchema(fields, new(rows.Schema().Metadata())))
	if err != nil {
		rows.Release()
		return nil, err
	}
	return connector.NewReader(converted.Schema(), rows.Origin(), &convertedBatches{source: rows, converted: converted}), nil
}

// convertedBatches are the batches of a scan in other types.
type convertedBatches struct {
	source    *connector.Reader
	converted array.RecordReader
	closed    sync.Once
}

func (b *convertedBatches) Next() (arrow.RecordBatch, error) {
	if !b.converted.Next() {
		return nil, cmp.Or(b.converted.Err(), io.EOF)
	}
	b.converted.RecordBatch().Retain()
	return b.converted.RecordBatch(), nil
}

func (b *convertedBatches) Stats() connector.Stats { return b.source.Stats() }
func (b *convertedBatches) Notes() []string        { return b.source.Notes() }

func (b *convertedBatches) Origins() []connector.Origin { return b.source.Origins() }

func (b *convertedBatches) Close() {
	b.closed.Do(func() {
		b.converted.Release()
		b.source.Release()
	})
}
