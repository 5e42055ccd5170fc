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
	if orphans.deleted > 0 && d.deletesRows {
		r.notes.add("", []string{fmt.Sprintf("the table %s has %s marked %s, and a full refresh drops those that no file delivers again",
			r.name, countOfRows(orphans.deleted), DeletedColumn)})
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
	return &refusal{r.lossError(connector.ErrExists, losses, ""), refusedForLoss}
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
