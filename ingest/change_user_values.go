package ingest

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
)

// A column that the user created may come in some files and not in others. A file that lacks the
// column must leave its values alone.
//
// If all the files of a commit lack the column, the commit simply leaves it out. That is not possible
// if only some files lack it, since all the rows of one effect have the same columns. Each row of those
// files then claims the value of the stored row that it replaces. A value that the user wrote and that
// no row claims is reported as a loss.

// userValues holds the stored values of one column that the user made, while a commit replaces their rows.
type userValues struct {
	name        string
	field       int                    // its index in the schema of the tableView
	lacking     map[stamp]bool         // the stamps of the incoming rows that lack the column
	isUserValue func(file string) bool // reports whether the stored rows with that _file got their value from the user, and not from the file

	values     arrow.Array        // the stored values
	parts      []arrow.Array      // the pieces of values, while they are being read
	byIdentity map[string][]int32 // by the identity of a row, the indexes in values that no incoming row has claimed
	unclaimed  []bool             // for each value, whether it is the user's and is still unclaimed
}

// A userValueKeeper copies the user's values from stored rows to the incoming rows that replace them.
type userValueKeeper struct {
	view     *tableView
	identity []string // the columns by which rows are paired
	byKey    bool     // identity is the key of the change, and not all the other columns
	columns  []*userValues
	repeats  bool // a stored row may be paired with any number of incoming rows
}

// keepUserValues makes the rows of a change keep the user's values. It returns a function that
// names the values that are lost all the same, once the rows have been streamed.
func (b *changeBuilder) keepUserValues(ctx context.Context, c *rowChange, files []*file) (losses func() []effects.Loss, _ error) {
	k := &userValueKeeper{view: b.view, identity: c.key, byKey: c.key != nil}
	replaced := c.where
	if k.byKey {
		replaced = c.withKeys
	}
	if c.all || replaced != nil {
		k.columns = b.view.columnsWithUserValues(files)
	}
	if len(k.columns) == 0 {
		return func() []effects.Loss { return nil }, nil
	}
	where := k.hasValue()
	if !c.all {
		where = connector.And(where, replaced)
	}
	if !k.byKey {
		k.identity = k.otherColumns()
	}
	if err := k.readStored(ctx, where); err != nil {
		return nil, err
	}
	c.rows = c.rows.through(k.carry)
	if k.byKey && !c.all { // The other rows that the filter selects stay.
		return func() []effects.Loss { return nil }, nil
	}
	return k.losses, nil
}

// withCurrentUserValues returns the rows of files for [History]. Suppose that a row equals the current
// version of its key, except in columns of the user's that its file lacks. It then gets that version's
// values in those columns, and so does not count as a new version. The stream may be run more than once.
func (b *changeBuilder) withCurrentUserValues(ctx context.Context, files []*file) (stream, error) {
	k := &userValueKeeper{view: b.view, repeats: true, columns: b.view.columnsWithUserValues(files)}
	if len(k.columns) == 0 || !b.table.keepsRows() || !b.table.hasLoadState {
		return b.reader.rowsOf(files), nil
	}
	k.identity = k.otherColumns()
	for _, u := range k.columns {
		u.isUserValue = func(string) bool { return true }
	}
	err := k.readStored(ctx, connector.And(k.hasValue(), connector.Eq(CurrentColumn, true)))
	return b.reader.rowsOf(files).through(k.carry), err
}

// hasValue returns a filter for the stored rows that have a value in one of the kept columns.
func (k *userValueKeeper) hasValue() connector.Filter {
	var terms []connector.Filter
	for _, u := range k.columns {
		terms = append(terms, connector.IsNotNull(u.name))
	}
	return connector.Or(terms...)
}

// otherColumns returns the columns in which rows can be compared, without the kept columns.
func (k *userValueKeeper) otherColumns() []string {
	return slices.DeleteFunc(k.view.comparableColumns(), func(name string) bool {
		return slices.ContainsFunc(k.columns, func(u *userValues) bool { return u.name == name })
	})
}

// columnsWithUserValues returns the delivered columns in which the commit may replace values that no file delivered.
func (v *tableView) columnsWithUserValues(files []*file) (columns []*userValues) {
	before := v.table.currentSchema()
	for i, c := range v.learned.Columns {
		earlier, lacking := before.column(c.Name), v.learned.lacking[c.Name]
		mayReplaceUserValues := v.cfg.Mode == Replace && (earlier == nil || len(earlier.LackedBy) > 0)
		mayLoseValues := len(lacking) > 0 || mayReplaceUserValues
		if !c.UserMade || !mayLoseValues {
			continue
		}
		u := &userValues{name: c.Name, field: i, lacking: map[stamp]bool{}, byIdentity: map[string][]int32{}}
		lacks := map[string]bool{} // by _file, as far as that is known
		if earlier != nil {
			for _, path := range earlier.LackedBy {
				lacks[path] = true
			}
		}
		for _, f := range files {
			lacks[f.arrivalPath] = v.learned.rowless[f]
		}
		for _, f := range lacking {
			lacks[f.arrivalPath] = true
			u.lacking[f.stamp()] = true
			for _, a := range f.arrivals {
				u.lacking[stamp{f.arrivalPath, a.LoadedAt}] = true
			}
		}
		u.isUserValue = func(file string) bool {
			if isLacked, isKnown := lacks[file]; isKnown {
				return isLacked
			}
			// Replace records all the files that lacked a column, so any other file delivered it.
			return earlier == nil || v.cfg.Mode != Replace
		}
		columns = append(columns, u)
	}
	return columns
}

