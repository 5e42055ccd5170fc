package database

import (
	"context"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// notes returns the notes of the item for a request. stored is the table as it is before the item's first effect.
func (p previewer) notes(r request, stored *Table) (notes []string, err error) {
	if p.AltersOnly {
		if notes, err = p.wideningNotes(r.alterTable.Widen.Names()); err != nil {
			return nil, err
		}
	}
	ifLoaded := p.loadNotes(r.alterTable)
	if len(ifLoaded) == 0 || stored == nil || p.shadows[p.Name].isCreated() {
		return notes, nil
	}
	if isLoaded, err := hasCheckpoint(p.ctx, p.session, stored); !isLoaded {
		return notes, err
	}
	return append(notes, ifLoaded...), nil
}

// loadNotes returns the notes that the change needs if a load writes to its table.
func (p previewer) loadNotes(alter effects.AlterTable) []string {
	switch {
	case p.Checkpoint > 0: // The change is the load's own.
		return nil
	case p.Drops:
		return []string{plans.LoadStartsOverNote}
	case p.Clear:
		return []string{plans.LoadStopsNote}
	case p.AltersOnly:
		return plans.LoadNotesOfAlteration(alter.Drop, alter.Rename)
	case p.rowChanges().Deleted > 0:
		return []string{plans.LoadSkipsDeletedRowsNote}
	}
	return nil
}

// hasCheckpoint reports whether a stored table has a checkpoint that the user can see.
func hasCheckpoint(ctx context.Context, s Session, t *Table) (bool, error) {
	d := s.Dialect()
	d.standIns = nil
	id := d.tableID(t)
	if id == "''" {
		return false, nil
	}
	if visible, err := seesCheckpoints(ctx, s, t.Schema); !visible {
		return false, err
	}
	found, err := Text(ctx, s, "SELECT 1"+internalRowsOf(s, Checkpoints, t.Name)+` AND "brand" = `+id+" LIMIT 1")
	return found != "", err
}
