package text

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A Table is a [Source] whose column types and formats are resolved.
type Table struct {
	src     *Source
	columns []tableColumn // in the order of the schema
	layout  formats.Layout

	// currencies is shared with the other files of the table, if there are any.
	currencies *formats.Currencies

	// hasSampledFormats says that some column's date layout or decimal mark depends on this
	// file's sample, and so must not be applied to other files.
	hasSampledFormats bool
	signature         *signature
}

var (
	_ formats.Editor        = (*Table)(nil)
	_ formats.Template      = (*Table)(nil)
	_ formats.PartialReader = (*Table)(nil)
	_ formats.RecordCopier  = (*Table)(nil)
	_ formats.Reparser      = (*Table)(nil)
	_ formats.SampledSchema = (*Table)(nil)
	_ formats.Styled        = (*Table)(nil)
)

// Layout implements [formats.Table].
func (t *Table) Layout() formats.Layout { return t.layout }

// UnreadParts implements [formats.PartialReader]. It lists the lines above the table and the footer.
func (t *Table) UnreadParts() (parts []string, _ error) {
	if t.src.JSON {
		return nil, nil
	}
	o, firstLine := t.src.Options, t.src.Line
	if o.HeaderRow != nil && *o.HeaderRow > 0 {
		firstLine = int64(*o.HeaderRow)
	}
	if firstLine > 1 {
		parts = append(parts, fmt.Sprintf("the lines above line %d", firstLine))
	}
	if o.SkipFooter > 0 {
		parts = append(parts, fmt.Sprintf("the footer (skip_footer is %d)", o.SkipFooter))
	}
	return parts, nil
}

// LateColumns implements [formats.SampledSchema]. It reads the whole file to find the JSON keys
// that the sample did not have.
func (t *Table) LateColumns(ctx context.Context) ([]string, error) {
	if !t.src.JSON || t.src.Options.Sample < 0 {
		return nil, nil
	}
	keys := map[string]bool{}
	err := t.src.ReadAll(ctx, func(b *raw.Block) error {
		for _, key := range b.UnknownKeys {
			keys[key.Column] = true
		}
		return CheckWidth(t.src.Input, len(keys))
	})
	return slices.Sorted(maps.Keys(keys)), err
}
