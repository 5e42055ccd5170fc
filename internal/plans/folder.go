package plans

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/internal/vfs"
)

// Logged is how many settled plans a log shows.
const Logged = 1000

func entries(fsys vfs.FS, dir string) ([]vfs.Entry, error) {
	all, err := fsys.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(all, func(e vfs.Entry) bool { return !IsID(e.Name) }), err
}

func byID(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) }

// List returns the entries of a folder that are named by a plan's ID, oldest first.
// A folder that is missing has none.
func List(fsys vfs.FS, dir string) ([]vfs.Entry, error) {
	all, err := entries(fsys, dir)
	slices.SortFunc(all, byID)
	return all, err
}

// Recent returns the IDs in some folders, beginning with the last to have changed.
func Recent(fsys vfs.FS, dirs ...string) ([]string, error) {
	var all []*vfs.Entry
	for _, dir := range dirs {
		found, err := entries(fsys, dir)
		if err != nil {
			return nil, err
		}
		for i := range found {
			all = append(all, &found[i])
		}
	}
	slices.SortFunc(all, func(a, b *vfs.Entry) int {
		if a.Modified != b.Modified {
			return cmp.Compare(b.Modified, a.Modified)
		}
		return byID(*b, *a)
	})
	ids := make([]string, len(all))
	for i, e := range all {
		ids[i] = e.Name
	}
	return ids, nil
}

// SweepPeriod tells how often a folder of plans is worth a sweep, which lists them
// all: a second, and one more for every thousand or so.
func SweepPeriod(folder vfs.Info) time.Duration {
	return time.Duration(1+folder.Size>>15) * time.Second
}

// SweepBudget tells how long a Preview may sweep a folder of plans, to which it has
// yet to add. Only the first of each period may.
func SweepBudget(folder vfs.Info, now time.Time) time.Duration {
	period := SweepPeriod(folder)
	if time.Unix(0, folder.Modified).Truncate(period).Equal(now.Truncate(period)) {
		return 0
	}
	return 100*time.Millisecond + period/100
}

// Sweep calls free for the expired plans of a folder, oldest first, until ctx is done
// or the budget is spent.
func Sweep(ctx context.Context, fsys vfs.FS, dir string, now time.Time, budget time.Duration, free func(context.Context, string)) {
	if budget == 0 {
		return
	}
	all, _ := entries(fsys, dir)
	oldest := now.UTC().Add(-Lifetime).Format(idTime)
	all = slices.DeleteFunc(all, func(e vfs.Entry) bool { return e.Name >= oldest })
	slices.SortFunc(all, byID)
	ctx, cancel := context.WithTimeout(ctx, budget) // Only now, or a long listing would use it up every time.
	defer cancel()
	for i := 0; i < len(all) && ctx.Err() == nil; i++ {
		free(ctx, all[i].Name)
	}
}
