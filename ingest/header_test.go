package ingest_test

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func TestTheFirstRowOfAFileWithoutAHeaderIsLoaded(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "1,Ann,NULL,2024-03-25 2,Bo,12.50,2024-03-26 3,Cy,7.00,2024-03-27 ")
	f.wantFiles(f.run(), "a.csv:new:loaded:3")
	f.write("b.csv", `4,Di,\N,2024-03-28 `)
	f.run()
	f.want("column1,column2", "1,Ann 2,Bo 3,Cy 4,Di")
}

func TestEarlierFilesShowWhetherALoadHasHeaders(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "Ann,5 Bo,7 ")
	f.run()
	f.write("b.csv", "Cy, Di, ")
	f.run()
	f.want("column1,column2", "Ann,5 Bo,7 Cy, Di,")

	f = newSerialFixture(t, "iceberg", ingest.Load{})
	f.write("a.csv", "Region,2024-01-31 North,10 ")
	f.write("b.csv", "Region,2024-01-31 South,7 ")
	f.run()
	f.write("c.csv", "Region,2024-01-31 ")
	f.run()
	f.want("Region", "North South")
}

func TestRowsBelowManyBlankLinesAreLoadedBeforeTheFileIsArchived(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	f.writeRaw("a.csv", strings.Repeat("\n", 100)+"k,v\n1,a\n2,b\n")
	f.run()
	f.want("k,v", "1,a 2,b")
}

func TestALoadDeclaresAFieldByItsPlace(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "column3", Type: connector.String}}})
	f.HeaderRow = new(0)
	f.write("a.csv", "1,10,100 2,20,200 ")
	f.run()
	f.want("column1,column3", "1,100 2,200")
}
