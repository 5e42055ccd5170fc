package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

var allowSchemaChanges = ingest.Options{AllowSchemaChanges: true}

func TestRefreshAcceptsTheRejectsOfAFileThatGrew(t *testing.T) {
	f := lake(t, ingest.Load{MaxRejects: 1, Fields: []ingest.Field{{Name: "k", Type: connector.Int64}}})
	for _, content := range []string{"k 1 x ", "k 1 x 2 y "} {
		f.write("a.csv", content)
		f.run()
	}
	f.run(refresh)
	f.touch("a.csv", dayOf(0))
	f.run(refresh)
	f.write("a.csv", "k 1 x 2 y 3 z ")
	f.run(refresh)
	f.want("k", "1 2 3")
	f.write("a.csv", "k 4 x y ")
	f.fails(refresh, connector.ErrParse, "more than 1 rows")
}

func TestSchemaChangesThatWereAcceptedStayAccepted(t *testing.T) {
	for name, load := range map[string]ingest.Load{"mirror": {}, "replace": {Mode: ingest.Replace}, "archived": {ArchiveTo: "done"}} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, load)
			f.write("a.csv", "k,old,at 1,x,2020-01-22 ")
			f.run()
			f.write("b.csv", "k,new,at 2,y,2020-01-23T17:00:00Z ")
			f.run(allowSchemaChanges)
			f.write("c.csv", "k,old,new,at 3,x,y, ")
			for _, opts := range []ingest.Options{plain, refresh, refresh} {
				f.run(opts)
				f.want("k,old,new,at", "1,x,,2020-01-22T00:00:00Z 2,,y,2020-01-23T17:00:00Z 3,x,y,")
			}
			f.write("d.csv", "k,old,new,at,more 4,x,y,,z ")
			f.fails(refresh, connector.ErrParse, "in/d.csv", `["more"]`)
			f.write("d.csv", "k,old,at 4,x, ")
			f.fails(refresh, connector.ErrParse, "in/d.csv", `["new"]`)
		})
	}
}
