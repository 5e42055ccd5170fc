package journal

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/berthdata/berth/internal/plans"
)

// sweep discards the plans that have expired. It leaves to the next sweep those
// that are in trouble.
func (j *Journal) sweep(ctx context.Context, budget time.Duration) {
	plans.Sweep(ctx, j.fs, plansDir, j.now(), budget, func(ctx context.Context, id string) {
		if r, _ := j.readRecord(openFile(id), id, nil); r == nil || len(only(r.Items, unknown)) == 0 {
			_ = j.discard(ctx, id)
		}
	})
}

// sweepFully is the sweep of Reconcile. It leaves a large folder of plans to the
// Previews that have filled it, unless those have ceased and all of it has expired.
func (j *Journal) sweepFully(ctx context.Context) {
	folder, err := j.fs.Lstat(plansDir)
	if err == nil && (plans.SweepPeriod(folder) == time.Second || j.now().Sub(time.Unix(0, folder.Modified)) > Lifetime) {
		j.sweep(ctx, math.MaxInt64)
	}
	j.sweepDeadDrafts(ctx)
}

// sweepDeadDrafts removes what was staged by the Previews whose process has died.
func (j *Journal) sweepDeadDrafts(ctx context.Context) {
	j.drafts().Sweep(func(id string) error {
		for _, record := range []string{markerFile(id), openFile(id)} {
			if _, err := j.fs.Lstat(record); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return j.discard(ctx, id)
	})
}

func (j *Journal) drafts() plans.Drafts {
	return plans.Drafts{FS: j.fs, Dir: draftsDir, Claims: claimsFile}
}
