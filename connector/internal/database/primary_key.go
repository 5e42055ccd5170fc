package database

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
)

// resolvePrimaryKey checks the primary key that an effect asks for, and keeps it in the
// change only if the table is to get it. The table old is nil if it does not exist yet.
func (c *change) resolvePrimaryKey(d Dialect, old *Table, keepsColumns bool) error {
	wanted := c.PrimaryKey
	c.PrimaryKey = nil
	if len(wanted) == 0 || d.PrepareTable == nil {
		return nil
	}
	if old != nil && (len(old.Key) > 0 || old.HasHiddenKey) {
		if keepsColumns && c.Use == insertRows && slices.Equal(old.Key, wanted) && slices.Equal(c.Key, wanted) {
			// The server enforces this key. Leaving it to the server spares each item a
			// temporary table, and the user the privilege to make one.
			c.Key = nil
		}
		return nil
	}
	columns := c.Given
	if old != nil && (keepsColumns || c.Given == nil) {
		columns = slices.Concat(columns, namesOf(old.Columns))
	}
	if !hasAll(columns, wanted) {
		return connector.Errorf(connector.ErrInvalid, "%q cannot get the primary key %q, because it would lack one of these columns", d.sourceName(c.Name), wanted)
	}
	if old == nil && len(c.Key) == 0 { // Preview then refuses keys that are NULL or repeated.
		c.Key = wanted
	}
	c.PrimaryKey = wanted
	return nil
}

// keyOfNewTable returns the primary key of the table that the change defines.
func (c *change) keyOfNewTable() []string {
	if len(c.PrimaryKey) > 0 {
		return c.PrimaryKey
	}
	return c.Key
}

// prepareTable adds the key that a server needs to a table that has no primary key, and returns the table's new
// definition. It must run before the rest of the change, because it may commit the transaction.
func (c *change) prepareTable(ctx context.Context, s Session, old *Table) (*Table, error) {
	prepare := s.Dialect().PrepareTable
	if prepare == nil || old == nil || len(old.Key) > 0 || old.HasHiddenKey {
		return old, nil
	}
	primaryKey := c.PrimaryKey
	if c.Define != nil { // The key comes with the new columns.
		primaryKey = nil
	}
	if len(primaryKey) > 0 { // The rows do not need the key, so a user who cannot add it may still write them.
		if mayAlter, err := s.Dialect().MayAlter(ctx, old); !mayAlter {
			return old, err
		}
	}
	if err := prepare(ctx, old, primaryKey); err != nil || len(primaryKey) == 0 && s.Dialect().HiddenKey == "" {
		return old, err
	}
	return s.Catalog().Describe(ctx, old.Name)
}
