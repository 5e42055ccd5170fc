package render

import "github.com/apache/arrow-go/v18/arrow/array"

// bulkLists returns the bulk formatter for lists, if their elements have one and none of them is NULL.
// Otherwise it returns nil. The formatter writes all the elements of a tile as one run of text, each followed by
// a comma. Each list is then a slice of that run, so no branch depends on a list's length.
func bulkLists(arr *array.List) bulkFunc {
	elements, err := JSONColumn(arr.ListValues())
	if err != nil || elements.bulk == nil || !elements.valid.all {
		return nil
	}
	offsets := arr.Offsets()[arr.Data().Offset():]
	var (
		run    []byte
		starts []int // the offset in run of each element, and then the length of run
		chunk  [maxTileRows]span
	)
	return func(t *tile, cells []span, first int, _ wrap) uint64 {
		offsets, base := offsets[first:][:len(cells)+1], len(t.text)
		run, starts = run[:0], append(starts[:0], 0)
		for at, end := int(offsets[0]), int(offsets[len(cells)]); at < end; at += maxTileRows {
			n := min(maxTileRows, end-at)
			t.format(&elements, chunk[:n], at, firstBits(n))
			run, starts = appendRun(run, starts, chunk[:n], t.text)
			t.text = t.text[:base]
		}
		t.text = append(t.text, run...)
		for i := range cells {
			start, end := starts[offsets[i]-offsets[0]], starts[offsets[i+1]-offsets[0]]
			cells[i] = spanOf(base+start, max(end-start-len(","), 0), inBrackets)
		}
		return 0
	}
}

// appendRun adds formatted elements to a run, and their ends to starts.
func appendRun(run []byte, starts []int, elements []span, text []byte) ([]byte, []int) {
	for _, s := range elements {
		if s.wrap() == bare {
			run = append(appendShort(run, s.in(text)), ',')
		} else {
			run = append(s.appendTo(run, text), ',')
		}
		starts = append(starts, len(run))
	}
	return run, starts
}
