package connector

import (
	"errors"
	"fmt"
	"strings"
)

// Every error matches exactly one of these sentinels with [errors.Is]. The exception is work that
// was interrupted from outside: a canceled context, or a failing disk, network or server, matches none.
// An error from the caller's own callback, such as [Scan.OnBadRow], is passed on and gains no sentinel.
var (
	// ErrNotFound means that there is no such source, file, column or plan.
	ErrNotFound = errors.New("not found")

	// ErrExists means that the destination of an effect is already taken.
	ErrExists = errors.New("already exists")

	// ErrConflict means that another writer changed the target of an effect first.
	ErrConflict = errors.New("conflict")

	// ErrChanged means that the version that was pinned or requested is gone.
	ErrChanged = errors.New("changed")

	// ErrOutsideRoot means that a path leads outside what the connection may access.
	ErrOutsideRoot = errors.New("outside the root")

	// ErrInvalid means that the request or the configuration is wrong.
	ErrInvalid = errors.New("invalid")

	// ErrParse means that a file is malformed. A [ParseError] says where.
	ErrParse = errors.New("cannot parse")

	// ErrLimit means that a limit, such as one of the [Limits], was exceeded.
	ErrLimit = errors.New("limit exceeded")

	// ErrUnsupported means that the request is valid, but that this connector cannot carry it out.
	ErrUnsupported = errors.New("unsupported")
)

// Errorf is like [fmt.Errorf], but the error also matches kind, which must be a sentinel such as
// [ErrNotFound]. The text of kind is not added to the message.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }

// A ParseError says where a file cannot be read. It matches [ErrParse].
type ParseError struct {
	File   string
	Line   int64  // counted from 1; 0 in a format without lines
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
		const maxRunes = 80
		fmt.Fprintf(&b, ": %.*q", maxRunes, e.Cell)
		if len([]rune(e.Cell)) > maxRunes {
			b.WriteString("…")
		}
	}
	return b.String() + ": " + e.Reason
}

// Unwrap returns [ErrParse].
func (e *ParseError) Unwrap() error { return ErrParse }
