package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/query/internal/pushdown"
	"github.com/berthdata/berth/query/internal/syntax"
)

// defaultRowEstimate is assumed for a table whose size is unknown. It is large, so that
// DuckDB does not choose such a table as the side of a join that it holds in memory.
const defaultRowEstimate = 1_000_000

// A source is one reference to a table in a program. A table that is named twice is two
// sources, each with its own columns and filter.
type source struct {
	syntax.Source
	position syntax.Position // of its statement

	conn connector.Connector // nil for SERIALIZE and for the rows that an INSERT proposes
	run  connector.Run       // on conn
	scan connector.Scan

	// pending is set if earlier statements change the table. Its rows are then read in place of the stored ones.
	pending *tableState

	// hasUnnamedConnection is set if Options.Locate has found the source outside the default connection.
	hasUnnamedConnection bool

	columns       connector.Columns // as SQL sees them
	neededColumns []string          // the columns that the plan reads; nil if that is not known
	rowEstimate   int64

	origin        connector.Origin
	hasMembers    bool                      // the source is a folder or a glob
	memberOrigins func() []connector.Origin // nil unless the source is a folder or a glob

	inferred map[string]inferred.Column // the columns whose type was inferred from text, by name
	requests []connector.TypeRequest    // the columns that are parsed into a type other than their inferred type

	// unreadable holds the Arrow type of each column that has no type in SQL. Such a column
	// appears in columns as a string, so that a program that uses it, even through *, is refused.
	unreadable map[string]arrow.DataType

	report *scanReport
	advice advice.Formatter // rewords the advice in the source's errors and notes

	// listedVersions is set if the source lists files that the program's effect may change.
	listedVersions *fileVersions

	serialized []byte // the value that SERIALIZE has made
}

func newSource(reference syntax.Source, report *scanReport) *source {
	scan := connector.Scan{Source: reference.Name, Path: reference.Path, Options: reference.Options, Nested: true}
	return &source{Source: reference, scan: scan, report: report}
}

// isSerialized reports whether the source is the one-row result of a SERIALIZE.
func (s *source) isSerialized() bool { return s.SerializeSQL != "" }

// connect finds the source's connection, and the Run on it.
func (s *source) connect(ctx context.Context, runs *runSet) error {
	location, err := runs.locate(s.Connection, s.Name, s.Path)
	if err != nil {
		return err
	}
	s.Connection, s.scan.Path, s.hasUnnamedConnection = location.name, location.path, location.isUnnamed
	s.conn = location.conn
	s.run, err = runs.begin(ctx, location.name, location.conn)
	return err
}

// pin pins the version of a connected source, and reads its columns.
func (s *source) pin(ctx context.Context, virtualColumns []string) error {
	description, err := s.describe(ctx, virtualColumns)
	s.advice = adviceFormatter(s.Source, description.Format, err)
	if errors.Is(err, connector.ErrNotFound) && s.hasNoFiles(ctx) {
		return &NoFilesError{Path: s.Path, err: s.advice.RewordError(err)}
	} else if err != nil {
		return s.advice.RewordError(err)
	}
	s.origin, s.memberOrigins = description.Origin, description.MemberOrigins
	s.inferred = inferred.Columns(description.Schema)
	s.rowEstimate = cmp.Or(description.Rows, defaultRowEstimate)
	s.report.addNotes(s.advice.RewordAll(description.Notes))
	s.hasMembers = description.Files > 0
	return nil
}

// hasNoFiles reports whether the source is a glob, or a path that ends in a slash, with no file to read.
func (s *source) hasNoFiles(ctx context.Context) bool {
	if s.Name != "" || !globs.HasWildcard(s.Path) && !strings.HasSuffix(s.Path, "/") {
		return false
	}
	_, err := s.run.Describe(ctx, s.scan) // It names no column, so only the files can be missing.
	return errors.Is(err, connector.ErrNotFound)
}

// readFrom makes the source read a table as earlier statements leave it.
func (s *source) readFrom(state *tableState) {
	s.pending, s.columns, s.inferred = state, state.columns, maps.Clone(state.inferred)
	s.rowEstimate = defaultRowEstimate
	if state.stored != nil {
		s.origin, s.memberOrigins = state.stored.origin, state.stored.memberOrigins
	}
}

// isListing reports whether the source has one row for each file of a connection.
func (s *source) isListing() bool { return s.Name == connector.Files || s.Name == connector.Contents }

