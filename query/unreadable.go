package query

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A file may have columns that no type of package connector holds, such as durations.
// This file keeps them from blocking the programs that do not use them.

// offerReadable is [source.offer] for a scan whose Describe has failed with cause. It
// returns cause, unless that is due to the types of some columns.
func (s *source) offerReadable(ctx context.Context, scan connector.Scan, cause error) (connector.Description, error) {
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
	if s.columns = columns; s.unreadable == nil {
		s.unreadable = unreadable
	}
	return description, nil
}

// canDescribe reports whether a column can be read, as it can if it has a declared type.
func (s *source) canDescribe(ctx context.Context, scan connector.Scan, name string) bool {
	scan.Columns = []string{name}
	_, err := s.run.Describe(ctx, scan)
	return err == nil
}

// withoutUnreadable returns the columns to scan for those that DuckDB asks for. To count rows,
// it asks for the first column and ignores its values, so any other string will do in its place.
func (s *source) withoutUnreadable(columns []string) ([]string, error) {
	for _, name := range columns {
		switch {
		case s.unreadable[name] == nil:
		case len(columns) == 1 && s.needed != nil:
			return []string{connector.FileColumn}, nil
		default:
			return nil, s.unreadableError(name)
		}
	}
	return columns, nil
}

func (s *source) unreadableError(name string) error {
	native, text, sqlText := s.unreadable[name], connector.String, "VARCHAR"
	for list, ok := native.(arrow.ListLikeType); ok; list, ok = list.Elem().(arrow.ListLikeType) {
		text, sqlText = connector.Array(text), sqlText+"[]"
	}
	advice := "leave it out, as with SELECT * EXCLUDE"
	switch {
	case column.Convertible(native, text.Arrow()) != nil:
	case s.Name == "":
		advice += ", or read it as text with read_parquet(path, types = {'" + strings.ReplaceAll(name, "'", "''") + "': '" + sqlText + "'})"
	default:
		advice += ", or declare it as " + text.String() + " in the columns of its table to read it as text"
	}
	return connector.Errorf(connector.ErrUnsupported, "%s: column %q has the type %s, which SQL cannot read; %s", s, name, native, advice)
}
