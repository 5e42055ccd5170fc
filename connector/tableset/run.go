package tableset

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A run is the [connector.Run] of a [Conn].
type run struct {
	connection string
	options    connector.RunOptions
	pins       map[string]*pin // has every table from the start, and so needs no lock

	open  context.Context // canceled when the Run or its connection is closed
	close context.CancelCauseFunc
}

// A pin holds the snapshot of one table, from the first time that a Run needs it.
type pin struct {
	take func(context.Context) (Snapshot, error)

	mu       sync.Mutex
	taken    bool
	snapshot Snapshot
	err      error
}

func (p *pin) get(ctx context.Context) (_ Snapshot, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.taken {
		p.snapshot, p.err = p.take(ctx)
		p.taken = p.err == nil || ctx.Err() == nil // One caller's cancellation must not fail the next.
	}
	return p.snapshot, p.err
}

func (r *run) find(name string) (*pin, error) {
	if p, ok := r.pins[name]; ok {
		return p, nil
	}
	return nil, connector.Errorf(connector.ErrNotFound, "there is no table %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(r.pins))))
}

// snapshotFor returns the snapshot that a scan reads, and its origin.
func (r *run) snapshotFor(ctx context.Context, scan connector.Scan) (Snapshot, connector.Origin, error) {
	if err := context.Cause(r.open); err != nil {
		return Snapshot{}, connector.Origin{}, err
	}
	if scan.Path != "" || scan.Options != nil {
		return Snapshot{}, connector.Origin{}, connector.Errorf(connector.ErrUnsupported,
			"the connection %q has only named tables, so a scan cannot have a Path or Options", r.connection)
	}
	p, err := r.find(scan.Source)
	if err != nil {
		return Snapshot{}, connector.Origin{}, err
	}
	snapshot, err := p.get(ctx)
	return snapshot, connector.Origin{Connection: r.connection, Resource: scan.Source, Version: snapshot.Version}, err
}

func (r *run) Describe(ctx context.Context, scan connector.Scan) (connector.Description, error) {
	snapshot, origin, err := r.snapshotFor(ctx, scan)
	if err != nil {
		return connector.Description{}, err
	}
	return formats.Describe(formats.FromBatches(snapshot.Schema, snapshot.Batches), scan, origin)
}

func (r *run) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	snapshot, origin, err := r.snapshotFor(ctx, scan)
	if err != nil {
		return nil, err
	}
	limit := r.options.Limits.WithDefaults().Bytes
	if snapshot.Size > limit {
		return nil, connector.Errorf(connector.ErrLimit, "%s: its %d bytes are more than the limit of %d", scan.Source, snapshot.Size, limit)
	}
	if snapshot.Size == 0 {
		snapshot.Batches = limitBytes(snapshot.Batches, scan.Source, limit)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stopWatching := context.AfterFunc(r.open, func() { cancel(errClosed) })
	done := func() {
		stopWatching()
		cancel(nil)
	}
	reader, err := formats.ReadAndNotify(ctx, formats.FromBatches(snapshot.Schema, snapshot.Batches), scan, r.options, origin, done)
	if err != nil {
		done()
	}
	return reader, err
}

// limitBytes fails a scan of a table once its batches have taken more than limit bytes in all.
func limitBytes(batches formats.Producer, table string, limit int64) formats.Producer {
	return func(ctx context.Context, request formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			var total int64
			for batch, err := range batches(ctx, request) {
				if batch != nil {
					for _, column := range batch.Columns() {
						total += int64(column.Data().SizeInBytes())
					}
				}
				if total > limit {
					batch.Release()
					yield(nil, connector.Errorf(connector.ErrLimit, "%s: its rows are more than the limit of %d bytes", table, limit))
					return
				}
				if !yield(batch, err) {
					return
				}
			}
		}
	}
}

func (r *run) Open(context.Context, connector.ContentRef) (io.ReadSeekCloser, error) {
	return nil, connector.Errorf(connector.ErrUnsupported, "the connection %q has tables, and no files to open", r.connection)
}

func (r *run) Close() error {
	r.close(errClosed)
	return nil
}
