package parquet

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Parquet has no annotation for some Arrow types, such as durations. Arrow-based writers store
// those as bare numbers, and put their unit only in the Arrow schema that they add to the footer.

// restoreStoredTypes gives such columns the types of that schema. An annotation always wins
// over it, and a schema that is damaged, or does not fit a column, counts as absent.
func (t *table) restoreStoredTypes() {
	at := slices.IndexFunc(t.footer.KeyValueMetadata, func(p meta.KeyValue) bool { return p.Key == arrowschema.Key && p.Value != nil })
	if at < 0 || !slices.ContainsFunc(t.schema.leaves, (*leafColumn).mayHaveStoredType) {
		return
	}
	stored := arrowschema.Parse(*t.footer.KeyValueMetadata[at].Value)
	var byName map[string]arrowschema.Field
	for i, n := range t.schema.fields {
		if i < stored.Len() && string(stored.At(i).Name()) == n.field.Name {
			n.restoreType(stored.At(i))
			continue
		}
		// A tool has kept the metadata of a file whose columns it changed.
		if byName == nil {
			byName = indexByName(stored, t.Limits.Columns)
		}
		if field, ok := byName[n.field.Name]; ok {
			n.restoreType(field)
		}
	}
}

func indexByName(fields arrowschema.Fields, maxFields int) map[string]arrowschema.Field {
	const maxNameBytes = 1 << 10 // A damaged schema can give every field the same huge name.
	byName := make(map[string]arrowschema.Field)
	for i := range min(fields.Len(), maxFields) {
		if name := fields.At(i).Name(); len(name) <= maxNameBytes {
			byName[string(name)] = fields.At(i)
		}
	}
	return byName
}

// mayHaveStoredType reports whether l is a bare number, two bare bytes, or an INT96 with no zone.
func (l *leafColumn) mayHaveStoredType() bool {
	switch dt := l.arrowType.(type) {
	case *arrow.Int32Type, *arrow.Int64Type:
		return !l.hasUnknownAnnotation
	case *arrow.FixedSizeBinaryType:
		return !l.hasUnknownAnnotation && dt.ByteWidth == 2
	case *arrow.TimestampType:
		return l.isInt96() && dt.TimeZone == ""
	}
	return false
}

// restoreType restores the leaves of n, and reports whether the type of n has changed.
func (n *schemaNode) restoreType(stored arrowschema.Field) (changed bool) {
	if len(n.children) == 0 {
		l := n.leaves[0]
		restored := l.restoredType(stored)
		if restored != nil {
			n.field.Type, l.arrowType, l.hasStoredType = restored, restored, true
		}
		return restored != nil
	}
	children := stored.Children()
	if children.Len() != len(n.children) {
		return false
	}
	for i, child := range n.children {
		changed = child.restoreType(children.At(i)) || changed
	}
	if !changed {
		return false
	}
	switch first := n.children[0]; n.field.Type.ID() {
	case arrow.STRUCT:
		n.field.Type = arrow.StructOf(arrowFields(n.children)...)
	case arrow.MAP:
		n.field.Type = arrow.MapOfFields(first.children[0].field, first.children[1].field)
		first.field = n.field.Type.(*arrow.MapType).ElemField()
	default:
		n.field.Type = arrow.ListOfField(first.field)
	}
	return true
}

// restoredType returns the type that a stored field gives l, or nil if it adds nothing.
func (l *leafColumn) restoredType(stored arrowschema.Field) arrow.DataType {
	if !l.mayHaveStoredType() {
		return nil
	}
	dt := stored.Type()
	switch {
	case l.isInt96(): // Only the zone is missing: the values are in nanoseconds whatever their type was.
		if timestamp, ok := dt.(*arrow.TimestampType); ok && timestamp.TimeZone != "" {
			return &arrow.TimestampType{Unit: l.arrowType.(*arrow.TimestampType).Unit, TimeZone: timestamp.TimeZone}
		}
	case dt != nil && arrowWidth(dt) == l.width:
		return dt
	case l.physical == meta.Int64 && stored.Metadata("ARROW:extension:name") == "pandas.period":
		// The values count periods since 1970, and only the extension says how long those are.
		var period struct{ Freq string }
		if json.Unmarshal([]byte(stored.Metadata("ARROW:extension:metadata")), &period) == nil {
			return extensions.NewOpaqueType(l.arrowType, "period["+period.Freq+"]", "pandas")
		}
	}
	return nil
}
