package filescan

import (
	"context"
	"sync"

	"github.com/berthdata/berth/connector"
)

// Runs is what the Runs of one connection share.
type Runs struct {
	Name    string // of the connection
	Media   MediaTypes
	Remotes []connector.Remote // that URLs may lead into

	open     closers
	inferred Memo[string, inference] // by table
}

// Begin starts a Run that has pinned nothing.
func (rs *Runs) Begin(opts connector.RunOptions, home Home) (_ *Run, err error) {
	if l := opts.Limits; min(l.Rows, l.Bytes, int64(min(l.RecordBytes, l.Columns, l.Depth, l.FooterBytes, l.PageBytes, opts.Threads)), l.WorkbookBytes) < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "limits and threads cannot be negative")
	}
	r := &Run{Options: opts, runs: rs, home: home}
	r.close, err = rs.open.add(func() {
		r.work.closeAll()
		r.ahead.Wait()
		r.objects.closeAll()
		r.fetched.clear()
	})
	return r, err
}

// Close ends the Runs, and tells whether this was its first call.
func (rs *Runs) Close() bool { return rs.open.closeAll() }

// Close implements [connector.Run].
func (r *Run) Close() error {
	r.close()
	return nil
}

// Hold has release called when the Run ends. It fails if that has happened.
func (r *Run) Hold(release func()) error {
	_, err := r.objects.add(release)
	return err
}

// Enter starts work that Close cancels, and then waits for until leave is called.
func (r *Run) Enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	left := make(chan struct{})
	stop, err := r.work.add(func() { cancel(errClosed); <-left })
	if err != nil {
		cancel(err)
		return nil, nil, err
	}
	end := r.demand.join(ctx)
	return ctx, sync.OnceFunc(func() { close(left); stop(); end() }), nil
}
