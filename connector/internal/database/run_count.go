package database

import (
	"context"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

var _ connector.Counter = (*run)(nil)

// Count implements [connector.Counter]. The database counts, unless a part of the filter cannot be pushed down.
func (r *run) Count(ctx context.Context, scan connector.Scan) (count int64, err error) {
	scan.Columns = []string{}
	var isPushedDown bool
	err = r.useSession(ctx, func() error {
		p, err := r.plan(scan)
		if isPushedDown = err == nil && p.where == nil; isPushedDown {
			p.reads.addFilter(p.filter)
			count, err = r.countRows(p.query)
		}
		return err
	})
	if err != nil || isPushedDown {
		return count, err
	}
	return connector.CountByReading(scan, func(scan connector.Scan) (*connector.Reader, error) { return r.Read(ctx, scan) })
}

// countRows returns the number of rows in the result of a query. The caller has the session.
func (r *run) countRows(query Query) (count int64, _ error) {
	if err := r.readySession(); err != nil {
		return 0, err
	}
	query.SQL = fmt.Sprintf("SELECT count(*) FROM (%s) counted", query.SQL)
	query.Schema = arrow.NewSchema([]arrow.Field{{Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	rows, err := r.session.Query(r.ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	err = drain(rows, func(batch arrow.RecordBatch) (err error) {
		count, err = strconv.ParseInt(batch.Column(0).ValueStr(0), 10, 64)
		return err
	})
	return count, err
}
