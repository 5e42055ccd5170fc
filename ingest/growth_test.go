package ingest_test

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

// wantLive checks the rows that are not marked as deleted.
func (f *fixture) wantLive(columns, want string) {
	f.Helper()
	var live []string
	for row := range strings.FieldsSeq(f.rows("in", columns+",_deleted")) {
		if values, ok := strings.CutSuffix(row, ",false"); ok {
			live = append(live, values)
		}
	}
	f.equal(strings.Join(live, " "), want)
}

// gzipped compresses lines that are separated by spaces. The comment makes the bytes differ.
func gzipped(lines, comment string) string {
	var compressed strings.Builder
	w := gzip.NewWriter(&compressed)
	w.Comment = comment
	fmt.Fprint(w, strings.ReplaceAll(lines, " ", "\n"))
	w.Close()
	return compressed.String()
}

func (f *fixture) writeZstd(name, lines string) {
	w, err := zstd.NewWriter(nil)
	must(f.T, err)
	f.writeRaw(name, string(w.EncodeAll([]byte(strings.ReplaceAll(lines, " ", "\n")), nil)))
}

func TestGrownFileDeliversOnlyItsNewRows(t *testing.T) {
	everywhere(t, modes["upsert"], func(f *fixture) {
		f.write("a.csv", "k,v 1,old ")
		f.run()
		f.write("b.csv", "k,v 1,new ")
		f.run()
		f.write("a.csv", "k,v 1,old 2,more ")
		f.wantFiles(f.run(), "a.csv:updated:loaded:1 b.csv:unchanged:skipped:0")
		f.want("k,v", "1,new 2,more")
	})
}

func TestMirrorReplacesAllPartsOfAFile(t *testing.T) {
	f := lake(t, modes["mirror"])
	f.write("keep.csv", "k 0 ")
	for _, step := range [][2]string{{"k 1 ", "0 1"}, {"k 1 2 ", "0 1 2"}, {"k 3 ", "0 3"}, {"k 3 4 ", "0 3 4"}} {
		f.write("a.csv", step[0])
		f.run()
		f.want("k", step[1])
	}
	f.remove("a.csv")
	f.run()
	f.want("k,_deleted", "0,false 3,true 4,true")
}

func TestFileThatIsCutAtEveryByte(t *testing.T) {
	t.Parallel()
	const text = "k,v\r\n1,a\r\n20,\"é\n\"\"b\"\r\n3,cd"
	utf16LE := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune("k,v\n1,a\n2,上ਊ\n")) {
		utf16LE += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, test := range map[string]struct {
		load          ingest.Load
		content, want string
	}{
		"append":  {modes["append"], text, "1,a 20,é\n\"b 3,cd"},
		"upsert":  {modes["upsert"], text, "1,a 20,é\n\"b 3,cd"},
		"rejects": {ingest.Load{MaxRejects: 1}, text, "1,a 20,é\n\"b 3,cd"},
		"utf-16":  {modes["append"], utf16LE, "1,a 2,上ਊ"},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, test.load)
			for size := range len(test.content) {
				f.writeRaw("a.csv", test.content[:size])
				if _, err := f.try(); err != nil {
					f.Logf("at %d bytes: %v", size, err)
				}
			}
			f.writeRaw("a.csv", test.content)
			f.run()
			f.want("k,v", test.want)
		})
	}
}

func TestCompleteLastLineIsNotLoadedAgain(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("a.csv", "k,v 1,a")
	f.run()
	f.write("a.csv", "k,v 1,a 2,b")
	f.wantFiles(f.run(), "a.csv:updated:loaded:1")
	f.want("k,v", "1,a 2,b")
}

