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

// A rowEffect is an append, an upsert or a delete. It is staged in the same way for every kind of table.
type rowEffect struct {
	item      *effects.Item
	rows      array.RecordReader // the rows or keys; nil for a delete by a filter
	ifVersion string

	needsKey  bool // the table must have a key
	hasFilter bool // it is a delete by a filter
	mayCreate bool // if the table is not on disk, the rows become its first content

	// bind checks the effect against the table's columns.
	bind func(table rowedit.Schema, rows array.RecordReader) (*rowedit.Change, error)
}

func appendEffect(item *effects.Item, rows array.RecordReader, ifVersion string) rowEffect {
	return rowEffect{item: item, rows: rows, ifVersion: ifVersion, mayCreate: true, bind: rowedit.Append}
}

// stage binds the effect to the table that w has pinned, and has w stage the result.
func (e rowEffect) stage(ctx context.Context, w tableWriter, table Table, versions []string) error {
	layout, err := w.layout()
	isAbsent := errors.Is(err, connector.ErrNotFound)
	requiresVersion := slices.ContainsFunc(versions, func(version string) bool { return version != "" })
	switch {
	case isAbsent && e.mayCreate:
		return w.create(ctx, e.item, versions, e.rows)
	case isAbsent && requiresVersion: // The table existed when the host read it.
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
	if e.rows == nil {
		return layout, nil
	}
	var asStrings connector.Columns
	for i, field := range layout.Schema.Fields() {
		if !slices.Contains(table.Key, field.Name) || !layout.IsInferred(i) || !plans.ComesAsText(e.rows.Schema(), field.Name) {
			continue
		}
		if typ, _ := connector.TypeOf(field.Type); plans.HasFraction(typ) {
			asStrings = append(asStrings, connector.Column{Name: field.Name, Type: connector.String})
			e.item.Notes = append(e.item.Notes, fmt.Sprintf("the key column %q is a string from now on, so that keys such as 1.10 and 1.1 stay apart", field.Name))
		}
	}
	if len(asStrings) == 0 {
		return layout, nil
	}
	file, isFile := w.(*fileWriter) // Only then is the whole table rewritten, with the new type stored.
	if !isFile {
		return layout, connector.Errorf(connector.ErrInvalid, "the key column %q of %s is inferred to hold fractions, so keys such as 1.10 and 1.1 would be the same; "+
			"declare it in the table's columns, as a string to keep them apart or as a float64 to compare them as numbers", asStrings[0].Name, table.Path)
	}
	if err := file.reopen(asStrings); err != nil {
		return layout, err
	}
	return file.layout()
}

// checkCurrencies refuses rows whose amounts are in another currency than those of the table,
// which may be nil. The currencies of the rows are known only once they have been read.
func (e rowEffect) checkCurrencies(ctx context.Context, table formats.Table, schema rowedit.Schema) error {
	rows, isReader := e.rows.(*connector.Reader)
	if !isReader || table == nil {
		return nil
	}
	for _, field := range schema.Declared().Fields() {
		inRows := rows.Currency(field.Name)
		if inRows == "" {
			continue
		}
		inTable, err := currencyOf(ctx, table, field.Name, e.item.Path)
		if err != nil {
			return err
		}
		if inTable != "" && inTable != inRows {
			return connector.Errorf(connector.ErrInvalid, "column %q has amounts in %s in the rows, and in %s in the table; "+
				"a number column must have one currency, so convert the amounts, or declare the column a string", field.Name, inRows, inTable)
		}
	}
	return nil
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
