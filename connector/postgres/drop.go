package postgres

import (
	"context"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
)

// Drop never cascades, so the server refuses it if an object has come to depend on the table.
func (s *session) Drop(ctx context.Context, a *database.Alteration) error {
	table := quoteTable(a.Old.Name)
	if err := a.Recheck(); err != nil {
		return err
	}
	if err := s.Exec(ctx, "DROP TABLE "+table+" RESTRICT"); err != nil {
		return err
	}
	if err := database.ForgetCheckpoint(ctx, s, a.Old.Name); err != nil {
		return err
	}
	return a.Fill(table)
}

// tableDependentsQuery follows pg_depend as DROP TABLE does. The objects that are dropped with the table, such as its
// row type and its partitions, are its parts. Any other object that depends on one of the parts blocks the drop.
const tableDependentsQuery = `
	WITH RECURSIVE parts (classid, objid) AS (
		SELECT 'pg_class'::regclass::oid, %[1]s::oid
		UNION SELECT d.classid, d.objid FROM parts p JOIN pg_depend d ON refclassid = p.classid AND refobjid = p.objid
		WHERE deptype IN ('a', 'i', 'P') AND d.objsubid = 0
	)
	SELECT DISTINCT 'the ' || replace(pg_describe_object(d.classid, d.objid, d.objsubid), 'rule _RETURN on ', ''), true, n.nspname, c.relname
	FROM parts p JOIN pg_depend d ON refclassid = p.classid AND refobjid = p.objid AND deptype = 'n'
	LEFT JOIN pg_constraint k ON d.classid = 'pg_constraint'::regclass AND k.oid = d.objid
	LEFT JOIN pg_class c ON c.oid = CASE d.classid WHEN 'pg_class'::regclass THEN d.objid ELSE k.conrelid END
	LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE (d.classid, d.objid) NOT IN (SELECT * FROM parts)
	UNION ALL
	SELECT format('the index "%%s"', relname), false, NULL, NULL FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %[1]s AND NOT indisprimary
	UNION ALL
	SELECT format('the trigger "%%s"', tgname), false, NULL, NULL FROM pg_trigger WHERE tgrelid = %[1]s AND NOT tgisinternal
	UNION ALL
	SELECT format('the partition "%%s"', relname), false, NULL, NULL FROM pg_partition_tree(%[1]s::oid) JOIN pg_class c ON c.oid = relid WHERE level > 0
	ORDER BY 1`

func (cat catalog) Dependents(ctx context.Context, t *database.Table) (dependents []database.Dependent, _ error) {
	rows, err := database.Texts(ctx, cat.conn, 4, fmt.Sprintf(tableDependentsQuery, t.Identity))
	for _, row := range rows {
		dependents = append(dependents, database.Dependent{What: row[0], Blocks: row[1] == "t", Owner: database.Name{Schema: row[2], Table: row[3]}})
	}
	return dependents, err
}
