package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

const (
	dayFirstInStruct   = `{"id":1,"s":{"d":"25/03/2024"}}`
	monthFirstInStruct = `{"id":2,"s":{"d":"03/25/2024"}} {"id":3,"s":{"d":"03/04/2024"}}`
)

func TestLoadKeepsTheStringsOfAStructAsWritten(t *testing.T) {
	whereStructsAreKept(t, ingest.Load{Mode: ingest.Append}, func(f *fixture) {
		f.write("a.jsonl", dayFirstInStruct)
		f.run()
		f.write("b.jsonl", monthFirstInStruct)
		f.run()
		f.want("id,s", `1,{"d":"25/03/2024"} 2,{"d":"03/25/2024"} 3,{"d":"03/04/2024"}`)
	})
}

func TestLoadRefusesAnotherDateFormatInAnInferredStruct(t *testing.T) {
	whereStructsAreKept(t, ingest.Load{Mode: ingest.Append}, func(f *fixture) {
		f.write("a.jsonl", `{"id":1,"s":{"d":"2024-03-25"}}`)
		f.run()
		f.write("b.jsonl", monthFirstInStruct)
		f.fails(plain, connector.ErrParse, "b.jsonl", "03/25/2024")
	})
}

func TestLoadKeepsTheDateFormatOfADeclaredStruct(t *testing.T) {
	columns := connector.Columns{{Name: "s", Type: connector.Struct(connector.Column{Name: "d", Type: connector.Date})}}
	whereStructsAreKept(t, ingest.Load{Mode: ingest.Append, Options: formats.Options{Columns: columns}}, func(f *fixture) {
		f.write("a.jsonl", dayFirstInStruct)
		f.run()
		f.write("b.jsonl", monthFirstInStruct)
		f.fails(plain, connector.ErrParse, "b.jsonl", "03/25/2024")
		f.want("id,s", `1,{"d":"2024-03-25"}`)
	})
}
