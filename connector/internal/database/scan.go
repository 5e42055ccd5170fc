package database

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// A scanPlan is the query for a scan, and the work that is left for Berth to do on its result.
type scanPlan struct {
	query  Query
	schema *arrow.Schema        // the scan's columns, which are the first columns of the query
	where  *predicate.Predicate // nil if the whole filter was pushed down
	limit  int64
	origin connector.Origin
	filter string // the part of the filter that was pushed down, as SQL
	reads  *tableReads
	notes  []string
}

// plan builds the query for a scan, and pushes down as much of its filter and limit as it can.
func (r *run) plan(scan connector.Scan) (*scanPlan, error) {
	if scan.Path != "" || len(scan.Options) > 0 {
		return nil, r.conn.noFiles()
	} else if scan.Limit < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "the limit %d is negative", scan.Limit)
	}
	st, err := r.pin(scan.Source)
	if err != nil {
		return nil, err
	}
	t, d, columns := st.table, r.session.Dialect(), st.table.Columns
	if scan.Columns != nil {
		if columns, err = t.pick(scan.Columns); err != nil {
			return nil, err
		}
	}
	scanSchema := schemaOf
	if scan.Nested {
		scanSchema = nestedSchemaOf
	}
	p := &scanPlan{schema: scanSchema(columns), limit: scan.Limit, origin: r.conn.origin(d, st)}
	tested, err := t.filterColumns(scan.Where)
	if err != nil {
		return nil, err
	}
	p.notes = textNotes(d, t, slices.Concat(columns, tested), scan.Where)
	tr := translator{ctx: r.ctx, session: r.session, table: t}
	where, whole := tr.pushdown(scan.Where)
	if tr.err != nil {
		return nil, tr.err
	} else if !whole {
		columns = append(slices.Clip(columns), slices.DeleteFunc(tested, func(c Column) bool { return p.schema.HasField(c.Name) })...)
		if p.where, err = predicate.Bind(scan.Where, scanSchema(columns)); err != nil {
			return nil, err
		}
	}
	for _, c := range columns {
		if err := c.checkReadable(); err != nil {
			return nil, err
		}
	}
	sql := fmt.Sprintf("SELECT %s FROM %s t WHERE %s", cmp.Or(selection(columns, "t"), "1"), d.Table(t.Name), where)
	if whole && scan.Limit > 0 {
		sql += fmt.Sprint(" LIMIT ", scan.Limit)
	}
	p.filter, p.reads = where, r.readsOf(st)
	p.query = Query{SQL: sql, Schema: scanSchema(columns), Mem: r.opts.Allocator, Of: t}
	return p, nil
}

func (c *Conn) origin(d Dialect, st tableState) connector.Origin {
	return connector.Origin{Connection: c.opts.Connection, Resource: d.sourceName(st.name), Version: st.version + "@" + c.databaseHash()}
}

// filterColumns validates a filter, and returns the columns that it reads.
func (t *Table) filterColumns(filter connector.Filter) ([]Column, error) {
	where, err := predicate.Bind(filter, schemaOf(t.Columns))
	if err != nil {
		return nil, err
	}
	return mapSlice(where.Fields(), func(i int) Column { return t.Columns[i] }), nil
}
