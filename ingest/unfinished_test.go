package ingest_test

import (
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// The line "cy,123" is caught as "cy,1", which is the key of another row.
func TestCutKeyGivesBackTheRowThatItDisplaced(t *testing.T) {
	stories := map[string]func(*fixture){
		"after the other row": func(f *fixture) {
			f.write("a.csv", "v,k ann,1 ")
			f.run()
			f.remove("a.csv")
			f.write("b.csv", "v,k cy,1")
		},
		"with the other row": func(f *fixture) {
			f.write("a.csv", "v,k ann,1 ")
			f.write("b.csv", "v,k cy,1")
		},
		"before the other row": func(f *fixture) {
			f.write("b.csv", "v,k cy,1")
			f.run()
			f.write("a.csv", "v,k ann,1 ")
		},
	}
	for _, mode := range []string{"unseen", "upsert", "history"} {
		for name, begin := range stories {
			t.Run(mode+"/"+name, func(t *testing.T) {
				everywhere(t, modes[mode], func(f *fixture) {
					begin(f)
					f.run()
					f.write("b.csv", "v,k cy,123 ")
					f.run()
					f.want("k,v", "1,ann 123,cy")
				})
			})
		}
	}
}

func TestCutKeyThatDisplacedARowOfItsOwnFile(t *testing.T) {
	for _, mode := range []string{"unseen", "upsert", "history"} {
		t.Run(mode, func(t *testing.T) {
			f := lake(t, modes[mode])
			for _, content := range []string{"v,k ann,1 bo,12 cy,1", "v,k ann,1 bo,12 cy,12", "v,k ann,1 bo,12 cy,123 "} {
				f.write("a.csv", content)
				f.run()
			}
			f.want("k,v", "1,ann 12,bo 123,cy")
		})
	}
}

func TestLineThatIsFinishedAfterTheUndoLogHasForgottenIt(t *testing.T) {
	f := lake(t, byK)
	onDay := func(day int) ingest.Options { return ingest.Options{Now: func() time.Time { return dayOf(day) }} }
	f.write("a.csv", "v,k ann,1 cy,1")
	f.run(onDay(0))
	f.write("b.csv", "v,k bo,2 ")
	f.run(onDay(31))
	f.write("a.csv", "v,k ann,1 cy,123 ")
	f.fails(onDay(32), connector.ErrInvalid, "in/a.csv", "cut short", "full refresh")
	f.run(refresh)
	f.want("k,v", "1,ann 123,cy 2,bo")
}
