package local

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

func TestPurgeThatCannotRemoveAFileSaysSo(t *testing.T) {
	p, sim := &commitProof{T: t}, vfstest.New()
	p.effect = func() effects.Effect {
		return effects.StoreRows{Table: "t", Rows: connector.FromSlice([]struct{ ID int64 }{{1}, {2}})}
	}
	p.must("storing", p.perform(sim, new(commitHost)))
	p.effect = func() effects.Effect {
		return effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2), Purge: true}
	}
	sim.Before = func(op vfstest.Op) error {
		if strings.HasPrefix(op.String(), "remove db/t/data/") {
			return syscall.EROFS
		}
		return nil
	}
	host := new(commitHost)
	if err := p.perform(sim, host); !errors.Is(err, syscall.EROFS) || host.status != effects.Applied {
		t.Fatalf("Apply gives %s, %v", host.status, err)
	}
	if _, err := p.open(sim).Reconcile(t.Context()); !errors.Is(err, syscall.EROFS) {
		t.Fatalf("Reconcile gives %v", err)
	}
	sim.Before = nil
	files := p.countFiles(sim)
	if _, err := p.open(sim).Reconcile(t.Context()); err != nil || p.countFiles(sim) >= files {
		t.Errorf("once files can be removed, Reconcile gives %v and leaves %d of %d", err, p.countFiles(sim), files)
	}
}
