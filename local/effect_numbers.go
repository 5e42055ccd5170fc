package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// This file keeps a row effect from taking two different cells of a text table for the same number.

// keepKeysAsText returns the layout under which the effect compares keys. If the keys are given as
// text, a key column that was inferred to hold fractions is a string in it, since 1.10 would
// otherwise find the row of 1.1.
func (e rowEffect) keepKeysAsText(at place, layout formats.Layout, table Table) (formats.Layout, error) {
	if e.rows == nil {
		return layout, nil
	}
	var texts connector.Columns
	for i, field := range layout.Schema.Fields() {
		if !slices.Contains(table.Key, field.Name) || !layout.IsInferred(i) || !plans.ComesAsText(e.rows.Schema(), field.Name) {
			continue
		}
		if typ, _ := connector.TypeOf(field.Type); plans.HasFraction(typ) {
			texts = append(texts, connector.Column{Name: field.Name, Type: connector.String})
			e.item.Notes = append(e.item.Notes, fmt.Sprintf("the key column %q is a string from now on, so that keys such as 1.10 and 1.1 stay apart", field.Name))
		}
	}
	if len(texts) == 0 {
		return layout, nil
	}
	file, isFile := at.(*filePlace)
	if !isFile {
		return layout, connector.Errorf(connector.ErrInvalid, "the key column %q of %s is inferred to hold fractions, so keys such as 1.10 and 1.1 would be the same; "+
			"declare it in the table's columns, as a string to keep them apart or as a float64 to compare them as numbers", texts[0].Name, table.Path)
	}
	if err := file.reopen(texts); err != nil {
		return layout, err
	}
	return file.layout()
}

// checkCurrencies refuses rows whose amounts were in another currency than those of the table.
// It is called once the rows have been read.
func (e rowEffect) checkCurrencies(ctx context.Context, at place, s shape) error {
	rows, isReader := e.rows.(*connector.Reader)
	if !isReader {
		return nil
	}
	for _, field := range s.native.Fields() {
		given := rows.Currency(field.Name)
		if given == "" {
			continue
		}
		held, err := currencyOf(ctx, at, field.Name, e.item.Path)
		if err != nil {
			return err
		} else if held != "" && held != given {
			return connector.Errorf(connector.ErrInvalid, "column %q has amounts in %s in the rows, and in %s in the table; "+
				"a number column must have one currency, so convert the amounts, or declare the column a string", field.Name, given, held)
		}
	}
	return nil
}

// currencyOf returns the currency of a column of the table, or "" if it has none. It reads
// the column as far as its first amount that has one.
func currencyOf(ctx context.Context, at place, column, path string) (string, error) {
	var table formats.Table
	switch at := at.(type) {
	case *filePlace:
		table = at.opened
	case *folderPlace:
		table = at.opened
	}
	if table == nil || table.Layout().Currencies == nil {
		return "", nil
	}
	rows, err := formats.Read(ctx, table, connector.Scan{Columns: []string{column}}, connector.RunOptions{}, connector.Origin{Resource: path})
	if err != nil {
		return "", err
	}
	defer rows.Release()
	for more := true; more && rows.Currency(column) == ""; {
		more = rows.Next()
	}
	return rows.Currency(column), rows.Err()
}