// describe sets the source's columns, and adds each of virtualColumns that the source has.
func (s *source) describe(ctx context.Context, virtualColumns []string) (connector.Description, error) {
	description, err := s.selectColumns(ctx, s.OnlyColumns)
	if err != nil {
		return description, err
	}
	if s.AllText {
		if s.scan.Options, err = declareAsText(s.scan.Options, s.columns); err != nil {
			return description, err
		}
		if description, err = s.selectColumns(ctx, s.OnlyColumns); err != nil {
			return description, err
		}
	}
	if s.WithFilename {
		if description, err = s.selectColumns(ctx, append(s.columns.Names(), connector.FileColumn)); err != nil {
			return description, err
		}
	}
	for _, name := range virtualColumns {
		if names := s.columns.Names(); !slices.Contains(names, name) {
			// If this source lacks the column, the program may mean that of another source.
			_, _ = s.selectColumns(ctx, append(names, name))
		}
	}
	return description, s.checkColumnNames()
}

// checkColumnNames refuses a table that has no columns, or two whose names differ only in letter case.
func (s *source) checkColumnNames() error {
	if len(s.columns) == 0 {
		return connector.Errorf(connector.ErrInvalid, "%s has no columns", s)
	}
	byLowerCase := make(map[string]string, len(s.columns))
	for _, column := range s.columns {
		key := strings.ToLower(column.Name)
		if other, isTaken := byLowerCase[key]; isTaken {
			return connector.Errorf(connector.ErrUnsupported, "%s has the columns %q and %q, which SQL cannot tell apart", s, other, column.Name)
		}
		byLowerCase[key] = column.Name
	}
	return nil
}

// selectColumns describes the named columns, or all if names is nil, and makes them the
// columns that SQL sees.
func (s *source) selectColumns(ctx context.Context, names []string) (connector.Description, error) {
	scan := s.scan
	scan.Columns = names
	description, err := s.run.Describe(ctx, scan)
	if errors.Is(err, connector.ErrUnsupported) {
		return s.selectWithUnreadable(ctx, scan, err)
	}
	if err == nil {
		s.columns, err = connector.NestedColumnsOf(description.Schema)
	}
	return description, err
}

// declareAsText returns table options that declare as strings all columns that had no declared type.
func declareAsText(options json.RawMessage, columns connector.Columns) (json.RawMessage, error) {
	var byKey map[string]json.RawMessage
	var declared struct{ Columns connector.Columns }
	err := cmp.Or(json.Unmarshal(options, &byKey), json.Unmarshal(options, &declared))
	if err != nil {
		return nil, err
	}
	columns = slices.Clone(columns)
	for i, column := range columns {
		if !slices.Contains(declared.Columns.Names(), column.Name) {
			columns[i].Type = connector.String
		}
	}
	if byKey["columns"], err = json.Marshal(columns); err != nil {
		return nil, err
	}
	return json.Marshal(byKey)
}

// pushDown limits the scan to the columns and rows that the plan needs. It fails if SQL
// cannot read one of those columns.
func (s *source) pushDown(need pushdown.Need) error {
	s.neededColumns = []string{}
	for _, column := range s.columns {
		if !slices.Contains(need.Columns, column.Name) {
			continue
		}
		if s.unreadable[column.Name] != nil {
			return s.unreadableError(column.Name)
		}
		if s.pending != nil && s.pending.unknownValues[column.Name] != nil {
			return s.pending.unknownValues[column.Name]
		}
		if err := duck.CheckColumn(column); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		s.neededColumns = append(s.neededColumns, column.Name)
	}
	s.scan.Where = nil
	if s.canPushDown(need.Where) {
		s.scan.Where = need.Where
	}
	return nil
}

// canPushDown returns false if a filter tests a column that has a requested type. The scan
// would test that column in its inferred type, and so might drop rows that the query keeps.
func (s *source) canPushDown(filter connector.Filter) bool {
	if filter == nil || len(s.requests) == 0 {
		return true
	}
	unchanged := slices.DeleteFunc(slices.Clone(s.columns), func(column connector.Column) bool {
		return indexOfRequest(s.requests, column.Name) >= 0
	})
	return testsOnly(filter, unchanged)
}

// testsOnly reports whether a filter, which may be nil, can be evaluated on the given columns alone.
func testsOnly(filter connector.Filter, columns connector.Columns) bool {
	_, err := predicate.Bind(filter, columns.Schema())
	return err == nil
}

