package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/local"
)

var errDead = errors.New("the process is dead")

// A crashingConn acts as if its process died just before or after one of its calls of Apply.
type crashingConn struct {
	effects.Checkpointer
	life *int // how many more such crash points it survives
}

func (m crashingConn) dead() bool {
	*m.life--
	return *m.life < 0
}

func (m crashingConn) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	if m.dead() {
		return nil, errDead
	}
	outcomes, err := m.Checkpointer.Apply(ctx, plan)
	if m.dead() {
		return nil, errDead
	}
	return outcomes, err
}

func (m crashingConn) Discard(ctx context.Context, plan *effects.Plan) error {
	if *m.life < 0 {
		return errDead
	}
	return m.Checkpointer.Discard(ctx, plan)
}

// unmoving is a folder that, like a bucket, writes and deletes but does not move.
type unmoving struct{ *local.Conn }

func (u unmoving) Sources(ctx context.Context) ([]connector.Source, error) {
	sources, err := u.Conn.Sources(ctx)
	for i := range sources {
		sources[i].Effects = slices.DeleteFunc(sources[i].Effects, func(kind string) bool { return kind == effects.Move{}.Kind() })
	}
	return sources, err
}

// runFor runs a load that survives some number of crash points, and reports whether it finished.
func (f *fixture) runFor(life int, opts ingest.Options) bool {
	f.Helper()
	_, err := opts.Run(f.Context(), crashingConn{f.from.(effects.Checkpointer), &life}, crashingConn{f.to, &life}, f.Load)
	if (err == nil) != (life >= 0) {
		f.Fatalf("with a life of %d left, the error is %v", life, err)
	}
	return err == nil
}

// atEachStep runs a scenario with a crash at each crash point, and then with none. All must end alike.
func atEachStep(t *testing.T, load ingest.Load, story func(f *fixture, crash func(ingest.Options)) (end string)) {
	t.Parallel()
	var ends []string
	for life, survived := 0, false; !survived; life++ {
		f := newSerialFixture(t, "iceberg", load)
		ends = append(ends, story(f, func(opts ingest.Options) { survived = f.runFor(life, opts) }))
		if open, err := ingest.ReadLog(f.Context(), f.to, f.Load, ingest.LogFilter{Status: ingest.Started}); err != nil || len(open) > 0 {
			t.Fatalf("crash %d leaves %v in the log: %v", life, open, err)
		}
	}
	for life, end := range ends {
		if want := ends[len(ends)-1]; end != want || len(ends) < 7 {
			t.Errorf("crash %d of %d ends with\n%s, want\n%s", life, len(ends), end, want)
		}
	}
}

func TestCrash(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"mirror", "append", "replace", "history"} {
		t.Run(name, func(t *testing.T) {
			atEachStep(t, modes[name], func(f *fixture, crash func(ingest.Options)) string {
				f.write("a.csv", "k,v 1,a 2,a ")
				f.write("b.csv", "k,v 3,b ")
				f.run()
				f.write("a.csv", "k,v 1,a 2,a 4,a ")
				f.remove("b.csv")
				f.write("c.csv", "k,v 1,c 5,c ")
				crash(plain)
				f.run()
				return f.rows("in", "k,v,_file,_deleted")
			})
		})
	}
}

func TestCrashWhileArchiving(t *testing.T) {
	t.Parallel()
	for _, copies := range []bool{false, true} {
		for _, next := range []string{"the next night", "a full refresh"} {
			if !copies && next != "the next night" {
				continue // A move leaves no file in two places.
			}
			t.Run(fmt.Sprint("copies=", copies, "/", next), func(t *testing.T) {
				atEachStep(t, ingest.Load{ArchiveTo: "done"}, func(f *fixture, crash func(ingest.Options)) string {
					if copies {
						f.from = unmoving{f.from.(*local.Conn)}
					}
					f.write("a.csv", "k,v 1,a ")
					crash(plain)
					switch next {
					case "the next night":
						if len(f.contents("done/*/in/*")) == 0 {
							f.run() // Or else the sender would overwrite it.
						}
						f.write("a.csv", "k,v 1,a ")
					case "a full refresh":
						f.run(refresh)
						return fmt.Sprint(f.rows("in", "k,v,_file"), f.contents("in/*"), f.contents("done/*/in/*"))
					}
					f.run()
					return fmt.Sprint(f.rows("in", "k,v,_file,_deleted"), f.contents("in/*"), f.contents("done/*/in/*"))
				})
			})
		}
	}
}

func TestCrashWithRejects(t *testing.T) {
	atEachStep(t, ingest.Load{MaxRejects: 1}, func(f *fixture, crash func(ingest.Options)) string {
		f.write("a.csv", "k,v 1,a 1,2,3 ")
		crash(plain)
		f.run()
		return fmt.Sprint(f.rows("in", "k,v"), f.rows("in__rejects", "file,line"))
	})
}

func TestCrashInFullRefresh(t *testing.T) {
	atEachStep(t, ingest.Load{Mode: ingest.Append}, func(f *fixture, crash func(ingest.Options)) string {
		f.write("a.csv", "k,v 1,a ")
		f.run()
		f.write("b.csv", "k,v 2,b ")
		crash(refresh)
		f.run()
		return f.rows("in", "k,v")
	})
}

func TestOverwrittenBeforeItWasArchived(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	f.write("a.csv", "k,v 1,a ")
	f.runFor(4, plain)
	f.write("a.csv", "k,v 2,b ")
	f.run()
	f.want("k,_deleted", "1,false 2,false")
	f.equal(strings.Join(f.contents("done/*/in/*"), "|"), "k,v 2,b ")
}

func TestStalePlanIsDiscarded(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,v 1,a ")
	f.runFor(2, plain)
	log, err := f.to.Checkpoint(f.Context(), "in__log")
	must(f.T, err)
	_, id, _ := strings.Cut(strings.TrimSuffix(log.Text, `"}`), `"plan":"`)
	_, err = f.to.Reconcile(f.Context(), id)
	must(f.T, err)
	f.run()
	if _, err := f.to.Reconcile(f.Context(), id); !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("the plan %q is still there: %v", id, err)
	}
	f.equal(f.rows("in__log", "seq,status"), "1,interrupted 2,loaded")
}