func TestBadRowsOfAGrowingFileAreReportedOnce(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append, MaxRejects: 1, Fields: []ingest.Field{{Name: "v", Type: connector.Int64}}})
	f.write("a.csv", "k,v 1,1 2,x 3,3 ")
	f.run()
	f.write("a.csv", "k,v 1,1 2,x 3,3 4,y 5,5 ")
	f.wantFiles(f.run(), "a.csv:updated:loaded:1")

	// The rows that were rejected are good now, which must not shift the place to go on from.
	f.NullValues = []string{"x", "y"}
	f.write("a.csv", "k,v 1,1 2,x 3,3 4,y 5,5 6,6 ")
	f.run()
	f.want("k", "1 3 5 6")
	f.equal(f.rows("in__rejects", "line,cell"), "3,x 5,y")
}

func TestCompressionDoesNotChangeAFile(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		want := func(rows string) {
			f.Helper()
			f.run()
			f.wantLive("k", rows)
		}
		f.writeRaw("a.csv.gz", gzipped("k 1 ", ""))
		want("1")
		f.writeRaw("a.csv.gz", gzipped("k 1 ", "again"))
		f.wantFiles(f.run(), "a.csv.gz:unchanged:skipped:0")
		twoMembers := gzipped("k 1 ", "again") + gzipped("2 ", "")
		f.writeRaw("a.csv.gz", twoMembers[:len(twoMembers)-9])
		f.fails(plain, connector.ErrParse, "cut off")
		f.writeRaw("a.csv.gz", twoMembers)
		want("1 2")
		f.writeRaw("a.csv.gz", gzipped("k 1 2 3 ", ""))
		want("1 2 3")
		f.remove("a.csv.gz")
		f.write("a.csv", "k 1 2 3 ")
		want("1 2 3")
		f.remove("a.csv")
		f.writeZstd("a.csv.zst", "k 1 2 3 4 ")
		want("1 2 3 4")
		f.remove("a.csv.zst")
		f.writeRaw("a.1.csv.gz", gzipped("k 1 2 3 4 ", ""))
		want("1 2 3 4")
	})
}

func TestFileThatGrowsAboveItsFooter(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.Options = formats.Options{SkipFooter: 1}
		for _, content := range []string{"k,v 1,a total,1 ", "k,v 1,a 2,b total,2  ", "k,v 1,a 2,b 3,", "k,v 1,a 2,b 3,c total,3"} {
			f.write("a.csv", content)
			f.run()
		}
		f.want("k,v", "1,a 2,b 3,c")
	})
}

func TestJSONArrayThatGrows(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append, MaxRejects: 1, Fields: []ingest.Field{{Name: "k", Type: connector.Int64}}})
	for _, content := range []string{`[{"k":1},{"k":"x"}]`, `[{"k":1},{"k":"x"},{"k":2} ] `, `[{"k":1},{"k":"x"},{"k":2}, {"k":3} ]`} {
		f.write("a.json", content)
		f.run()
	}
	f.want("k", "1 2 3")
	f.equal(f.rows("in__rejects", "cell"), "x")
}

func TestFailedDownloadKeepsTheRows(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("a.csv", "k,v 1,a ")
		f.write("b.csv", "k,v 2,b ")
		f.run()
		for content, words := range map[string]string{
			"":                                    "set allow_empty",
			"k,v\n":                               "set allow_empty",
			"Internal Server Error":               "fetch it again",
			"Bad Gateway\nPlease try again\n":     "fetch it again",
			"<html><body>Not found</body></html>": "HTML",
		} {
			f.writeRaw("a.csv", content)
			for _, opts := range []ingest.Options{plain, {AllowSchemaChanges: true}} {
				if _, err := f.try(opts); err == nil || !strings.Contains(err.Error(), words) {
					f.Errorf("with the content %q the error is %v, want one that has %q", content, err, words)
				}
			}
		}
		f.write("a.csv", "k,v ")
		f.fails(refresh, connector.ErrNotFound, "in/a.csv has no rows")
		f.want("k,v,_deleted", "1,a,false 2,b,false")

		f.AllowEmpty = true
		f.run()
		if f.Mode == ingest.Mirror || f.Mode == ingest.Replace {
			f.want("k", "2")
		}
	})
}

