package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
	"github.com/berthdata/berth/internal/plans"
)

// Mirror only marks the rows of a deleted file, so they keep their values of the table's unique
// key. If another file delivers such a key, as after a rename, its row revives the marked one:
// it updates that row in place, which also clears DeletedColumn.

var errNullKey = errors.New("a row has no value for the table's unique key")

// reviveMarkedRows returns the change of [Mirror] that pairs the rows of files with the marked
// rows that have their keys. If there are none, it returns c as it is.
func (b *changeBuilder) reviveMarkedRows(ctx context.Context, c rowChange, files, deleted []*file) (rowChange, error) {
	layout := b.view.mergeLayout()
	if layout.Key = b.view.deliveredUniqueKey(); layout.Key == nil || len(files) == 0 || !b.table.keepsRows() || !b.state.hasDeletedFiles(b.files.all) {
		return c, nil
	}
	incoming, err := merge.NewSingle(layout)
	if err != nil { // Values of the key's type cannot be compared here, so the destination has to judge.
		return c, nil //nolint:nilerr // The change is valid without reviving any row.
	}
	keySchema := project(b.view.schema, layout.Key)
	err = b.reader.rowsOf(files)(ctx, func(batch arrow.RecordBatch) error {
		if slices.ContainsFunc(layout.Key, func(name string) bool { return batch.Column(b.view.indexOf(name)).NullN() > 0 }) {
			return errNullKey
		}
		return incoming.Offer(batch)
	})
	if errors.Is(err, errNullKey) {
		return c, nil
	} else if err != nil || incoming.Filter() == nil {
		return c, err
	}
	keys := incoming.Filter()
	if len(b.view.alterations()) > 0 { // The key's columns may not yet have the types of that filter.
		keys = connector.IsNotNull(layout.Key[0])
	}
	// firstDeliveredKey returns a key that both an incoming row and one of some stored rows have, or "".
	firstDeliveredKey := func(where connector.Filter) (string, error) {
		return b.view.storedRows(connector.And(keys, where), layout.Key).through(incoming.Offered).through(selectColumns(keySchema)).firstRow(ctx)
	}

	gone := withStamps(supersededBy(deleted))
	marked := anyOf(connector.Eq(DeletedColumn, true), gone)
	if key, err := firstDeliveredKey(marked); key == "" || err != nil {
		return c, err
	}
	// Pairing by key would also overwrite the rows of other files, and those that no load put there.
	staying := connector.Or(connector.Not(anyOf(marked, c.where)),
		connector.IsNull(DeletedColumn), connector.IsNull(LoadedAtColumn), connector.IsNull(FileColumn))
	if key, err := firstDeliveredKey(staying); err != nil {
		return c, err
	} else if key != "" {
		return c, invalid("the table %s already has the key %s, in a row that is not marked %s; remove one of the two rows", b.table.name, key, DeletedColumn)
	}

	c.key, c.edits = layout.Key, nil
	if gone != nil {
		notRevived := b.view.storedRows(gone, layout.Key).through(incoming.NotOffered)
		c.edits = []rowEdit{b.view.editOf(notRevived.through(b.view.setDeleted), layout.Key, DeletedColumn)}
	}
	return c, nil
}

// deliveredUniqueKey returns the first unique key of the table whose values come with the files' rows, or nil.
func (v *tableView) deliveredUniqueKey() []string {
	isNotDelivered := func(name string) bool { return v.indexOf(name) < 0 || name == DeletedColumn }
	for _, key := range v.table.checkpoint.UniqueKeys {
		if !slices.ContainsFunc(key, isNotDelivered) {
			return key
		}
	}
	return nil
}

func (v *tableView) setDeleted(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return batch.SetColumn(v.indexOf(DeletedColumn), repeatBool(0xff, int(batch.NumRows())))
}

// anyOf is [connector.Or] for a second filter that may be nil, and then selects no row.
func anyOf(first, second connector.Filter) connector.Filter {
	if second == nil {
		return first
	}
	return connector.Or(first, second)
}

// firstRow formats the first row of a stream, or returns "" if it has none.
func (s stream) firstRow(ctx context.Context) (row string, _ error) {
	err := s(ctx, func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 {
			return nil
		}
		row = plans.SpellRow(batch, 0)
		return errStoppedReading
	})
	if errors.Is(err, errStoppedReading) {
		return row, nil
	}
	return "", err
}
