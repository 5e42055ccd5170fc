package database

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A Declaration is a table's entry in the connection's configuration.
type Declaration struct {
	// Key names the columns that identify a row, in place of the primary key.
	Key []string `json:"key,omitempty"`
}

// Options configure a [Conn].
type Options struct {
	Connection string // the name of the connection
	Format     string // the name of the connector, such as "postgres"
	DatabaseID string // identifies the database; it must hold no secret
	Site       string
	Plans      string
	Tables     map[string]Declaration
	Log        effects.LogPolicy
	Logger     *slog.Logger

	// Structs says that the database has struct and map columns. Its Sessions must then take
	// those types in Column, and set [Column.Nested]. Other databases are given JSON.
	Structs bool

	// Connect opens a Session. The Conn calls Begin on it.
	Connect func(context.Context, Purpose) (Session, error)

	// Claim, if set, is used in place of the Dialect's claim statements.
	Claim func(name string) (io.Closer, error)

	// CachedCheckpoint, if set, is a cache of checkpoints, which calls read on a miss. It is used only while a claim is
	// held, since it may write to its cache.
	CachedCheckpoint func(table string, read func() (effects.Checkpoint, error)) (effects.Checkpoint, error)
}

// A Conn is a [connector.Connector] and an [effects.Checkpointer]. Each Run and each
// item has a session of its own.
type Conn struct {
	*outbox.Outbox[change]
	opts Options

	open   context.Context // canceled by Close
	close  context.CancelCauseFunc
	runs   runSet
	idle   sessionPool
	claims atomic.Int32 // how many claims from Options.Claim are held
}

var (
	_ effects.PlanStore = (*Conn)(nil)
	_ effects.Differ    = (*Conn)(nil)
)

var errClosed = connector.Errorf(connector.ErrInvalid, "the connection or its Run is closed")

// New returns a Conn. It does not connect to the database.
func New(opts Options) *Conn {
	opts.Connection, opts.Tables = cmp.Or(opts.Connection, opts.Format), maps.Clone(opts.Tables)
	c := &Conn{opts: opts}
	c.open, c.close = context.WithCancelCause(context.Background())
	c.Outbox = outbox.New(target{c}, outbox.Options{Connection: opts.Connection, Dir: opts.Plans, TargetID: opts.DatabaseID, Log: opts.Log, Logger: opts.Logger})
	return c
}

// Close ends the Runs that are still open.
func (c *Conn) Close() error {
	c.close(errClosed)
	c.runs.close()
	c.idle.swap(nil)
	return nil
}

var tableEffects = []string{
	effects.StoreRows{}.Kind(), effects.CreateTable{}.Kind(), effects.AppendRows{}.Kind(), effects.UpsertRows{}.Kind(), effects.DeleteRows{}.Kind(),
	effects.ReplaceRows{}.Kind(), effects.UpdateRows{}.Kind(), effects.AlterTable{}.Kind(), effects.DropTable{}.Kind(),
}

// Sources lists the tables and views of the database, and those that are only declared.
func (c *Conn) Sources(ctx context.Context) (sources []connector.Source, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	err = c.withSession(ctx, Reading, func(s Session) error {
		sources, err = c.sources(ctx, s)
		return err
	})
	return sources, err
}

func (c *Conn) sources(ctx context.Context, s Session) ([]connector.Source, error) {
	tables, err := s.Catalog().List(ctx)
	if err != nil {
		return nil, err
	}
	d, found := s.Dialect(), map[Name]Table{}
	for source := range c.opts.Tables {
		if name, err := d.parseSourceName(source); err == nil {
			found[name] = Table{Name: name}
		}
	}
	for _, t := range tables {
		found[t.Name] = t
	}
	var sources []connector.Source
	for _, t := range found {
		source := connector.Source{Name: d.sourceName(t.Name), Format: c.opts.Format, Key: c.keyOf(d, &t), Site: c.opts.Site}
		if t.ReadOnly == "" {
			source.Effects = slices.Clone(tableEffects)
		}
		if !isInternalTable(t.Name) {
			sources = append(sources, source)
		}
	}
	slices.SortFunc(sources, func(a, b connector.Source) int { return cmp.Compare(a.Name, b.Name) })
	return sources, nil
}

// isInternalTable reports whether a table is one of Berth's own, such as the ledger or a scratch table.
func isInternalTable(n Name) bool { return strings.HasPrefix(strings.ToLower(n.Table), "_berth_") }

func (c *Conn) declared(d Dialect, n Name) (Declaration, bool) {
	if found, ok := c.opts.Tables[d.sourceName(n)]; ok {
		return found, true
	}
	for _, source := range slices.Sorted(maps.Keys(c.opts.Tables)) {
		if name, err := d.parseSourceName(source); err == nil && name == n {
			return c.opts.Tables[source], true
		}
	}
	return Declaration{}, false
}

func (c *Conn) keyOf(d Dialect, t *Table) []string {
	if found, _ := c.declared(d, t.Name); len(found.Key) > 0 {
		return slices.Clone(found.Key)
	}
	return t.Key
}

func (c *Conn) noTable(ctx context.Context, s Session, source string) error {
	sources, _ := c.sources(ctx, s) // The sources are only needed for the suggestion.
	names := slices.DeleteFunc(mapSlice(sources, func(s connector.Source) string { return s.Name }), func(name string) bool { return name == source })
	return connector.Errorf(connector.ErrNotFound, "the connection %q has no table %q%s", c.opts.Connection, source, suggest.Hint(source, names))
}
