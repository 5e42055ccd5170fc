package query

import (
	"cmp"
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A session holds what the statements of one program share.
type session struct {
	tasks     map[string]Task
	allocator memory.Allocator
	report    scanReport

	// These are set while the program is prepared.
	history      history
	firstTarget  *target            // every other target has the same connection
	writable     []connector.Source // the sources of that connection
	fileVersions *fileVersions      // of that connection's files
	traits       map[tableName]effects.TableTraits
	sources      []*source // of all queries, in the order of the statements

	// close cancels this context before it waits for mu. That interrupts a running query, which holds mu.
	closed     context.Context
	markClosed context.CancelCauseFunc

	mu        sync.Mutex // guards the fields below and every engine, and is held while DuckDB works
	runs      *runSet
	databases databasePool
	engines   []*engine
	spools    []*spool
}

// A tableName is the name of a table as a statement spells it, with the name of its connection.
type tableName struct{ connection, table string }

func newSession(opts Options) *session {
	s := &session{
		tasks: opts.Tasks, allocator: cmp.Or(opts.Run.Allocator, pool.Allocator),
		traits: map[tableName]effects.TableTraits{},
		runs:   newRunSet(opts), databases: databasePool{threads: opts.Run.Threads, memoryLimit: opts.MemoryLimit},
	}
	s.closed, s.markClosed = context.WithCancelCause(context.Background())
	return s
}

// expect tells the session which statements it will serve.
func (s *session) expect(statements []*syntax.Statement) {
	effect := statements[0].Effect
	s.databases.isShared = len(statements) > 1 || effect != nil && (effect.Change != nil || effect.OnConflict != nil)
}

// writeTo registers the target of a statement, and returns the sources of its connection.
// It refuses a connection other than that of the earlier statements.
func (s *session) writeTo(ctx context.Context, t *target) (_ []connector.Source, err error) {
	switch first := s.firstTarget; {
	case first == nil:
		s.firstTarget, s.fileVersions = t, &fileVersions{targetPath: t.pathOf, byPath: map[string]string{}}
		s.writable, err = t.conn.Sources(ctx)
	case first.Connection != t.Connection:
		err = connector.Errorf(connector.ErrUnsupported, "it changes the connection %q, and %s changes %q; "+
			"a program gives one plan for one connection, so split the program in two", t.Connection, first.position, first.Connection)
	}
	return s.writable, err
}

// traitsOf returns the traits of a table. For a connector that cannot tell them, they have only the table's name.
func (s *session) traitsOf(ctx context.Context, connection string, conn connector.Connector, table string) (_ effects.TableTraits, err error) {
	inspector, ok := conn.(effects.TableInspector)
	if !ok {
		return effects.TableTraits{Name: table}, nil
	}
	name := tableName{connection, table}
	if _, isKnown := s.traits[name]; !isKnown {
		s.traits[name], err = inspector.InspectTable(ctx, table)
	}
	return s.traits[name], err
}

// runOf returns the program's Run on the named connection, or nil if it has none.
func (s *session) runOf(connection string) connector.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs.open[connection]
}

// newSpool returns an empty spool, which lasts until the session is closed.
func (s *session) newSpool() *spool {
	s.spools = append(s.spools, &spool{allocator: s.allocator})
	return s.spools[len(s.spools)-1]
}

func (s *session) close() {
	s.markClosed(errClosed)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.databases.close()
	for _, engine := range s.engines {
		engine.stop()
	}
	s.runs.close()
	for _, spool := range s.spools {
		spool.close()
	}
}
