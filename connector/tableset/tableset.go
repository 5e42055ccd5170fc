// Package tableset makes a [connector.Connector] of a fixed set of tables. For each table you
// supply a function that pins its current rows. The package adds the rest of the contract:
// Runs, projection, filters, limits, cancellation and closing.
//
// A connector that also takes effects embeds both a [Conn] and an Outbox of package
// [github.com/berthdata/berth/connector/outbox].
package tableset

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Table is one source of a connection.
type Table struct {
	// Source is what Sources lists. An empty Site means this machine, "host:local".
	connector.Source

	// Pin returns the table as it is now. Each Run calls it at most once, unless it is canceled.
	// It must be safe for concurrent use.
	Pin func(ctx context.Context) (Snapshot, error)
}

// A Snapshot is one version of a table. It holds nothing that needs closing.
type Snapshot struct {
	Schema *arrow.Schema

	// Version must differ whenever the rows do. An effect's IfVersion is compared with it.
	Version string

	// Size is about how many bytes a scan reads, for [connector.Limits]. If it is 0, the limit
	// applies to the batches in memory, and so takes effect only as they are read.
	Size int64

	// Batches must yield the same rows in the same order each time, or fail with [connector.ErrChanged].
	Batches formats.Producer
}

// A Conn is the connector of some tables. It is safe for concurrent use.
type Conn struct {
	name   string
	tables []Table // sorted by name

	open  context.Context // canceled by Close, and the parent of each Run's
	close context.CancelCauseFunc
}

var _ connector.Connector = (*Conn)(nil)

var errClosed = connector.Errorf(connector.ErrInvalid, "the Run or its connection is closed")

// New returns a connection with the given name. The names of the tables must differ.
func New(name string, tables ...Table) *Conn {
	c := &Conn{name: name, tables: slices.Clone(tables)}
	slices.SortFunc(c.tables, func(a, b Table) int { return cmp.Compare(a.Name, b.Name) })
	c.open, c.close = context.WithCancelCause(context.Background())
	return c
}

// Sources implements [connector.Connector].
func (c *Conn) Sources(context.Context) ([]connector.Source, error) {
	sources := make([]connector.Source, len(c.tables))
	for i, table := range c.tables {
		sources[i] = table.Source
		sources[i].Key, sources[i].Effects = slices.Clone(table.Key), slices.Clone(table.Effects)
		sources[i].Site = cmp.Or(table.Site, "host:local")
	}
	return sources, nil
}

// Begin implements [connector.Connector].
func (c *Conn) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	if err := context.Cause(c.open); err != nil {
		return nil, err
	}
	r := &run{connection: c.name, options: opts, pins: map[string]*pin{}}
	for _, table := range c.tables {
		r.pins[table.Name] = &pin{take: table.Pin}
	}
	for _, name := range opts.Sources {
		if _, err := r.find(name); err != nil {
			return nil, err
		}
	}
	for _, table := range c.tables {
		if opts.Sources == nil || slices.Contains(opts.Sources, table.Name) {
			_, _ = r.pins[table.Name].get(ctx) // A table's error is reported when it is read.
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	r.open, r.close = context.WithCancelCause(c.open)
	return r, nil
}

// Close implements [connector.Connector].
func (c *Conn) Close() error {
	c.close(errClosed)
	return nil
}
