package duckdb

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// checkOrder is [database.Dialect.CheckOrder]. DuckDB checks a foreign key against the rows that the child table had
// when the transaction began.
func checkOrder(earlier, later database.Step) error {
	if later.Deletes && !later.Drops && (earlier.Deletes || earlier.Updates) && slices.Contains(later.Children, earlier.Table) {
		return connector.Errorf(connector.ErrUnsupported, "it deletes rows of %q, and DuckDB does not notice within one transaction that rows of %q no longer refer to them; "+
			"put the two effects in separate plans", later.Source, earlier.Source)
	}
	return nil
}
