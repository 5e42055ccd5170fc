package journal_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	names "github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
)

// A crowded disk has a folder of plans that seems large, and counts the looks into it.
type crowded struct {
	vfs.FS
	looks int
}

func (c *crowded) Lstat(name string) (vfs.Info, error) {
	info, err := c.FS.Lstat(name)
	if name == ".berth/v1/plans" {
		info.Size = 4 << 20
	} else if strings.HasPrefix(name, ".berth/v1/plans") {
		c.looks++
	}
	return info, err
}

func (c *crowded) ReadDir(name string) ([]vfs.Entry, error) {
	if strings.HasPrefix(name, ".berth/v1/plans") {
		c.looks++
	}
	return c.FS.ReadDir(name)
}

func TestManyPastPlans(t *testing.T) {
	f, root := onDisk(t, nil)
	plan := f.preview(put("a", "1"))
	f.apply(plan, "applied", nil)
	folder := filepath.Join(root, ".berth/v1/plans")
	record, err := os.ReadFile(filepath.Join(folder, plan.ID, "plan"))
	f.must(err)
	for range names.MaxLogged + 10 {
		id := names.NewID(time.Now())
		f.must(os.Mkdir(filepath.Join(folder, id), 0o777))
		f.must(os.WriteFile(filepath.Join(folder, id, "plan"), []byte(strings.ReplaceAll(string(record), plan.ID, id)), 0o666))
	}
	disk := &crowded{FS: f.fs}
	j := journal.New(disk, journal.Options{})
	if _, err := j.Reconcile(t.Context()); err != nil || disk.looks > 0 {
		t.Errorf("Reconcile looked at finished plans %d times: %v", disk.looks, err)
	}
	if log, err := j.Log(); err != nil || len(log) != names.MaxLogged {
		t.Errorf("the log has %d outcomes: %v", len(log), err)
	}
}

func TestLargeFolderOfPlansExpires(t *testing.T) {
	f, root := onDisk(t, nil)
	f.preview(put("a", "1"))
	later := func() time.Time { return time.Now().Add(journal.Lifetime + time.Hour) }
	_, err := journal.New(&crowded{FS: f.fs}, journal.Options{Now: later}).Reconcile(t.Context())
	if left, _ := filepath.Glob(filepath.Join(root, ".berth/v1/plans/*")); err != nil || left != nil {
		t.Errorf("%q is left: %v", left, err)
	}
}

// Previewing all of a plan again would repeat the items that were applied before it expired.
func TestExpiredPlanAdvisesReconcilingFirst(t *testing.T) {
	f, _ := simulated(t, nil)
	plan := f.preview(put("a", "1"), put("b", "2"))
	first, err := plan.Select("1")
	f.must(err)
	f.apply(first, "applied", nil)

	later := func() time.Time { return time.Now().Add(journal.Lifetime + time.Hour) }
	f.Journal = journal.New(f.fs, journal.Options{Now: later})
	_, err = f.Apply(t.Context(), plan)
	if err == nil || !strings.Contains(err.Error(), "reconcile it, and preview again only the items that are not applied") {
		t.Errorf("got %v", err)
	}
	f.reconcile("applied failed", plan.ID)
}
