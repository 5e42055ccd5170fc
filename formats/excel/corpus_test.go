package excel

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/texttest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func load(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// TestCorpusCells compares every cell of every sheet with what openpyxl finds.
func TestCorpusCells(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Corpus(t, "excel-*/*.xlsx"))
	expected := load(t, "testdata/corpus.txt")
	for _, path := range paths {
		if !strings.Contains(expected, "/"+filepath.Base(path)+"\t") {
			t.Errorf("nothing is expected of %s", path)
		}
	}
	for line := range strings.Lines(expected) {
		want := strings.SplitN(strings.TrimSpace(line), "\t", 4)
		f := file(t, load(t, testenv.Corpus(t, want[0])), `"header_row": 0, "keep_empty_rows": true`)
		f.Options.Sheet, f.Scan.Columns = want[1], []string{connector.LineColumn}
		width, _ := strconv.Atoi(want[2])
		for i := range width {
			f.Options.Columns = append(f.Options.Columns, connector.Column{Name: strconv.Itoa(i), Type: connector.String})
			f.Scan.Columns = append(f.Scan.Columns, strconv.Itoa(i))
		}
		if got, cells := summarize(t, f); got != want[3] {
			t.Errorf("%s %s: got %s, want %s\n%.500s", want[0], want[1], got, want[3], cells)
		}
	}
}

// summarize does what testdata/corpus.py does.
func summarize(t *testing.T, f texttest.File) (summary string, cells []byte) {
	bad, count := []int64{}, 0
	f.Scan.OnBadRow = func(r connector.BadRow) error {
		bad = append(bad, r.Line)
		return nil
	}
	got := f.Read(t)
	if got.Err != nil {
		return got.Err.Error(), nil
	}
	for _, row := range got.Rows {
		line, rest, _ := strings.Cut(row, ",")
		var values []string
		if err := json.Unmarshal([]byte("["+rest+"]"), &values); err != nil {
			t.Fatal(err)
		}
		for i, value := range values {
			if value != "" {
				cells, count = fmt.Appendf(cells, "%s,%d,%s\n", line, i+1, strings.TrimSuffix(value, "T00:00:00")), count+1
			}
		}
	}
	return fmt.Sprintf("%d\t%.6x\t%d", count, sha256.Sum256(cells), bad), cells
}

func TestCorpusLegacy(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Corpus(t, "excel-*/*.xls"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		err := texttest.File{Format: Legacy{}, Text: load(t, path)}.Read(t).Err
		if !errors.Is(err, connector.ErrUnsupported) || !strings.Contains(err.Error(), legacyReason) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
