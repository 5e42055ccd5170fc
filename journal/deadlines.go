package journal

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/berthdata/berth/internal/plans"
)

// deadlines is an index of the times at which plans have files to give up. It lets every Preview find
// the plans that are due without looking at the others, however many those are.
//
// Each deadline is an empty file, in a directory for its day, its hour and its minute in UTC:
//
//	deadlines/20260131/14/05/09.000000000_PLAN
//
// A deadline only says when to look at a plan. The plan's record decides what is removed.
type deadlines struct{ disk disk }

// deadlineLayout formats times so that they compare like their paths.
const deadlineLayout = "20060102/15/04/05.000000000"

func deadlineFile(id string, at time.Time) string {
	return deadlinesDir + "/" + at.UTC().Format(deadlineLayout) + "_" + id
}

// add records a deadline without an fsync. If a power cut loses it, the plan's expiry or discarding adds it again.
func (d deadlines) add(id string, at time.Time) error {
	name := deadlineFile(id, at)
	// A sweep removes the directories of the past, and a short window may be over already. Each
	// directory is removed only once, which limits the attempts.
	const maxAttempts = 5
	err := d.disk.createEmpty(name)
	for attempt := 1; attempt < maxAttempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		if err = d.disk.makeParents(name, map[string]bool{topDir: true}); err == nil {
			err = d.disk.createEmpty(name)
		}
	}
	return err
}

// addDurably is add, after which the deadline survives a power cut.
func (d deadlines) addDurably(id string, at time.Time) error {
	if err := d.add(id, at); err != nil {
		return err
	}
	var dirs []string
	for dir := path.Dir(deadlineFile(id, at)); dir != path.Dir(topDir); dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return d.disk.syncExistingDirs(dirs...)
}

// sweep calls expire for each plan whose deadline has come. It removes the deadline unless expire fails.
func (d deadlines) sweep(ctx context.Context, now time.Time, expire func(id string) error) {
	d.sweepDir(ctx, deadlinesDir, deadlinesDir+"/"+now.UTC().Format(deadlineLayout), expire)
}

func (d deadlines) sweepDir(ctx context.Context, dir, present string, expire func(id string) error) {
	entries, _ := d.disk.ReadDir(dir)
	for _, e := range entries {
		name := dir + "/" + e.Name
		at, id, _ := strings.Cut(name, "_")
		switch {
		case at > present || ctx.Err() != nil:
		case e.Mode.IsDir():
			d.sweepDir(ctx, name, present, expire)
			if isOver := !strings.HasPrefix(present, name); isOver {
				_ = d.disk.Remove(name) // This fails if a deadline is left in it.
			}
		case plans.IsID(id) && expire(id) == nil:
			_ = d.disk.Remove(name)
		}
	}
}

// createEmpty creates an empty file, unless the name is taken.
func (d disk) createEmpty(name string) error {
	w, err := d.Create(name)
	if err != nil {
		return ignore(err, fs.ErrExist)
	}
	return w.Close()
}
