package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A preparedCommit has been previewed, and is ready to be applied.
type preparedCommit struct {
	plan       *effects.Plan   // nil in a dry run
	checkpoint tableCheckpoint // what the table's checkpoint will be afterwards
	losses     []effects.Loss

	deletesRows bool // it deletes some stored rows, and does not only update them in place
}

func (p preparedCommit) discard(ctx context.Context, to destination) {
	if p.plan != nil {
		discard(ctx, to, p.plan)
	}
}

// prepareCommit streams the rows of files to the destination, which stages them. A dry run does that
// too, since only the destination knows what would be lost. But a dry run that only adds rows can lose
// nothing, so it reads the files and does not send their rows.
//
// If the destination or the load's mode refuses the rows, the error is a [refusal].
func (c *committer) prepareCommit(ctx context.Context, files, deleted []*file) (prepared preparedCommit, err error) {
	defer func() {
		if errors.Is(err, connector.ErrInvalid) && !errors.As(err, new(*fileError)) {
			err = &refusal{err, refusedByPreview}
		}
	}()
	change, err := c.changes.buildChange(ctx, files, deleted)
	if err != nil {
		return prepared, err
	}
	lostValues, err := c.changes.keepUserValues(ctx, &change, files)
	if err != nil {
		return prepared, err
	}
	prepared.checkpoint = c.nextCheckpoint(files, deleted)
	prepared.checkpoint.UndoLog = change.undoLog
	effect := effects.ReplaceRows{
		Table: c.table.name, Where: change.where, All: change.all, KeepColumns: change.all, Key: change.key, Match: change.match,
		Alter: c.view.alterations(), IfVersion: c.table.checkpoint.Version,
	}
	if c.cfg.opts.DryRun {
		onlyAdds := change.where == nil && !change.all && len(change.key)+len(change.edits)+len(effect.Alter) == 0
		// A dry run does not clear the values of cut lines, so the destination would refuse to retype their columns.
		if onlyAdds || len(c.view.learned.cleared) > 0 {
			return prepared, change.rows(ctx, discardRows)
		}
	}
	if prepared.plan, err = c.preview(ctx, effect, change, prepared.checkpoint); err != nil {
		return prepared, err
	}
	item := prepared.plan.Items[0]
	prepared.losses = append(item.Losses, lostValues()...)
	deletes := func(counts effects.RowChanges) bool { return counts.Deleted > 0 }
	prepared.deletesRows = len(item.Changes) == 0 || slices.ContainsFunc(item.Changes, deletes)
	if c.cfg.opts.DryRun {
		prepared.discard(ctx, c.table.to)
		prepared.plan = nil
	}
	return prepared, nil
}

// preview adds the rows and edits of a change to an effect, and previews it. If a file is bad, the error is its [fileError].
func (c *committer) preview(ctx context.Context, effect effects.ReplaceRows, change rowChange, state tableCheckpoint) (*effects.Plan, error) {
	var readers []array.RecordReader
	defer func() {
		for _, rows := range readers {
			rows.Release()
		}
	}()
	open := func(s stream, schema *arrow.Schema, failure *error) (array.RecordReader, error) {
		rows, err := s.reader(ctx, schema, failure)
		if err == nil {
			readers = append(readers, rows)
		}
		return rows, err
	}
	for _, e := range change.edits {
		// Readers run concurrently, so they cannot share a failure variable. An edit reads no
		// source file, so the error that the destination returns for it is all that is needed.
		rows, err := open(e.rows, e.schema, new(error))
		if err != nil {
			return nil, err
		}
		effect.Edits = append(effect.Edits, effects.RowEdit{Match: e.match, Rows: rows, Delete: e.delete})
	}
	var failure error
	rows, err := open(change.rows, c.view.schema, &failure)
	if err != nil {
		return nil, err
	}
	effect.Rows = rows
	plan, err := previewRows(ctx, c.table.to, effect, state)
	rows.Release() // This ends its goroutine, after which failure can be read.
	if errors.As(failure, new(*fileError)) {
		return nil, failure
	}
	return plan, err
}

// nextCheckpoint returns the checkpoint that the commit leaves. It must be called before the commit's entries are logged.
func (c *committer) nextCheckpoint(files, deleted []*file) tableCheckpoint {
	s := c.table.saved
	if c.table.startsOver() || c.cfg.Mode == Replace {
		s = tableCheckpoint{Load: c.cfg.Name, Mode: c.cfg.Mode, Key: c.cfg.Key, LatestBy: c.cfg.LatestBy, Since: c.log.shared.nextSeq()}
	}
	s.Format, s.learnedSchema = checkpointFormat, c.view.learned
	if entries := len(files) + len(deleted); entries > 0 { // The commit logs one entry for each file.
		s.Run, s.LastEntry = c.run.id, c.log.shared.nextSeq()+int64(entries)-1
	}
	for _, f := range files {
		if at := c.cfg.versionTime(f); at.After(s.Newest) {
			s.Newest = at
		}
	}
	return s
}
