package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// align returns a file's name for each column of the shape, or how it differs.
func (o *fileOpener) matchColumns(f *file, layout formats.Layout) ([]string, error) {
	columns, err := o.columnsOf(f, layout)
	if err != nil {
		return nil, err
	}
	if err := o.checkHeader(f, layout); err != nil {
		return nil, err
	}
	if len(columns) > 0 && o.table.isUnrelated(o.learned, columns) {
		return nil, schemaMismatch(f, "has none of the table's columns; if it does belong in the table, allow schema changes for one run")
	}
	named := make(map[string]*sourceColumn, len(columns))
	for i := range columns {
		named[strings.ToLower(columns[i].Name)] = &columns[i]
	}
	sources := make([]string, len(o.learned.Columns))
	isRowless := o.learned.rowless[f]
	var added, lacked, retyped []string
	for i, kept := range o.learned.Columns {
		c := named[strings.ToLower(kept.Name)]
		if c == nil {
			isUnforeseen := kept.UserMade && !isRowless && !slices.Contains(o.learned.lacking[kept.Name], f)
			if isUnforeseen || !o.mayLackColumns(f) {
				lacked = append(lacked, kept.Name)
			}
			continue
		}
		delete(named, strings.ToLower(kept.Name))
		if err := o.checkNumbers(f, layout.Options.Separator, kept.Source, c); err != nil {
			return nil, err
		}
		sources[i] = c.Source
		if !kept.Untyped && !c.Untyped && !isRowless && !fitsType(kept, c) {
			retyped = append(retyped, fmt.Sprintf("the column %q has the type %s, and in the table %s (%s)",
				c.Name, c.typeComparedWith(kept.Type), kept.Type, o.typeAdvice(&kept)))
		}
	}
	var unsurveyedColumns []string // The table has them, but the files that set the shape did not.
	for _, c := range columns {
		_, exists := o.table.presentColumn(c.Name)
		if named[strings.ToLower(c.Name)] == nil || isRowless && (exists || o.mayLackColumns(f)) {
			continue
		}
		if o.learned.wasRemoved(c.Name) {
			return nil, schemaMismatch(f, fmt.Sprintf("has the column %q, which was dropped from the table %s or renamed; put the column back, "+
				`or add {"name": %[3]q, "rename": "NEW_NAME"} or {"name": %[3]q, "skip": true} to fields`, c.Name, o.table.name, c.Source))
		}
		if exists {
			unsurveyedColumns = append(unsurveyedColumns, c.Name)
		} else {
			added = append(added, c.Name)
		}
	}
	var differences []string
	if len(added) > 0 {
		differences = append(differences, fmt.Sprintf("has the columns %q, which the table lacks", added))
	} else if len(unsurveyedColumns) > 0 {
		differences = append(differences, fmt.Sprintf("has the columns %q, which the load's other files lack", unsurveyedColumns))
	}
	if len(lacked) > 0 {
		differences = append(differences, fmt.Sprintf("lacks the table's columns %q", lacked))
	}
	switch {
	case len(retyped) > 0:
		return nil, schemaMismatch(f, strings.Join(slices.Concat(retyped, differences), "; "))
	case len(differences) > 0:
		return nil, schemaMismatch(f, strings.Join(differences, ", and ")+"; to load it, set schema_changes to evolve, or allow schema changes for one run")
	case len(columns) == 0:
		return nil, schemaMismatch(f, "has no column to load")
	}
	return sources, nil
}

// mayLackColumns reports whether a file is loaded although it lacks some of the table's columns.
func (o *fileOpener) mayLackColumns(f *file) bool {
	_, wasAccepted := o.learned.accepted[f]
	return wasAccepted || o.cfg.allowsColumnDifferences() || o.cfg.SparseKeys || o.isJSON(f)
}

// holds tells whether a table's type stays as it is with a file's. Each value is checked as well.
func fitsType(kept learnedColumn, file *sourceColumn) bool {
	table := kept.Type
	switch {
	case table.IsNested():
		return fitsNestedType(table, file)
	case kept.UserDefined:
		return column.Convertible(file.Type.Arrow(), table.Arrow()) == nil
	case table == connector.Int64 && isNumber(file.Type) && !file.declared: // Programs write integers with NULLs as floats.
		return true
	case kept.TakesDates && file.Type == connector.Date:
		return true
	}
	return isAsWide(table, file.Type)
}

// isAsWide reports whether a column of one type would keep it for the values of another.
func isAsWide(kept, other connector.Type) bool {
	both := column.WiderValues(kept.Arrow(), other.Arrow())
	return both != nil && arrow.TypeEqual(both, kept.Arrow())
}

func isNumber(t connector.Type) bool {
	return t == connector.Int64 || t == connector.Float64 || t.Kind() == connector.KindDecimal
}

// An unlikeError is a file whose columns are not those of the table.
type schemaMismatchError struct{ connector.ParseError }

func (e *schemaMismatchError) Unwrap() error { return &e.ParseError }

func schemaMismatch(f *file, reason string) error {
	return &schemaMismatchError{connector.ParseError{File: f.Path, Reason: reason}}
}

// An untypedError is a value in a column that the survey took for empty.
type untypedError struct{ connector.ParseError }

func (e *untypedError) Unwrap() error { return &e.ParseError }

// misfit blames a file for a value that cannot be converted.
func conversionError(f *file, name string, err error) error {
	if bad, ok := errors.AsType[*column.ValueError](err); ok {
		return &connector.ParseError{File: f.Path, Column: name, Cell: bad.Value, Reason: bad.Reason}
	} else if bad, ok := errors.AsType[*connector.ParseError](err); ok {
		return &connector.ParseError{File: f.Path, Column: name, Cell: bad.Cell, Reason: bad.Reason}
	}
	return err
}
