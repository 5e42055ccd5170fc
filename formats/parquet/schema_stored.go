package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/formats/parquet/internal/arrowschema"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Parquet has no annotation for some Arrow types, such as durations. Arrow-based writers store
// those as bare numbers, and record their unit only in an Arrow schema that they add to the
// footer. This file calls that the stored schema.

// restoreStoredTypes gives such columns the types of the stored schema. A Parquet annotation
// always takes precedence. A stored schema that is corrupt, or does not fit a column, is ignored.
func (s *schema) restoreStoredTypes(footer *meta.FileMetaData, maxFields int) {
	i := slices.IndexFunc(footer.KeyValueMetadata, func(kv meta.KeyValue) bool { return kv.Key == arrowschema.Key && kv.Value != nil })
	if i < 0 || !slices.ContainsFunc(s.leaves, (*leafColumn).mayHaveStoredType) {
		return
	}
	stored := arrowschema.Parse(*footer.KeyValueMetadata[i].Value)
	var byName map[string]arrowschema.Field
	for i, n := range s.fields {
		if i < stored.Len() && string(stored.At(i).Name()) == n.field.Name {
			n.restoreType(stored.At(i))
			continue
		}
		// The positions differ if a tool changed the file's columns but kept its metadata.
		if byName == nil {
			byName = indexByName(stored, maxFields)
		}
		if field, ok := byName[n.field.Name]; ok {
			n.restoreType(field)
		}
	}
}

func indexByName(fields arrowschema.Fields, maxFields int) map[string]arrowschema.Field {
	const maxNameBytes = 1 << 10 // A corrupt schema can give every field the same huge name.
	byName := make(map[string]arrowschema.Field)
	for i := range min(fields.Len(), maxFields) {
		if name := fields.At(i).Name(); len(name) <= maxNameBytes {
			byName[string(name)] = fields.At(i)
		}
	}
	return byName
}

// mayHaveStoredType reports whether the stored schema could add to the type of l. That is so for
// an integer or a pair of bytes without an annotation, and for an INT96 without a time zone.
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

// restoreType applies a stored field to the leaves of n, and reports whether the type of n changed.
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

// restoredType returns the type that a stored field gives l, or nil if the field adds nothing.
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

// storeDurations returns the footer metadata that records the units of the durations in the
// schema being written, and gives the leaves of s those types. It returns nil if there are no
// durations.
func (s *schema) storeDurations(written *arrow.Schema) ([]meta.KeyValue, error) {
	if !slices.ContainsFunc(written.Fields(), hasDuration) {
		return nil, nil
	}
	fields := arrowFields(s.fields)
	for i, field := range written.Fields() {
		if hasDuration(field) {
			fields[i].Type = field.Type
		}
	}
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return nil, err
	}
	encoded := base64.StdEncoding.EncodeToString(message.Bytes())
	stored := arrowschema.Parse(encoded)
	for i, n := range s.fields {
		n.restoreType(stored.At(i))
	}
	return []meta.KeyValue{{Key: arrowschema.Key, Value: &encoded}}, nil
}

func hasDuration(field arrow.Field) bool {
	switch dt := storableType(field.Type).(type) {
	case *arrow.DurationType:
		return true
	case arrow.NestedType:
		return slices.ContainsFunc(dt.Fields(), hasDuration)
	}
	return false
}