// readStored collects the values of the stored rows that match a filter.
func (k *userValueKeeper) readStored(ctx context.Context, where connector.Filter) error {
	names := append(slices.Clone(k.identity), FileColumn)
	for _, u := range k.columns {
		names = append(names, u.name)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !k.view.table.hasColumn(name) })
	err := k.view.table.rows(where, names...)(ctx, k.addStored)
	if err != nil {
		return err
	}
	for _, u := range k.columns {
		none := column.Nulls(memory.DefaultAllocator, k.view.schema.Field(u.field).Type, 0)
		if u.values, err = array.Concatenate(append(u.parts, none), memory.DefaultAllocator); err != nil {
			return err
		}
		u.parts = nil
	}
	return nil
}

// addStored collects the values of one batch of stored rows.
func (k *userValueKeeper) addStored(batch arrow.RecordBatch) error {
	identities, files := k.identitiesOf(batch), make([]string, batch.NumRows())
	if at := batch.Schema().FieldIndices(FileColumn); at != nil {
		for row := range files {
			files[row] = batch.Column(at[0]).(*array.String).Value(row)
		}
	}
	for _, u := range k.columns {
		stored := batch.Column(batch.Schema().FieldIndices(u.name)[0])
		var kept []int32
		for row, file := range files {
			if stored.IsNull(row) {
				continue
			}
			if !k.byKey && !u.isUserValue(file) {
				continue
			}
			if identities != nil {
				u.byIdentity[identities[row]] = append(u.byIdentity[identities[row]], int32(len(u.unclaimed)))
			}
			kept = append(kept, int32(row))
			u.unclaimed = append(u.unclaimed, u.isUserValue(file))
		}
		values := column.Take(memory.DefaultAllocator, stored, kept)
		part, err := column.Convert(memory.DefaultAllocator, values, k.view.schema.Field(u.field).Type)
		if err != nil {
			return err
		}
		u.parts = append(u.parts, part)
	}
	return nil
}

// identitiesOf returns a text for each row, which is the same for rows that are paired. It returns
// nil if the rows cannot be paired, as when a full refresh gives a column an unrelated type.
func (k *userValueKeeper) identitiesOf(batch arrow.RecordBatch) []string {
	if len(k.identity) == 0 {
		return nil
	}
	fields := project(k.view.schema, k.identity).Fields()
	columns := make([]arrow.Array, len(fields))
	defer column.Release(columns)
	for i, field := range fields {
		at := batch.Schema().FieldIndices(field.Name)
		if at == nil {
			return nil
		}
		var err error
		if columns[i], err = cast(batch.Column(at[0]), field.Type); err != nil {
			return nil
		}
	}
	text, err := render.Object(fields, columns)
	if err != nil {
		return nil
	}
	identities := make([]string, batch.NumRows())
	for row := range identities {
		identities[row] = string(text(nil, row))
	}
	return identities
}

// carry gives the incoming rows that lack a column the values of the stored rows that they replace.
func (k *userValueKeeper) carry(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	identities, columns := k.identitiesOf(batch), slices.Clone(batch.Columns())
	files := batch.Column(k.view.indexOf(FileColumn)).(*array.String)
	times := batch.Column(k.view.indexOf(LoadedAtColumn)).(*array.Timestamp)
	for _, u := range k.columns {
		var carried []int32 // for each row, an index in u.values, or -1 if the row keeps its own value
		for row, identity := range identities {
			lacks := u.lacking[stamp{files.Value(row), int64(times.Value(row))}]
			stored := u.byIdentity[identity]
			claimsValue := lacks || k.byKey
			if len(stored) == 0 || !claimsValue {
				continue
			}
			if !k.repeats { // Claim the stored value, so that it is used once and does not count as lost.
				u.byIdentity[identity] = stored[1:]
				u.unclaimed[stored[0]] = false
			}
			if !lacks {
				continue
			}
			if carried == nil {
				carried = slices.Repeat([]int32{-1}, len(identities))
			}
			carried[row] = stored[0]
		}
		if carried == nil {
			continue
		}
		var err error
		if columns[u.field], err = overlay(columns[u.field], u.values, carried); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(k.view.schema, columns, batch.NumRows()), nil
}

// overlay returns base with others[indexes[row]] in each row whose index is not negative. The result needs no release.
func overlay(base, others arrow.Array, indexes []int32) (arrow.Array, error) {
	var taken []int32
	order := make([]int32, len(indexes))
	for row, index := range indexes {
		order[row] = int32(row)
		if index >= 0 {
			order[row] = int32(base.Len() + len(taken))
			taken = append(taken, index)
		}
	}
	both, err := array.Concatenate([]arrow.Array{base, column.Take(memory.DefaultAllocator, others, taken)}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return column.Take(memory.DefaultAllocator, both, order), nil
}

// losses names the user's values that no incoming row has claimed.
func (k *userValueKeeper) losses() (losses []effects.Loss) {
	for _, u := range k.columns {
		var count int64
		for _, isLost := range u.unclaimed {
			if isLost {
				count++
			}
		}
		what := fmt.Sprintf("%d values in the column %q", count, u.name)
		if count == 1 {
			what = fmt.Sprintf("1 value in the column %q", u.name)
		}
		if count > 0 {
			losses = append(losses, effects.Loss{Table: k.view.table.name, What: what, Rows: count})
		}
	}
	return losses
}
