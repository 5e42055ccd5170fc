package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

func TestInferenceAcrossAllFiles(t *testing.T) {
	f := lake(t, ingest.Load{})
	for i := range 40 {
		f.write(fmt.Sprintf("%02d.csv", i), "k,n,zip,day,late 0,1,10001,03/04/2024, ")
	}
	f.write("01.csv", "k,n,zip,day,late 1,2.5,00501,25/03/2024,true ") // The sample of the files skips it.
	f.run()
	f.want("k,n,zip,day,late", strings.Repeat("0,1.0,10001,2024-04-03, ", 39)+"1,2.5,00501,2024-03-25,true")
	f.wantType("late", connector.Bool)
}

func TestValuesPastTheSample(t *testing.T) {
	f := lake(t, ingest.Load{Options: formats.Options{Sample: 2}})
	f.write("a.csv", `k,late,blank 1,, 2,, `+strings.Repeat("3,, ", 200)+`4.5,7,"" `)
	f.run()
	f.wantType("k", connector.Float64)
	f.wantType("late", connector.Int64)
}

func TestDateFormatsThatDisagree(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,day,n 1,25/03/2024,1.5 ")
	f.write("b.csv", "k,day,n 2,03/26/2024,2.5 ")
	f.run()
	f.write("c.csv", "k,day,n 3,03/27/2024,3.5 ")
	f.run()
	f.write("d.csv", "k,day,n 4,03/04/2024,4.5 ")
	f.write("e.csv", "k;day;n 5;2024-01-01;1.234 ")
	f.wantFiles(f.fails(plain, connector.ErrParse, "2 files failed", "date_format"),
		"a.csv:unchanged:skipped:0 b.csv:unchanged:skipped:0 c.csv:unchanged:skipped:0 d.csv:new:failed:0 e.csv:new:failed:0")
	f.want("k,day", "1,2024-03-25 2,2024-03-26 3,2024-03-27")
}

func TestSchemaChanges(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.History, Key: []string{"k"}}, func(f *fixture) {
		f.write("a.csv", "k,v 1,a 2,a ")
		f.run()
		f.write("b.csv", "w,k 7,2 ")
		f.fails(plain, connector.ErrParse, "in/b.csv", `["w"]`, `["v"]`)
		f.run(ingest.Options{AllowSchemaChanges: true})
		f.write("c.csv", "w,v,k ,a,1 ")
		f.run()
		f.want("k,v,w,_current", "1,a,,true 2,,7,true 2,a,,false")
		f.write("d.csv", "k,v 3,a ")
		f.fails(plain, connector.ErrParse, `["w"]`)
	})
}

func TestMixedFormats(t *testing.T) {
	type row struct {
		K int32
		V string
	}
	f := lake(t, ingest.Load{})
	folder := f.from.(effects.Applier)
	f.write("a.csv", "k,v 1,a ")
	f.write("b.jsonl", `{"v":"b","k":2} `)
	f.write("notes.pdf", "?")
	f.write(".hidden/c.csv", "?")
	f.apply(folder, effects.WriteFile{Path: "in/c.parquet", Rows: connector.FromSlice([]row{{3, "c"}})})
	f.apply(folder, effects.WriteFile{Path: "in/d.xlsx", Rows: connector.FromSlice([]row{{4, "d"}})})
	f.Path = "in"
	if notes := strings.Join(f.run().Notes, "\n"); !strings.Contains(notes, "in/notes.pdf") {
		t.Errorf("the notes are %q", notes)
	}
	for _, name := range []string{"e.parquet", "e.xlsx"} {
		f.apply(folder, effects.WriteFile{Path: "in/" + name, Rows: connector.FromSlice([]struct{ K, V string }{{"05", "e"}})})
		f.fails(ingest.Options{AllowSchemaChanges: true}, connector.ErrParse, name, `"k"`)
		f.remove(name)
	}
	f.want("k,v", "1,a 2,b 3,c 4,d")
}

func TestFields(t *testing.T) {
	f := lake(t, ingest.Load{SnakeCase: true, Fields: []ingest.Field{
		{Name: "Secret", Skip: true},
		{Name: "Zip", Rename: "postcode", Type: connector.String},
		{Name: "Day", Type: connector.Date, DateFormat: "%d/%m/%y", Substitute: map[string]string{"never": ""}},
		{Name: "Qty", Type: connector.Int64, Substitute: map[string]string{"": "0", "a dozen": "12"}},
		{Name: "State", Substitute: map[string]string{"1": "open"}},
	}})
	f.writeRaw("a.csv", "Order ID,Secret,Zip,Day,Qty,State\n1,x,10001,03/04/24,a dozen,1\n2,y,10002,never,,2\n")
	report := f.run()
	f.equal(strings.Join(report.Tables[0].Columns.Names(), " "), "order_id postcode day qty state _file _file_modified _file_date _loaded_at _deleted")
	f.writeRaw("b.csv", "Order ID,Zip,Day,Qty,State\n3,00501,2024-01-02,3,\n")
	f.writeRaw("c.csv", "Order ID,Zip,Day,Qty,State\n4,00501,,lots,\n")
	f.fails(plain, connector.ErrParse, "in/c.csv", "Qty", "lots")
	f.want("order_id,postcode,day,qty,state", "1,10001,2024-04-03,12,open 2,10002,,0,2 3,00501,2024-01-02,3,")

	f.Fields, f.OnlyFields = []ingest.Field{{Name: "Zipp"}}, true
	f.fails(refresh, connector.ErrNotFound, `did you mean "Zip"`)
	f.Fields[0].Name = "Zip"
	f.fails(refresh, connector.ErrExists, `"order_id"`, "--allow-loss")
	f.equal(strings.Join(f.run(lossyRefresh).Tables[0].Columns.Names(), " "), "order_id day qty state _file _file_modified _file_date _loaded_at _deleted zip")
}

