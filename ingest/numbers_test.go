package ingest_test

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

func TestALoadNeverMixesDecimalMarks(t *testing.T) {
	for name, c := range map[string]struct{ first, second, kept string }{
		"assumed point, then commas":        {"k,v a,1.234 ", `k,v b,"12,5" `, "a,1.234"},
		"assumed point, then semicolons":    {"k,v a,1.234 ", "k;v b;12,5 ", "a,1.234"},
		"point, then semicolons":            {"k,v a,1.5 ", "k;v b;12,5 ", "a,1.5"},
		"commas, then points":               {"k;v a;1,5 ", "k,v b,2.5 ", "a,1.5"},
		"whole numbers, then padded points": {"k,v a,12 ", "k,v b,3.000 ", "a,12"},
		"padded points, then whole numbers": {"k,v a,1.080 ", "k,v b,12 ", "a,1.08"},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, ingest.Load{})
			f.write("a.csv", c.first)
			f.run()
			f.write("b.csv", c.second)
			f.fails(plain, connector.ErrParse, "b.csv", "decimal_mark")
			f.want("k,v", c.kept)
		})
	}
}

func TestTwoDecimalMarksInOneRun(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,v a,1.5 ")
	f.write("b.csv", `k,v b,"12,5" `)
	f.fails(plain, connector.ErrParse, "b.csv", "decimal_mark")
	f.want("k,v", "a,1.5")

	f.DecimalMark = formats.ByColumn{"v": ","}
	f.run()
	f.want("k,v", "a,1.5 b,12.5")
}

func TestALaterFileOfTheRunProvesTheDecimalMark(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,v a,-1.080 b,-12 ")
	f.write("b.csv", "k,v c,1.234 ")
	f.write("c.csv", `k,v d,"12,5" `)
	f.run()
	f.want("k,v", "a,-1080.0 b,-12.0 c,1234.0 d,12.5")
}

func TestAnAssumedPointIsCorrectedByAFullRefresh(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,v a,1.234 ")
	f.run()
	f.write("b.csv", `k,v b,"12,5" `)
	f.DecimalMark = formats.ByColumn{"*": ","}
	f.fails(plain, connector.ErrParse, "full refresh")
	f.run(refresh)
	f.want("k,v", "a,1234.0 b,12.5")
}

func TestAnAssumedPointOutsideTheSampleOfFilesIsRemembered(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "v", Type: connector.Float64}}})
	for i := range 40 {
		f.write(fmt.Sprintf("%02d.csv", i), fmt.Sprintf("k,v a,%d ", i))
	}
	f.write("01.csv", "k,v a,1.234 ")
	f.run()
	f.write("b.csv", `k,v b,"12,5" `)
	f.fails(plain, connector.ErrParse, "b.csv", "decimal commas")
}

func TestALoadKeepsOneCurrency(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "v", Type: connector.Decimal(10, 2)}}})
	f.write("a.csv", `k,v a,"$1,234.56" b,(5.00) `)
	f.run()
	f.write("b.csv", "k,v c,€7.00 ")
	f.write("c.csv", "k,v d,$8.00- ")
	f.fails(plain, connector.ErrParse, "b.csv", "one currency")
	f.want("k,v", "a,1234.56 b,-5.00 d,-8.00")
}
