// Package ltsv is a file format from outside Berth: labelled tab-separated values, in
// which a line is "host:example.com<TAB>status:200".
package ltsv

import (
	"cmp"
	"errors"
	"strings"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/lines"
)

func init() {
	formats.Register(lines.Define("ltsv", ".ltsv", []string{"label_end"}, func(options map[string]string) (lines.Syntax, error) {
		return syntax{labelEnd: cmp.Or(options["label_end"], ":")}, nil
	}))
}

type syntax struct{ labelEnd string }

// Columns takes the labels of the first line, which is a row like any other.
func (s syntax) Columns(firstLine string) (names []string, isHeader bool, _ error) {
	for pair := range strings.SplitSeq(firstLine, "\t") {
		label, _, _ := strings.Cut(pair, s.labelEnd)
		names = append(names, label)
	}
	return names, false, nil
}

func (s syntax) Split(names []string, line string) ([]string, error) {
	cells := strings.Split(line, "\t")
	for i := range min(len(cells), len(names)) {
		var hasLabel bool
		if cells[i], hasLabel = strings.CutPrefix(cells[i], names[i]+s.labelEnd); !hasLabel {
			return nil, errors.New("its labels are not those of the first line")
		}
	}
	return cells, nil
}

func (syntax) Header([]string) string { return "" }

func (s syntax) Join(names, cells []string) string {
	pairs := make([]string, len(cells))
	for i, cell := range cells {
		pairs[i] = names[i] + s.labelEnd + cell
	}
	return strings.Join(pairs, "\t")
}
