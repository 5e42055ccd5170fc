package local

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

// createSnapshotTable is [preview.putRows] for a table that is created or replaced.
func (p *preview) createSnapshotTable(
	ctx context.Context, item *effects.Item, table Table, rows array.RecordReader, cond journal.Condition, attach []journal.Attachment,
) error {
	return p.onSnapshot(ctx, table, func(ctx context.Context, at *snapshotPlace) error {
		if at.absent == nil && !cond.Overwrite {
			return connector.Errorf(connector.ErrExists, "%s already exists at %s", filescan.ATableOf(at.format), at.path)
		}
		cond.Versions = append(cond.Versions, p.impliedVersions(rows, at.path)...)
		if err := at.replace(ctx, item, cond, rows); err != nil {
			return err
		}
		if p.draft.Attach(attach); at.absent == nil {
			at.noteReplaced(ctx, item)
		}
		return nil
	})
}

func (at *snapshotPlace) create(ctx context.Context, item *effects.Item, cond journal.Condition, rows array.RecordReader) error {
	if err := at.replace(ctx, item, cond, rows); err != nil {
		return err
	}
	item.Changes = []effects.RowChanges{{Path: item.Path, Appended: *item.Rows}}
	return nil
}

// replace stages given as all the rows of the table.
func (at *snapshotPlace) replace(ctx context.Context, item *effects.Item, cond journal.Condition, given array.RecordReader) error {
	if err := at.writer.CheckColumns(at.table.Columns); err != nil {
		return err
	}
	rows, err := fitRows(given, at.table)
	if err != nil {
		return err
	}
	defer rows.Release()
	result, err := at.commit(ctx, item, cond, func(to formats.Commit) (formats.CommitResult, error) {
		return at.pinned.Replace(ctx, to, rows, at.table.Partition)
	})
	if err != nil {
		return err
	}
	if item.Rows = &result.Rows; len(at.table.Partition) > 0 {
		item.Notes = append(item.Notes, "it is partitioned by "+strings.Join(at.table.Partition, ", "))
	} else if at.absent == nil {
		item.Notes = append(item.Notes, "it is not partitioned")
	}
	item.Columns, err = connector.NestedColumnsOf(result.Schema)
	for i, c := range item.Columns {
		if k := slices.Index(at.table.Columns.Names(), c.Name); k >= 0 {
			item.Columns[i] = at.table.Columns[k]
		} else if was, _ := connector.TypeOf(rows.Schema().Field(i).Type); was == connector.JSON && c.Type.Flat() != was {
			item.Notes = append(item.Notes, fmt.Sprintf("%s has no json type, so column %q is a string unless it is declared", at.writer.Signature().Title, c.Name))
		}
	}
	return err
}

const everyRow = "every row of the table is REPLACED; its older snapshots keep them until they expire"

func (at *snapshotPlace) noteReplaced(ctx context.Context, item *effects.Item) {
	item.Notes = append(item.Notes, everyRow)
	at.preview.compareColumns(ctx, item, at.table)
}
