package connectortest

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/csv"
)

const textRule = "Rows that are appended from a text file must be parsed in the types of the table's columns, and not converted from their inferred types. " +
	"Use outbox.ConvertRows, or call connector.RequestTypes before reading them."

func testText(s suite) {
	s.runSeeded("NumbersIntoStrings", people, func(f *fixture) {
		f.sources.require(keyless, effects.AppendRows{})
		f.write.fill(keyless, newRow(0, "first", 6))
		input := formats.Input{Name: "rows.csv", File: strings.NewReader("id,name,score\n1,1.10,7\n2,1.1,8\n")}
		table, err := formats.Open(f.Context(), csv.Format{}, input)
		must(f, "opening a CSV file", err)
		rows, err := formats.Read(f.Context(), table, connector.Scan{}, connector.RunOptions{}, connector.Origin{Resource: input.Name})
		must(f, "reading a CSV file", err)
		f.write.do(effects.AppendRows{Table: keyless, Rows: rows})
		wantEqual(f, "the rows that came from a CSV file", f.read.table(keyless), []row{newRow(0, "first", 6), newRow(1, "1.10", 7), newRow(2, "1.1", 8)})
	})
}
