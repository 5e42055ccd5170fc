package database

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ effects.TableInspector = (*Conn)(nil)

// InspectTable implements [effects.TableInspector].
func (c *Conn) InspectTable(ctx context.Context, source string) (traits effects.TableTraits, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	err = c.withSession(ctx, Reading, func(s Session) error {
		traits, err = inspectTable(ctx, s, source)
		return err
	})
	traits.Database = c.databaseHash()
	return traits, err
}

func inspectTable(ctx context.Context, s Session, source string) (traits effects.TableTraits, _ error) {
	d := s.Dialect()
	name, err := d.parseSourceName(source)
	if err != nil {
		return traits, err
	}
	traits.Name = d.sourceName(name)
	t, err := s.Catalog().Describe(ctx, name)
	if t == nil || err != nil {
		return traits, err
	}
	traits.Name = d.sourceName(t.Name)
	if traits.IsView = t.ReadOnly != ""; traits.IsView {
		return traits, nil
	}
	related, err := s.Catalog().Traits(ctx, t)
	if err != nil {
		return traits, err
	}
	traits.HasTriggers = related.HasTriggers
	traits.Includes = mapSlice(slices.Concat(related.Partitions, related.Inheritors), d.sourceName)
	traits.UniqueKeys, traits.SetOnUpdate = related.Unique, related.Recomputed
	for _, column := range t.Columns {
		if column.Wire != nil && column.Wire.ID() == arrow.FLOAT32 {
			traits.Float32Columns = append(traits.Float32Columns, column.Name)
		}
		if column.Default || slices.Contains(related.Recomputed, column.Name) {
			traits.SetOnInsert = append(traits.SetOnInsert, column.Name)
		}
	}
	reached, err := cascadingTables(ctx, s, t.Name)
	for _, child := range reached {
		traits.Cascades = append(traits.Cascades, d.sourceName(child.Name))
		traits.HasTriggers = traits.HasTriggers || child.HasTriggers
	}
	return traits, err
}

// A reachedTable is a table in which a foreign key may change rows.
type reachedTable struct {
	Name
	HasTriggers bool
}

// cascadingTables follows the foreign keys that have an action, from a table to any depth.
func cascadingTables(ctx context.Context, s Session, table Name) (reached []reachedTable, _ error) {
	seen := map[Name]bool{}
	for parents := []Name{table}; len(parents) > 0; parents = parents[1:] {
		keys, err := s.Catalog().ForeignKeys(ctx, parents[0], true)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if seen[key.Child] || key.OnDelete == Restrict && key.OnUpdate == Restrict {
				continue
			}
			seen[key.Child], parents = true, append(parents, key.Child)
			var traits Traits
			child, err := s.Catalog().Describe(ctx, key.Child)
			if child != nil && err == nil {
				traits, err = s.Catalog().Traits(ctx, child)
			}
			if err != nil {
				return nil, err
			}
			for _, name := range slices.Concat([]Name{key.Child}, traits.Partitions) {
				reached = append(reached, reachedTable{name, traits.HasTriggers})
			}
		}
	}
	return reached, nil
}
