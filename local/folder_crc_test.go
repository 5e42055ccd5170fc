package local_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

func TestHadoopChecksumsGoWithTheContentOfTheirMember(t *testing.T) {
	files := tree{"d/._SUCCESS.crc": "", "d/_SUCCESS": "", "d/name=n1/.part-00001.csv.crc": "of a file that is gone"}
	for folder, content := range (tree{"d/name=a/": "id\n5\n6\n", "d/name=b/": "id\n7\n", "d/name=c/": "id\n8\n"}) {
		files[folder+"x.csv"], files[folder+".x.csv.crc"] = content, "crc"
	}
	f := folderFixture(t, local.Table{}, files)
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.In("id", 5, 7)})
	f.carryOut(effects.AppendRows{Table: "t", Rows: numberedRows(1)})
	f.wantNames("._SUCCESS.crc", "_SUCCESS", "name=a/x.csv", "name=c/.x.csv.crc", "name=c/x.csv", "name=n1/part-00001.csv")
	f.storeRows("t", numberedRows(1))
	f.wantNames("._SUCCESS.crc", "_SUCCESS", "name=n1/part-00001.csv")
}

func TestHadoopChecksumsGoWithTheContentOfASingleFile(t *testing.T) {
	const sums = "crc\x00sums"
	files := tree{"d/from": "", "d/.orphan.crc": sums}
	for _, name := range []string{"x.csv", "put", "moved", "own", "both", "raced", "kept.csv"} {
		files["d/"+name], files["d/."+name+".crc"] = "id\n1\n2\n", sums
	}
	files["d/.own.crc"] = "not Hadoop's"
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"x": {Path: "d/x.csv"}, "kept": {Path: "d/kept.csv"}}}, files)
	write := func(name string) effects.Effect {
		return effects.WriteFile{Path: "d/" + name, Content: strings.NewReader("new"), Overwrite: true}
	}
	plan := must(f.Preview(t.Context(),
		effects.DeleteRows{Table: "x", Where: connector.Eq("id", 1)}, effects.DeleteRows{Table: "kept", Where: connector.Eq("id", 9)},
		effects.Move{Path: "d/from", Destination: "d/moved", Overwrite: true},
		write("put"), write("orphan"), write("own"), write("both"), write(".both.crc"), write("raced"),
	))
	f.Write(localtest.Files{"d/raced": "another's"})
	if _, err := f.Apply(t.Context(), plan); !errors.Is(err, connector.ErrConflict) {
		t.Fatal(err)
	}
	f.WantFiles("d/.*", localtest.Files{"d/.own.crc": "not Hadoop's", "d/.both.crc": "new", "d/.raced.crc": sums, "d/.kept.csv.crc": sums})
}
