package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// newTable returns a table that does not exist in its folder yet. The only change that may be made to
// it is Replace, which creates it.
func newTable(folder formats.Directory) *table {
	folder.Limits = folder.Limits.WithDefaults()
	location := strings.TrimSuffix(folder.Root, "/") + "/" + folder.Path
	m := &tableMetadata{
		raw:               jsonObject{},
		path:              metadataPath(folder, ""),
		formatVersion:     writtenFormatVersion,
		uuid:              uuid.NewString(),
		location:          strings.TrimSuffix(location, "/."),
		lastPartitionID:   noPartitionID,
		currentSnapshotID: noSnapshot,
		properties:        map[string]string{deleteAfterCommitProperty: "true"},
	}
	m.raw.set("format-version", m.formatVersion)
	m.raw.set("table-uuid", m.uuid)
	m.raw.set("location", m.location)
	m.raw.set("properties", m.properties)
	return &table{folder: folder, meta: m, schema: newSchema(0, nil, nil)}
}

// Replace stages one snapshot that has only the given rows, with their columns. Each term of
// partition is a column, or one of year(c), month(c), day(c), hour(c), bucket(n, c) and
// truncate(n, c). The table keeps its history. A column keeps its field ID if it keeps its name,
// and its type stays the same or is promoted.
func (t *table) Replace(ctx context.Context, to formats.Commit, rows array.RecordReader, partition []string) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.replaceSchema(withoutFixedPartitions(rows.Schema(), partition)); err != nil {
		return formats.CommitResult{}, err
	}
	if err := tx.replaceSpec(partition); err != nil {
		return formats.CommitResult{}, err
	}
	tx.removeSortOrder()
	tx.markRowsReplaced()

	tx.result.Schema = arrowSchema(tx.schema.columns)
	if rows, err = formats.Cast(rows, tx.result.Schema); err != nil {
		return formats.CommitResult{}, err
	}
	defer rows.Release()
	plan, err := tx.reader.planner.planAll()
	if err != nil {
		return formats.CommitResult{}, err
	}
	update := removalOfAll(plan)
	update.operation = opAppend
	if len(update.removed) > 0 {
		update.operation = opOverwrite
	}
	if update.added, err = tx.writeRows(batchesOf(rows)); err != nil {
		return formats.CommitResult{}, err
	}
	return tx.commit(update)
}

// withoutFixedPartitions changes each fixed-size binary column that is an identity partition to
// plain binary. Iceberg's Java library cannot read a manifest with a partition value of type fixed.
func withoutFixedPartitions(rows *arrow.Schema, partition []string) []arrow.Field {
	columns := rows.Fields()
	for i, c := range columns {
		if c.Type.ID() == arrow.FIXED_SIZE_BINARY && slices.Contains(partition, c.Name) {
			columns[i].Type = arrow.BinaryTypes.Binary
		}
	}
	return columns
}

// replaceSchema gives the table other columns. It adds a schema only if the table has no equal one.
func (tx *transaction) replaceSchema(given []arrow.Field) error {
	meta := tx.base.meta
	columns, err := new(fieldIDs).fieldsFromArrow(given...)
	if err != nil {
		return err
	}
	if _, ambiguous := indexNames(columns); ambiguous != "" {
		return errAmbiguousName(tx.base.folder.Path, ambiguous)
	}
	ids := fieldIDs{last: meta.lastColumnID}
	columns = ids.reassign(columns, tx.schema.columns)
	if tx.schema = find(meta.schemas, func(s *schema) bool { return sameFields(s.columns, columns) }); tx.schema != nil {
		tx.next.set("current-schema-id", tx.schema.ID)
	} else {
		tx.schema = newSchema(meta.nextSchemaID(), nil, columns)
		tx.next.addSchema(tx.schema.ID, toJSON(tx.schema), ids.last)
	}
	if tx.base.mapping != nil {
		tx.next.setNameMapping(extendMapping(tx.base.mapping, columns))
	}
	return nil
}

// removeSortOrder makes the table unsorted.
func (tx *transaction) removeSortOrder() {
	const unsortedID = 0 // The specification reserves it.
	var orders []sortOrder
	_ = tx.next.get("sort-orders", &orders) // Berth does not sort, so a damaged order is no obstacle.
	if !slices.ContainsFunc(orders, func(order sortOrder) bool { return order.ID == unsortedID }) {
		tx.next.appendTo("sort-orders", toJSON(sortOrder{ID: unsortedID, Fields: []sortField{}}))
	}
	tx.next.set("default-sort-order-id", unsortedID)
}
