package effects

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// A StructKeeper is a connector that can store struct and map columns natively. Every connector
// takes rows that have them; one that cannot keep them stores them as JSON.
type StructKeeper interface {
	// KeepsStructs tells whether the table or file that an effect writes, or would create,
	// can have struct and map columns. If the effect keeps the columns of a table that exists,
	// it tells whether that has such a column. It must not look at the effect's rows.
	KeepsStructs(ctx context.Context, effect Effect) bool
}

// KeepsStructs asks conn, if it is a [StructKeeper]. If the answer is true, the rows for
// the effect are best read with [connector.Scan.Nested].
func KeepsStructs(ctx context.Context, conn connector.Connector, effect Effect) bool {
	keeper, ok := conn.(StructKeeper)
	return ok && keeper.KeepsStructs(ctx, effect)
}
