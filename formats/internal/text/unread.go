package text

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/formats"
)

var (
	_ formats.PartialReader = (*Table)(nil)
	_ formats.SampledSchema = (*Table)(nil)
)

// UnreadParts implements [formats.PartialReader] for the title and the footer.
func (t *Table) UnreadParts() (parts []string, _ error) {
	if t.JSON {
		return nil, nil
	}
	top := t.Line
	if header := t.Options.HeaderRow; header != nil && *header > 0 {
		top = int64(*header)
	}
	if top > 1 {
		parts = append(parts, fmt.Sprintf("the lines above line %d", top))
	}
	if t.Options.SkipFooter > 0 {
		parts = append(parts, fmt.Sprintf("the footer (skip_footer is %d)", t.Options.SkipFooter))
	}
	return parts, nil
}

// LateColumns implements [formats.SampledSchema]. Only JSON has such columns.
func (t *Table) LateColumns(ctx context.Context) ([]string, error) {
	if !t.JSON || t.Options.Sample < 0 {
		return nil, nil
	}
	whole := *t.Source
	whole.Options.Sample, whole.Guessed = -1, false
	late := map[string]bool{}
	_, err := whole.Sample(ctx, func(b *Block) error {
		for _, stray := range b.Strays {
			late[stray.Column] = true
		}
		return CheckWidth(t.Input, len(late))
	})
	return slices.Sorted(maps.Keys(late)), err
}
