package iceberg

import (
	"slices"
)

// Identifier fields, partition specs and sort orders name their columns by field ID. This file
// finds those uses, and moves them to the new field of a column that gets another type.

// sortFields returns the fields of the default sort order.
func (m *metadata) sortFields() []partitionField {
	var orders []struct {
		ID     int              `json:"order-id"`
		Fields []partitionField `json:"fields"`
	}
	var current int
	var err error // A damaged sort order holds nothing up.
	get(m.document, "sort-orders", &orders, &err)
	get(m.document, "default-sort-order-id", &current, &err)
	for _, order := range orders {
		if order.ID == current {
			return order.Fields
		}
	}
	return nil
}

// partitionFields returns the fields of the default partition spec.
func (m *metadata) partitionFields() []partitionField {
	if s := m.spec(m.defaultSpec); s != nil {
		return s.Fields
	}
	return nil
}

// useOf names the part of the table's definition that needs a column or a field within it, or returns "".
func (t *Table) useOf(f field) string {
	isWithin := func(id int) bool { return routeTo([]field{f}, id) != nil }
	isSource := func(by partitionField) bool { return isWithin(by.Source) }
	switch {
	case slices.ContainsFunc(t.meta.partitionFields(), isSource):
		return "partition spec"
	case slices.ContainsFunc(t.meta.sortFields(), isSource):
		return "sort order"
	case slices.ContainsFunc(t.schema.Identifiers, isWithin):
		return "identifier fields"
	}
	return ""
}

// canStandIn tells whether a new field can take over every use of an old one.
func (t *Table) canStandIn(old, next field) bool {
	if old.Type.fields != nil || next.Type.fields != nil {
		return false
	}
	if slices.Contains(t.schema.Identifiers, old.ID) && next.Type.class() == floats { // The specification forbids it.
		return false
	}
	return !slices.ContainsFunc(slices.Concat(t.meta.partitionFields(), t.meta.sortFields()), func(by partitionField) bool {
		return by.Source == old.ID && parseTransform(by.Transform, next.Type).kind == ""
	})
}

// moveSources makes the partition spec and the sort orders of the next metadata use the retyped columns' new fields.
func (a *alterer) moveSources(next document) (err error) {
	if len(a.successors) == 0 {
		return nil
	}
	a.movePartitionSources(next)
	var orders []document
	get(next, "sort-orders", &orders, &err)
	for _, order := range orders {
		fields := []document{}
		get(order, "fields", &fields, &err)
		for _, f := range fields {
			var source int
			get(f, "source-id", &source, &err)
			if successor, moved := a.successors[source]; moved {
				f["source-id"] = jsonOf(successor.ID)
			}
		}
		order["fields"] = jsonOf(fields)
	}
	if orders != nil {
		next["sort-orders"] = jsonOf(orders)
	}
	return err
}

// movePartitionSources adds a spec, since the manifests of the old one have values of the old types.
func (a *alterer) movePartitionSources(next document) {
	before := lastPartitionFieldID(a.meta.lastPartition, a.meta.specs)
	moved, last := &spec{Fields: slices.Clone(a.meta.partitionFields())}, before
	for i, f := range moved.Fields {
		if successor, ok := a.successors[f.Source]; ok {
			last++
			moved.Fields[i].Source, moved.Fields[i].ID = successor.ID, last
		}
	}
	if last == before {
		return
	}
	for _, s := range a.meta.specs {
		moved.ID = max(moved.ID, s.ID+1)
	}
	next.push("partition-specs", jsonOf(moved))
	next["default-spec-id"], next["last-partition-id"] = jsonOf(moved.ID), jsonOf(last)
}
