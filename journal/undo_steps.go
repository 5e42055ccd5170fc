package journal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// The kinds of an undo's steps.
const (
	restoreTableKind = "restore_table"
	restoreFileKind  = "restore_file"
)

// stepsOf returns the summaries of the steps of an item. An item that has none is its own step.
func (r *record) stepsOf(it *item) []stepSummary {
	s := r.Summaries[it.ID]
	if len(s.Steps) > 0 {
		return s.Steps
	}
	return []stepSummary{{Item: it.ID, Kind: it.Kind, Table: s.Table, Path: storedPath(r.outcome(it).Path), Rows: s.Rows, Columns: s.Columns}}
}

// A stepDescriber describes the reversal of one item, from the item's summary.
type stepDescriber struct {
	note   string
	byPath map[storedPath][]stepSummary
}

func newStepDescriber(r *record, it *item) stepDescriber {
	d := stepDescriber{
		note:   fmt.Sprintf("it undoes item %s (%s)", it.ID, strings.ReplaceAll(it.Kind, "_", " ")),
		byPath: map[storedPath][]stepSummary{},
	}
	for _, step := range r.stepsOf(it) {
		if step.Table != "" || step.Columns != nil {
			d.byPath[step.Path] = append(d.byPath[step.Path], step)
		}
	}
	return d
}

// describe returns a step that restores the table or the file at path.
func (d stepDescriber) describe(path string) *effects.Item {
	step := &effects.Item{Kind: restoreTableKind, Preview: effects.Targeted, Path: path, Notes: []string{d.note}}
	reversed, stored := effects.RowChanges{Path: path}, int64(0)
	var columnChanges [][]effects.ColumnChange
	wasDropped := false
	for _, done := range d.byPath[storedPath(path)] {
		step.Table, stored = cmp.Or(done.Table, step.Table), max(stored, done.Rows.Stored)
		reversed.Deleted += done.Rows.Appended
		reversed.Appended += done.Rows.Deleted
		reversed.Updated += done.Rows.Updated
		columnChanges, wasDropped = append(columnChanges, done.Columns), wasDropped || done.Kind == effects.DropTable{}.Kind()
	}
	if !wasDropped { // Otherwise the changes are those of two different tables.
		step.ColumnChanges = plans.ReverseColumnChanges(columnChanges)
	}
	switch {
	case stored > 0: // Nobody has counted the rows that these replaced.
		step.Notes = append(step.Notes, fmt.Sprintf("rows that were stored, and are REMOVED: %d", stored))
	case reversed != effects.RowChanges{Path: path}:
		step.Changes = []effects.RowChanges{reversed}
		if len(columnChanges) > 1 || len(step.ColumnChanges) > 0 {
			step.Notes = append(step.Notes, "the counts are those of the undone effects, reversed; the plan's diff has the net change of each row")
		}
	}
	return step
}

// describeFile makes step describe the reversal of a change to one file.
func describeFile(step *effects.Item, reversal *item) {
	switch {
	case reversal.isMove():
		step.Kind, step.Table, step.Changes, step.ColumnChanges = effects.Move{}.Kind(), "", nil, nil
		step.Path, step.Destination, step.Current = string(reversal.From), string(reversal.To), reversal.File.forPlan()
	case reversal.isRemoval():
		step.Kind, step.Preview, step.Current = effects.DeleteFile{}.Kind(), effects.FullDiff, reversal.File.forPlan()
	case reversal.CheckOnly:
		step.Current = reversal.File.forPlan()
	default:
		step.Writes, step.Replaces = reversal.File.forPlan(), reversal.Replaces.forPlan()
	}
	if reversal.Source != "" {
		step.Notes = append(step.Notes, "the file comes back from "+string(reversal.Source))
	}
	if step.Kind == restoreTableKind && step.Table == "" {
		step.Kind = restoreFileKind
	}
}

// describeMember adds the reversal of a change to one member to the step of its directory.
func describeMember(step *effects.Item, reversal *item) {
	switch {
	case reversal.isMove():
		step.Notes = append(step.Notes, fmt.Sprintf("moves %s back to %s", reversal.From, reversal.To))
	case reversal.isRemoval():
		step.Removes = append(step.Removes, reversal.userPath())
	case reversal.Replaces != nil:
		step.Notes = append(step.Notes, "OVERWRITES "+reversal.userPath()+" with its earlier content")
	case !reversal.CheckOnly:
		step.Notes = append(step.Notes, "restores "+reversal.userPath())
	}
}
