package localtest

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local"
)

// A Point is a moment at which to crash, during the first Apply that changes a file.
type Point string

// The points, in the order in which an Apply passes them.
const (
	// BeforeRename is after the intent is recorded, and before any file changes.
	BeforeRename Point = "before the rename"

	// AfterRename is after the first file has changed, and before that change is recorded.
	AfterRename Point = "after the rename"

	// BeforeReturn is after every outcome is recorded, and before the host is told.
	BeforeReturn Point = "before Apply returns"
)

// A Host is the code under test. It must do all its work through conn.
type Host func(conn *local.Conn) error

// Crash runs host, kills it at a point, and reopens the connection. The test fails if host
// returns without reaching that point.
//
// It simulates the crash of a process, not a power cut. Nothing more is written through conn,
// its locks are released, and Apply does not return. The goroutine that called Apply ends as if
// it had called [runtime.Goexit], so its deferred calls still run.
func (f *Fixture) Crash(at Point, host Host) {
	f.t.Helper()
	if !f.run(host, func(s step) bool { return s.point == at }) {
		f.t.Fatalf("the host ended without reaching the point %q", at)
	}
}

// EachCrash runs host many times, and kills it at a later step each time, as [Fixture.Crash] does.
// The steps are each change to the disk that its calls of Apply, Discard and Reconcile make, and
// the return from each of those calls.
//
// Every run is a subtest. setup makes a new fixture for it. After the crash, check is given the
// reopened fixture, to recover and inspect. In the last subtest, host runs to its end.
func EachCrash(t *testing.T, setup func(*testing.T) *Fixture, host Host, check func(*testing.T, *Fixture)) {
	t.Helper()
	for n, crashed := 1, true; crashed; n++ {
		crashed = false
		t.Run(fmt.Sprint("step", n), func(t *testing.T) {
			f := setup(t)
			crashed = f.run(host, func(s step) bool { return s.number == n })
			if !crashed && n == 1 {
				t.Fatal("the host applied nothing")
			}
			check(t, f)
		})
	}
}

// run calls host, and kills it at the first step for which crashAt is true. It reports whether host was killed.
func (f *Fixture) run(host Host, crashAt func(step) bool) bool {
	f.t.Helper()
	fsys, err := vfs.Open(f.Root())
	f.must(err)
	disk := &crashFS{FS: fsys, crashAt: crashAt}
	conn, err := local.OpenSimulated(f.config, disk)
	f.must(err)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = host(conn)
	}()
	<-ended
	f.must(conn.Close())
	f.Reopen()
	if disk.killedAt == "" {
		f.must(err)
		return false
	}
	f.t.Log("the host was killed before:", disk.killedAt)
	return true
}
