package rowdiff

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// batchRows is roughly how many rows a batch of the result has.
const batchRows = 4096

// A changedRow is a row that the first pass has not found on the other side as it is.
type changedRow struct {
	batch     arrow.RecordBatch // has only changed rows, and needs no Release
	index     int32
	isUpdated bool
	key       digest // set if isUpdated
}

// A pick is one row of the result.
type pick struct {
	changedRow
	change effects.Change
}

// A changeStream is the second pass. It gives the inserts and updates in the order of the new version, and
// each delete once the old version has been read that far.
type changeStream struct {
	ctx           context.Context
	before, after *changedRows

	// earlyRows are updated rows of the old version that were read before their new form, by their key.
	earlyRows map[digest][]changedRow

	// pending is an updated row of the new version whose old form is yet to be read.
	pending *changedRow
}

func newChangeStream(c *comparison) *changeStream {
	return &changeStream{
		ctx:       c.ctx,
		before:    &changedRows{cursor: newCursor(&c.before, c.layout.compared), key: c.layout.key},
		after:     &changedRows{cursor: newCursor(&c.after, c.layout.compared), key: c.layout.key},
		earlyRows: map[digest][]changedRow{},
	}
}

func (s *changeStream) close() {
	s.before.cursor.close()
	s.after.cursor.close()
}

// nextPicks returns the rows for the next batch of the result, or none at the end.
func (s *changeStream) nextPicks() (picks []pick, _ error) {
	for len(picks) < batchRows {
		if s.pending == nil {
			row, found, err := s.after.next(s.ctx)
			switch {
			case err != nil:
				return nil, err
			case found && !row.isUpdated:
				picks = append(picks, pick{row, effects.Insert})
				continue
			case found:
				s.pending = &row
			}
		}
		if old, found := s.takeOldForm(); found {
			picks = append(picks, pick{old, effects.UpdateBefore}, pick{*s.pending, effects.UpdateAfter})
			s.pending = nil
			continue
		}

		// Either the new version has ended, or the pending row needs more of the old one.
		row, found, err := s.before.next(s.ctx)
		switch {
		case err != nil:
			return nil, err
		case !found && s.pending != nil:
			return nil, connector.Errorf(connector.ErrChanged, "the table changed while its rows were being compared")
		case !found:
			return picks, nil
		case row.isUpdated:
			s.earlyRows[row.key] = append(s.earlyRows[row.key], row)
		default:
			picks = append(picks, pick{row, effects.Delete})
		}
	}
	return picks, nil
}

// takeOldForm removes the old form of the pending row from earlyRows.
func (s *changeStream) takeOldForm() (_ changedRow, found bool) {
	if s.pending == nil {
		return changedRow{}, false
	}
	rows := s.earlyRows[s.pending.key]
	switch len(rows) {
	case 0:
		return changedRow{}, false
	case 1:
		delete(s.earlyRows, s.pending.key)
	default:
		s.earlyRows[s.pending.key] = rows[1:]
	}
	return rows[0], true
}

// changedRows reads the changed rows of one side.
type changedRows struct {
	cursor *cursor
	key    []int
	queue  []changedRow // what is left of the cursor's batch
}

func (r *changedRows) next(ctx context.Context) (_ changedRow, found bool, err error) {
	for len(r.queue) == 0 {
		if hasBatch, err := r.cursor.advance(ctx); !hasBatch {
			return changedRow{}, false, err
		}
		if r.queue, err = r.selectFromBatch(); err != nil {
			return changedRow{}, false, err
		}
	}
	row := r.queue[0]
	r.queue = r.queue[1:]
	return row, true, nil
}

// selectFromBatch copies the changed rows out of the cursor's batch.
func (r *changedRows) selectFromBatch() (_ []changedRow, err error) {
	side, firstRow := r.cursor.side, r.cursor.firstRow
	var selected []int32
	for i := range r.cursor.batch.NumRows() {
		if !side.unchanged.has(firstRow + i) {
			selected = append(selected, int32(i))
		}
	}
	if len(selected) == 0 {
		return nil, nil
	}
	batch := column.TakeBatch(mem, r.cursor.batch, selected)
	var keys []digest
	if len(side.updated) > 0 {
		if keys, err = digestRows(batch, r.key); err != nil {
			return nil, err
		}
	}
	rows := make([]changedRow, len(selected))
	for i, source := range selected {
		rows[i] = changedRow{batch: batch, index: int32(i)}
		if side.updated.has(firstRow + int64(source)) {
			rows[i].isUpdated, rows[i].key = true, keys[i]
		}
	}
	return rows, nil
}

// assemble copies picks into one batch. Their rows come from many batches, so it takes the rows that it
// needs from each, concatenates those, and then puts them in order.
func assemble(schema *arrow.Schema, picks []pick) (arrow.RecordBatch, error) {
	var sources []arrow.RecordBatch
	picksBySource := map[arrow.RecordBatch][]int{}
	changes := array.NewStringBuilder(mem)
	for i, p := range picks {
		if picksBySource[p.batch] == nil {
			sources = append(sources, p.batch)
		}
		picksBySource[p.batch] = append(picksBySource[p.batch], i)
		changes.Append(string(p.change))
	}

	parts := make([]arrow.RecordBatch, len(sources))
	order := make([]int32, len(picks)) // for each pick, its row in the concatenation of parts
	var position int32
	for i, source := range sources {
		var rows []int32
		for _, at := range picksBySource[source] {
			rows = append(rows, picks[at].index)
			order[at] = position
			position++
		}
		parts[i] = column.TakeBatch(mem, source, rows)
	}

	columns := []arrow.Array{changes.NewArray()}
	pieces := make([]arrow.Array, len(parts))
	for i := range int(parts[0].NumCols()) {
		for j, part := range parts {
			pieces[j] = part.Column(i)
		}
		joined, err := array.Concatenate(pieces, mem)
		if err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "the changed rows do not fit in one batch: %v", err)
		}
		columns = append(columns, column.Take(mem, joined, order))
	}
	return array.NewRecordBatch(schema, columns, int64(len(picks))), nil
}
