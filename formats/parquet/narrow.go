package parquet

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// minSkip is the fewest rows that are quicker to skip than to decode.
const minSkip = 64

// patience is how many more batches may fail to narrow than succeed, before a
// scan stops trying.
const patience = 4

// A lateMaterializer finds the spans of a batch outside which no row passes the filter.
type lateMaterializer struct {
	all, tested, others []int // places in a batch
	choose              func([]arrow.Array, int) []int32
	gain                atomic.Int64
}

// init puts the largest fields first, so that cores which share a job end together.
func (w *lateMaterializer) init(req formats.Request, size func(field int) int64) {
	w.choose = req.Select
	for i, field := range req.Fields {
		if w.all = append(w.all, i); slices.Contains(req.Tested, field) {
			w.tested = append(w.tested, i)
		} else {
			w.others = append(w.others, i)
		}
	}
	for _, places := range [][]int{w.all, w.others} {
		slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(size(req.Fields[b]), size(req.Fields[a])) })
	}
}

// split returns the places of the fields to narrow by, if that pays, and of the others.
func (w *lateMaterializer) split() (tested, others []int) {
	if w.choose == nil || len(w.others) == 0 || w.gain.Load() <= -patience {
		return nil, w.all
	}
	return w.tested, w.others
}

// narrow takes the columns of a batch, of which the tested ones are there.
func (w *lateMaterializer) narrow(columns []arrow.Array, rows int) (wanted rowRanges, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	var tested []arrow.Array
	for _, i := range w.tested {
		tested = append(tested, columns[i])
	}
	for _, row := range w.choose(tested, rows) {
		wanted = wanted.add(rowRange{int(row), int(row) + 1}, minSkip)
	}
	if wanted.len() > rows/2 {
		w.gain.Add(-1)
	} else {
		w.gain.Add(1)
	}
	return wanted, nil
}
