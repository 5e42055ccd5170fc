package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// A rowMatcher makes sure that the effect of an UPDATE or a DELETE changes exactly the rows that the
// statement's query has selected.
//
// An effect has no row numbers. It changes every row of the table that equals one of its own rows in the
// match columns, so it treats such a group of rows alike. That is right if the match columns include all
// that the statement uses, since the statement then treats them alike too. It holds even if the table has no
// key, or one that its data repeats. The rowMatcher deals with what is left:
//
//   - The query may return a group many times. The effect gets it once, and two sets of values are refused.
//   - The statement may tell rows apart by something that an effect cannot match: random(), a struct,
//     _line, or the sign of a NaN. The table is then read again, to check that no group is only partly selected.
//
// It compares rows itself, so that neither a collation nor DuckDB's rules for floats apply.
type rowMatcher struct {
	change *rowChange
	schema *arrow.Schema // of the query

	match     []string // the identifying columns that the effect can match
	witnesses []string // the other identifying columns
	values    []string // the columns with new values

	groups map[string]string // from the encoded match columns to the encoded values

	// selected has the exact encoding of the identifying columns, for each selected row
	// that may differ from another of its group.
	selected map[string]bool

	keys *keys.Set // the key of each group; nil if the table has no key, or it is NULL or repeated among the groups
}

func newRowMatcher(c *rowChange, values []string, schema *arrow.Schema) *rowMatcher {
	m := &rowMatcher{
		change: c, schema: schema, values: values,
		groups: map[string]string{}, selected: map[string]bool{},
	}
	for _, column := range pick(c.table.columns, c.identifying) {
		if c.isMatchable(column) {
			m.match = append(m.match, column.Name)
		} else {
			m.witnesses = append(m.witnesses, column.Name)
		}
	}
	if len(c.target.key) > 0 && len(c.deciding) < len(c.identifying) {
		m.keys, _ = keys.New(schema, c.target.key) // Without the set, all the identifying columns are matched.
	}
	return m
}

// batchEncoders encode the rows of one batch.
type batchEncoders struct {
	group, exact rowEncoder
	floats       []*array.Float64 // among the match columns
}

func (m *rowMatcher) encodersOf(batch arrow.RecordBatch) (e batchEncoders, err error) {
	if e.group, err = newRowEncoder(batch, m.match, asEffectsMatch); err != nil {
		return e, err
	}
	for _, name := range m.match {
		if floats, ok := columnNamed(batch, name).(*array.Float64); ok {
			e.floats = append(e.floats, floats)
		}
	}
	e.exact, err = newRowEncoder(batch, m.change.identifying, bitForBit)
	return e, err
}

// mayDifferInGroup reports whether the statement could tell a row from another one of its group by their values.
func (m *rowMatcher) mayDifferInGroup(e batchEncoders, row int) bool {
	return len(m.witnesses) > 0 || slices.ContainsFunc(e.floats, func(floats *array.Float64) bool {
		return floats.IsValid(row) && math.IsNaN(floats.Value(row))
	})
}

// distinctRows returns the rows of one of the query's batches that are the first of their group.
func (m *rowMatcher) distinctRows(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	encoders, err := m.encodersOf(batch)
	if err != nil {
		return nil, err
	}
	encodeValues, err := newRowEncoder(batch, m.values, bitForBit)
	if err != nil {
		return nil, err
	}
	var firsts []int32
	var group, values []byte
	for row := range int(batch.NumRows()) {
		if m.mayDifferInGroup(encoders, row) {
			m.selected[string(encoders.exact(nil, row))] = true
		}
		group, values = encoders.group(group[:0], row), encodeValues(values[:0], row)
		if earlier, isRepeated := m.groups[string(group)]; !isRepeated {
			m.groups[string(group)], firsts = string(values), append(firsts, int32(row))
		} else if earlier != string(values) {
			return nil, m.differentValuesError(batch, row)
		}
	}
	distinct := column.TakeBatch(pool.Allocator, batch, firsts)
	if m.keys != nil && m.keys.Add(distinct) != nil {
		m.keys = nil
	}
	return distinct, nil
}

// finish is called after the last batch. It returns the columns by which the effect must match its rows.
func (m *rowMatcher) finish(ctx context.Context) ([]string, error) {
	c := m.change
	mayBePartlySelected := len(m.selected) > 0 || c.change.InCondition.IsVolatile && len(m.groups) > 0
	switch {
	case m.keys != nil && (!mayBePartlySelected || m.isConditionMatchable()):
		return c.deciding, nil // No two groups have the same key, so the columns that only the values use add nothing.
	case mayBePartlySelected:
		return m.match, m.checkGroupsAreWhole(ctx)
	}
	return m.match, nil
}

