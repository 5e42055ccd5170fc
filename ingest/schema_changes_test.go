package ingest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

var evolving = ingest.Load{SchemaChanges: ingest.Evolve}

// wantLoggedChanges takes the details of the files that were loaded, each as "file: detail".
func (f *fixture) wantLoggedChanges(want ...string) {
	f.Helper()
	entries, err := ingest.ReadLog(f.Context(), f.to, f.Load, ingest.LogFilter{})
	must(f.T, err)
	var got []string
	for _, e := range entries {
		if strings.Contains(e.Detail, "column ") {
			got = append(got, strings.TrimPrefix(e.File, "in/")+": "+e.Detail)
		}
	}
	f.equal(strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func writeParquet[T any](f *fixture, name string, rows ...T) {
	f.Helper()
	f.apply(f.from.(effects.Applier), effects.WriteFile{Path: "in/" + name, Rows: connector.FromSlice(rows)})
}

func TestIntegersThatBecomeFractions(t *testing.T) {
	everywhere(t, ingest.Load{ArchiveTo: "done"}, func(f *fixture) {
		f.write("1.csv", "k,n 1,3635 ")
		f.run()
		f.write("2.csv", "k,n 2,3635.0 ")
		f.run()
		f.wantType("n", connector.Int64)
		f.write("3.csv", "k,n 3,3635.5 ")
		f.fails(plain, connector.ErrParse, "in/3.csv", "3635.5", "schema_changes")

		f.SchemaChanges = ingest.Evolve
		const change = `column "n" changes from int64 to float64`
		f.equal(ingest.DescribeChange(f.run(ingest.Options{DryRun: true}).Tables[0].Changes[0]), change)
		f.wantType("n", connector.Int64)
		f.wantLoggedChanges()
		f.equal(ingest.DescribeChange(f.run().Tables[0].Changes[0]), change)
		f.want("k,n", "1,3635.0 2,3635.0 3,3635.5")
		f.wantLoggedChanges("3.csv: " + change)
	})
}

func TestWidening(t *testing.T) {
	const large = "9007199254740993"
	for name, c := range map[string]struct {
		before, after string
		wider         connector.Type
		want          string
	}{
		"not needed":           {"1", "2.0", connector.Int64, "1 2"},
		"past the sample":      {"1", strings.Repeat("1 ", 300) + "2.5", connector.Float64, strings.Repeat("1.0 ", 301) + "2.5"},
		"stored large integer": {large, "2.5", connector.Decimal(38, 1), "2.5 " + large + ".0"},
		"new large integer":    {"1", large + " 2.5", connector.Decimal(38, 1), "1.0 2.5 " + large + ".0"},
		"beyond int64":         {"1", "12345678901234567890123", connector.Decimal(38, 0), "1 12345678901234567890123"},
		"longer fraction":      {large + ".5", "0.125", connector.Decimal(38, 3), "0.125 " + large + ".500"},
		"time of day":          {"2020-01-22", "2020-01-23T17:00:00", connector.Datetime.WithDigits(6), "2020-01-22T00:00:00 2020-01-23T17:00:00"},
		"offset": {"2020-01-22", "2020-01-23T17:00:00+01:00 2020-01-24", connector.Timestamp.WithDigits(6),
			"2020-01-22T00:00:00Z 2020-01-23T16:00:00Z 2020-01-24T00:00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, ingest.Load{SchemaChanges: ingest.Evolve, Options: formats.Options{Sample: 2}}, func(f *fixture) {
				f.write("a.csv", "v "+c.before+" ")
				f.run()
				f.write("b.csv", "v "+c.after+" ")
				f.run()
				f.wantType("v", c.wider)
				f.want("v", c.want)
			})
		})
	}
}

func TestWhatEvolveStillRefuses(t *testing.T) {
	f := lake(t, ingest.Load{SchemaChanges: ingest.Evolve, Mode: ingest.Upsert, Key: []string{"k"}})
	f.write("a.csv", "k,n 1,10001 ")
	f.run()
	for content, word := range map[string]string{
		"k,n 2,many ":         "many",
		"k,n 2,00501 ":        "00501",
		"k,n 2.5,1 ":          "2.5", // As a fraction, the key 1.10 would be 1.1.
		"error unavailable ":  "none of the columns",
		"k,n,w 2,2.5,a 3,x,b": `"x"`,
	} {
		f.write("b.csv", content)
		f.fails(plain, connector.ErrParse, "in/b.csv", word)
	}
	f.remove("b.csv")
	f.write("c.csv", "k,n 2,2 ")
	f.equal(strings.Join(f.run().Tables[0].Columns.Names()[:3], " "), "k n _file")
	f.want("k,n", "1,10001 2,2")
	f.wantLoggedChanges()
}

func TestRejectsDoNotHideAFraction(t *testing.T) {
	f := lake(t, ingest.Load{SchemaChanges: ingest.Evolve, MaxRejects: 1, Options: formats.Options{Sample: 2}})
	f.write("a.csv", "k,n 1,1 ")
	f.run()
	f.write("b.csv", "k,n "+strings.Repeat("2,2 ", 200)+"3,#DIV/0! 4,2.5 ")
	f.run()
	f.want("n", "1.0 "+strings.Repeat("2.0 ", 200)+"2.5")
	f.equal(f.rows("in__rejects", "cell"), "#DIV/0!")
}

