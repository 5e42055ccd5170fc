package iceberg

import (
	"slices"

	ice "github.com/apache/iceberg-go"
)

// Identifier fields, partition specs and sort orders refer to columns by field ID. This file finds
// those uses, and moves them when a column becomes a new field.

// columnUses has the parts of a table's current definition that refer to columns.
type columnUses struct {
	identifierIDs   []int
	partitionFields []partitionField
	sortFields      []sortField
}

func usesOf(t *table) columnUses {
	return columnUses{
		identifierIDs:   t.schema.IdentifierFieldIDs,
		partitionFields: t.meta.defaultPartitionFields(),
		sortFields:      t.meta.defaultSortFields(),
	}
}

// describe names the part of the definition that uses a column or a field within it, or returns "".
func (u columnUses) describe(column field) string {
	isWithin := func(id int) bool { return findField([]field{column}, id) != nil }
	switch {
	case slices.ContainsFunc(u.partitionFields, func(f partitionField) bool { return isWithin(f.SourceID()) }):
		return "partition spec"
	case slices.ContainsFunc(u.sortFields, func(f sortField) bool { return isWithin(f.SourceID) }):
		return "sort order"
	case slices.ContainsFunc(u.identifierIDs, isWithin):
		return "identifier fields"
	}
	return ""
}

// canMove reports whether a new field can take over every use of an old one.
func (u columnUses) canMove(old, next field) bool {
	if isNested(old.Type) || isNested(next.Type) {
		return false
	}
	if slices.Contains(u.identifierIDs, old.ID) && isFloatingPoint(next.Type) { // The specification forbids it.
		return false
	}
	for _, f := range u.partitionFields {
		if f.SourceID() == old.ID && !canTransform(f.Transform, next.Type) {
			return false
		}
	}
	for _, f := range u.sortFields {
		if f.SourceID != old.ID {
			continue
		}
		if transform, err := ice.ParseTransform(f.Transform); err != nil || !canTransform(transform, next.Type) {
			return false
		}
	}
	return true
}

// movePartitionSources makes the default spec of the next metadata use new field IDs. It adds a
// spec for that, because the manifests of the current one have values of the old types.
func movePartitionSources(next jsonObject, meta *tableMetadata, replacedIDs map[int]int) {
	spec := &partitionSpec{ID: meta.nextSpecID(), Fields: slices.Clone(meta.defaultPartitionFields())}
	lastID := meta.lastPartitionID
	for i, f := range spec.Fields {
		if sourceID, replaced := replacedIDs[f.SourceID()]; replaced {
			lastID++
			spec.Fields[i] = newPartitionField(sourceID, lastID, f.Name, f.Transform)
		}
	}
	if lastID > meta.lastPartitionID {
		next.appendTo("partition-specs", toJSON(spec))
		next.set("default-spec-id", spec.ID)
		next.set("last-partition-id", lastID)
	}
}

// moveSortSources makes every sort order of the next metadata use new field IDs.
func moveSortSources(next jsonObject, replacedIDs map[int]int) error {
	var orders []jsonObject
	if err := next.get("sort-orders", &orders); err != nil || orders == nil {
		return err
	}
	for _, order := range orders {
		fields := []jsonObject{}
		if err := order.get("fields", &fields); err != nil {
			return err
		}
		for _, f := range fields {
			var oldID int
			if err := f.get("source-id", &oldID); err != nil {
				return err
			}
			if newID, replaced := replacedIDs[oldID]; replaced {
				f.set("source-id", newID)
			}
		}
		order.set("fields", fields)
	}
	next.set("sort-orders", orders)
	return nil
}
