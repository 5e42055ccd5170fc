package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A rowEffect is an append, an upsert, an update or a delete. It is staged in the same way for every kind of table.
type rowEffect struct {
	item      *effects.Item
	rows      array.RecordReader // the rows or keys; nil if a filter or All selects the rows
	ifVersion string

	needsKey  bool // the table must have a key, by which the rows are matched
	hasFilter bool // a filter selects the rows
	mayCreate bool // if the table is not on disk, the rows become its first content

	// sources names, for each column that an update sets from rows, the column of rows that it reads.
	// It is nil for the other effects, whose rows have the table's own column names.
	sources map[string]string

	// bind checks the effect against the table's columns.
	bind func(table rowedit.Schema, rows array.RecordReader) (*rowedit.Change, error)
}

func appendEffect(item *effects.Item, rows array.RecordReader, ifVersion string) rowEffect {
	return rowEffect{item: item, rows: rows, ifVersion: ifVersion, mayCreate: true, bind: rowedit.Append}
}

// stage checks the effect against the table that w has pinned, and passes the resulting change to w.
func (e rowEffect) stage(ctx context.Context, w tableWriter, table Table, versions []string) error {
	layout, err := w.layout()
	isAbsent := errors.Is(err, connector.ErrNotFound)
	requiresVersion := slices.ContainsFunc(versions, func(version string) bool { return version != "" })
	switch {
	case isAbsent && e.mayCreate:
		return w.create(ctx, e.item, versions, e.rows)
	case isAbsent && requiresVersion: // The table existed when the program read it.
		return asConflict(err, connector.ErrNotFound)
	case err != nil:
		return err
	}
	e.item.Notes = append(e.item.Notes, layout.AmbiguityNotes...)
	if layout, err = e.keepKeysAsText(w, layout, table); err != nil {
		return err
	}
	schema, err := table.editSchema(layout)
	if err != nil {
		return err
	}
	if _, isFolder := w.(*folderWriter); isFolder && e.hasFilter {
		schema = schema.WithFileColumn(layout)
	}
	change, err := e.bind(schema, e.rows)
	if err != nil {
		return err
	}
	defer change.Release()
	change.Purge = e.item.Purge
	if err := w.edit(ctx, e.item, versions, change); err != nil {
		return err
	}
	e.item.Samples = change.Samples()
	return e.checkCurrencies(ctx, w.files(), schema)
}

// keepKeysAsText returns the layout in which the effect compares keys. If the keys are given as
// text, and a key column was only inferred to hold fractions, that column becomes a string.
// Otherwise the key 1.10 would find the row of 1.1.
func (e rowEffect) keepKeysAsText(w tableWriter, layout formats.Layout, table Table) (formats.Layout, error) {
	if usesKey := e.needsKey || e.mayCreate; !usesKey {
		return layout, nil
	}
	var stringKeys connector.Columns
	for i, field := range layout.Schema.Fields() {
		isInferredKey := slices.Contains(table.Key, field.Name) && layout.IsInferred(i)
		if !isInferredKey || !plans.ComesAsText(e.rows.Schema(), field.Name) {
			continue
		}
		if typ, _ := connector.TypeOf(field.Type); plans.HasFraction(typ) {
			stringKeys = append(stringKeys, connector.Column{Name: field.Name, Type: connector.String})
			e.item.Notes = append(e.item.Notes, fmt.Sprintf("the key column %q is a string from now on, so that keys such as 1.10 and 1.1 stay apart", field.Name))
		}
	}
	if len(stringKeys) == 0 {
		return layout, nil
	}
	file, isFile := w.(*fileWriter) // Only a single file is rewritten as a whole, so only there can the new type be stored.
	if !isFile {
		return layout, connector.Errorf(connector.ErrInvalid, "the key column %q of %s is inferred to hold fractions, so keys such as 1.10 and 1.1 would be the same; "+
			"declare it in the table's columns, as a string to keep them apart or as a float64 to compare them as numbers", stringKeys[0].Name, table.Path)
	}
	if err := file.reopen(stringKeys); err != nil {
		return layout, err
	}
	return file.layout()
}

// checkCurrencies refuses rows whose amounts are in another currency than the table's amounts.
// table may be nil. The currencies of the rows are known only once they have been read.
func (e rowEffect) checkCurrencies(ctx context.Context, table formats.Table, schema rowedit.Schema) error {
	rows, isReader := e.rows.(*connector.Reader)
	if !isReader || table == nil {
		return nil
	}
	for _, field := range schema.Declared().Fields() {
		for _, source := range e.columnsGivenFor(field.Name) {
			rowsCurrency := rows.Currency(source)
			if rowsCurrency == "" {
				continue
			}
			tableCurrency, err := currencyOf(ctx, table, field.Name, e.item.Path)
			if err != nil {
				return err
			}
			if tableCurrency != "" && tableCurrency != rowsCurrency {
				return connector.Errorf(connector.ErrInvalid, "column %q has amounts in %s in the rows, and in %s in the table; "+
					"a number column must have one currency, so convert the amounts, or declare the column a string", field.Name, rowsCurrency, tableCurrency)
			}
		}
	}
	return nil
}

// columnsGivenFor returns the columns of the effect's rows that are compared with, or written to, a column of the table.
func (e rowEffect) columnsGivenFor(name string) (given []string) {
	if source, isSet := e.sources[name]; isSet {
		given = append(given, source)
	}
	if e.sources == nil || slices.Contains(e.item.Key, name) {
		given = append(given, name)
	}
	return given
}

// withSamples returns rows that show the first of them in item, as they are written to a new file or table.
// The caller reads the result in place of rows.
func withSamples(rows array.RecordReader, item *effects.Item) array.RecordReader {
	switch item.Kind {
	case effects.StoreRows{}.Kind(), effects.CreateTable{}.Kind(), effects.WriteFile{}.Kind():
		return plans.SampleRows(rows, effects.Stored, &item.Samples)
	case effects.AppendRows{}.Kind(), effects.UpsertRows{}.Kind():
		return plans.SampleRows(rows, effects.Appended, &item.Samples)
	}
	return rows
}

// currencyOf returns the currency of a column of the table at path, or "" if it has none.
// It reads the column only as far as the first amount that has a currency.
func currencyOf(ctx context.Context, table formats.Table, name, path string) (string, error) {
	if table.Layout().Currencies == nil {
		return "", nil
	}
	rows, err := formats.Read(ctx, table, connector.Scan{Columns: []string{name}}, connector.RunOptions{}, connector.Origin{Resource: path})
	if err != nil {
		return "", err
	}
	defer rows.Release()
	for rows.Currency(name) == "" {
		if !rows.Next() {
			break
		}
	}
	return rows.Currency(name), rows.Err()
}
