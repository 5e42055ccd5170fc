package ingest_test

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

const beyondFloat = "9007199254740993"

func TestOrderOfNumbersDoesNotDecideTheirType(t *testing.T) {
	for _, order := range [][]string{{"5", "2.5", beyondFloat}, {"2.5", beyondFloat, "5"}, {beyondFloat, "5", "2.5"}} {
		for _, oneByOne := range []bool{true, false} {
			t.Run(fmt.Sprint(order, oneByOne), func(t *testing.T) {
				f := lake(t, evolving)
				for i, number := range order {
					if f.write(fmt.Sprint(i, ".csv"), "v "+number+" "); oneByOne {
						f.run()
					}
				}
				for _, opts := range []ingest.Options{plain, refresh} {
					f.run(opts)
					f.wantType("v", connector.Decimal(38, 1))
					f.want("v", "2.5 5.0 "+beyondFloat+".0")
				}
			})
		}
	}
}

func TestFloatsBecomeTheDecimalsThatTheirFilesHad(t *testing.T) {
	everywhere(t, evolving, func(f *fixture) {
		f.write("a.csv", "v 0.1 0.30000000000000004 -1234567.891 1e-7 1e20 ")
		f.run()
		f.wantType("v", connector.Float64)
		f.write("b.csv", "v "+beyondFloat+" 0.7 ")
		f.run()
		f.wantType("v", connector.Decimal(38, 17))
		f.want("v", "-1234567.89100000000000000 0.00000010000000000 0.10000000000000000 0.30000000000000004 0.70000000000000000 "+
			"100000000000000000000.00000000000000000 "+beyondFloat+".00000000000000000")
	})
}

func TestFloatsThatNoDecimalHolds(t *testing.T) {
	for _, stored := range []string{"NaN", "1e300", "1e-30"} {
		t.Run(stored, func(t *testing.T) {
			f := lake(t, evolving)
			f.write("a.csv", "v 2.5 "+stored+" ")
			f.run()
			f.write("b.csv", "v "+beyondFloat+" ")
			f.fails(plain, connector.ErrParse, beyondFloat, "declare another in fields and make a full refresh")
			f.wantType("v", connector.Float64)
		})
	}
}
