package postgres

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
)

// withFamily returns a WITH clause that defines "family": the table and its partitions, and with inheritors
// also the tables that inherit from it.
func withFamily(name database.Name, inheritors bool) string {
	return fmt.Sprintf(`WITH RECURSIVE family AS (
		SELECT c.oid, false AS beneath, c.relispartition, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE %s
		UNION SELECT c.oid, true, c.relispartition, n.nspname, c.relname FROM family f JOIN pg_inherits i ON i.inhparent = f.oid
		JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relispartition OR %t) `, named(name), inheritors)
}

// columnNames returns SQL for a JSON array with the names of some columns of a table.
func columnNames(table, numbers string) string {
	return fmt.Sprintf(`(SELECT json_agg(attname ORDER BY place) FROM unnest(%s) WITH ORDINALITY AS u (number, place)
		JOIN pg_attribute ON attrelid = %s AND attnum = number)`, numbers, table)
}

func (cat catalog) Traits(ctx context.Context, t *database.Table) (database.Traits, error) {
	var found struct {
		database.Traits
		VolatileDefaults map[string]string
	}
	const member = `json_build_object('schema', nspname, 'table', relname)`
	err := cat.conn.queryJSON(ctx, &found, withFamily(t.Name, true)+`, defaults AS (
			SELECT attname, attidentity, pg_get_expr(expression, attrelid) AS value, format_type(atttypid, atttypmod) AS type,
				attidentity <> '' OR attgenerated <> '' AS is_generated,
				coalesce(expression::text ~ 'SQLVALUEFUNCTION', false) OR EXISTS (
					SELECT FROM regexp_matches(expression::text, 'funcid (\d+)', 'g') m JOIN pg_proc p ON p.oid = m[1]::oid WHERE provolatile <> 'i') AS is_volatile
			FROM pg_attribute JOIN pg_type y ON y.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
				LATERAL (SELECT coalesce(adbin, typdefaultbin) AS expression) e
			WHERE attrelid = `+t.Identity+` AND attnum > 0 AND NOT attisdropped)
		SELECT json_build_object(
			'Unique', (SELECT json_agg(`+columnNames("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")+` ORDER BY indexrelid) FROM pg_index
				WHERE indrelid = `+t.Identity+` AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
			'HasTriggers', EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM family) AND NOT tgisinternal)
				OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = `+t.Identity+`),
			'HasRules', EXISTS (SELECT FROM pg_rewrite WHERE ev_class = `+t.Identity+`),
			'Partitions', (SELECT json_agg(`+member+`) FROM family WHERE beneath AND relispartition),
			'Inheritors', (SELECT json_agg(`+member+` ORDER BY oid) FROM family WHERE beneath AND NOT relispartition),
			'Guarded', (SELECT json_agg(attname) FROM defaults WHERE attidentity = 'a'),
			'Bookkeeping', (SELECT json_agg(attname) FROM defaults WHERE is_generated),
			'Recomputed', (SELECT json_agg(attname) FROM defaults WHERE is_generated AND attidentity = ''),
			'VolatileDefaults', (SELECT json_object_agg(attname, value) FROM defaults WHERE is_volatile AND NOT is_generated),
			'Defaults', (SELECT json_object_agg(attname, format('CAST(%s AS %s)', value, type)) FROM defaults
				WHERE value IS NOT NULL AND NOT is_volatile AND NOT is_generated))`)
	for name, expression := range found.VolatileDefaults {
		if database.IsBookkeeping(t, name, expression) {
			found.Bookkeeping = append(found.Bookkeeping, name)
		}
	}
	return found.Traits, err
}

// ForeignKeys lists each key once. PostgreSQL copies a key for each partition, and those copies are left out if the
// original is listed.
func (cat catalog) ForeignKeys(ctx context.Context, name database.Name, inheritors bool) (keys []database.ForeignKey, err error) {
	action := func(column string) string {
		return fmt.Sprintf("CASE %s WHEN 'c' THEN %d WHEN 'n' THEN %d WHEN 'd' THEN %[3]d ELSE %d END", column, database.Cascade, database.SetColumns, database.Restrict)
	}
	rowsOf := func(class string) string { // A foreign key does not cover the tables that inherit from its own.
		return fmt.Sprintf("CASE %[1]s.relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || %[1]s.relnamespace::regnamespace || '.' || quote_ident(%[1]s.relname)", class)
	}
	err = cat.conn.queryJSON(ctx, &keys, withFamily(name, inheritors)+`, keys AS (
			SELECT * FROM pg_constraint WHERE contype = 'f' AND confrelid IN (SELECT oid FROM family))
		SELECT json_agg(json_build_object('Child', json_build_object('schema', n.nspname, 'table', child.relname),
			'Columns', `+columnNames("conrelid", "conkey")+`, 'Referenced', `+columnNames("confrelid", "confkey")+`,
			'OnDelete', `+action("confdeltype")+`, 'OnUpdate', `+action("confupdtype")+`,
			'ChildRows', `+rowsOf("child")+`, 'ParentRows', `+rowsOf("parent")+`,
			'PartitionKey', (SELECT json_agg(attname) FROM pg_partition_ancestors(confrelid) a
				JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = a.relid AND refobjid = objid AND deptype = 'i'
				JOIN pg_attribute ON attrelid = objid AND attnum = objsubid
				WHERE a.relid <> confrelid AND a.relid IN (SELECT oid FROM family))) ORDER BY k.oid)
		FROM keys k JOIN pg_class child ON child.oid = conrelid JOIN pg_namespace n ON n.oid = child.relnamespace JOIN pg_class parent ON parent.oid = confrelid
		WHERE conparentid NOT IN (SELECT oid FROM keys)`)
	return keys, err
}
