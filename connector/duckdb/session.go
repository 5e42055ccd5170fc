package duckdb

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/duck"
)

type session struct {
	file       file
	db         *duck.DB
	isStandIn  bool // db is an empty in-memory database, because the file does not exist
	isReadOnly bool // db was opened for reading only
	isUsed     bool
	scratches  []string // the temporary tables to drop at Reset
	catalog    string
	realPath   string
	lock       chan struct{} // the file's semaphore in writers, while this session holds it

	internalTables map[database.Name]bool // Berth's own tables that this transaction has found to exist
}

func (s *session) identify(ctx context.Context) error {
	rows, err := database.Texts(ctx, s, 2, "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()")
	if err != nil {
		return err
	}
	if s.catalog, s.realPath = rows[0][0], rows[0][1]; s.realPath == "" && !s.isStandIn { // DuckDB shows a CSV file, say, as a database in memory.
		return connector.Errorf(connector.ErrInvalid, "%s is not a DuckDB database", s.file)
	}
	return nil
}

func (s *session) Begin(ctx context.Context, purpose database.Purpose) error {
	if s.isStandIn && s.file.isNeeded(purpose) && s.isUsed {
		return errors.New("the file is needed now")
	}
	if s.isReadOnly && s.isUsed && purpose != database.Reading {
		return errors.New("the file has to be opened again, for writing")
	}
	if s.isUsed = true; purpose != database.Reading && purpose != database.Previewing {
		return nil
	}
	return database.ExecAll(ctx, s, "BEGIN",
		"SET current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'", // A broken view harms no other read.
		"SELECT count(*) FROM duckdb_sequences()")                                            // The snapshot starts at its first use.
}

func (s *session) Dialect() database.Dialect {
	return database.Dialect{
		Schema: "main", Catalog: s.catalog, MakesSchemas: true, Comment: s.comment, Cast: database.StandardCast,
		CheckName: func(string) error { return nil },
		Hash: func(t *database.Table) string {
			return "hash(" + database.List(t.Columns, func(c database.Column) string { return "t." + database.Quote(c.Name) }) + ")"
		},
	}
}

// These patterns match the start of a message, since a name or a value in it may have any word.
const messagePrefixes = `^(Failed to (append|commit): |(TransactionContext|Constraint|Catalog) Error: )+`

var (
	conflicts = regexp.MustCompile(messagePrefixes +
		`(Conflict on |Transaction conflict|Attempting to modify table |(Catalog )?[Ww]rite-write conflict|\w+ with name .* already exists)`)
	duplicates = regexp.MustCompile(messagePrefixes + `(Duplicate key |PRIMARY KEY or UNIQUE constraint violation)`)
)

// classify tells a conflict and a duplicate from DuckDB's other refusals.
func classify(err error) error {
	switch {
	case !errors.Is(err, connector.ErrInvalid):
		return err
	case conflicts.MatchString(err.Error()):
		return connector.Errorf(connector.ErrConflict, "%v", err)
	case duplicates.MatchString(err.Error()):
		return database.Duplicate(err.Error())
	}
	return err
}

func (s *session) Exec(ctx context.Context, sql string) error { return classify(s.db.Exec(ctx, sql)) }

func (s *session) Query(ctx context.Context, q database.Query) (database.Rows, error) {
	result, err := s.db.Query(ctx, q.SQL, q.Mem)
	if err != nil {
		return nil, err
	}
	if q.Schema.NumFields() == result.Schema.NumFields() { // Structs that are wanted as such must not pass through JSON.
		result.Schema = withNestedFieldsOf(q.Schema, result.Schema)
	}
	return rows{result, q}, nil
}

// withNestedFieldsOf returns schema with the types of wanted wherever those are nested.
func withNestedFieldsOf(wanted, schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i, field := range wanted.Fields() {
		if arrow.IsNested(field.Type.ID()) {
			fields[i].Type = field.Type
		}
	}
	return arrow.NewSchema(fields, nil)
}

type rows struct {
	*duck.Result
	query database.Query
}

func (r rows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Result.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	if r.query.Schema.NumFields() == 0 {
		return array.NewRecordBatch(r.query.Schema, nil, batch.NumRows()), nil
	}
	return column.ConvertBatch(r.query.Mem, batch, r.query.Schema)
}

func (s *session) Load(ctx context.Context, into string, columns []database.Column, rows array.RecordReader) error {
	return classify(s.db.Append(ctx, fmt.Sprintf("INSERT INTO %s (%s)", into, database.Names(columns)), rows))
}

// Scratch first inserts and deletes one row, to avoid a bug in DuckDB 2.0.0. If a transaction's only earlier
// insert into a table was a query with no rows, DuckDB loses a later insert of a row group or more.
func (s *session) Scratch(ctx context.Context, layout database.Scratch, rows array.RecordReader) error {
	s.scratches = append(s.scratches, layout.Name)
	if err := database.ExecAll(ctx, s, layout.Statements("")...); err != nil || rows == nil {
		return err
	}
	if err := database.ExecAll(ctx, s, "INSERT INTO "+layout.Name+" DEFAULT VALUES", "DELETE FROM "+layout.Name); err != nil {
		return err
	}
	return s.Load(ctx, layout.Name, layout.All(), rows)
}

// Lock locks the whole file against the other sessions of this process. DuckDB's own file lock keeps other
// processes out.
func (s *session) Lock(ctx context.Context, _ database.Name) error {
	lock, _ := writers.LoadOrStore(s.realPath, make(chan struct{}, 1))
	select {
	case lock.(chan struct{}) <- struct{}{}:
		s.lock = lock.(chan struct{})
		return s.Exec(ctx, "BEGIN")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *session) Create(ctx context.Context, t *database.Table, _ string, fill func(into string) error) error {
	d := s.Dialect()
	if err := s.Exec(ctx, "CREATE TABLE "+d.Definition(t)); err != nil {
		return err
	}
	if t.Comment != "" {
		if err := database.ExecAll(ctx, s, s.comment(t)...); err != nil {
			return err
		}
	}
	return fill(d.Table(t.Name))
}

func (s *session) comment(t *database.Table) []string {
	return []string{"COMMENT ON TABLE " + s.Dialect().Table(t.Name) + " IS " + database.QuoteText(t.Comment)}
}

func (s *session) Commit(ctx context.Context) error {
	err := s.Exec(context.WithoutCancel(ctx), "COMMIT")
	if err == nil || errors.Is(err, connector.ErrConflict) || duplicates.MatchString(err.Error()) {
		return err
	}
	return errors.New(err.Error()) // The write-ahead log may have been written, so the error must match no sentinel.
}

func (s *session) Reset(ctx context.Context) error {
	s.end()
	for _, name := range s.scratches {
		if err := s.Exec(ctx, "DROP TABLE IF EXISTS temp.main."+name); err != nil {
			return err
		}
	}
	s.scratches = nil
	return nil
}

func (s *session) end() {
	_ = s.db.Exec(context.Background(), "ROLLBACK") // There may be no transaction.
	clear(s.internalTables)
	if s.lock != nil {
		<-s.lock
		s.lock = nil
	}
}

func (s *session) Close() {
	s.end()
	s.db.Close()
}
