package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/berthdata/berth/connector/internal/database"
)

// A dependent is an object that uses columns of a table.
type dependent struct {
	kind          dependentKind
	name          string
	what          string   // its description, for a plan or an error
	columns       []string // the columns of the table that it uses
	dependsOnType bool     // it has an expression or an operator that is chosen by type
	drop          string
	create        []string
}

type dependentKind string

const (
	primaryKey      dependentKind = "primary key"
	inboundKey      dependentKind = "inbound"  // a foreign key that refers to the table
	outboundKey     dependentKind = "outbound" // a foreign key of the table
	generatedColumn dependentKind = "generated"
	other           dependentKind = "other" // a view, trigger, policy or anything else that is never dropped
)

// dependentsQuery lists what pg_depend records about the columns of the table $oid and of its
// partitions. Foreign keys come first, since they have to be dropped before the indexes that they use.
const dependentsQuery = `
	WITH direct AS (
		SELECT classid, objid, attname FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
		WHERE refclassid = 'pg_class'::regclass AND classid <> 'pg_attrdef'::regclass AND objsubid = 0 AND deptype IN ('a', 'n')
			AND (refobjid = %[1]s OR refobjid IN (SELECT relid FROM pg_partition_tree(%[1]s)))
	), uses AS ( -- The expressions of an exclusion constraint are recorded for its index.
		SELECT CASE WHEN k.oid IS NULL THEN classid ELSE 'pg_constraint'::regclass::oid END AS classid, coalesce(k.oid, objid) AS objid,
			json_agg(DISTINCT attname)::text AS columns
		FROM direct LEFT JOIN pg_constraint k ON classid = 'pg_class'::regclass AND conindid = objid AND contype = 'x' GROUP BY 1, 2
	), indexes AS (
		SELECT indexrelid, indexprs IS NOT NULL OR indpred IS NOT NULL OR a.amname <> 'btree'
				OR EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (indclass) AND NOT opcdefault) AS depends_on_type,
			ARRAY['COMMENT ON INDEX ' || indexrelid::regclass || ' IS ' || quote_literal(obj_description(indexrelid, 'pg_class')),
				CASE WHEN indisreplident THEN format('ALTER TABLE %%s REPLICA IDENTITY USING INDEX %%I', indrelid::regclass, relname) END,
				CASE WHEN indisclustered THEN format('ALTER TABLE %%s CLUSTER ON %%I', indrelid::regclass, relname) END] AS settings
		FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
	)
	SELECT kind, name, what, columns, depends_on_type, dropping, to_json(array_remove(creating, NULL)) FROM (
		SELECT CASE WHEN contype = 'p' AND conrelid = %[1]s THEN 'primary key' WHEN contype <> 'f' THEN 'constraint' WHEN confrelid = %[1]s THEN 'inbound' ELSE 'outbound' END AS kind,
			conname::text AS name, format('the constraint "%%s"', conname) || CASE conrelid WHEN %[1]s THEN '' ELSE ' on ' || conrelid::regclass END AS what,
			columns, contype IN ('c', 'x', 'f') AS depends_on_type, format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname) AS dropping,
			ARRAY[format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(k.oid)),
				format('COMMENT ON CONSTRAINT %%I ON %%s IS ', conname, conrelid::regclass) || quote_literal(obj_description(k.oid, 'pg_constraint'))] || i.settings AS creating
		FROM uses JOIN pg_constraint k ON classid = 'pg_constraint'::regclass AND k.oid = objid LEFT JOIN indexes i ON indexrelid = conindid AND contype <> 'f'
		WHERE contype <> 'n' AND coninhcount = 0 AND conparentid = 0
		UNION ALL
		SELECT 'index', relname, format('the index "%%s"', relname), columns, depends_on_type, 'DROP INDEX ' || objid::regclass,
			CASE relkind WHEN 'I' THEN replace(pg_get_indexdef(objid), ' ON ONLY ', ' ON ') ELSE pg_get_indexdef(objid) END || settings
		FROM uses JOIN indexes ON classid = 'pg_class'::regclass AND indexrelid = objid JOIN pg_class c ON c.oid = objid WHERE NOT relispartition
		UNION ALL
		SELECT 'statistics', stxname, format('the statistics "%%s"', stxname), columns, true, format('DROP STATISTICS %%s.%%I', stxnamespace::regnamespace, stxname),
			ARRAY[pg_get_statisticsobjdef(objid)]
		FROM uses JOIN pg_statistic_ext x ON classid = 'pg_statistic_ext'::regclass AND x.oid = objid
		UNION ALL
		SELECT 'generated', g.attname, format('the generated column "%%s"', g.attname), json_agg(DISTINCT used.attname)::text, true,
			format('ALTER TABLE %%s ALTER COLUMN %%I DROP EXPRESSION', g.attrelid::regclass, g.attname), '{}'
		FROM pg_attribute g JOIN pg_attrdef e ON adrelid = g.attrelid AND adnum = g.attnum
		JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = e.oid OR classid = 'pg_class'::regclass AND objid = g.attrelid AND objsubid = g.attnum
		JOIN pg_attribute used ON used.attrelid = refobjid AND used.attnum = refobjsubid AND used.attnum <> g.attnum
		WHERE g.attrelid = %[1]s AND g.attgenerated <> '' AND refobjid = %[1]s GROUP BY g.attrelid, g.attname
		UNION ALL
		SELECT 'other', '', 'the ' || replace(pg_describe_object(classid, objid, 0), 'rule _RETURN on ', ''), columns, true, '', '{}'
		FROM uses WHERE classid NOT IN ('pg_constraint'::regclass, 'pg_class'::regclass, 'pg_statistic_ext'::regclass)
	) found ORDER BY kind NOT IN ('inbound', 'outbound'), what`

