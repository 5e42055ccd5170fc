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
func (r *reader) reviveMarkedRows(ctx context.Context, c change, files, deleted []*file) (change, error) {
	layout := r.layout()
	if layout.Key = r.deliveredUniqueKey(); layout.Key == nil || len(files) == 0 || !r.keepsRows() || !r.hasDeletedFiles() {
		return c, nil
	}
	incoming, err := merge.NewSingle(layout)
	if err != nil { // Values of the key's type cannot be compared here, so the destination has to judge.
		return c, nil //nolint:nilerr // The change is valid without reviving any row.
	}
	keySchema := project(r.schema, layout.Key)
	err = r.incoming(files)(ctx, func(batch arrow.RecordBatch) error {
		if slices.ContainsFunc(layout.Key, func(name string) bool { return batch.Column(r.indexOf(name)).NullN() > 0 }) {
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
	if len(r.alterations()) > 0 { // The key's columns may not yet have the types of that filter.
		keys = connector.IsNotNull(layout.Key[0])
	}
	// firstDeliveredKey returns a key that both an incoming row and one of some stored rows have, or "".
	firstDeliveredKey := func(where connector.Filter) (string, error) {
		return r.stored(connector.And(keys, where), layout.Key).through(incoming.Offered).through(selectColumns(keySchema)).firstRow(ctx)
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
		return c, invalid("the table %s already has the key %s, in a row that is not marked %s; remove one of the two rows", r.name, key, DeletedColumn)
	}

	c.key, c.edits = layout.Key, nil
	if gone != nil {
		notRevived := r.stored(gone, layout.Key).through(incoming.NotOffered)
		c.edits = []edit{r.editOf(notRevived.through(r.setDeleted), layout.Key, DeletedColumn)}
	}
	return c, nil
}

// deliveredUniqueKey returns the first unique key of the table whose values come with the files' rows, or nil.
func (r *reader) deliveredUniqueKey() []string {
	isNotDelivered := func(name string) bool { return r.indexOf(name) < 0 || name == DeletedColumn }
	for _, key := range r.checkpoint.UniqueKeys {
		if !slices.ContainsFunc(key, isNotDelivered) {
			return key
		}
	}
	return nil
}

// hasDeletedFiles tells whether this run or an earlier one has found a file of the table gone.
func (t *table) hasDeletedFiles() bool {
	for _, d := range t.deliveries {
		if d.gone {
			return true
		}
	}
	return slices.ContainsFunc(t.files, func(f *file) bool { return f.Class == Deleted })
}

func (r *reader) setDeleted(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return batch.SetColumn(r.indexOf(DeletedColumn), truths(0xff, int(batch.NumRows())))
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
