package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/text/suggest"
)

// Declare adds a table for the life of the connection, as if it were in
// [Config.Tables]. It fails with [connector.ErrExists] if the name is taken.
func (c *Conn) Declare(name string, table Table) error {
	if name == "" || name == connector.Files || name == connector.Contents || !utf8.ValidString(name) {
		return connector.Errorf(connector.ErrInvalid, "a table cannot be named %q", name)
	}
	if err := cmp.Or(table.entry().Validate(), table.entry().CheckOptions()); err != nil {
		return fmt.Errorf("table %q: %w", name, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.tables[name]; taken {
		return connector.Errorf(connector.ErrExists, "the table %q is already declared", name)
	}
	c.tables[name] = table
	return nil
}

// Table returns the declaration of a table that is configured or was created,
// or fails with [connector.ErrNotFound].
func (c *Conn) Table(name string) (Table, error) { return c.table(context.Background(), name) }

func (c *Conn) table(ctx context.Context, name string) (Table, error) {
	if table, ok := c.configured(name); ok {
		recognized := c.recognize(ctx, table)
		if recognized.Format != table.Format { // Its options could not be checked when it was declared.
			return recognized, recognized.entry().CheckOptions()
		}
		return recognized, nil
	}
	if table, ok, err := c.created(ctx, name); ok || err != nil {
		return table, err
	}
	tables, _ := c.allTables(ctx) // They serve only the hint.
	known := append(slices.Sorted(maps.Keys(tables)), connector.Files, connector.Contents)
	return Table{}, connector.Errorf(connector.ErrNotFound, "no table %q is declared%s", name, suggest.Hint(name, known))
}

func (c *Conn) configured(name string) (Table, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	table, ok := c.tables[name]
	return table, ok
}

// declared returns the configured tables.
func (c *Conn) declared() map[string]Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.tables)
}

// allTables returns the configured tables, and the created ones that they do not hide.
func (c *Conn) allTables(ctx context.Context) (map[string]Table, error) {
	tables := c.declared()
	for _, name := range c.createdNames() {
		if _, hidden := tables[name]; hidden {
			continue
		}
		if table, ok, err := c.created(ctx, name); err != nil {
			return tables, err
		} else if ok {
			tables[name] = table
		}
	}
	return tables, nil
}

// Sources lists the configured and created tables, files and contents, each with
// the effects that its key and [Config.Writable] allow. It opens no table.
func (c *Conn) Sources(ctx context.Context) ([]connector.Source, error) {
	tables, err := c.allTables(ctx)
	if err != nil {
		return nil, err
	}
	sources := []connector.Source{{Name: connector.Files, Site: filescan.Site, Effects: c.fileEffects()}, {Name: connector.Contents, Site: filescan.Site}}
	for name, table := range tables {
		table = c.recognize(ctx, table)
		format, _ := table.entry().FileFormat() // A table with no format is listed, and fails when it is read.
		sources = append(sources, connector.Source{
			Name: name, Format: format.Name, Key: slices.Clone(table.Key), Site: filescan.Site, Effects: c.tableEffects(table),
			StoreAppends: format.TableFormat != nil, HasSnapshots: format.TableFormat != nil,
		})
	}
	slices.SortFunc(sources, func(a, b connector.Source) int { return cmp.Compare(a.Name, b.Name) })
	return sources, nil
}
