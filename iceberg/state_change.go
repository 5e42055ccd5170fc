package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
)

// A tableState identifies what a table's readers and writers see: its rows, columns, partitioning,
// order and checkpoint. A rollback returns to an earlier tableState, although it adds a metadata file.
type tableState struct {
	SnapshotID  int64  `json:"snapshot"` // noSnapshot if there is none
	SchemaID    int    `json:"schema"`
	SpecID      int    `json:"spec"`
	SortOrderID int    `json:"order,omitempty"`
	Checkpoint  string `json:"checkpoint,omitempty"` // the name of its file
}

// state returns the state that a metadata file describes.
func (m *tableMetadata) state() tableState {
	s := tableState{SnapshotID: m.currentSnapshotID, SchemaID: m.currentSchemaID, SpecID: m.defaultSpecID, Checkpoint: m.properties[checkpointProperty]}
	_ = m.raw.get("default-sort-order-id", &s.SortOrderID) // Berth does not sort, so a damaged order is treated as none.
	return s
}

// A stateChange is what a rollback needs to know about a commit. It is part of the commit's [basis],
// because the metadata file that came before the commit may be gone by then.
type stateChange struct {
	Before *tableState `json:"before,omitempty"` // nil if the commit creates the table
	After  tableState  `json:"after"`

	ExpiredSnapshots int `json:"expired,omitempty"`

	// Properties has the earlier value of each property that the commit changes, or nil if it had none.
	Properties map[string]*string `json:"properties,omitempty"`

	// Spec and SortOrder are the earlier default ones, if the commit edits their definitions. It does
	// so when their columns are dropped or replaced.
	Spec      json.RawMessage `json:"old_spec,omitempty"`
	SortOrder json.RawMessage `json:"old_order,omitempty"`
}

// A definitionList is a list in a metadata file whose items have IDs.
type definitionList struct{ key, idKey string }

var (
	specList      = definitionList{key: "partition-specs", idKey: "spec-id"}
	sortOrderList = definitionList{key: "sort-orders", idKey: "order-id"}
)

// find returns the items of the list in a metadata file, and the index of the one with an ID, or -1.
func (l definitionList) find(meta jsonObject, id int) (items []jsonObject, index int) {
	_ = meta.get(l.key, &items) // A damaged list has no item.
	return items, slices.IndexFunc(items, func(item jsonObject) bool { return string(item[l.idKey]) == strconv.Itoa(id) })
}

// ifEdited returns the item with an ID as before has it, or nil if it is the same in after.
func (l definitionList) ifEdited(before, after jsonObject, id int) json.RawMessage {
	if bytes.Equal(before[l.key], after[l.key]) {
		return nil
	}
	oldItems, oldIndex := l.find(before, id)
	newItems, newIndex := l.find(after, id)
	if oldIndex < 0 || newIndex < 0 || bytes.Equal(toJSON(oldItems[oldIndex]), toJSON(newItems[newIndex])) {
		return nil
	}
	return toJSON(oldItems[oldIndex])
}

// restore puts a definition that ifEdited has returned in place of the item with its ID. It ignores nil.
func (l definitionList) restore(meta jsonObject, definition json.RawMessage) error {
	if definition == nil {
		return nil
	}
	var item jsonObject
	var id int
	if err := cmp.Or(json.Unmarshal(definition, &item), item.get(l.idKey, &id)); err != nil {
		return err
	}
	if items, index := l.find(meta, id); index >= 0 {
		items[index] = item
		meta.set(l.key, items)
	}
	return nil
}

// stateChange compares the next metadata of a finished transaction with the metadata that the table has now.
func (tx *transaction) stateChange() (*stateChange, error) {
	next := &tableMetadata{raw: tx.next, currentSnapshotID: tx.base.meta.currentSnapshotID}
	err := cmp.Or(
		tx.next.get("current-snapshot-id", &next.currentSnapshotID),
		tx.next.get("current-schema-id", &next.currentSchemaID),
		tx.next.get("default-spec-id", &next.defaultSpecID),
		tx.next.get("properties", &next.properties),
	)
	if err != nil {
		return nil, tx.base.meta.errDamaged("%v", err)
	}
	change := &stateChange{After: next.state(), ExpiredSnapshots: len(tx.result.Expired)}
	stored := tx.base.stored
	if stored == nil {
		return change, nil
	}
	if next.currentSnapshotID == noSnapshot { // The key is optional, and no commit removes the current snapshot.
		change.After.SnapshotID = stored.currentSnapshotID
	}
	change.Before = new(stored.state())
	change.Spec = specList.ifEdited(stored.raw, tx.next, change.Before.SpecID)
	change.SortOrder = sortOrderList.ifEdited(stored.raw, tx.next, change.Before.SortOrderID)
	change.Properties = map[string]*string{}
	for key, old := range stored.properties {
		if value, isSet := next.properties[key]; !isSet || value != old {
			change.Properties[key] = &old
		}
	}
	for key := range next.properties {
		if _, wasSet := stored.properties[key]; !wasSet {
			change.Properties[key] = nil
		}
	}
	return change, nil
}
