package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/advice"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/query/internal/pushdown"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A source is one mention of a table in a program. Each has a filter of its own.
type source struct {
	syntax.Source
	seen *seen

	run     connector.Run // nil for SERIALIZE
	scan    connector.Scan
	columns connector.Columns
	origin  connector.Origin
	rows    int64    // a guess
	needed  []string // the columns that the plan reads; nil if that is not known

	memberOrigins func() []connector.Origin // nil unless it is a folder or a glob

	inferred map[string]inferred.Column // the columns that SQL sees in a type inferred from text
	requests []connector.TypeRequest    // for the columns that it sees as text instead

	// unreadable has the Arrow types of the columns that have no type in SQL. Each stands in columns
	// as a string, so that a program that uses it, also through *, is refused.
	unreadable map[string]arrow.DataType

	spelling advice.Spelling // of the advice in its errors and notes

	elsewhere bool   // Options.Locate has found it outside the default connection
	versioned bool   // it lists files that the program's effect may act on
	content   []byte // what SERIALIZE has made
}

func (p *Program) findSource(ctx context.Context, mention syntax.Source) (*source, error) {
	s := &source{Source: mention, seen: &p.seen, scan: connector.Scan{Source: mention.Name, Path: mention.Path, Options: mention.Options, Nested: true}}
	if s.Serialize != "" {
		s.columns, s.rows = contentColumns, 1
		_, err := serializerOf(s.Format)
		return s, err
	}
	conn, err := p.locate(s)
	if err != nil {
		return nil, err
	}
	if s.run, err = p.begin(ctx, s.Connection, conn); err != nil {
		return nil, err
	}
	description, err := s.describe(ctx, p.parsed.Virtual)
	s.spelling = s.spellingFor(description.Format, err)
	if err != nil {
		return nil, s.spelling.RewordError(err)
	}
	s.origin, s.memberOrigins, s.inferred = description.Origin, description.MemberOrigins, inferred.Columns(description.Schema)
	p.seen.note(s.spelling.RewordAll(description.Notes))
	if p.target != nil && p.target.onFiles() {
		if err := s.noteVersions(ctx, p.target, description); err != nil {
			return nil, err
		}
	}
	const unknownRows = 1_000_000 // Rather large, so that a join does not hold it in memory.
	s.rows = cmp.Or(description.Rows, unknownRows)
	return s, nil
}

// describe finds the columns of the source, and adds the virtual ones that it has.
func (s *source) describe(ctx context.Context, virtual []string) (connector.Description, error) {
	description, err := s.offer(ctx, s.Only)
	if err == nil && s.AllText {
		if s.scan.Options, err = asText(s.scan.Options, s.columns); err == nil {
			description, err = s.offer(ctx, s.Only)
		}
	}
	if err == nil && s.Filename {
		description, err = s.offer(ctx, append(s.columns.Names(), connector.FileColumn))
	}
	for _, name := range virtual {
		if names := s.columns.Names(); err == nil && !slices.Contains(names, name) {
			_, _ = s.offer(ctx, append(names, name)) // It may be meant for another source.
		}
	}
	if err == nil {
		err = s.checkNames()
	}
	return description, err
}

func (s *source) checkNames() error {
	if len(s.columns) == 0 {
		return connector.Errorf(connector.ErrInvalid, "%s has no columns", s)
	}
	spelled := make(map[string]string, len(s.columns))
	for _, c := range s.columns {
		key := strings.ToLower(c.Name)
		if other, taken := spelled[key]; taken {
			return connector.Errorf(connector.ErrUnsupported, "%s has the columns %q and %q, which SQL cannot tell apart", s, other, c.Name)
		}
		spelled[key] = c.Name
	}
	return nil
}

// offer makes some columns those of the source, or all for nil.
func (s *source) offer(ctx context.Context, names []string) (connector.Description, error) {
	scan := s.scan
	scan.Columns = names
	description, err := s.run.Describe(ctx, scan)
	if errors.Is(err, connector.ErrUnsupported) {
		return s.offerReadable(ctx, scan, err)
	}
	if err == nil {
		s.columns, err = connector.NestedColumnsOf(description.Schema)
	}
	return description, err
}

// asText declares as strings the columns that options leave open.
func asText(options []byte, columns connector.Columns) ([]byte, error) {
	var keys map[string]json.RawMessage
	var declared struct{ Columns connector.Columns }
	err := cmp.Or(json.Unmarshal(options, &keys), json.Unmarshal(options, &declared))
	if err != nil {
		return nil, err
	}
	columns = slices.Clone(columns)
	for i, c := range columns {
		if !slices.Contains(declared.Columns.Names(), c.Name) {
			columns[i].Type = connector.String
		}
	}
	if keys["columns"], err = json.Marshal(columns); err != nil {
		return nil, err
	}
	return json.Marshal(keys)
}

// narrow takes what the plan needs of the source.
func (s *source) narrow(need pushdown.Need) error {
	s.needed = []string{}
	for _, c := range s.columns {
		if slices.Contains(need.Columns, c.Name) {
			if s.unreadable[c.Name] != nil {
				return s.unreadableError(c.Name)
			}
			if err := duck.CheckColumn(c); err != nil {
				return fmt.Errorf("%s: %w", s, err)
			}
			s.needed = append(s.needed, c.Name)
		}
	}
	s.scan.Where = s.pushable(need.Where)
	return nil
}

func (s *source) table() duck.Table {
	return duck.Table{Columns: s.columns, Rows: s.rows, Open: s.open}
}

func (s *source) open(ctx context.Context, columns []string) (array.RecordReader, error) {
	if s.Serialize != "" {
		return connector.FromSlice([][]byte{s.content}), nil
	}
	scan := s.scan
	var err error
	if scan.Columns, err = s.withoutUnreadable(columns); err != nil {
		return nil, err
	}
	for _, name := range []string{"path", "version"} {
		if s.versioned && !slices.Contains(columns, name) {
			scan.Columns = append(scan.Columns, name)
		}
	}
	rows, err := s.run.Read(ctx, scan)
	if err != nil {
		return nil, s.spelling.RewordError(err)
	}
	if err := connector.RequestTypes(rows, s.requests...); err != nil {
		rows.Release()
		return nil, err
	}
	return s.seen.watch(rows, s.versioned, s.spelling), nil
}

func (s *source) String() string {
	switch {
	case s.Serialize != "":
		return "SERIALIZE " + s.Format + " of " + strings.TrimSpace(s.Serialize)
	case s.Name == "":
		return fmt.Sprintf("%q", s.Path)
	case s.Path != "":
		return fmt.Sprintf("%s.%s %q", s.Connection, s.Name, s.Path)
	}
	return s.Connection + "." + s.Name
}

func (s *source) explain() string {
	text := s.String() + "\n"
	if s.Options != nil {
		text += fmt.Sprintf("  options  %s\n", s.scan.Options)
	}
	if len(s.needed) > 0 {
		text += fmt.Sprintf("  columns  %s\n", strings.Join(s.needed, ", "))
	}
	if s.scan.Where != nil && s.Serialize == "" {
		text += fmt.Sprintf("  where    %s\n", s.scan.Where)
	}
	return text
}