func TestWideningForFilesWithTypes(t *testing.T) {
	type row struct{ N float64 }
	f := lake(t, ingest.Load{})
	f.write("a.csv", "n 1 ")
	f.run()
	writeParquet(f, "b.parquet", row{2})
	f.run()
	f.wantType("n", connector.Int64)
	writeParquet(f, "c.parquet", row{2.5})
	f.fails(plain, connector.ErrParse, "c.parquet", "schema_changes")
	f.run(ingest.Options{AllowSchemaChanges: true})
	f.want("n", "1.0 2.0 2.5")
}

func TestWideningToADeclaredType(t *testing.T) {
	f := lake(t, evolving)
	f.write("a.csv", "n 1 ")
	f.run()
	f.Fields = []ingest.Field{{Name: "n", Type: connector.Decimal(30, 2)}}
	f.write("b.csv", "n $2.50 ")
	f.run()
	f.wantType("n", connector.Decimal(30, 2))
	f.want("n", "1.00 2.50")
}

func TestEvolvingUpsert(t *testing.T) {
	everywhere(t, ingest.Load{SchemaChanges: ingest.Evolve, Mode: ingest.Upsert, Key: []string{"k"}}, func(f *fixture) {
		f.write("a.csv", "k,old,late 1,a, 2,b, ")
		f.run()
		f.write("b.csv", "k,late 2,5 ")
		f.write("c.csv", "k,new 3,true ")
		f.run()
		f.want("k,old,late,new", "1,a,, 2,,5, 3,,,true")
		f.wantLoggedChanges(`b.csv: column "late" changes from string to int64`, `c.csv: new column "new" of type bool`)
	})
}

func TestWideningAddsNoVersions(t *testing.T) {
	everywhere(t, ingest.Load{SchemaChanges: ingest.Evolve, Mode: ingest.History, Key: []string{"k"}, LatestBy: "at"}, func(f *fixture) {
		f.write("a.csv", "k,n,at 1,5,2020-01-22 2,5,2020-01-22 ")
		f.run()
		f.write("b.csv", "k,n,at,note 1,5.0,2020-01-22, 2,2.5,2020-01-23T17:00:00,new ")
		f.run()
		f.want("k,n,_valid_from,_valid_to",
			"1,5.0,2020-01-22T00:00:00, 2,2.5,2020-01-23T17:00:00, 2,5.0,2020-01-22T00:00:00,2020-01-23T17:00:00")
	})
}

func TestOptionalJSONKeys(t *testing.T) {
	f := lake(t, ingest.Load{Options: formats.Options{Sample: 2}})
	f.write("a.jsonl", `{"k":1} `)
	f.write("b.jsonl", `{"k":2,"note":"x"} `)
	f.write("error.jsonl", `{"message":"busy"} `)
	f.fails(plain, connector.ErrParse, "in/error.jsonl", `"message"`)
	f.remove("error.jsonl")
	f.write("c.jsonl", strings.Repeat(`{"k":3} `, 200)+`{"k":4,"note":"late"} `)
	f.run()
	f.Fields = []ingest.Field{{Name: "note", Type: connector.String}}
	f.write("d.jsonl", `{"k":5} `)
	f.run()
	f.want("k,note", "1, 2,x "+strings.Repeat("3, ", 200)+"4,late 5,")
	f.write("e.csv", "k 6 ")
	f.fails(plain, connector.ErrParse, "in/e.csv", `lacks the table's columns ["note"]`)
}

func TestSeveralNamesForOneColumn(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{
		{Name: "Postcode", Rename: "zip", Type: connector.String}, {Name: "PLZ", Rename: "zip"}, {Name: "Anzahl", Rename: "count"},
	}})
	f.write("a.csv", "Postcode,count 10001,1 ")
	f.write("b.csv", "PLZ,Anzahl 10002,2 ")
	f.run()
	f.write("c.csv", "zip,Anzahl 00501,3.0 ")
	writeParquet(f, "d.parquet", struct{ Zip, Count int64 }{10004, 4})
	f.run()
	f.want("zip,count", "00501,3 10001,1 10002,2 10004,4")
	f.write("e.csv", "PLZ,zip,count 1,2,3 ")
	f.fails(plain, connector.ErrInvalid, "in/e.csv", "would both be")
}

func TestListOfDateFormats(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "day", DateFormat: formats.JoinDateFormats("%m/%d/%y", "%d/%m/%y", "%d.%m.%Y")}}})
	f.write("a.csv", "day 2020-01-22 1/23/20 24/1/20 25.01.2020 2/2/20 ")
	f.run()
	f.want("day", "2020-01-22 2020-01-23 2020-01-24 2020-01-25 2020-02-02")
	f.write("b.csv", "day 1/26/20 2/3/20 ")
	f.fails(plain, connector.ErrParse, "line 3", "2/3/20", "%m/%d/%y and %d/%m/%y")
}

