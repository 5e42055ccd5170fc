package query

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A rowEdit updates or deletes some rows of a table. It is an [effects.UpdateRows] or an
// [effects.DeleteRows] whose rows can be read more than once.
type rowEdit struct {
	set       []effects.Assignment   // empty for a delete
	constants map[string]arrow.Array // for each assignment of a constant, that value in the column's type

	// If rows is nil, where selects the rows, and nil selects them all.
	where connector.Filter

	// Otherwise each of rows selects those that equal it in the match columns. They are known once
	// the statement has run.
	rows  *spool
	match []string

	condition string // says for people how the rows were selected
}

// effect returns the edit as an effect on a table.
func (e *rowEdit) effect(id string, t *target) effects.Effect {
	var rows array.RecordReader
	if e.rows != nil {
		rows = e.rows.reader()
	}
	all := e.rows == nil && e.where == nil
	if len(e.set) == 0 {
		return effects.DeleteRows{ID: id, Table: t.Table, Where: e.where, All: all, Keys: rows, Match: e.match, Condition: e.condition, IfVersion: t.version}
	}
	return effects.UpdateRows{ID: id, Table: t.Table, Set: e.set, Where: e.where, All: all, Rows: rows, Match: e.match, Condition: e.condition, IfVersion: t.version}
}

// editedRows are the rows of a table after a [rowEdit].
type editedRows struct {
	before pendingRows // may be nil
	table  tableLayout
	edit   *rowEdit

	// These hold the edit's rows in memory. The first scan loads them.
	loadOnce  sync.Once
	loadErr   error
	rowByKey  map[string]int32
	newValues map[string]arrow.Array // by the name of the table's column; on the Go heap
}

func (r *editedRows) scan(ctx context.Context, scan pendingScan, visit func(arrow.RecordBatch) error) error {
	if r.loadOnce.Do(func() { r.loadErr = r.load() }); r.loadErr != nil {
		return r.loadErr
	}
	tested, err := r.testedColumns()
	if err != nil {
		return err
	}
	earlier := pendingScan{columns: union(scan.columns, tested), nested: scan.nested}
	unchanged := slices.DeleteFunc(slices.Clone(r.table.columns), func(c connector.Column) bool { return r.newValues[c.Name] != nil })
	if testsOnly(scan.where, unchanged) {
		earlier.where = scan.where
	}
	if scan.nested && hasNested(pick(r.table.columns, r.edit.match)) {
		return connector.Errorf(connector.ErrUnsupported, "it needs the structs of a table whose rows an earlier statement finds by their JSON text; "+
			"use ->> in place of dot syntax, or run the two statements as separate programs")
	}
	filter, err := predicate.Bind(r.edit.where, r.table.schemaOf(earlier))
	if err != nil {
		return err
	}
	schema := r.table.schemaOf(scan)
	return scanRows(ctx, r.before, earlier, func(batch arrow.RecordBatch) error {
		sources, err := r.selectRows(batch, filter)
		if err != nil {
			return err
		}
		if len(r.edit.set) == 0 {
			return visitUnselected(schema, batch, sources, visit)
		}
		return visitColumns(schema, batch.NumRows(), func(field arrow.Field) (arrow.Array, error) { return r.update(batch, field, sources) }, visit)
	})
}

// testedColumns returns the columns by which the edit selects rows.
func (r *editedRows) testedColumns() (names []string, _ error) {
	filter, err := predicate.Bind(r.edit.where, r.table.columns.Schema())
	if err != nil {
		return nil, err
	}
	for _, i := range filter.Fields() {
		names = append(names, r.table.columns[i].Name)
	}
	return append(names, r.edit.match...), nil
}