// mayRead reports whether the query reads a column, or might as far as is known.
func (s *source) mayRead(column string) bool {
	return s.neededColumns == nil || slices.Contains(s.neededColumns, column)
}

// readsNestedColumn reports whether the query may read a column that has a struct or a map.
func (s *source) readsNestedColumn() bool {
	return slices.ContainsFunc(s.columns, func(column connector.Column) bool {
		return column.Type.IsNested() && s.mayRead(column.Name)
	})
}

// readNestedAsJSON makes the source return JSON in place of structs and maps.
func (s *source) readNestedAsJSON(ctx context.Context) error {
	s.scan.Nested = false
	if s.pending != nil {
		s.columns = flatten(s.columns)
		return nil
	}
	_, err := s.selectColumns(ctx, s.columns.Names())
	return err
}

// requestType changes the type in which SQL sees a column. It discards what was pushed
// down, so the program must be compiled again.
func (s *source) requestType(request connector.TypeRequest) {
	s.requests = append(s.requests, request)
	s.columns = slices.Clone(s.columns)
	s.columns[slices.Index(s.columns.Names(), request.Column)].Type = request.Type
	s.neededColumns, s.scan.Where = nil, nil
	delete(s.inferred, request.Column)
}

// table returns the source as a table that DuckDB can scan.
func (s *source) table() duck.Table {
	return duck.Table{Columns: s.columns, RowEstimate: s.rowEstimate, Open: s.open}
}

// open starts a scan of some columns. DuckDB calls it on one of its own threads.
func (s *source) open(ctx context.Context, columns []string) (array.RecordReader, error) {
	if s.isSerialized() {
		return connector.FromSlice([][]byte{s.serialized}), nil
	}
	return s.read(ctx, columns, s.scan.Where)
}

// read starts a scan of some columns. It may ignore where, or a part of it.
func (s *source) read(ctx context.Context, columns []string, where connector.Filter) (_ array.RecordReader, err error) {
	if s.pending != nil {
		for _, name := range columns {
			// DuckDB asks for a column that the plan does not need if it only counts the rows.
			if err := s.pending.unknownValues[name]; err != nil && s.mayRead(name) {
				return nil, err
			}
		}
		return s.pending.read(ctx, pendingScan{columns: columns, nested: s.scan.Nested, where: where}), nil
	}
	scan := s.scan
	scan.Where = where
	if scan.Columns, err = s.withoutUnreadable(columns); err != nil {
		return nil, err
	}
	if s.listedVersions != nil { // DuckDB ignores columns after those that it has asked for.
		for _, name := range versionColumns {
			if !slices.Contains(columns, name) {
				scan.Columns = append(scan.Columns, name)
			}
		}
	}
	rows, err := s.run.Read(ctx, scan)
	if err != nil {
		return nil, s.advice.RewordError(err)
	}
	if err := connector.RequestTypes(rows, s.requests...); err != nil {
		rows.Release()
		return nil, err
	}
	return &reportingReader{Reader: rows, report: s.report, scan: s.report.addScan(), advice: s.advice, versions: s.listedVersions}, nil
}

// String names the source in messages.
func (s *source) String() string {
	switch {
	case s.isSerialized():
		return "SERIALIZE " + s.SerializeFormat + " of " + strings.TrimSpace(s.SerializeSQL)
	case s.IsExcluded:
		return "the rows that INSERT proposes"
	case s.Name == "":
		return fmt.Sprintf("%q", s.Path)
	case s.Path != "":
		return fmt.Sprintf("%s.%s %q", s.Connection, s.Name, s.Path)
	}
	return s.Connection + "." + s.Name
}

// explain returns the source's lines of [Program.Explain].
func (s *source) explain() string {
	text := s.String() + "\n"
	if s.pending != nil && !s.IsExcluded {
		text = s.String() + ", as earlier statements leave it\n"
	}
	if s.Options != nil {
		text += fmt.Sprintf("  options  %s\n", s.scan.Options)
	}
	if len(s.neededColumns) > 0 {
		text += fmt.Sprintf("  columns  %s\n", strings.Join(s.neededColumns, ", "))
	}
	if s.scan.Where != nil && !s.isSerialized() {
		text += fmt.Sprintf("  where    %s\n", s.scan.Where)
	}
	return text
}
