package render

import "github.com/apache/arrow-go/v18/arrow/array"

// listed returns nil unless the elements of arr can be spelled in bulk, and none is
// NULL. It puts all those of a tile in one run, each before a comma. A list is a part
// of that run, so nothing branches on its length.
func listed(arr *array.List) bulk {
	elements, err := JSONColumn(arr.ListValues())
	if err != nil || elements.bulk == nil || !elements.valid.all {
		return nil
	}
	offsets := arr.Offsets()[arr.Data().Offset():]
	var (
		run    []byte
		starts []int // of each element in run, and of the next
		some   [mostRows]span
	)
	return func(t *tile, cells []span, first int, _ wrap) uint64 {
		offsets, base := offsets[first:][:len(cells)+1], len(t.text)
		run, starts = run[:0], append(starts[:0], 0)
		for at, end := int(offsets[0]), int(offsets[len(cells)]); at < end; at += mostRows {
			n := min(mostRows, end-at)
			t.spell(&elements, some[:n], at, firstBits(n))
			run, starts = appendRun(run, starts, some[:n], t.text)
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
