package database

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A run implements [connector.Run] as one snapshot transaction. It has one session, which its reads share one
// at a time.
type run struct {
	conn *Conn
	opts connector.RunOptions

	ctx  context.Context // the session's context; canceling it breaks the session
	stop context.CancelCauseFunc

	reads sync.Map // maps the Origin of each pinned table, without its Connection, to a *tableReads, which mu guards

	mu      sync.Mutex // guards the fields below, and the streams
	session Session
	pinned  map[string]tableState
	streams map[*stream]bool // the open streams
	current *stream          // the stream whose rows the session is sending
}

// Begin starts a Run. It takes the snapshot now, or at the first read if opts.Sources is an empty list.
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.open)); err != nil {
		return nil, err
	}
	if opts.Limits = opts.Limits.WithDefaults(); opts.Allocator == nil {
		opts.Allocator = pool.Allocator
	}
	r := &run{conn: c, opts: opts, pinned: map[string]tableState{}, streams: map[*stream]bool{}}
	r.ctx, r.stop = context.WithCancelCause(c.open)
	c.runs.Store(r, true)
	openRuns.Store(r, true)
	if opts.Sources == nil || len(opts.Sources) > 0 {
		if err := r.useSession(ctx, r.readySession); err != nil {
			r.stop(err) // The first read reports the error.
		}
	}
	return r, nil
}

// cancelGrace is how long a canceled call may continue before its session is closed, which ends the Run's snapshot.
const cancelGrace = time.Second

// useSession calls work with exclusive use of the session.
func (r *run) useSession(ctx context.Context, work func() error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	done := make(chan struct{})
	defer close(done)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(cancelGrace):
			r.stop(connector.Errorf(connector.ErrChanged, "the Run lost its snapshot when a read was cancelled; begin a new Run"))
		}
	})()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer fault.Recover(connector.ErrInvalid, &err)
	if err = context.Cause(r.ctx); err == nil {
		err = work()
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		return cmp.Or(context.Cause(ctx), context.Cause(r.ctx), err)
	}
	return err
}

// readySession makes the session ready for a query. If the session is still sending the rows of another read, they are
// spilled to a file.
func (r *run) readySession() (err error) {
	if r.current != nil {
		r.current.spill()
	}
	if r.session == nil {
		r.session, err = r.conn.connect(r.ctx, Reading)
	}
	return err
}

// pin returns the state of a table that exists.
func (r *run) pin(source string) (tableState, error) {
	if st, ok := r.pinned[source]; ok {
		return st, nil
	}
	if err := r.readySession(); err != nil {
		return tableState{}, err
	}
	name, err := r.session.Dialect().parseSourceName(source)
	if err != nil {
		return tableState{}, err
	}
	st, err := readTableState(r.ctx, r.session, name)
	if err != nil {
		return st, err
	} else if st.table == nil {
		return st, r.conn.noTable(r.ctx, r.session, source)
	}
	r.pinned[source] = st
	r.readsOf(st)
	return st, nil
}

func (r *run) Describe(ctx context.Context, scan connector.Scan) (d connector.Description, err error) {
	err = r.useSession(ctx, func() error {
		p, err := r.plan(scan)
		if err == nil {
			d = connector.Description{Schema: p.schema, Format: r.conn.opts.Format, Origin: p.origin, Notes: p.notes}
		}
		return err
	})
	return d, err
}

func (r *run) Read(ctx context.Context, scan connector.Scan) (reader *connector.Reader, err error) {
	err = r.useSession(ctx, func() error {
		p, err := r.plan(scan)
		if err == nil {
			s := &stream{run: r, plan: p, ctx: ctx}
			p.reads.addFilter(p.filter)
			r.streams[s], reader = true, connector.NewReader(p.schema, p.origin, s)
		}
		return err
	})
	return reader, err
}

func (r *run) Open(context.Context, connector.ContentRef) (io.ReadSeekCloser, error) {
	return nil, r.conn.noFiles()
}

func (c *Conn) noFiles() error {
	return connector.Errorf(connector.ErrUnsupported, "the connection %q has tables, and no files", c.opts.Connection)
}

func (r *run) Close() error {
	r.stop(errClosed)
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.streams {
		s.end()
	}
	if r.session != nil {
		r.conn.release(r.session)
		r.session = nil
	}
	r.conn.runs.Delete(r)
	openRuns.Delete(r)
	return nil
}

// runSet is a set of open Runs.
type runSet struct{ sync.Map }

func (rs *runSet) close() {
	for r := range rs.Range {
		r.(*run).Close()
	}
}
