package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A Parquet file may have columns that no Berth type can hold, such as durations. The code
// here lets a program read the file's other columns, and fails only if it uses such a column.

// selectWithUnreadable is the fallback of [source.selectColumns] for a scan whose Describe has
// failed with cause. It succeeds if the failure was due only to the types of some columns, and
// records those columns as unreadable. Otherwise it returns cause.
func (s *source) selectWithUnreadable(ctx context.Context, scan connector.Scan, cause error) (connector.Description, error) {
	nativeScan := scan
	nativeScan.Native = true
	native, err := s.run.Describe(ctx, nativeScan)
	if err != nil {
		return connector.Description{}, cause
	}
	unreadable := map[string]arrow.DataType{}
	scan.Columns = []string{}
	for _, field := range native.Schema.Fields() {
		if _, err := connector.TypeOf(field.Type); err != nil && !s.canDescribe(ctx, scan, field.Name) {
			unreadable[field.Name] = field.Type
		} else {
			scan.Columns = append(scan.Columns, field.Name)
		}
	}
	description, err := s.run.Describe(ctx, scan)
	if err != nil {
		return connector.Description{}, cause
	}
	columns, err := connector.NestedColumnsOf(description.Schema)
	if err != nil {
		return connector.Description{}, err
	}
	for i, field := range native.Schema.Fields() {
		if unreadable[field.Name] != nil {
			columns = slices.Insert(columns, i, connector.Column{Name: field.Name, Type: connector.String})
		}
	}
	s.columns = columns
	if s.unreadable == nil {
		s.unreadable = unreadable
	}
	return description, nil
}

// canDescribe reports whether a column can be read in spite of its native type. That is so if
// the table declares another type for it.
func (s *source) canDescribe(ctx context.Context, scan connector.Scan, name string) bool {
	scan.Columns = []string{name}
	_, err := s.run.Describe(ctx, scan)
	return err == nil
}

// withoutUnreadable returns the columns to scan, given the columns that DuckDB asks for. If the query
// only counts rows, DuckDB asks for the first column and ignores the values. Should that column be
// unreadable, the file name is scanned in its place, since that is a string too.
func (s *source) withoutUnreadable(columns []string) ([]string, error) {
	for _, name := range columns {
		if s.unreadable[name] == nil {
			continue
		}
		if len(columns) == 1 && s.neededColumns != nil { // Otherwise pushDown would have refused the column.
			return []string{connector.FileColumn}, nil
		}
		return nil, s.unreadableError(name)
	}
	return columns, nil
}

// unreadableError says that a column cannot be read, and how to work around that.
func (s *source) unreadableError(name string) error {
	native, text, sqlText := s.unreadable[name], connector.String, "VARCHAR"
	for list, ok := native.(arrow.ListLikeType); ok; list, ok = list.Elem().(arrow.ListLikeType) {
		text, sqlText = connector.Array(text), sqlText+"[]"
	}
	advice := "leave it out, as with SELECT * EXCLUDE"
	switch {
	case column.Convertible(native, text.Arrow()) != nil: // It cannot be read as text either.
	case s.Name == "":
		advice += ", or read it as text with read_parquet(path, types = {" + syntax.QuoteString(name) + ": '" + sqlText + "'})"
	default:
		advice += ", or declare it as " + text.String() + " in the columns of its table to read it as text"
	}
	return connector.Errorf(connector.ErrUnsupported, "%s: column %q has the type %s, which SQL cannot read; %s", s, name, native, advice)
}
