package storetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// Write returns the effect that makes or replaces a file.
func Write(path, content string) effects.WriteFile {
	return effects.WriteFile{Path: path, Content: strings.NewReader(content), Overwrite: true}
}

// Preview returns the plan of some effects.
func Preview(t testing.TB, conn Conn, items ...effects.Effect) *effects.Plan {
	t.Helper()
	plan, err := conn.(effects.Applier).Preview(t.Context(), items...)
	Must(t, err)
	return plan
}

// WantApply applies a plan, and checks what becomes of its last item.
func WantApply(t testing.TB, conn Conn, plan *effects.Plan, want effects.Status) error {
	t.Helper()
	outcomes, err := conn.(effects.Applier).Apply(t.Context(), plan)
	if len(outcomes) == 0 || outcomes[len(outcomes)-1].Status != want || (err == nil) != (want == effects.Applied) {
		t.Fatalf("Apply gives %+v, %v; want %s", outcomes, err, want)
	}
	return err
}

// WantReconcile reconciles a plan with one item, and checks the outcome.
func WantReconcile(t testing.TB, conn Conn, plan *effects.Plan, want effects.Status) {
	t.Helper()
	if outcomes, err := conn.(effects.Applier).Reconcile(t.Context(), plan.ID); err != nil || outcomes[0].Status != want {
		t.Fatalf("Reconcile gives %+v, %v; want %s", outcomes, err, want)
	}
}

func testOddWrites(p *place) {
	conn := p.open(p.Addr)
	var writes, deletes []effects.Effect
	for _, name := range oddNames {
		writes, deletes = append(writes, Write(name, name)), append(deletes, effects.DeleteFile{Path: conn.Roots()[0] + name})
	}
	writes, deletes = append(writes, Write("empty", "")), append(deletes, effects.DeleteFile{Path: "empty"})
	_ = WantApply(p, conn, Preview(p, conn, writes...), effects.Applied)
	p.wantContent(conn, "empty", "")
	for _, name := range oddNames {
		p.wantContent(conn, name, name)
	}
	_ = WantApply(p, conn, Preview(p, conn, deletes...), effects.Applied)
	if left, err := Paths(p, conn, ""); left != nil || err != nil {
		p.Errorf("%q are left, %v", left, err)
	}
}

func testLarge(p *place) {
	content, addr := Noise(3, 2*bucket.PartSize+5), p.Addr
	if addr != "" { // A part that is cut is sent again.
		proxy, sent := p.proxy(), new(atomic.Int64)
		proxy.Follow(func(data []byte, _ bool) testenv.Action {
			if n := sent.Add(int64(len(data))); n > 1<<20 && n-int64(len(data)) <= 1<<20 {
				return testenv.Cut
			}
			return testenv.Pass
		})
		addr = proxy.Addr
	}
	conn := p.open(addr)
	_ = WantApply(p, conn, Preview(p, conn, Write("large", content)), effects.Applied)
	p.wantContent(conn, "large", content)
}

// testCutCommit drops the connection of a commit: first once, which a retry overcomes,
// and then on every attempt.
func testCutCommit(p *place) {
	proxy := p.proxy()
	conn := p.open(proxy.Addr)
	applyCut := func(effect effects.Effect, marker string, action testenv.Action, cuts int64, want effects.Status) *effects.Plan {
		p.Helper()
		plan, seen := Preview(p, conn, effect), new(atomic.Int64)
		proxy.Follow(func(data []byte, toServer bool) testenv.Action {
			if toServer && bytes.Contains(data, []byte(marker)) && seen.Add(1) <= cuts {
				return action
			}
			return testenv.Pass
		})
		defer proxy.Follow(nil)
		err := WantApply(p, conn, plan, want)
		saved, _ := json.Marshal(plan)
		WantNoSecret(p, fmt.Sprint(err, plan, string(saved), p.planFiles()), p.Secrets...)
		return plan
	}
	const content = "the content"
	for _, action := range []testenv.Action{testenv.LoseReply, testenv.Cut} {
		for _, text := range []string{content, content + " again"} {
			applyCut(Write("f", text), content, action, 1, effects.Applied)
			p.wantContent(conn, "f", text)
		}
		applyCut(effects.DeleteFile{Path: "f"}, "DELETE ", action, 1, effects.Applied)
		_, err := Content(p, conn, "f")
		WantError(p, "reading what was deleted", err, connector.ErrNotFound)
	}

	plan := applyCut(Write("lost", content), content, testenv.Cut, 100, effects.Unknown)
	WantReconcile(p, conn, plan, effects.Unknown) // It could be on its way.
	WantError(p, "another write there", WantApply(p, conn, Preview(p, conn, Write("lost", "")), effects.Failed), connector.ErrConflict)
}

// planFiles returns the files in the folder of plans.
func (p *place) planFiles() (all string) {
	folder := os.DirFS(p.plans)
	Must(p, fs.WalkDir(folder, ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(folder, name)
		all += string(data)
		return err
	}))
	return all
}
