package csv

import (
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// An outline is the part of a file's shape that decides which lines are rows, and in
// which column each field lands. An edit must not change it.
type outline struct {
	names     []string
	hasHeader bool
	start     int64 // the offset of the header
	skipped   int   // the records above a table that has no header
	spaced    bool
}

func (s shape) outline(src *text.Source) outline {
	o := outline{names: src.Names, hasHeader: s.place.HasHeader, spaced: s.spaced}
	if o.hasHeader {
		o.start = int64(s.records[0].Start)
	} else {
		o.skipped = s.place.Skipped
	}
	return o
}

// isKeptIn reports whether an edited file has the same outline.
func (o outline) isKeptIn(edited formats.Input) (bool, error) {
	s, err := readShape(edited)
	if err != nil {
		return false, err
	}
	src, err := s.source(edited)
	if err != nil {
		return false, err
	}
	found := s.outline(src)
	samePlace := found.hasHeader == o.hasHeader && found.start == o.start && found.skipped == o.skipped
	return samePlace && found.spaced == o.spaced && slices.Equal(found.names, o.names), nil
}