// load indexes the edit's rows, and collects its new values.
func (r *editedRows) load() error {
	r.rowByKey, r.newValues = map[string]int32{}, map[string]arrow.Array{}
	parts := map[string][]arrow.Array{}
	defer func() {
		for _, arrays := range parts {
			column.Release(arrays)
		}
	}()
	if r.edit.rows != nil {
		loaded := int32(0)
		matchSchema := r.table.schemaOf(pendingScan{columns: r.edit.match})
		err := r.edit.rows.each(func(batch arrow.RecordBatch) error {
			for _, assignment := range r.edit.set {
				if values := columnNamed(batch, assignment.From); values != nil {
					values.Retain()
					parts[assignment.Column] = append(parts[assignment.Column], values)
				}
			}
			return visitAs(matchSchema, batch, func(keys arrow.RecordBatch) error {
				return r.eachKey(keys, func(_ int, key []byte) { r.rowByKey[string(key)], loaded = loaded, loaded+1 })
			})
		})
		if err != nil {
			return err
		}
	}
	maps.Copy(r.newValues, r.edit.constants)
	for name, arrays := range parts {
		var err error
		if r.newValues[name], err = array.Concatenate(arrays, memory.DefaultAllocator); err != nil {
			return connector.Errorf(connector.ErrLimit, "the new values of column %q do not fit in memory together: %v", name, err)
		}
	}
	return nil
}

// eachKey calls visit with the encoded match columns of each row of a batch.
func (r *editedRows) eachKey(batch arrow.RecordBatch, visit func(row int, key []byte)) error {
	encode, err := newRowEncoder(batch, r.edit.match, asEffectsMatch)
	if err != nil {
		return err
	}
	var key []byte
	for row := range int(batch.NumRows()) {
		key = encode(key[:0], row)
		visit(row, key)
	}
	return nil
}

// notSelected is the source of a row that an edit leaves as it is.
const notSelected = -1

// selectRows returns, for each row of a batch, the one of the edit's rows that selects it. That is 0 for
// a row that a filter selects.
func (r *editedRows) selectRows(batch arrow.RecordBatch, filter *predicate.Predicate) (sources []int32, _ error) {
	if r.edit.rows == nil && r.edit.where == nil {
		return make([]int32, batch.NumRows()), nil
	}
	sources = slices.Repeat([]int32{notSelected}, int(batch.NumRows()))
	if r.edit.rows != nil {
		return sources, r.eachKey(batch, func(row int, key []byte) {
			if source, found := r.rowByKey[string(key)]; found {
				sources[row] = source
			}
		})
	}
	selected, err := filter.Select(memory.DefaultAllocator, batch)
	for _, row := range selected {
		sources[row] = 0
	}
	return sources, err
}

// visitUnselected passes on the rows of a batch that an edit has not selected.
func visitUnselected(schema *arrow.Schema, batch arrow.RecordBatch, sources []int32, visit func(arrow.RecordBatch) error) error {
	var kept []int32
	for row, source := range sources {
		if source == notSelected {
			kept = append(kept, int32(row))
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return visitColumns(schema, int64(len(kept)), func(field arrow.Field) (arrow.Array, error) {
		return column.Take(pool.Allocator, columnNamed(batch, field.Name), kept), nil
	}, visit)
}

// update returns one column of a batch, with new values in the selected rows.
func (r *editedRows) update(batch arrow.RecordBatch, field arrow.Field, sources []int32) (arrow.Array, error) {
	old, values := columnNamed(batch, field.Name), r.newValues[field.Name]
	var taken []int32                        // the rows of values that are needed
	positions := make([]int32, len(sources)) // in the old values, followed by those
	isConstant := r.edit.constants[field.Name] != nil
	for row, source := range sources {
		positions[row] = int32(row)
		if source != notSelected && values != nil {
			if isConstant {
				source = 0
			}
			positions[row], taken = int32(len(sources)+len(taken)), append(taken, source)
		}
	}
	if len(taken) == 0 {
		old.Retain()
		return old, nil
	}
	needed := column.Take(pool.Allocator, values, taken)
	defer needed.Release()
	converted, err := r.table.convert(needed, field)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	both, err := array.Concatenate([]arrow.Array{old, converted}, memory.DefaultAllocator)
	if err != nil {
		return nil, connector.Errorf(connector.ErrLimit, "column %q: %v", field.Name, err)
	}
	defer both.Release()
	return column.Take(pool.Allocator, both, positions), nil
}
