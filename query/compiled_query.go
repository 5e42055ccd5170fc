package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A compiledQuery is the query of a statement, with its pinned sources. It can be run once.
type compiledQuery struct {
	session *session
	parsed  *syntax.Statement
	sources []*source
	engine  *engine
}

// pinQuery pins and describes every table that a query reads. target is nil if the statement has no
// effect. excluded is nil unless the query is that of a DO UPDATE clause.
func pinQuery(ctx context.Context, s *session, parsed *syntax.Statement, target *target, excluded *tableState) (*compiledQuery, error) {
	q := &compiledQuery{session: s, parsed: parsed}
	for _, reference := range parsed.Sources {
		source := newSource(reference, &s.report)
		source.position = parsed.Position
		var err error
		switch {
		case source.isSerialized():
			source.columns, source.rowEstimate = serializedColumns, 1
			err = checkSerializeFormat(source.SerializeFormat)
		case source.IsExcluded:
			source.readFrom(excluded)
		default:
			err = q.pinSource(ctx, source, target)
		}
		if err != nil {
			return nil, err
		}
		q.sources = append(q.sources, source)
	}
	q.engine = &engine{parsed: parsed, sources: q.sources, target: target, tasks: s.tasks, databases: &s.databases, allocator: s.allocator}
	s.engines, s.sources = append(s.engines, q.engine), append(s.sources, q.sources...)
	return q, nil
}

// pinSource makes a source read the stored table, or else the table as earlier statements leave it.
func (q *compiledQuery) pinSource(ctx context.Context, source *source, target *target) error {
	s := q.session
	if err := source.connect(ctx, s.runs); err != nil {
		return err
	}
	pending, pinErr := s.history.stateForRead(ctx, s, source)
	switch {
	case pinErr != nil:
		return pinErr
	case pending != nil:
		source.readFrom(pending)
	default:
		pinErr = source.pin(ctx, q.parsed.VirtualColumns)
	}
	if isChanged := target != nil && target.Change != nil && len(q.sources) == 0; isChanged {
		return pinErr // An UPDATE or a DELETE may not have to read its table at all.
	}
	// If an earlier statement creates the file, that explains more than the failure to find it.
	if err := cmp.Or(s.history.markRead(ctx, s, source), pinErr); err != nil {
		return err
	}
	if target != nil && target.actsOnFiles() {
		return source.trackFileVersions(ctx, target)
	}
	return nil
}

// compile checks the query. If the program has other queries, it then leaves DuckDB to them.
func (q *compiledQuery) compile(ctx context.Context) error {
	err := q.engine.compile(ctx)
	if q.session.databases.isShared {
		q.engine.stop()
	}
	return err
}

// schema returns the schema that the query's rows will have, or nil if it depends on the rows.
func (q *compiledQuery) schema() (*arrow.Schema, error) {
	if q.engine.checked == nil {
		return nil, nil
	}
	return q.engine.outputSchema(q.engine.checked)
}

// start runs the query, for a caller that reads its rows at once.
func (q *compiledQuery) start(ctx context.Context) (*connector.Reader, error) {
	return q.startAndThen(ctx, q.stop)
}

// startAndThen runs the query. It calls finish once, when the rows end, when the Reader is
// released or when ctx is done.
func (q *compiledQuery) startAndThen(ctx context.Context, finish func()) (_ *connector.Reader, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	result := q.newStream(ctx, finish)
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	if q.session.closed.Err() != nil {
		return nil, errClosed
	}
	schema, err := q.engine.start(result.ctx)
	if err != nil {
		return nil, err
	}
	return q.newReader(schema, result), nil
}

// rowsForPreview returns the rows of the query, for an effect. If the program has other queries, this one
// starts only when its rows are read, so that they do not all hold a DuckDB at once.
func (q *compiledQuery) rowsForPreview(ctx context.Context) (*connector.Reader, error) {
	schema, err := q.schema()
	if err != nil {
		return nil, err
	}
	if q.parsed.IsAlone || schema == nil {
		return q.start(ctx)
	}
	result := q.newStream(ctx, q.stop)
	result.promised, result.wrapError = schema, q.parsed.Wrap
	return q.newReader(schema, result), nil
}

func (q *compiledQuery) newStream(ctx context.Context, finish func()) *stream {
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(q.session.closed, func() { cancel(errClosed) })
	return &stream{compiledQuery: q, ctx: ctx, cancel: cancel, finish: sync.OnceFunc(finish), wrapError: func(err error) error { return err }}
}

func (q *compiledQuery) newReader(schema *arrow.Schema, result *stream) *connector.Reader {
	context.AfterFunc(result.ctx, result.finish)
	var origin connector.Origin
	if origins := tableOrigins(q.sources); len(origins) == 1 {
		origin = origins[0]
	}
	return connector.NewReader(schema, origin, result)
}

// stop frees DuckDB but leaves the Runs open, because an effect may still have to
// copy the content of a file through them.
func (q *compiledQuery) stop() {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	q.engine.stop()
}

// explain returns the query's lines of [Program.Explain].
func (q *compiledQuery) explain() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n", strings.TrimSpace(q.parsed.SQL))
	for i, s := range q.sources {
		fmt.Fprintf(&b, "\n%s: %s", syntax.SourceName(i), s.explain())
	}
	return b.String()
}