func TestColumnsThatCollide(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "a", Rename: "B"}}})
	f.write("a.csv", "a,b 1,2 ")
	f.fails(plain, connector.ErrInvalid, "would both be")
	f.write("a.csv", "a,_file 1,2 ")
	f.fails(plain, connector.ErrInvalid, "tracking column")
}

func TestValidate(t *testing.T) {
	for want, load := range map[string]ingest.Load{
		`"path"`:          {},
		`set "table"`:     {Path: "*.csv"},
		`"upsert"?`:       {Path: "in", Mode: "upsret"},
		`needs a "key"`:   {Path: "in", Mode: ingest.History},
		`takes no "key"`:  {Path: "in", Key: []string{"k"}},
		"needs {{date}}":  {Path: "in", Mode: ingest.Append, Key: []string{"_file_date"}},
		"needs a year":    {Path: "in", DatePattern: "%m%d"},
		"holds the arriv": {Path: "in/*.csv", ArchiveTo: "./in/"},
		"under the root":  {Path: "in", ArchiveTo: "../done"},
		"only read":       {Path: "s3://b/in", ArchiveTo: "done"},
		"tracking column": {Path: "in", Fields: []ingest.Field{{Name: "a", Rename: "_file"}}},
		`or "evolve"`:     {Path: "in", SchemaChanges: "allow"},
	} {
		if err := load.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", load, err, want)
		}
	}
}

func TestKeyPastTheSample(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "secret", Skip: true}}, Options: formats.Options{Sample: 2}})
	f.write("a.jsonl", `{"k":1,"secret":1} `)
	f.run()
	f.write("b.jsonl", strings.Repeat(`{"k":1,"secret":1} `, 20_000)+`{"k":1,"secret":1,"late":1} `)
	f.fails(plain, connector.ErrParse, `"late"`)
}

func TestBadFileDoesNotSetTheColumns(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "k", Type: connector.Int64}}})
	f.write("a.csv", "k,other 1,a x,a ")
	f.write("b.csv", "k,v 2,b ")
	f.wantFiles(f.fails(plain, connector.ErrParse, "in/a.csv"), "a.csv:new:failed:0 b.csv:new:loaded:1")
}

func TestRejectsDoNotHideAType(t *testing.T) {
	f := lake(t, ingest.Load{MaxRejects: 5, Options: formats.Options{Sample: 2}})
	f.write("a.csv", "k,v "+strings.Repeat("1,a ", 200)+"2.5,a ")
	f.wantFiles(f.run(), "a.csv:new:loaded:201")
}

func TestEmptyFiles(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.json", "[ ] ")
	f.write("b.csv", "")
	f.wantFiles(f.run(), "a.json:new:waiting:0 b.csv:new:waiting:0")
	f.write("c.csv", "k 1 ")
	f.wantFiles(f.run(), "a.json:new:loaded:0 b.csv:new:loaded:0 c.csv:new:loaded:1")
	f.write("blank.csv", strings.Repeat("\r\n", 20))
	f.write("utf16.csv", "\xff\xfe")
	f.write("zipped.csv.gz", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	f.run()
	f.want("k", "1")
}

func TestColumnsThatDifferByCase(t *testing.T) {
	f := lake(t, ingest.Load{Fields: []ingest.Field{{Name: "ssn", Skip: true}, {Name: "s", Substitute: map[string]string{"O": "open"}}}})
	f.write("a.csv", "zip,day,ssn,s 10001,25/03/2024,1,O ")
	f.write("b.csv", "ZIP,Day,SSN,S 10002,03/04/2024,2,O ")
	f.run()
	f.write("c.csv", "Zip,DAY,Ssn,S 10003,05/04/2024,3,O ")
	report := f.run(ingest.Options{AllowSchemaChanges: true})
	f.equal(strings.Join(report.Tables[0].Columns.Names()[:4], " "), "zip day s _file")
	f.write("d.csv", "ZIP,day,ssn,s 00501,,4,O ")
	f.fails(plain, connector.ErrParse, "00501")
	f.want("zip,day,s", "10001,2024-03-25,open 10002,2024-04-03,open 10003,2024-04-05,open")
}

func TestAdviceOnATypeThatTheTableHas(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.run()
	f.write("b.csv", "k 2 x ")
	const advice = "int64, which the table has (to change it, declare another in fields and make a full refresh; to widen it in place, set schema_changes to evolve)"
	f.fails(plain, connector.ErrParse, "in/b.csv", advice)
	f.MaxRejects = 1
	f.run()
	if reason := f.rows("in__rejects", "reason"); !strings.Contains(reason, advice) {
		t.Errorf("the reason is %q", reason)
	}
	f.Fields = []ingest.Field{{Name: "k", Type: connector.String}}
	f.run(refresh)
	f.want("k", "1 2 x")
}
