package syntax

import (
	"encoding/json"
	"fmt"

	"github.com/berthdata/berth/effects"
)

// A Position says where a statement stands in its program.
type Position struct {
	Number int // counted from 1, without BEGIN and COMMIT
	Line   int // on which it starts

	// Transaction is the Number of the first statement after the BEGIN that encloses this one,
	// or 0 if there is no such BEGIN.
	Transaction int

	// IsAlone says that the statement is the whole program, so that messages need not name it.
	IsAlone bool
}

// String returns a phrase such as "statement 2 (line 5)".
func (p Position) String() string { return fmt.Sprintf("statement %d (line %d)", p.Number, p.Line) }

// Wrap adds the position to an error, which may be nil, unless the statement is the whole program.
func (p Position) Wrap(err error) error {
	if err == nil || p.IsAlone {
		return err
	}
	return fmt.Errorf("%s: %w", p, err)
}

// A Statement is a DuckDB query, together with all that must be set up before it can run.
type Statement struct {
	Position

	SQL       string     // empty for ALTER TABLE and DROP TABLE; for UPDATE and DELETE, see [RowChange]
	Sources   []Source   // one for each reference to a table; the SQL names them by [SourceName]
	Variables []Variable // one for each use of a parameter
	Tasks     []string   // the tasks that INFER calls; the SQL names them by [TaskName]
	Macros    []string   // statements that define the functions which DuckDB lacks, or which tell the time
	Effect    *Effect    // nil if the rows are the program's result

	// VirtualColumns lists those of the columns _file and _line that the program names.
	VirtualColumns []string

	// NeedsColumnsVariable says that the SQL reads [ColumnsVariable].
	NeedsColumnsVariable bool

	// InspectsTypes says that the SQL may depend on the type of a column in a way that
	// its plan does not show. DuckDB evaluates typeof(x), for example, while it binds.
	InspectsTypes bool
}

// WithSubstatements returns the statement, followed by the UPDATE that its DO UPDATE clause stands for, if it has one.
func (s *Statement) WithSubstatements() []*Statement {
	if e := s.Effect; e != nil && e.OnConflict != nil && e.OnConflict.Update != nil {
		return []*Statement{s, e.OnConflict.Update}
	}
	return []*Statement{s}
}

// A Query is one of the queries that DuckDB runs for a program.
type Query struct {
	SQL             string
	SerializeFormat string // the format that its rows are written in; empty for the main query
}

// Queries returns the query of each SERIALIZE, followed by the main query.
func (s *Statement) Queries() (queries []Query) {
	for _, source := range s.Sources {
		if source.SerializeSQL != "" {
			queries = append(queries, Query{SQL: source.SerializeSQL, SerializeFormat: source.SerializeFormat})
		}
	}
	return append(queries, Query{SQL: s.SQL})
}

// SourceName returns the name of the view through which the SQL reads the i-th source.
func SourceName(i int) string { return fmt.Sprintf("berth_source_%d", i) }

// TaskName returns the name of the function through which the SQL calls the i-th task.
func TaskName(i int) string { return fmt.Sprintf("berth_task_%d", i) }

// A Source is one reference to a table, a path or a listing.
type Source struct {
	Connection string          // empty for the default connection
	Name, Path string          // the Source and the Path of a connector.Scan
	Options    json.RawMessage // the Options of a connector.Scan

	OnlyColumns  []string // if not nil, the only columns that the query sees
	AllText      bool     // every column without a declared type is read as text
	WithFilename bool     // _file is added as the last column

	// SerializeSQL is set for the result of SERIALIZE. Such a source has a single value: the
	// rows of that query, written in SerializeFormat.
	SerializeSQL, SerializeFormat string

	// IsExcluded is set for the rows that an INSERT proposes, as its DO UPDATE clause reads them.
	IsExcluded bool
}

// A Variable passes the value of a parameter to DuckDB.
type Variable struct {
	SQL  string   // a SET VARIABLE statement, with placeholders in place of all values
	Args []string // the text to bind to each placeholder
}

// An Effect says what happens to the rows of a program.
type Effect struct {
	// Kind is an empty value of the effect's type. Only CreateTable.Replace and DropTable.IfExists
	// may be set in it.
	//
	// For an effect on files, the query returns one row for each file, with the columns
	// "effect id", "effect path", "effect destination", "effect overwrite" and "effect content".
	// For EFFECT DELETE on a table, it returns the columns of the key.
	Kind effects.Effect

	Connection string // empty for the default connection
	Table      string
	Path       string // set in place of those two if the statement names a path

	InsertColumns []string    // the columns that INSERT lists
	InsertByName  bool        // set by INSERT … BY NAME
	OnConflict    *OnConflict // nil unless an INSERT says what to do with a key that the table has

	Change     *RowChange  // set for UPDATE, DELETE FROM and TRUNCATE
	Alteration *Alteration // set for ALTER TABLE
}
