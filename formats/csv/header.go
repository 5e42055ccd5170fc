package csv

import (
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// A detectedHeader has the results of detection that decide which lines are rows, and which column
// each field belongs to. An edit of the file must not change them.
type detectedHeader struct {
	names   []string
	exists  bool
	offset  int64 // of the header, if it exists
	skipped int   // the number of records above the table, if there is no header
	spaced  bool
}

func headerOf(t tableStart, src *text.Source) detectedHeader {
	h := detectedHeader{names: src.Names, exists: t.placement.HasHeader, spaced: t.spaced}
	if h.exists {
		h.offset = int64(t.records[0].Start)
	} else {
		h.skipped = t.placement.Skipped
	}
	return h
}

// isSameIn reports whether detection gives the same results for an edited copy of the file.
func (h detectedHeader) isSameIn(edited formats.Input) (bool, error) {
	start, err := readTableStart(edited)
	if err != nil {
		return false, err
	}
	src, err := newSource(edited, start)
	if err != nil {
		return false, err
	}
	other := headerOf(start, src)
	samePosition := other.exists == h.exists && other.offset == h.offset && other.skipped == h.skipped
	return samePosition && other.spaced == h.spaced && slices.Equal(other.names, h.names), nil
}
