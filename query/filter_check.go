package query

import (
	"context"

	"github.com/berthdata/berth/effects"
)

// checkPushedFilter lets the connector refuse the part of the condition that was pushed down to the table's scan,
// as it would if the effect had that filter.
func (c *rowChange) checkPushedFilter(ctx context.Context) error {
	checker, ok := c.table.conn.(effects.FilterChecker)
	if !ok || c.table.scan.Where == nil {
		return nil
	}
	return checker.CheckFilter(ctx, c.target.Table, c.table.scan.Where)
}
