package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// matchColumns returns a file's name for each column of the schema, or "" for a column that the file is allowed to lack.
// If the file does not fit the schema, the error says how it differs.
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
	unmatched := make(map[string]*sourceColumn, len(columns)) // by name in lower case
	for i := range columns {
		unmatched[strings.ToLower(columns[i].Name)] = &columns[i]
	}
	sources := make([]string, len(o.learned.Columns))
	isRowless := o.learned.rowless[f]
	var diff columnDiff

	for i, kept := range o.learned.Columns {
		c := unmatched[strings.ToLower(kept.Name)]
		if c == nil {
			// The user's values are kept only for the files that inference found to lack the column.
			isUnforeseen := kept.UserMade && !isRowless && !slices.Contains(o.learned.lacking[kept.Name], f)
			if isUnforeseen || !o.mayLackColumns(f) {
				diff.lacked = append(diff.lacked, kept.Name)
			}
			continue
		}
		delete(unmatched, strings.ToLower(kept.Name))
		if err := o.checkNumbers(f, layout.Options.Separator, kept.Source, c); err != nil {
			return nil, err
		}
		sources[i] = c.Source
		if !kept.Untyped && !c.Untyped && !isRowless && !fitsType(kept, c) {
			diff.retyped = append(diff.retyped, fmt.Sprintf("the column %q has the type %s, and in the table %s (%s)",
				c.Name, c.typeComparedWith(kept.Type), kept.Type, o.typeAdvice(&kept)))
		}
	}

	for _, c := range columns {
		_, exists := o.table.presentColumn(c.Name)
		switch {
		case unmatched[strings.ToLower(c.Name)] == nil: // The loop above has matched the column.
		case isRowless && (exists || o.mayLackColumns(f)): // A file without rows has no value that could be lost.
		case o.learned.wasRemoved(c.Name):
			return nil, schemaMismatch(f, fmt.Sprintf("has the column %q, which was dropped from the table %s or renamed; put the column back, "+
				`or add {"name": %[3]q, "rename": "NEW_NAME"} or {"name": %[3]q, "skip": true} to fields`, c.Name, o.table.name, c.Source))
		case exists:
			diff.notInferred = append(diff.notInferred, c.Name)
		default:
			diff.added = append(diff.added, c.Name)
		}
	}

	if reason := diff.reason(); reason != "" {
		return nil, schemaMismatch(f, reason)
	} else if len(columns) == 0 {
		return nil, schemaMismatch(f, "has no column to load")
	}
	return sources, nil
}

// A columnDiff is how the columns of a file differ from a learned schema.
type columnDiff struct {
	added       []string // the file has them, and the table does not
	notInferred []string // the file and the table have them, but the files that set the schema do not
	lacked      []string // the schema has them, and the file does not
	retyped     []string // a sentence for each column whose type does not fit
}

// reason describes the differences for an error, or returns "" if there are none.
func (d columnDiff) reason() string {
	var differences []string
	if len(d.added) > 0 {
		differences = append(differences, fmt.Sprintf("has the columns %q, which the table lacks", d.added))
	} else if len(d.notInferred) > 0 {
		differences = append(differences, fmt.Sprintf("has the columns %q, which the load's other files lack", d.notInferred))
	}
	if len(d.lacked) > 0 {
		differences = append(differences, fmt.Sprintf("lacks the table's columns %q", d.lacked))
	}
	switch {
	case len(d.retyped) > 0:
		return strings.Join(slices.Concat(d.retyped, differences), "; ")
	case len(differences) > 0:
		return strings.Join(differences, ", and ") + "; to load it, set schema_changes to evolve, or allow schema changes for one run"
	}
	return ""
}

// mayLackColumns reports whether a file is loaded although it lacks some of the table's columns.
func (o *fileOpener) mayLackColumns(f *file) bool {
	_, wasAccepted := o.learned.accepted[f]
	return wasAccepted || o.cfg.allowsColumnDifferences() || o.cfg.SparseKeys || o.hasKeyedRecords(f)
}

// fitsType reports whether a column of the table can take a file's column without changing its type.
// It compares only the types. Each value is checked when it is converted.
func fitsType(tableColumn learnedColumn, file *sourceColumn) bool {
	table := tableColumn.Type
	switch {
	case table.IsNested():
		return fitsNestedType(table, file)
	case tableColumn.UserDefined:
		return column.Convertible(file.Type.Arrow(), table.Arrow()) == nil
	case table == connector.Int64 && isNumber(file.Type) && !file.declared: // Programs write integers with NULLs as floats.
		return true
	case tableColumn.TakesDates && file.Type == connector.Date:
		return true
	}
	return isAsWide(table, file.Type)
}

// isAsWide reports whether the type kept can hold the values of the type other.
func isAsWide(kept, other connector.Type) bool {
	both := column.WiderValues(kept.Arrow(), other.Arrow())
	return both != nil && arrow.TypeEqual(both, kept.Arrow())
}

func isNumber(t connector.Type) bool {
	return t == connector.Int64 || t == connector.Float64 || t.Kind() == connector.KindDecimal
}

// A schemaMismatchError says that the columns of a file are not those of the table.
type schemaMismatchError struct{ connector.ParseError }

func (e *schemaMismatchError) Unwrap() error { return &e.ParseError }

func schemaMismatch(f *file, reason string) error {
	return &schemaMismatchError{connector.ParseError{File: f.Path, Reason: reason}}
}
