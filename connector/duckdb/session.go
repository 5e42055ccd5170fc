package duckdb

import (
	"context"
	"errors"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// A session is a [database.Session] on one database file. It runs the transactions and holds the writer's lock.
type session struct {
	conn
	dialect database.Dialect
	catalog *catalog
	loader  *loader

	file          file
	realPath      string        // the path of the file as DuckDB reports it
	isPlaceholder bool          // the database is an empty one in memory, because the file does not exist
	isReadOnly    bool          // the file was opened for reading only
	isUsed        bool          // Begin has been called before
	lock          chan struct{} // the file's semaphore in writers, while this session holds it
}

// start asks DuckDB which database it has opened, and sets up the session's parts for it.
func (s *session) start(ctx context.Context) error {
	rows, err := database.Texts(ctx, s, 2, "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()")
	if err != nil {
		return err
	}
	s.dialect, s.realPath = newDialect(rows[0][0]), rows[0][1]
	s.catalog = &catalog{conn: s.conn, dialect: s.dialect, isPlaceholder: s.isPlaceholder, internalTables: map[database.Name]bool{}}
	s.loader = &loader{conn: s.conn, dialect: s.dialect, catalog: s.catalog}
	if s.realPath == "" && !s.isPlaceholder { // DuckDB opens a data file, such as a CSV file, as a database in memory.
		return connector.Errorf(connector.ErrInvalid, "%s is not a DuckDB database", s.file)
	}
	return nil
}

// Begin fails if a pooled session has the file open in the wrong way for the new purpose. The caller then opens
// another session.
func (s *session) Begin(ctx context.Context, purpose database.Purpose) error {
	if s.isPlaceholder && s.file.isNeeded(purpose) && s.isUsed {
		return errors.New("the session has no database file open, and now needs one")
	}
	if s.isReadOnly && s.isUsed && purpose != database.Reading {
		return errors.New("the file has to be opened again, for writing")
	}
	s.isUsed = true
	if purpose != database.Reading && purpose != database.Previewing {
		return nil
	}
	return database.ExecAll(ctx, s, "BEGIN",
		"SET current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'", // A broken view harms no other read.
		"SELECT count(*) FROM duckdb_sequences()")                                            // The snapshot starts at its first use.
}

func (s *session) Dialect() database.Dialect { return s.dialect }
func (s *session) Catalog() database.Catalog { return s.catalog }
func (s *session) Loader() database.Loader   { return s.loader }

// Lock locks the whole file against the other sessions of this process. DuckDB's own file lock keeps other
// processes out.
func (s *session) Lock(ctx context.Context, _ ...database.Name) error {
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
		if err := database.ExecAll(ctx, s, d.Comment(t)...); err != nil {
			return err
		}
	}
	return fill(d.Table(t.Name))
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
	clear(s.catalog.internalTables)
	return s.loader.dropScratchTables(ctx)
}

// end rolls back the transaction and releases the writer's lock.
func (s *session) end() {
	_ = s.db.Exec(context.Background(), "ROLLBACK") // There may be no transaction.
	if s.lock != nil {
		<-s.lock
		s.lock = nil
	}
}

func (s *session) Close() {
	s.end()
	s.db.Close()
}

// CheckReferences has nothing to do, since the catalog shows every foreign key to every user.
func (*session) CheckReferences(context.Context, database.Name) (bool, error) { return true, nil }
