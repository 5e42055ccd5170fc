package iceberg

import (
	"iter"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
)

// A partitionSpec says how rows are divided into partitions. Unlike an ice.PartitionSpec, it is not
// used with one schema: each field keeps the type of its source even after that has been dropped.
type partitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

// A partitionField is an ice.PartitionField that is bound to the type of its source column.
type partitionField struct {
	ice.PartitionField

	// Both types are nil if the transform is unknown or does not apply to the source, or if no schema
	// has the source. Such a field cannot be written, and does not help to skip files.
	sourceType, resultType ice.Type

	// wasWider says that a rollback has taken back a promotion of the source. The manifests of the
	// reverted snapshots may have values that resultType cannot hold.
	wasWider bool
}

func newPartitionField(sourceID, fieldID int, name string, transform ice.Transform) partitionField {
	return partitionField{PartitionField: ice.PartitionField{SourceIDs: []int{sourceID}, FieldID: fieldID, Name: name, Transform: transform}}
}

// bind sets the types of f, if its transform applies to the source type.
func (f *partitionField) bind(source ice.Type) {
	if len(f.SourceIDs) == 1 && canTransform(f.Transform, source) {
		f.sourceType, f.resultType = source, f.Transform.ResultType(source)
	}
}

func canTransform(transform ice.Transform, source ice.Type) bool {
	_, unknown := transform.(ice.UnknownTransform)
	return !unknown && hasValues(source) && transform.CanTransform(source)
}

func (f partitionField) isBound() bool    { return f.resultType != nil }
func (f partitionField) isVoid() bool     { return f.Transform.Equals(ice.VoidTransform{}) }
func (f partitionField) isIdentity() bool { return f.Transform.Equals(ice.IdentityTransform{}) }

// hasSameDefinition reports whether two fields apply the same transform to the same column.
func (f partitionField) hasSameDefinition(other partitionField) bool {
	return f.SourceID() == other.SourceID() && f.Transform.Equals(other.Transform)
}

// bind binds each field to the newest schema that has its source.
func (s *partitionSpec) bind(meta *tableMetadata) {
	for i := range s.Fields {
		f := &s.Fields[i]
		if f.FieldID == 0 { // Version 1 may leave the ID out.
			f.FieldID = ice.PartitionDataIDStart + i
		}
		if source := meta.findField(f.SourceID()); source != nil {
			f.bind(source.leaf().Type)
		}
		f.wasWider = f.isBound() && slices.ContainsFunc(meta.schemas, func(later *schema) bool {
			if later.ID <= meta.currentSchemaID {
				return false
			}
			source := findField(later.columns, f.SourceID())
			return source != nil && !source.leaf().Type.Equals(f.sourceType)
		})
	}
}

// bindForTimeTravel binds each field whose source was once wider to the schema of the snapshot that is read.
func (s *partitionSpec) bindForTimeTravel(read *schema) {
	for i := range s.Fields {
		if f := &s.Fields[i]; f.wasWider {
			if source := findField(read.columns, f.SourceID()); source != nil {
				f.bind(source.leaf().Type)
			}
		}
	}
}

func (s *partitionSpec) lastFieldID() int {
	last := noPartitionID
	for _, f := range s.Fields {
		last = max(last, f.FieldID)
	}
	return last
}

func (s *partitionSpec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f partitionField) bool { return !f.isVoid() })
}

// fieldsFrom yields the partition fields whose values say something about a column, with their positions.
func (s *partitionSpec) fieldsFrom(sourceID int) iter.Seq2[int, *partitionField] {
	return func(yield func(int, *partitionField) bool) {
		for i := range s.Fields {
			f := &s.Fields[i]
			if f.SourceID() == sourceID && f.isBound() && !f.isVoid() && !yield(i, f) {
				return
			}
		}
	}
}

// checkWritable fails if data files or manifests cannot be written with this spec.
func (s *partitionSpec) checkWritable() error {
	for _, f := range s.Fields {
		if !f.isBound() {
			return connector.Errorf(connector.ErrUnsupported, "the partition field %q has the transform %q, which cannot be computed", f.Name, f.Transform)
		}
	}
	return nil
}

// A partitionKey identifies one partition of one spec. It can be used as a map key.
type partitionKey struct {
	specID int
	values string
}
