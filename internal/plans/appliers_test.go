package plans_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// The tests in this package run on both the journal and the outbox, which must behave alike.

type applier interface {
	effects.Resolver
	effects.PlanStore
}

// An update is an effect on a table. Its item shows the value "private-" + its name, in every way that an item can.
type update string

func (update) Kind() string { return "update_rows" }

func (u update) item() effects.Item {
	value := "private-" + string(u)
	return effects.Item{
		ID: string(u), Kind: u.Kind(), Preview: effects.Targeted, Table: string(u), Path: string(u),
		Where: value, Set: []string{value}, Samples: []effects.Sample{{Row: value}},
		Changes: []effects.RowChanges{{Path: string(u) + "/key=" + value + "/1.parquet", Updated: 2}},
	}
}

// A host has a directory, and opens a new connection to it for each call.
type host struct {
	*testing.T
	dir    string
	open   func(*host) applier
	now    time.Time
	policy effects.LogPolicy
	logger *slog.Logger
	outage error // if it is not nil, every item fails with it
}

func onBoth(t *testing.T, test func(h *host)) {
	for name, open := range map[string]func(*host) applier{"Journal": openJournal, "Outbox": openOutbox} {
		t.Run(name, func(t *testing.T) { test(&host{T: t, dir: t.TempDir(), open: open, now: time.Now()}) })
	}
}

func (h *host) conn() applier    { return h.open(h) }
func (h *host) clock() time.Time { return h.now }

func (h *host) as(actor string) context.Context {
	return effects.WithAudit(h.Context(), effects.Audit{Actor: actor})
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) preview(items ...effects.Effect) *effects.Plan {
	h.Helper()
	plan, err := h.conn().Preview(h.as("requester"), items...)
	h.must(err)
	return plan
}

func (h *host) apply(actor string, plan *effects.Plan) []effects.Outcome {
	h.Helper()
	outcomes, err := h.conn().Apply(h.as(actor), plan)
	h.must(err)
	return outcomes
}

func (h *host) load(id string) *effects.Plan {
	h.Helper()
	plan, err := h.conn().Plan(h.Context(), id)
	h.must(err)
	return plan
}

func (h *host) log() []effects.Outcome {
	h.Helper()
	outcomes, err := h.conn().Log(h.Context())
	h.must(err)
	return outcomes
}

func (h *host) wantError(err, kind error) {
	h.Helper()
	if !errors.Is(err, kind) {
		h.Errorf("got %v, want %v", err, kind)
	}
}

// filesWith lists the files that contain text.
func (h *host) filesWith(text string) (found []string) {
	h.must(filepath.WalkDir(h.dir, func(name string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(name); strings.Contains(string(content), text) {
			found = append(found, name)
		}
		return err
	}))
	return found
}

// sweep moves the clock past the expiry of every plan, and previews as somebody until those plans are gone.
func (h *host) sweep() {
	h.now = h.now.AddDate(0, 0, 8)
	for range 100 { // A sweep may run out of time.
		h.must(h.conn().Discard(h.Context(), h.preview()))
		if left, _ := filepath.Glob(h.dir + "/.berth/*/plans/*"); len(left) == 0 {
			h.must(h.conn().Discard(h.Context(), h.preview()))
			return
		}
	}
	h.Fatal("expired plans are left")
}

type journalApplier struct{ *journal.Journal }

func openJournal(h *host) applier {
	j, err := journal.Open(h.dir, journal.Options{Log: h.policy, Logger: h.logger, Now: h.clock, Allow: func(string) error { return h.outage }})
	h.must(err)
	h.Cleanup(func() { j.Close() })
	return journalApplier{j}
}

func (j journalApplier) Preview(ctx context.Context, items ...effects.Effect) (*effects.Plan, error) {
	builder := j.NewPlan()
	defer builder.Close()
	writeNothing := func(context.Context, io.Writer) ([]journal.Metadata, error) { return nil, nil }
	for _, item := range items {
		if err := builder.Put(ctx, new(item.(update).item()), journal.Condition{Overwrite: true}, writeNothing); err != nil {
			return nil, err
		}
	}
	return builder.Finish(ctx, "test")
}

func (j journalApplier) Log(context.Context) ([]effects.Outcome, error) { return j.Journal.Log() }

type target struct{ host *host }

func openOutbox(h *host) applier {
	return outbox.New(target{h}, outbox.Options{Connection: "test", Dir: h.dir + "/.berth", Log: h.policy, Logger: h.logger, Now: h.clock})
}

func (target) Prepare(_ context.Context, effect effects.Effect, _ io.Writer) (effects.Item, string, error) {
	item := effect.(update).item()
	return item, item.Where, nil
}

func (t target) Commit(context.Context, outbox.Job[string]) error { return t.host.outage }

func (target) Inspect(context.Context, outbox.Job[string]) (effects.Status, string, error) {
	return effects.Unknown, "", errors.New("no commit was in doubt")
}
