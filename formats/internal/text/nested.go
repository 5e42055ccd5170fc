package text

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A nestedColumn is a column whose JSON objects may be read as structs.
type nestedColumn struct {
	index       int // in the table
	typeIsGiven bool
	profile     *infer.NestedProfile
}

// inferNestedTypes resolves the formats of the columns that are declared with a struct type.
// Under [formats.Options.Nested], it also gives struct types to the inferred json columns whose
// sampled objects agree. If there are such columns, it reads the sample a second time.
//
// The layout's Options.Inferred keeps the type json for them, so that a later read without
// Nested is unaffected.
func (b *tableBuilder) inferNestedTypes(ctx context.Context) error {
	nested, err := b.nestedColumns()
	if len(nested) == 0 || err != nil {
		return err
	}
	_, err = b.src.Sample(ctx, func(block *raw.Block) error {
		for _, n := range nested {
			n.profile.Add(b.columns[n.index].cells(b.src, block))
		}
		return nil
	})
	if err != nil {
		return err
	}

	fields := b.layout.Schema.Fields()
	for _, n := range nested {
		c := &b.columns[n.index]
		result := n.profile.Result(c.Format, c.name)
		if result.Issue != "" {
			if n.typeIsGiven {
				return b.src.columnError(c.name, result.Issue)
			}
			b.notef("%s, so it stays json", result.Issue)
		}
		if !result.Type.IsNested() && !n.typeIsGiven {
			continue
		}
		c.Format = result.Format
		fields[n.index].Type = result.Type.Arrow()
		b.src.NestedFields += countStructFields(result.Type)

		evidence := &b.layout.Evidence[n.index]
		evidence.NestedType = result.Sampled
		evidence.DateFormat = result.DateFormat // Later files of a load must use the same one.
		b.hasSampledFormats = b.hasSampledFormats || result.DateFormat != ""
	}
	b.layout.Schema = arrow.NewSchema(fields, nil)
	return nil
}

// nestedColumns lists the columns that inferNestedTypes has to sample.
func (b *tableBuilder) nestedColumns() (nested []nestedColumn, _ error) {
	for i, c := range b.columns {
		typ, mayHaveStructs := c.nestedType(b.src)
		if !mayHaveStructs {
			continue
		}
		given, err := decode.FormatFromOptions(b.src.Options, c.name, true)
		if err != nil {
			return nil, err
		}
		profile := infer.NewNestedProfile(withoutMaps(typ), b.src.Limits.Depth, given.Dates.Layout)
		nested = append(nested, nestedColumn{index: i, typeIsGiven: typ.Kind() != 0, profile: profile})
	}
	return nested, nil
}

// nestedType reports whether the column is, or may be, read with structs. It returns the type
// that the column must have, or the zero Type if that is to be inferred.
func (c tableColumn) nestedType(s *Source) (typ connector.Type, mayHaveStructs bool) {
	if c.declared || !c.Type.HoldsJSON() {
		return c.Type, c.Type.IsNested()
	}
	for _, fixed := range s.Options.NestedTypes {
		if fixed.Name == c.name {
			return fixed.Type, fixed.Type.IsNested()
		}
	}
	return connector.Type{}, s.Options.Nested && s.JSON
}

// countStructFields counts the fields of the structs in t, at any depth.
func countStructFields(t connector.Type) (count int) {
	if t.Kind() == connector.KindArray {
		return countStructFields(t.Elem())
	}
	for _, field := range t.Fields() {
		count += 1 + countStructFields(field.Type)
	}
	return count
}

// withoutMaps replaces each map in t with json. The reader of the table converts that text to a map.
func withoutMaps(t connector.Type) connector.Type {
	switch t.Kind() {
	case connector.KindArray:
		return connector.Array(withoutMaps(t.Elem()))
	case connector.KindMap:
		return connector.JSON
	case connector.KindStruct:
		fields := t.Fields()
		for i, field := range fields {
			fields[i].Type = withoutMaps(field.Type)
		}
		return connector.Struct(fields...)
	}
	return t
}
