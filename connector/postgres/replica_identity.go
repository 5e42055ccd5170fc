package postgres

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
)

// replicaIdentityFull returns the statement that lets a table without a primary key take
// updates and deletes while it is in a publication. It costs nothing unless wal_level is logical.
func replicaIdentityFull(table string) string {
	return "ALTER TABLE " + table + " REPLICA IDENTITY FULL"
}

// prepareTable is [database.Dialect.PrepareTable]. It gives a replica identity to a published
// table that Berth created without one, or whose key has since been dropped.
func (al alterer) prepareTable(ctx context.Context, t *database.Table, primaryKey []string) error {
	name := quoteTable(t.Name)
	if len(primaryKey) > 0 {
		return al.conn.Exec(ctx, "ALTER TABLE "+name+" ADD "+database.PrimaryKey(primaryKey))
	}
	needsIdentity, err := database.Text(ctx, al.conn, fmt.Sprintf(`
		SELECT 1 FROM pg_class WHERE oid = %s AND relreplident = 'd' AND pg_has_role(relowner, 'USAGE') AND EXISTS (
			SELECT FROM pg_publication p WHERE (pubupdate OR pubdelete) AND %[1]s IN (SELECT relid FROM pg_get_publication_tables(p.pubname::text)))`, t.Identity))
	if needsIdentity == "" {
		return err
	}
	if created, err := al.wasCreatedByBerth(ctx, t); !created {
		return err
	}
	return al.conn.Exec(ctx, replicaIdentityFull(name))
}

// wasCreatedByBerth reports whether the transaction that created a table also wrote the table's row in the ledger.
// The catalog's row for the system column ctid keeps that transaction's ID, since no ALTER TABLE rewrites it. A
// dump that was restored in one transaction does not count. It is recognized because that transaction also created
// the ledger, which an item's transaction never does.
func (al alterer) wasCreatedByBerth(ctx context.Context, t *database.Table) (bool, error) {
	ledger := quoteTable(database.Name{Schema: t.Schema, Table: database.Ledger})
	found, err := database.Text(ctx, al.conn, fmt.Sprintf(`
		SELECT 1 FROM %s item, pg_attribute of_table, pg_attribute of_ledger
		WHERE item.table_name = %s AND of_table.attrelid = %s AND of_table.attname = 'ctid'
			AND of_ledger.attrelid = item.tableoid AND of_ledger.attname = 'ctid'
			AND item.xmin = of_table.xmin AND NOT item.xmin = of_ledger.xmin`, ledger, database.QuoteText(t.Table), t.Identity))
	return found != "", err
}