// isConditionMatchable reports whether rows that an effect finds equal in the key and in the condition's
// columns are sure to be selected alike.
func (m *rowMatcher) isConditionMatchable() bool {
	c := m.change
	return !c.change.InCondition.IsVolatile && !slices.ContainsFunc(c.deciding, func(name string) bool {
		return slices.Contains(m.witnesses, name) || typeOf(c.table.columns, name) == connector.Float64
	})
}

// checkGroupsAreWhole reads the table, and fails if a group has both a selected row and one that may not be.
func (m *rowMatcher) checkGroupsAreWhole(ctx context.Context) error {
	table, identifying := m.change.table, m.change.identifying
	where := table.scan.Where
	if !testsOnly(where, pick(table.columns, m.match)) {
		where = nil
	}
	rows, err := table.read(ctx, identifying, where)
	if err != nil {
		return err
	}
	defer rows.Release()
	isDoubtful := map[string]bool{} // for each group of which a row has been read, whether that row may not be selected
	checkBatch := func(batch arrow.RecordBatch) error {
		encoders, err := m.encodersOf(batch)
		if err != nil {
			return err
		}
		var group []byte
		for row := range int(batch.NumRows()) {
			group = encoders.group(group[:0], row)
			if _, isChanged := m.groups[string(group)]; !isChanged {
				continue
			}
			doubtful := m.change.change.InCondition.IsVolatile || m.mayDifferInGroup(encoders, row) && !m.selected[string(encoders.exact(nil, row))]
			if earlier, isRepeated := isDoubtful[string(group)]; isRepeated && (earlier || doubtful) {
				return m.partlySelectedError(batch, row)
			}
			isDoubtful[string(group)] = doubtful
		}
		return nil
	}
	schema := arrow.NewSchema(m.schema.Fields()[:len(identifying)], nil)
	return eachBatch(rows, func(batch arrow.RecordBatch) error { return visitAs(schema, batch, checkBatch) })
}

func (m *rowMatcher) differentValuesError(batch arrow.RecordBatch, row int) error {
	c := m.change
	if c.change.Joins() && !c.change.InValues.IsVolatile {
		return connector.Errorf(connector.ErrInvalid, "the statement gives different values to the row of %s that has %s; "+
			"make sure that each row has at most one match in FROM", c.target, m.describe(batch, row))
	}
	return connector.Errorf(connector.ErrUnsupported, "the statement gives different values to the rows of %s that have %s, since it tells them apart by %s, "+
		"and an effect cannot; %s", c.target, m.describe(batch, row), m.cause(), m.advice())
}

func (m *rowMatcher) partlySelectedError(batch arrow.RecordBatch, row int) error {
	return connector.Errorf(connector.ErrUnsupported, "the statement may select only some of the rows of %s that have %s, since it tells them apart by %s, "+
		"and an effect cannot; %s", m.change.target, m.describe(batch, row), m.cause(), m.advice())
}

// cause says how the statement can tell the rows of a group apart.
func (m *rowMatcher) cause() string {
	switch change := m.change.change; {
	case change.InCondition.IsVolatile || change.InValues.IsVolatile:
		return "a function such as random()"
	case len(m.witnesses) > 0:
		return "the column " + strings.Join(m.witnesses, " or ")
	}
	return "the sign of a NaN"
}

func (m *rowMatcher) advice() string {
	if len(m.change.target.key) > 0 {
		return "give the rows different keys first, with CREATE OR REPLACE TABLE"
	}
	return "give the table a key, or rewrite it with CREATE OR REPLACE TABLE"
}

// describe returns the first match columns of a row, as in "id" = "7", "name" = NULL.
func (m *rowMatcher) describe(batch arrow.RecordBatch, row int) string {
	const maxColumns = 4
	var cells []string
	for _, name := range m.match[:min(len(m.match), maxColumns)] {
		values, text := columnNamed(batch, name), "NULL"
		if format, err := render.Text(values); err == nil && values.IsValid(row) {
			text = fmt.Sprintf("%.40q", format(nil, row))
		}
		cells = append(cells, fmt.Sprintf("%q = %s", name, text))
	}
	return strings.Join(cells, ", ")
}
