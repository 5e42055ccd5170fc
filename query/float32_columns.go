package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A column that is read as float64 may be stored as float32. It accepts the constant 0.7, and is
// then read as 0.699999988079071. A later statement of the same program must read that too.

// float32Columns returns the names of such columns in a stored table.
func float32Columns(ctx context.Context, stored *source, traits effects.TableTraits) (map[string]bool, error) {
	names := map[string]bool{}
	for _, name := range traits.Float32Columns {
		names[name] = true
	}
	mayBeNarrow := func(c connector.Column) bool {
		_, isInferred := stored.inferred[c.Name]
		return c.Type == connector.Float64 && !isInferred
	}
	if traits.Path == "" || !slices.ContainsFunc(stored.columns, mayBeNarrow) {
		return names, nil
	}
	scan := stored.scan
	scan.Native = true
	native, err := stored.run.Describe(ctx, scan)
	if err != nil {
		return nil, err
	}
	for _, field := range native.Schema.Fields() {
		names[field.Name] = field.Type.ID() == arrow.FLOAT32
	}
	return names, nil
}

// roundConstants gives the constants of an edit the values that the table's float32 columns will store.
func (t *tableState) roundConstants(edit *rowEdit) {
	for name, constant := range edit.constants {
		if value, isFloat := constant.(*array.Float64); isFloat && t.isFloat32[name] && value.IsValid(0) {
			rounded := array.NewFloat64Builder(memory.DefaultAllocator)
			rounded.Append(float64(float32(value.Value(0))))
			edit.constants[name] = rounded.NewArray()
		}
	}
}
