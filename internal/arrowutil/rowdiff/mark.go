package rowdiff

import (
	"context"
	"slices"
	"sync"
)

// A comparison is the state of one call of [Compare].
type comparison struct {
	ctx           context.Context
	layout        layout
	before, after side

	mu      sync.Mutex    // held while a batch is made, because the result may be released meanwhile
	changes *changeStream // nil until the first pass is done
}

// An unpairedRow is a row whose key has not yet appeared on the other side.
type unpairedRow struct {
	side   *side
	number int64
	values digest
}

// unpairedRows maps the digest of a key to the rows that have it, which are all from one side.
type unpairedRows map[digest][]unpairedRow

// markChanges is the first pass. It fills in the sets of unchanged and updated rows on both sides.
func (c *comparison) markChanges() error {
	if c.before.version == nil || c.after.version == nil {
		return nil
	}
	before, after := newCursor(&c.before, c.layout.compared), newCursor(&c.after, c.layout.compared)
	defer before.close()
	defer after.close()
	unpaired := unpairedRows{}
	for !before.ended || !after.ended {
		behind := before
		if before.ended || !after.ended && after.nextRow < before.nextRow {
			behind = after
		}
		hasBatch, err := behind.advance(c.ctx)
		if hasBatch {
			err = unpaired.addBatch(behind, c.layout.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u unpairedRows) addBatch(from *cursor, key []int) error {
	values, err := digestRows(from.batch, nil)
	if err != nil {
		return err
	}
	keys := values
	if key != nil {
		if keys, err = digestRows(from.batch, key); err != nil {
			return err
		}
	}
	for i := range keys {
		u.add(keys[i], unpairedRow{side: from.side, number: from.firstRow + int64(i), values: values[i]})
	}
	return nil
}

// add pairs a row with one from the other side that has its key, or else keeps it for a later partner.
func (u unpairedRows) add(key digest, row unpairedRow) {
	waiting := u[key]
	if len(waiting) == 0 || waiting[0].side == row.side {
		u[key] = append(waiting, row)
		return
	}
	// The data may repeat a key. An equal row is then the better partner, if there is one near the front.
	const maxCandidates = 16
	candidates := waiting[:min(len(waiting), maxCandidates)]
	if equal := slices.IndexFunc(candidates, func(other unpairedRow) bool { return other.values == row.values }); equal > 0 {
		waiting[0], waiting[equal] = waiting[equal], waiting[0]
	}
	partner := waiting[0]
	if len(waiting) == 1 {
		delete(u, key)
	} else {
		u[key] = waiting[1:]
	}

	if partner.values == row.values {
		partner.side.unchanged.add(partner.number)
		row.side.unchanged.add(row.number)
	} else {
		partner.side.updated.add(partner.number)
		row.side.updated.add(row.number)
	}
}
