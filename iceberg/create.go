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

// New returns a table that is not in its folder yet. Only [Table.Replace] may be
// called on it, and creates it.
func New(folder Folder) *Table {
	folder.Limits = folder.Limits.WithDefaults()
	m := &metadata{
		version: 2, uuid: uuid.NewString(), location: strings.TrimSuffix(strings.TrimSuffix(folder.Root, "/")+"/"+folder.Path, "/."),
		lastPartition: firstPartitionID - 1, currentSnapshot: noSnapshot, properties: map[string]string{tidyProperty: "true"},
	}
	m.document = document{
		"format-version": jsonOf(m.version), "table-uuid": jsonOf(m.uuid), "location": jsonOf(m.location), "properties": jsonOf(m.properties),
	}
	return &Table{folder: folder, meta: m, schema: new(schema)}
}

// Replace stages one snapshot that has only rows, in their columns. A term of
// partition is a column, or one of year(c), month(c), day(c), hour(c),
// bucket(n, c) and truncate(n, c). The table keeps its history, and a column
// keeps its field ID if it keeps its name and its type, or that is widened.
func (t *Table) Replace(ctx context.Context, to Target, rows array.RecordReader, partition []string) (_ Result, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	d, err := t.draft(ctx, to)
	if err != nil {
		return Result{}, err
	}
	if err := d.define(withoutFixedPartitions(rows.Schema(), partition)); err != nil {
		return Result{}, err
	}
	if err := d.divide(partition); err != nil {
		return Result{}, err
	}
	d.result.Schema = arrowSchema(d.schema.Fields)
	if rows, err = formats.Cast(rows, d.result.Schema); err != nil {
		return Result{}, err
	}
	defer rows.Release()
	d.markReplaced()
	return d.refill(batchesOf(rows))
}

func (d *draft) refill(rows batches) (Result, error) {
	r, err := d.removalOfAll()
	if err != nil {
		return Result{}, err
	}
	if r.operation = "append"; len(r.removed) > 0 {
		r.operation = "overwrite"
	}
	if r.added, err = d.writeRows(rows); err != nil {
		return Result{}, err
	}
	return d.commit(r)
}

// withoutFixedPartitions turns each column of fixed-size bytes that is an identity partition into
// plain bytes. Iceberg's Java library cannot read a manifest that has a partition value of the type fixed.
func withoutFixedPartitions(rows *arrow.Schema, partition []string) *arrow.Schema {
	columns := rows.Fields()
	for i, c := range columns {
		if c.Type.ID() == arrow.FIXED_SIZE_BINARY && slices.Contains(partition, c.Name) {
			columns[i].Type = arrow.BinaryTypes.Binary
		}
	}
	return arrow.NewSchema(columns, nil)
}

// define makes the current schema that of rows, and leaves the table unsorted. It adds a schema only if the table has no equal one.
func (d *draft) define(rows *arrow.Schema) error {
	fields, err := new(numbering).fields(rows.Fields()...)
	if err != nil {
		return err
	}
	if _, ambiguous := indexNames(fields); ambiguous != "" {
		return d.errAmbiguousName(ambiguous)
	}
	last := numbering(d.meta.lastColumn)
	fields = last.renumber(fields, d.schema.Fields)
	if d.schema = find(d.meta.schemas, func(s *schema) bool { return equalFields(s.Fields, fields) }); d.schema != nil {
		d.next["current-schema-id"] = jsonOf(d.schema.ID)
	} else {
		d.schema = &schema{Type: "struct", ID: d.meta.nextSchemaID(), Fields: fields}
		d.next.setSchema(d.schema.ID, jsonOf(d.schema), last)
	}
	if d.mapping != nil {
		d.next.setMapping(extendMapping(d.mapping, fields, true))
	}

	type sortOrder struct {
		ID int `json:"order-id"`
	}
	var orders []sortOrder
	if get(d.next, "sort-orders", &orders, &err); !slices.Contains(orders, sortOrder{}) {
		d.next.push("sort-orders", []byte(`{"order-id":0,"fields":[]}`))
	}
	d.next["default-sort-order-id"] = jsonOf(0)
	return nil
}
