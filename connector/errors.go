package connector

import (
	"errors"
	"fmt"
	"strings"
)

// An error matches exactly one of these with [errors.Is], unless the work was cut
// off: a done context, or a failure of a disk, a network or a server, matches none.
var (
	ErrNotFound    = errors.New("not found")        // no such source, file, column or plan
	ErrExists      = errors.New("already exists")   // the destination is taken
	ErrConflict    = errors.New("conflict")         // another writer came before an effect
	ErrChanged     = errors.New("changed")          // the version being read is gone
	ErrOutsideRoot = errors.New("outside the root") // a path leaves what the connection may touch
	ErrInvalid     = errors.New("invalid")          // the request or the configuration is wrong
	ErrParse       = errors.New("cannot parse")     // the file is wrong; see [ParseError]
	ErrLimit       = errors.New("limit exceeded")   // see [Limits]
	ErrUnsupported = errors.New("unsupported")      // well formed, but beyond this connector
)

// Errorf formats an error that matches kind, one of the sentinels above. The
// text of kind is not part of the message.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }

// A ParseError says where a file cannot be read. It matches [ErrParse].
type ParseError struct {
	File   string
	Line   int64  // from 1; 0 in a format without lines
	Column string // the column's name, if one is at fault
	Cell   string // the text at fault, if any
	Reason string // what is wrong, and the option that would fix it

	// Problem classifies the error for a program. Reason is for people, and its wording may change.
	Problem ParseProblem

	// Type is the column's type. It is set for [InferredTypeMismatch].
	Type Type

	// Detail is the end of Reason, without the words that state the Problem. It lets a caller
	// that knows more about the cause write a Reason of its own. It is set for
	// [MissingColumn] and [InferredTypeMismatch].
	Detail string
}

// A ParseProblem is a cause of a [ParseError] that a caller may want to handle.
type ParseProblem uint8

// The values of [ParseError.Problem].
const (
	// OtherProblem is any cause that has no constant of its own.
	OtherProblem ParseProblem = iota

	// EmptyFile means that a text file has neither a header nor a row.
	EmptyFile

	// MissingColumn means that a text file lacks a declared column.
	MissingColumn

	// InferredTypeMismatch means that a cell does not fit the type that was inferred for its column.
	InferredTypeMismatch

	// AmbiguousDate means that a column's dates can be read in more than one way, as 01/02/2024 can.
	AmbiguousDate
)

func (e *ParseError) Error() string {
	var b strings.Builder
	b.WriteString(e.File)
	if e.Line > 0 {
		fmt.Fprintf(&b, ": line %d", e.Line)
	}
	if e.Column != "" {
		fmt.Fprintf(&b, ": column %q", e.Column)
	}
	if e.Cell != "" {
		const shown = 80
		fmt.Fprintf(&b, ": %.*q", shown, e.Cell)
		if len([]rune(e.Cell)) > shown {
			b.WriteString("…")
		}
	}
	return b.String() + ": " + e.Reason
}

// Unwrap returns [ErrParse].
func (e *ParseError) Unwrap() error { return ErrParse }
