package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestSparseKeysComeInBatchesOfBoundedSize(t *testing.T) {
	const rows, keys = 6000, 500
	var dense strings.Builder
	for key := range keys {
		fmt.Fprintf(&dense, `,"k%d":1`, key)
	}
	objects := make([]string, rows)
	for id := range objects {
		objects[id] = fmt.Sprintf(`{"id":%d,"k%d":1,"text":"} {","list":[{},{}]}`, id, id%keys)
	}
	lines := strings.Join(objects, "\n")
	for name, content := range map[string]string{
		"lines":             lines,
		"one line":          strings.Join(objects, ""),
		"array":             "[" + strings.Join(objects, ",") + "]",
		"indented array":    "[\n  " + strings.Join(objects, ",\n  ") + "\n]\n",
		"first row is full": strings.Replace(lines, `,"k0":1`, dense.String(), 1),
	} {
		t.Run(name, func(t *testing.T) {
			file := texttest.File{Format: Format{}, Text: content}
			file.CheckBatchSizes(t, rows)
			edited, _, err := file.Rewrite(t, texttest.Edit{IDs: []int64{rows - 2}, Set: `{"id":-1}`})
			if want := strings.Replace(content, fmt.Sprintf(`"id":%d,`, rows-2), `"id":-1,`, 1); err != nil || edited != want {
				t.Errorf("a rewrite changed more than one value (%v)", err)
			}
		})
	}
}
