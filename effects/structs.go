package effects

import (
	"context"

	"github.com/berthdata/berth/connector"
)

// A StructKeeper is a connector that can store structs and maps as such. Every connector
// takes rows that have them; one that cannot keep them stores their JSON.
type StructKeeper interface {
	// KeepsStructs tells whether a table can have struct and map columns. If the
	// table does not exist, it answers for the one that an effect would create.
	KeepsStructs(ctx context.Context, table string) bool
}

// KeepsStructs asks conn, if it is a [StructKeeper]. If the answer is true, rows for the
// table are best read with [connector.Scan.Nested].
func KeepsStructs(ctx context.Context, conn connector.Connector, table string) bool {
	keeper, ok := conn.(StructKeeper)
	return ok && keeper.KeepsStructs(ctx, table)
}
