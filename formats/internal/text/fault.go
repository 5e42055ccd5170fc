package text

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A Fault is a record that cannot be read.
type Fault struct {
	Span
	Column string
	Cell   string
	Reason string
	Kind   error // nil for a bad row, after which reading could go on; else a sentinel

	field int

	inferredType connector.Type // see [explanation]
	hintStart    int
}

// compareFaults orders faults as they stand in the file.
func compareFaults(x, y Fault) int { return cmp.Or(cmp.Compare(x.Start, y.Start), x.field-y.field) }

func (b *Block) hasFatal() bool {
	return slices.ContainsFunc(b.Faults, func(f Fault) bool { return f.Kind != nil })
}

func (b *Block) firstFault() Fault {
	return slices.MinFunc(b.Faults, compareFaults)
}

// rowsBefore counts the rows that end by offset.
func (b *Block) rowsBefore(offset uint32) int {
	return sort.Search(len(b.Rows), func(i int) bool { return b.Rows[i].End > offset })
}

// keepBefore forgets the records from offset on.
func (b *Block) keepBefore(offset uint32) {
	later := func(f Fault) bool { return f.Start >= offset }
	b.Rows = b.Rows[:b.rowsBefore(offset)]
	b.Faults, b.Strays = slices.DeleteFunc(b.Faults, later), slices.DeleteFunc(b.Strays, later)
}

// ErrorOf returns the error for a fault that ends the read. If the record is a
// footer, a second header or the start of another table, the error says so.
func (s *Source) ErrorOf(b *Block, f Fault) error {
	if f.Kind == nil && !s.JSON {
		return s.errorWithAdvice(b, f, s.adviceOn(b, f))
	}
	return s.badRowError(b, f)
}

// badRowError is [Source.ErrorOf] without a look at the other records, which would
// cost too much for each of many bad rows.
func (s *Source) badRowError(b *Block, f Fault) error {
	switch {
	case strings.HasPrefix(f.Cell, "```"):
		f.Reason, f.hintStart = "this is a code fence; remove it", 0
	case f.Kind == nil && !s.JSON:
		return s.errorWithAdvice(b, f, describeBadRecord(b.Text[f.Start:f.End]))
	}
	return s.errorWithAdvice(b, f, "")
}

func (s *Source) errorWithAdvice(b *Block, f Fault, advice string) error {
	line := b.lineOf(f.Span)
	if errors.Is(f.Kind, connector.ErrLimit) {
		return connector.Errorf(f.Kind, "%s: line %d: %s", s.Name, line, f.Reason)
	}
	if advice != "" {
		f.Reason += "; " + advice
	}
	err := &connector.ParseError{File: s.Name, Line: line, Column: f.Column, Cell: f.Cell, Reason: f.Reason}
	if f.hintStart > 0 {
		err.Problem, err.Type, err.Detail = connector.InferredTypeMismatch, f.inferredType, f.Reason[f.hintStart:]
	}
	return err
}
