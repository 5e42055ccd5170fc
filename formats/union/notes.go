package union

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxNotes is the most distinct notes that a noteSet keeps.
const maxNotes = 20

// A noteSet collects the notes of many members, and keeps each text once.
type noteSet struct {
	notes   []note
	omitted int // how many notes came after the set was full
}

type note struct {
	text        string
	firstMember int
	repeats     int // how many more members have the same note
}

func (s *noteSet) add(member int, texts []string) {
	for _, text := range texts {
		i := slices.IndexFunc(s.notes, func(n note) bool { return n.text == text })
		switch {
		case i >= 0:
			s.notes[i].firstMember = min(s.notes[i].firstMember, member)
			s.notes[i].repeats++
		case len(s.notes) < maxNotes:
			s.notes = append(s.notes, note{text: text, firstMember: member})
		default:
			s.omitted++
		}
	}
}

func (s *noteSet) dropWithPrefix(prefix string) {
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return strings.HasPrefix(n.text, prefix) })
}

// format returns the notes in the order of the members, each as "a.csv and 2 more: text".
func (s *noteSet) format(members []Member) (lines []string) {
	slices.SortStableFunc(s.notes, func(a, b note) int { return cmp.Compare(a.firstMember, b.firstMember) })
	for _, n := range s.notes {
		files := members[n.firstMember].Path
		if n.repeats > 0 {
			files += fmt.Sprintf(" and %d more", n.repeats)
		}
		lines = append(lines, files+": "+n.text)
	}
	if s.omitted > 0 {
		lines = append(lines, fmt.Sprintf("further notes on single files that are not shown: %d", s.omitted))
	}
	return lines
}
