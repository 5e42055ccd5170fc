package raw

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A Fault describes a record that cannot be read. It becomes an error only if the read
// reaches the record.
type Fault struct {
	Span          // of the whole record
	Column string // empty unless one column is at fault
	Field  int    // the position of that column in the file, which orders the faults of one record
	Cell   string // the text to show to the user
	Reason string

	// Fatal is nil for a bad row, which a tolerant read may skip. Otherwise reading cannot
	// continue, and Fatal is the sentinel that the error must match.
	Fatal error

	// InferredType is set if the cell does not fit a type that was inferred and not declared.
	// Reason[HintStart:] is then the part of the reason that describes the cell itself.
	InferredType connector.Type
	HintStart    int
}

// IsFatal reports whether the fault ends even a read that skips bad rows.
func (f Fault) IsFatal() bool { return f.Fatal != nil }

// CodeFence starts and ends a code block in Markdown. It is often left in a file that
// was pasted from a chat or a web page.
const CodeFence = "```"

// CodeFenceAdvice is what an error says about a line that starts with [CodeFence].
const CodeFenceAdvice = "this is a code fence; remove it"

// IsCodeFence reports whether the faulty cell starts with [CodeFence].
func (f Fault) IsCodeFence() bool { return strings.HasPrefix(f.Cell, CodeFence) }

// WithAdvice returns the fault with advice, which may be empty, added to its reason.
func (f Fault) WithAdvice(advice string) Fault {
	if advice != "" {
		f.Reason += "; " + advice
	}
	return f
}

// NamingCodeFence returns the fault unchanged, unless it is a code fence. It then replaces
// the reason, which would complain about something else, such as the number of fields.
func (f Fault) NamingCodeFence() Fault {
	if f.IsCodeFence() {
		f.Reason, f.HintStart = CodeFenceAdvice, 0
	}
	return f
}

// CompareFaults orders faults by their position in the file.
func CompareFaults(x, y Fault) int {
	return cmp.Or(cmp.Compare(x.Start, y.Start), cmp.Compare(x.Field, y.Field))
}

// HasFatalFault reports whether any fault of the block is fatal.
func (b *Block) HasFatalFault() bool { return slices.ContainsFunc(b.Faults, Fault.IsFatal) }

// FirstFault returns the fault that comes first in the file. The block must have one.
func (b *Block) FirstFault() Fault { return slices.MinFunc(b.Faults, CompareFaults) }

// FaultError converts a fault of the block to an error that names the file and the line.
// The error is a [connector.ParseError], unless a limit was exceeded.
func (b *Block) FaultError(file string, f Fault) error {
	line := b.LineOf(f.Span)
	if errors.Is(f.Fatal, connector.ErrLimit) {
		return connector.Errorf(f.Fatal, "%s: line %d: %s", file, line, f.Reason)
	}
	err := &connector.ParseError{File: file, Line: line, Column: f.Column, Cell: f.Cell, Reason: f.Reason}
	if f.HintStart > 0 {
		err.Problem, err.Type, err.Detail = connector.InferredTypeMismatch, f.InferredType, f.Reason[f.HintStart:]
	}
	return err
}
