package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// checkLosses notes in the report what a draft would destroy that no file can give
// back. Unless the run allows that, it returns an error that names it all.
func (r *reader) checkLosses(ctx context.Context, d draft) error {
	orphans, err := r.orphanedRows(ctx)
	if err != nil {
		return err
	}
	if orphans.deleted > 0 {
		r.notes.add("", []string{fmt.Sprintf("a full refresh drops the %d rows of the table %s that are marked %s", orphans.deleted, r.name, DeletedColumn)})
	}
	losses := slices.Concat(orphans.losses(r.name), d.losses)
	if r.losses == nil { // A later attempt leaves out the files that cause them.
		r.losses = losses
	}
	switch {
	case len(losses) == 0 || r.opts.AllowLoss:
		return nil
	case orphans.ofFiles > 0:
		return r.lossError(connector.ErrNotFound, losses, "bring the files back, or ")
	}
	return r.lossError(connector.ErrExists, losses, "")
}

func (t *table) lossError(kind error, losses []effects.Loss, alternative string) error {
	subject := "the load"
	if t.opts.FullRefresh {
		subject = "a full refresh"
	}
	phrases := make([]string, len(losses))
	for i, loss := range losses {
		phrases[i] = fmt.Sprintf("%s from the table %s", loss.What, loss.Table)
	}
	return connector.Errorf(kind, "%s would drop %s; %saccept that with --allow-loss", subject, strings.Join(phrases, ", and "), alternative)
}

// maxTriedAlone is how many files are previewed one by one to find which cause a loss.
const maxTriedAlone = 16

// failLossyFiles fails the files that cause a loss, so that the others can be loaded.
// It tells whether it has found any.
func (r *reader) failLossyFiles(ctx context.Context, files []*file, refusal error) bool {
	if r.replacesAllRows() {
		return false
	}
	suspects := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return len(f.supersedes) == 0 && f.cut == nil })
	found := false
	if 1 < len(suspects) && len(suspects) <= maxTriedAlone {
		for _, f := range suspects {
			d, err := r.draft(ctx, []*file{f}, nil)
			d.discard(ctx, r.to)
			if err == nil && len(d.losses) > 0 {
				f.fail(fmt.Errorf("%s: %w", f.Path, r.lossError(connector.ErrExists, d.losses, "")))
				found = true
			}
		}
	}
	if !found {
		for _, f := range suspects {
			f.fail(fmt.Errorf("%s: %w", f.Path, refusal))
		}
	}
	return len(suspects) > 0
}
