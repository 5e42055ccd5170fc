package effects

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// A FilterChecker is a connector that refuses in an effect some filters that it takes in a read, such as one that
// orders numbers by their text.
//
// Package query needs that for an UPDATE or a DELETE whose rows it selects with a read of its own.
type FilterChecker interface {
	// CheckFilter returns the error with which Preview would refuse an effect on the table because its filter could
	// select the wrong rows. It returns nil if there is no such table, or if the filter does not fit its columns.
	CheckFilter(ctx context.Context, table string, where connector.Filter) error
}
