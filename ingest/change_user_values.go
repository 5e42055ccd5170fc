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

// A column that the user made may come in some files and not in others. A file that lacks it
// must leave its values alone. If all the files of a commit lack it, the commit simply does not
// deliver it. If only some do, their rows take over the values of the stored rows that they
// replace, since all the rows of one effect have the same columns. A value of the user's that
// no row takes over is a loss.

// userValues holds the stored values of one column that the user made, while a commit replaces their rows.
type userValues struct {
	name    string
	field   int                    // in the reader's schema
	lacking map[stamp]bool         // the stamps of the incoming rows that lack the column
	isUsers func(file string) bool // whether the value of a stored row with that _file was not delivered by a file

	values     arrow.Array
	parts      []arrow.Array      // of values, while they are being read
	byIdentity map[string][]int32 // the indexes in values that no incoming row has claimed
	ofUser     []bool             // for each value, whether it is the user's and is still unclaimed
}

// A carrier moves the user's values from stored rows to the incoming rows that replace them.
type userValueKeeper struct {
	view     *tableView
	identity []string // the columns by which rows are paired
	byKey    bool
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

// withCurrentUserValues returns the rows of files for [History]. A row that equals the current
// version of its key, but for columns of the user's that its file lacks, gets that version's
// values there, and so is no new version. The stream may be run more than once.
func (b *changeBuilder) withCurrentUserValues(ctx context.Context, files []*file) (stream, error) {
	k := &userValueKeeper{view: b.view, repeats: true, columns: b.view.columnsWithUserValues(files)}
	if len(k.columns) == 0 || !b.table.keepsRows() || !b.table.hasLoadState {
		return b.reader.rowsOf(files), nil
	}
	k.identity = k.otherColumns()
	for _, u := range k.columns {
		u.isUsers = func(string) bool { return true }
	}
	err := k.readStored(ctx, connector.And(k.hasValue(), connector.Eq(CurrentColumn, true)))
	return b.reader.rowsOf(files).through(k.carry), err
}

// hasValue is true of the stored rows that are not NULL in one of the carrier's columns.
func (k *userValueKeeper) hasValue() connector.Filter {
	var terms []connector.Filter
	for _, u := range k.columns {
		terms = append(terms, connector.IsNotNull(u.name))
	}
	return connector.Or(terms...)
}

// otherColumns returns the delivered columns that rows can be compared in, except for the carrier's.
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
		mayReplaceUsers := v.cfg.Mode == Replace && (earlier == nil || len(earlier.LackedBy) > 0)
		if !c.UserMade || len(lacking) == 0 && !mayReplaceUsers {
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
			lacks[f.arrivalPath], u.lacking[f.stamp()] = true, true
			for _, a := range f.arrivals {
				u.lacking[stamp{f.arrivalPath, a.LoadedAt}] = true
			}
		}
		u.isUsers = func(file string) bool {
			isLacked, isKnown := lacks[file]
			return isLacked || !isKnown && (earlier == nil || v.cfg.Mode != Replace)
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
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return !k.view.table.hasColumn(name) })
	rows, end, err := k.view.table.scan(ctx, where, names...)
	if err != nil {
		return err
	}
	defer end()
	for rows.Next() {
		if err := k.addStored(rows.RecordBatch()); err != nil {
			return err
		}
	}
	for _, u := range k.columns {
		none := column.Nulls(memory.DefaultAllocator, k.view.schema.Field(u.field).Type, 0)
		if u.values, err = array.Concatenate(append(u.parts, none), memory.DefaultAllocator); err != nil {
			return err
		}
		u.parts = nil
	}
	return rows.Err()
}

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
			if stored.IsNull(row) || !k.byKey && !u.isUsers(file) {
				continue
			}
			if identities != nil {
				u.byIdentity[identities[row]] = append(u.byIdentity[identities[row]], int32(len(u.ofUser)))
			}
			kept, u.ofUser = append(kept, int32(row)), append(u.ofUser, u.isUsers(file))
		}
		part, err := column.Convert(memory.DefaultAllocator, column.Take(memory.DefaultAllocator, stored, kept), k.view.schema.Field(u.field).Type)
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
	files, times := batch.Column(k.view.indexOf(FileColumn)).(*array.String), batch.Column(k.view.indexOf(LoadedAtColumn)).(*array.Timestamp)
	for _, u := range k.columns {
		var carried []int32 // for each row, an index in u.values
		for row, identity := range identities {
			lacks := u.lacking[stamp{files.Value(row), int64(times.Value(row))}]
			stored := u.byIdentity[identity]
			if len(stored) == 0 || !lacks && !k.byKey {
				continue
			}
			if !k.repeats {
				u.byIdentity[identity], u.ofUser[stored[0]] = stored[1:], false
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
		if order[row] = int32(row); index >= 0 {
			order[row], taken = int32(base.Len()+len(taken)), append(taken, index)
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
		for _, isLost := range u.ofUser {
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
