package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

func TestAKeyIsNeverAFloatByInference(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Upsert, Key: []string{"code"}})
	f.write("a.csv", "code,n 1.1,a 1.10,b 1.2,c ")
	f.run()
	f.write("b.csv", "code,n 1.20,d 1.2,e ")
	f.run()
	f.wantType("code", connector.String)
	f.want("code,n", "1.1,a 1.10,b 1.2,e 1.20,d")
}

func TestAKeyMayBeDeclaredAFloat(t *testing.T) {
	declared := formats.Options{Columns: connector.Columns{{Name: "code", Type: connector.Float64}}}
	f := lake(t, ingest.Load{Mode: ingest.Upsert, Key: []string{"code"}, Options: declared})
	f.write("a.csv", "code,n 1.1,a 1.10,b ")
	f.run()
	f.want("code,n", "1.1,b")
}
