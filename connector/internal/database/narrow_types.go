package database

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// narrowTypes returns the value of [effects.Checkpoint.NarrowTypes] for a table. It compares the ranges of the
// columns and not their declarations, since a database has several names for one type.
func narrowTypes(s Session, t *Table) map[string]string {
	var types map[string]string
	for _, c := range t.Columns {
		mayBeNarrow := c.Type == connector.String || c.Type == connector.Int64 || c.Type == connector.Float64
		if c.Wire == nil || !mayBeNarrow {
			continue
		}
		usual, err := s.Dialect().Column(connector.Column{Name: c.Name, Type: c.Type}, nil)
		if err != nil || arrow.TypeEqual(c.Wire, usual.Wire) && c.MayAlterValues == usual.MayAlterValues && c.Chars == usual.Chars && c.Bytes == usual.Bytes {
			continue
		}
		if types == nil {
			types = map[string]string{}
		}
		types[c.Name] = c.Native
	}
	return types
}