func TestEmptiedFileFailsEverywhere(t *testing.T) {
	everywhere(t, modes["mirror"], func(f *fixture) {
		f.write("a.csv", "k,v 1,a ")
		f.run()
		f.write("a.csv", "")
		f.fails(plain, connector.ErrNotFound, "in/a.csv has no rows", "allow_empty")
		f.want("k,v,_deleted", "1,a,false")
	})
}

func TestFileWithoutTheKeyIsNeverLoaded(t *testing.T) {
	f := lake(t, modes["upsert"])
	f.write("a.csv", "k,v 1,a ")
	f.run()
	f.write("b.csv", "id,v 2,b ")
	f.fails(plain, connector.ErrParse, `lacks the key column "k"`)
}

func TestErrorPageAmongFilesWithoutAHeader(t *testing.T) {
	f := lake(t, ingest.Load{Options: formats.Options{HeaderRow: new(0)}})
	f.write("a.csv", "ann,1 ")
	f.run()
	f.writeRaw("a.csv", "Internal Server Error\n")
	f.fails(ingest.Options{AllowSchemaChanges: true}, connector.ErrParse, "fetch it again")
	f.want("column1", "ann")
}

func TestRotatedLogThatIsHalfCompressed(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("app.csv", "k 1 2 ")
	f.run()
	rotated := gzipped("k 1 2 ", "")
	f.writeRaw("app.1.csv.gz", rotated[:12])
	f.write("app.csv", "k 3 ")
	f.fails(plain, connector.ErrParse, "cut off")
	f.writeRaw("app.1.csv.gz", rotated)
	f.run()
	f.want("k", "1 2 3")
}

func TestRotatedLogMayBeEmpty(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("app.csv", "k 1 2 ")
		f.run()
		f.gzip("app.csv", "app.1.csv.gz")
		f.write("app.csv", "k ")
		f.run()
		f.want("k", "1 2")
	})
}

func TestWriterThatStillHoldsAnArchivedFile(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.ArchiveTo = "done"
		writer, err := os.Create(f.path("a.csv"))
		must(f.T, err)
		defer writer.Close()
		write := func(text string) {
			_, err := writer.WriteString(text)
			must(f.T, err)
		}
		write("k,v\n1,a\n")
		f.run()
		f.wantFiles(f.run(), "")
		write("2,b")
		if f.Mode == ingest.Replace {
			f.fails(plain, connector.ErrInvalid, "has grown since", "full refresh")
			f.run(refresh)
			f.want("k,v", "1,a 2,b")
			return
		}
		f.write("a.csv", "k,v 9,z ")
		f.wantFiles(f.run(), "a.csv:updated:loaded:1 a.csv:new:loaded:1")
		write("c\n")
		f.run()
		f.wantFiles(f.run(), "")
		f.want("k,v,_file", "1,a,in/a.csv 2,bc,in/a.csv 9,z,in/a.csv")

		f.run(refresh)
		write("3,d\n")
		f.wantFiles(f.run(), "a.csv:updated:loaded:1")
		f.want("k,v", "1,a 2,bc 3,d 9,z")

		archived, err := filepath.Glob(filepath.Join(f.root, "done/*/in/a.csv"))
		must(f.T, err)
		must(f.T, os.WriteFile(archived[0], []byte("k,v\n7,something else altogether\n"), 0o666))
		f.fails(plain, connector.ErrInvalid, "was rewritten after it was loaded and archived")
	})
}

func TestSFTPFileRewrittenWithinItsSecond(t *testing.T) {
	t.Parallel()
	for name, clockOffset := range map[string]time.Duration{"clock behind": -time.Hour, "clock ahead": time.Hour} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, ingest.Load{})
			f.readThroughSFTP()
			modified := time.Now().Add(clockOffset)
			for _, k := range []string{"1", "2"} {
				f.write("a.csv", "k "+k+" ")
				f.touch("a.csv", modified)
				f.run()
				f.want("k", k)
			}
			time.Sleep(2 * time.Second)
			f.run()
			before := f.rows("in__log", "seq")
			f.wantFiles(f.run(), "a.csv:unchanged:skipped:0")
			f.equal(f.rows("in__log", "seq"), before)
		})
	}
}
