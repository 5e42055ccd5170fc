package text

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// mayWiden reports whether [formats.Options.FindWider] applies to the column. It does for numbers
// and dates whose type was inferred from earlier files.
func (c tableColumn) mayWiden(o formats.Options) bool {
	if !o.FindWider || !c.IsNumeric() && c.Type.Kind() != connector.KindDate {
		return false
	}
	hasName := func(other connector.Column) bool { return other.Name == c.name }
	return slices.ContainsFunc(o.Inferred, hasName) && !slices.ContainsFunc(o.Columns, hasName)
}

// findWiderTypes decodes the sample of each column that may be widened. It records in the
// column's evidence which type would hold the numbers or dates that do not fit.
func (b *tableBuilder) findWiderTypes(ctx context.Context) error {
	overflows := map[int]*infer.Overflow{} // by column
	for i, c := range b.columns {
		if c.mayWiden(b.src.Options) {
			overflows[i] = new(infer.Overflow)
		}
	}
	if len(overflows) == 0 {
		return nil
	}

	_, err := b.src.Sample(ctx, func(block *raw.Block) error {
		for i, overflow := range overflows {
			c := b.columns[i]
			cells, decoded := c.decode(b.src, block, c.Type.Arrow(), pool.Allocator)
			overflow.Add(cells, c.Format, decoded)
			decoded.Data.Release()
		}
		return nil
	})
	for i, overflow := range overflows {
		evidence := &b.layout.Evidence[i]
		evidence.WiderType, evidence.ExceedsFloat = overflow.WiderType(), overflow.ExceedsFloat()
	}
	return err
}