// dailyReports is the configuration in the manual.
const dailyReports = `{
  "path": "in/{{date}}.csv", "date_pattern": "%m-%d-%Y", "table": "in", "mode": "append",
  "schema_changes": "evolve", "snake_case": true, "null_values": ["#DIV/0!"],
  "fields": [
    {"name": "Last Update", "type": "timestamp", "date_format": ["%m/%d/%Y %H:%M", "%m/%d/%y %H:%M"]},
    {"name": "FIPS", "type": "string"},
    {"name": "Lat", "rename": "latitude"},
    {"name": "Long_", "rename": "longitude"},
    {"name": "Incidence_Rate", "rename": "incident_rate"}
  ]
}`

func TestDriftingFeed(t *testing.T) {
	const (
		early = "Province/State,Country/Region,Last Update,Confirmed,Deaths"
		late  = "FIPS,Admin2,Province_State,Country_Region,Last_Update,Lat,Long_,Confirmed,Deaths,Active,Combined_Key"
	)
	days := [][2]string{
		{"01-22-2020", "\uFEFF" + early + "\nAnhui,China,1/22/2020 17:00,1,\n,Japan,1/22/2020 17:00,,\n"},
		{"01-23-2020", early + "\nAnhui,China,1/23/20 17:00,9,1\n"},
		{"02-01-2020", early + "\nHubei,China,2020-02-01T19:43:03,3635.0,2.0\n"},
		{"03-01-2020", early + ",Latitude,Longitude\nHubei,China,2020-03-01T10:13:19,66907,2761,31,112\n"},
		{"03-22-2020", "\uFEFF" + late + "\n36061,New York,New York,US,3/22/20 23:45,40.7672726,-73.97152637,9654,63,0,\"New York, US\"\n"},
		{"03-23-2020", late + "\n01001,Abbeville,South Carolina,US,2020-03-23 23:19:34,34.22333378,-82.46170658,1,0,,\"Abbeville, US\"\n"},
		{"05-29-2020", late + ",Incidence_Rate\n,,,Peru,2020-05-30 02:32:48,-9.19,-75.0152,7,0,7,Peru,#DIV/0!\n,,,Chad,2020-05-30 02:32:48,15.4542,18.7322,8,0,8,Chad,4\n"},
		{"11-09-2020", late + ",Incident_Rate\n,,,Peru,2020-11-10 05:25:31,-9.19,-75.0152,9,1,8,Peru,2797.35\n,,,Chad,2020-11-10 05:25:31,15.4542,18.7322,9,0,9,Chad,#DIV/0!\n"},
	}
	var load ingest.Load
	must(t, json.Unmarshal([]byte(dailyReports), &load))
	for name, dayByDay := range map[string]bool{"day by day": true, "all at once": false} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, load, func(f *fixture) {
				for i, day := range days {
					f.writeRaw(day[0]+".csv", day[1])
					if dayByDay || i == len(days)-1 {
						f.run()
					}
				}
				f.wantType("last_update", connector.Timestamp.WithDigits(6))
				f.want("last_update,country_region,latitude,incident_rate", "2020-01-22T17:00:00Z,China,, 2020-01-22T17:00:00Z,Japan,, "+
					"2020-01-23T17:00:00Z,China,, 2020-02-01T19:43:03Z,China,, 2020-03-01T10:13:19Z,China,31.0, 2020-03-22T23:45:00Z,US,40.7672726, "+
					"2020-03-23T23:19:34Z,US,34.22333378, 2020-05-30T02:32:48Z,Chad,15.4542,4.0 2020-05-30T02:32:48Z,Peru,-9.19, "+
					"2020-11-10T05:25:31Z,Chad,15.4542, 2020-11-10T05:25:31Z,Peru,-9.19,2797.35")
				counts := strings.ReplaceAll(f.rows("in", "confirmed,deaths,fips"), ".0", "") // At once, they are inferred to be floats.
				f.equal(counts, ",, 1,, 1,0,01001 3635,2, 66907,2761, 7,0, 8,0, 9,0, 9,1, 9,1, 9654,63,36061")
			})
		})
	}
}

func TestFilesThatFailForOneReason(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "n 1 ")
	f.run()
	for i := range 20 {
		f.write(fmt.Sprintf("b%02d.csv", i), fmt.Sprintf("n %s%d.5 ", strings.Repeat("1 ", i), i))
	}
	report, err := f.try()
	if text := fmt.Sprint(err); len(report.Failures()) != 1 || strings.Count(text, "schema_changes") != 1 ||
		!strings.HasPrefix(text, "20 files failed for the same reason (in/b00.csv, in/b01.csv, in/b02.csv, in/b03.csv, in/b04.csv and 15 more)") {
		t.Fatalf("got the error %v", err)
	}
	f.write("c.csv", "n,other 1,2 ")
	failures := f.fails(plain, connector.ErrParse, "21 files failed, for 2 reasons").Failures()
	f.equal(strings.Join(failures[1].Files, " "), "in/c.csv")
}
