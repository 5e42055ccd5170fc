package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// checkResult refuses a result whose columns do not fit the effect.
func (t *target) checkResult(result *arrow.Schema) error {
	if t.actsOnFiles() {
		return checkContentType(result)
	}
	if t.Change != nil { // The query was built to fit.
		return nil
	}
	renamed, err := t.renameColumns(result)
	if err != nil {
		return err
	}
	for _, name := range t.key {
		isFilledIn := t.OnConflict == nil && slices.Contains(t.traits.SetOnInsert, name)
		if !renamed.HasField(name) && !isFilledIn {
			return connector.Errorf(connector.ErrInvalid, "the rows for %s.%s lack the column %q of its key", t.Connection, t.Table, name)
		}
	}
	return t.checkPositions(renamed)
}

// checkPositions refuses an INSERT by position that puts values into a column which can hold none of them.
// The usual cause is that the table has its columns in another order, as a partitioned folder does.
func (t *target) checkPositions(rows *arrow.Schema) error {
	if _, isInsert := t.Kind.(effects.AppendRows); !isInsert || t.InsertColumns != nil || t.InsertByName {
		return nil
	}
	for i, field := range rows.Fields() {
		wanted := typeOf(t.columnTypes, field.Name)
		if wanted == (connector.Type{}) {
			continue
		}
		if err := column.Convertible(field.Type, wanted.Arrow()); err != nil {
			return fmt.Errorf("value %d goes into the column %q: %w; the columns of %s are %s, so list the ones that you mean, or use BY NAME",
				i+1, field.Name, err, t, strings.Join(t.tableColumns, ", "))
		}
	}
	return nil
}

// renameColumns gives the columns of a result the names that they have in the table.
func (t *target) renameColumns(result *arrow.Schema) (*arrow.Schema, error) {
	fields := result.Fields()
	byPosition, allowed := t.columnNames(fields)
	if byPosition != nil && len(byPosition) != len(fields) {
		return nil, connector.Errorf(connector.ErrInvalid, "%s.%s needs %d columns (%s), and the program gives %d",
			t.Connection, t.Table, len(byPosition), strings.Join(byPosition, ", "), len(fields))
	}
	for i := range fields {
		if byPosition != nil {
			fields[i].Name = byPosition[i]
		}
		if allowed == nil {
			continue
		}
		match := indexFold(allowed, fields[i].Name)
		if match < 0 {
			return nil, connector.Errorf(connector.ErrNotFound, "%q is not among the columns %s of %s.%s",
				fields[i].Name, strings.Join(allowed, ", "), t.Connection, t.Table)
		}
		fields[i].Name = allowed[match]
	}
	return arrow.NewSchema(fields, nil), nil
}

// columnNames says how the fields of a result are matched to the table. If byPosition is not
// nil, the fields take those names in order. If allowed is not nil, each field must end up
// with one of those names.
func (t *target) columnNames(fields []arrow.Field) (byPosition, allowed []string) {
	switch t.Kind.(type) {
	case effects.DeleteRows:
		if t.Change != nil {
			return nil, nil
		}
		if len(fields) == len(t.key) && namesKeyOutOfOrder(fields, t.key) {
			return nil, t.key
		}
		return t.key, t.key
	case effects.AppendRows:
		if t.InsertColumns != nil || t.InsertByName {
			return t.InsertColumns, t.tableColumns
		}
		return t.tableColumns, t.tableColumns
	}
	return nil, nil
}

// namesKeyOutOfOrder reports whether a field has the name of a key column at another position.
func namesKeyOutOfOrder(fields []arrow.Field, key []string) bool {
	for i, field := range fields {
		if position := indexFold(key, field.Name); position >= 0 && position != i {
			return true
		}
	}
	return false
}

// indexFold returns the index of a name, or -1. It ignores letter case if there is no exact match.
func indexFold(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