func (al alterer) dependents(ctx context.Context, t *database.Table) ([]dependent, error) {
	rows, err := database.Texts(ctx, al.conn, 7, fmt.Sprintf(dependentsQuery, t.Identity+"::oid"))
	if err != nil {
		return nil, err
	}
	found := make([]dependent, len(rows))
	for i, row := range rows {
		found[i] = dependent{kind: dependentKind(row[0]), name: row[1], what: row[2], dependsOnType: row[4] == "t", drop: row[5]}
		if err := json.Unmarshal([]byte(row[3]), &found[i].columns); err != nil {
			return nil, err
		}
		if err := json.Unmarshal([]byte(row[6]), &found[i].create); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// attributes are the properties of a column other than its name and type. The strings are SQL, and are empty
// for a property that the column lacks.
type attributes struct {
	isNotNull, isGenerated bool

	collation    string
	storage      string
	compression  string
	defaultValue string
	identity     string   // an identity clause that continues from the sequence's present value
	sequence     string   // the one that a serial column owns
	restore      []string // statements that give a new column of the same name its comment, grants and options
}

const attributesQuery = `
	SELECT attname, attnotnull, attgenerated <> '',
		(SELECT format(' COLLATE %%s.%%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation AND oid <> t.typcollation),
		pg_get_expr(adbin, adrelid),
		CASE WHEN attidentity <> '' THEN format('GENERATED %%s AS IDENTITY (SEQUENCE NAME %%s INCREMENT %%s MINVALUE %%s MAXVALUE %%s START %%s RESTART %%s CACHE %%s %%s)',
			CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, seqrelid::regclass, seqincrement, seqmin, seqmax, seqstart,
			coalesce(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END::numeric + seqincrement, seqstart),
			seqcache, CASE WHEN seqcycle THEN 'CYCLE' END) END,
		CASE WHEN attidentity = '' THEN seqrelid::regclass END,
		to_json(array_remove(ARRAY[
			format('COMMENT ON COLUMN %%s.%%I IS ', attrelid::regclass, attname) || quote_literal(col_description(attrelid, attnum)),
			CASE WHEN attstattarget >= 0 THEN format('ALTER TABLE %%s ALTER COLUMN %%I SET STATISTICS %%s', attrelid::regclass, attname, attstattarget) END,
			format('ALTER TABLE %%s ALTER COLUMN %%I SET (', attrelid::regclass, attname) || array_to_string(attoptions, ', ') || ')'
		] || ARRAY(
			SELECT format('GRANT %%s (%%I) ON %%s TO %%s %%s', privilege_type, attname, attrelid::regclass,
				CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
			FROM aclexplode(attacl)
		), NULL)),
		CASE nullif(attstorage, t.typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
		CASE to_json(pg_attribute) ->> 'attcompression' WHEN 'p' THEN ' COMPRESSION pglz' WHEN 'l' THEN ' COMPRESSION lz4' END -- It came with version 14.
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
	LEFT JOIN pg_sequence ON seqrelid = pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass
	WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped`

func (al alterer) attributes(ctx context.Context, t *database.Table) (map[string]attributes, error) {
	rows, err := database.Texts(ctx, al.conn, 10, fmt.Sprintf(attributesQuery, t.Identity))
	if err != nil {
		return nil, err
	}
	found := map[string]attributes{}
	for _, row := range rows {
		a := attributes{isNotNull: row[1] == "t", isGenerated: row[2] == "t", collation: row[3], defaultValue: row[4], identity: row[5], sequence: row[6]}
		a.storage, a.compression = row[8], row[9]
		if err := json.Unmarshal([]byte(row[7]), &a.restore); err != nil {
			return nil, err
		}
		found[row[0]] = a
	}
	return found, nil
}
