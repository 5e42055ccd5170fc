package local_test

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

func TestNumbersAcrossTheFilesOfAFolder(t *testing.T) {
	money := formats.Options{Columns: connector.Columns{{Name: "v", Type: connector.Decimal(10, 2)}}}
	// The second of these files is not among those that are sampled.
	many := func(usual, second string) tree {
		files := tree{}
		for i := range 40 {
			files[fmt.Sprintf("d/%02d.csv", i)] = "k,v\na," + usual + "\n"
		}
		files["d/01.csv"] = "k,v\na," + second + "\n"
		return files
	}
	for name, c := range map[string]struct {
		files     tree
		options   formats.Options
		want, err string
	}{
		"only NaN in one":       {files: tree{"d/a.jsonl": `{"v":NaN}`, "d/b.jsonl": `{"v":9.5}`}, want: "v:float64 = NaN; 9.5"},
		"ambiguous together":    {files: tree{"d/a.csv": "v\n3.000\n", "d/b.csv": "v\n12\n"}, want: "v:string = 3.000; 12"},
		"proven by a third":     {files: tree{"d/a.csv": "v\n3.000\n", "d/b.csv": "v\n12\n", "d/c.csv": "v\n2.5\n"}, want: "v:float64 = 3; 12; 2.5"},
		"declared, ambiguous":   {files: tree{"d/a.csv": "v\n3.000\n", "d/b.csv": "v\n12\n"}, options: money, err: "decimal_mark"},
		"ambiguous, unsampled":  {files: many("12", "3.000"), options: money, err: "decimal_mark"},
		"assumed beside commas": {files: tree{"d/a.csv": "v,w\n1.234,2.5\n", "d/b.csv": "v;w\n12,5;1\n"}, err: "decimal_mark"},
		"one currency":          {files: tree{"d/a.csv": "v\n$1.50\n", "d/b.csv": "v\n($2.00)\n"}, options: money, want: "v:decimal(10,2) = 1.50; -2.00"},
		"two currencies":        {files: many("$1.50", "€2.00"), options: money, err: `d/01.csv: line 2: column "v": "€2.00": is in €`},
	} {
		t.Run(name, func(t *testing.T) {
			f := folderFixture(t, local.Table{Options: c.options}, c.files)
			if c.err == "" {
				f.wantShown(c.want)
				return
			}
			_, err := f.shown(connector.Scan{})
			f.wantKind(err, connector.ErrParse, c.err)
		})
	}
}
