package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest/internal/merge"
)

// Mirror does not delete the rows of a deleted file, but only marks them. If the user has given the
// table a unique key, those rows therefore still occupy their keys. When another file delivers such a
// key, as after a rename, its row revives the marked one: it updates that row in place, which also
// clears DeletedColumn.

var errNullKey = errors.New("a row has no value for the table's unique key")

// reviveMarkedRows turns a change of [Mirror] into an update by the table's unique key, if some incoming
// row has the key of a marked row. Otherwise it returns c as it is.
func (b *changeBuilder) reviveMarkedRows(ctx context.Context, c rowChange, files, deleted []*file) (rowChange, error) {
	layout := b.view.mergeLayout()
	layout.Key = b.view.deliveredUniqueKey()
	if layout.Key == nil || len(files) == 0 || !b.table.keepsRows() || !b.state.hasDeletedFiles(b.files.all) {
		return c, nil
	}
	incoming, err := merge.NewDeduplicator(layout)
	if err != nil { // Values of the key's type cannot be compared here, so the destination has to judge.
		return c, nil //nolint:nilerr // The change is valid without reviving any row.
	}
	keySchema := project(b.view.schema, layout.Key)
	err = b.reader.rowsOf(files)(ctx, func(batch arrow.RecordBatch) error {
		hasNull := func(name string) bool { return batch.Column(b.view.indexOf(name)).NullN() > 0 }
		if slices.ContainsFunc(layout.Key, hasNull) {
			return errNullKey
		}
		return incoming.AddIncoming(batch)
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
	// firstDeliveredKey looks among the stored rows that match where for a key that an incoming row has too.
	// It returns the first such key, or "" if there is none.
	firstDeliveredKey := func(where connector.Filter) (string, error) {
		stored := b.view.storedRows(connector.And(keys, where), layout.Key)
		return stored.through(incoming.WithIncomingKey).through(selectColumns(keySchema)).firstRow(ctx)
	}

	// gone selects the rows of the files that this run has found deleted, which are about to be marked.
	gone := withStamps(supersededBy(deleted))
	marked := anyOf(connector.Eq(DeletedColumn, true), gone)
	if key, err := firstDeliveredKey(marked); key == "" || err != nil {
		return c, err
	}
	// An update by key must not overwrite the rows of other files, nor those that no load put there.
	staying := connector.Or(connector.Not(anyOf(marked, c.where)),
		connector.IsNull(DeletedColumn), connector.IsNull(LoadedAtColumn), connector.IsNull(FileColumn))
	if key, err := firstDeliveredKey(staying); err != nil {
		return c, err
	} else if key != "" {
		return c, invalid("the table %s already has the key %s, in a row that is not marked %s; remove one of the two rows", b.table.name, key, DeletedColumn)
	}

	// The rows of newly deleted files are now marked by key, so that the mark spares the revived ones.
	c.key, c.edits = layout.Key, nil
	if gone != nil {
		notRevived := b.view.storedRows(gone, layout.Key).through(incoming.WithoutIncomingKey)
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

// setDeleted is the transform that sets [DeletedColumn] in every row.
func (v *tableView) setDeleted(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return batch.SetColumn(v.indexOf(DeletedColumn), repeatBool(true, int(batch.NumRows())))
}

// anyOf is [connector.Or] for a second filter that may be nil, and then selects no row.
func anyOf(first, second connector.Filter) connector.Filter {
	if second == nil {
		return first
	}
	return connector.Or(first, second)
}
