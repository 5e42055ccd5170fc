package effects

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// Validate checks the rules that an effect must follow whatever its destination, such as
// that a [DeleteRows] has either Keys or Where. It reads no rows and no content.
//
// A connector calls it at Preview, once it knows that it supports the kind of effect. An
// effect that this package does not define always passes.
//
// The error matches connector.ErrInvalid, or connector.ErrLimit for a checkpoint that is too
// large. If a reader of rows has already failed, Validate returns that reader's error.
func Validate(effect Effect) error {
	if e, ok := effect.(interface{ validate() error }); ok {
		return e.validate()
	}
	return nil
}

func (e StoreRows) validate() error       { return checkUnread(e.Rows) }
func (e CreateTable) validate() error     { return checkUnread(e.Rows) }
func (e AppendRows) validate() error      { return checkUnread(e.Rows) }
func (e UpsertRows) validate() error      { return checkUnread(e.Rows) }
func (e ExpireSnapshots) validate() error { return checkKeep(e.Keep) }
func (e MaintainTable) validate() error   { return checkKeep(e.Keep) }

func (e DeleteRows) validate() error {
	switch {
	case (e.Keys == nil) == (e.Where == nil):
		return invalidf("give either Keys or Where, and not both")
	case e.Keys != nil:
		return checkUnread(e.Keys)
	case looksUnfinished(e.Where):
		return invalidf("the filter is empty or has a nil term; to delete every row, store none")
	}
	return nil
}

func (e ReplaceRows) validate() error {
	switch {
	case e.All && e.Where != nil:
		return invalidf("give All or Where, and not both")
	case len(e.Checkpoint) > MaxCheckpoint:
		return connector.Errorf(connector.ErrLimit, "the checkpoint has %d bytes, and may have %d", len(e.Checkpoint), MaxCheckpoint)
	case e.Where != nil && looksUnfinished(e.Where):
		return invalidf("the filter is empty or has a nil term; to replace every row, set All")
	case len(e.Key) > 0 && len(e.Match) > 0:
		return invalidf("give Key or Match, and not both")
	case e.All && len(e.Edits) > 0:
		return invalidf("All replaces every row, which leaves none for Edits")
	}
	for _, edit := range e.Edits {
		if err := edit.validate(); err != nil {
			return err
		}
	}
	if e.Rows == nil {
		return nil
	}
	if err := checkHasColumns(e.Rows, slices.Concat(e.Key, e.Match)); err != nil {
		return err
	}
	return checkUnread(e.Rows)
}

func (e RowEdit) validate() error {
	if e.Rows == nil || len(e.Match) == 0 {
		return invalidf("an edit needs rows, and the columns by which they match those of the table")
	}
	if err := checkHasColumns(e.Rows, e.Match); err != nil {
		return err
	}
	setsColumns := e.Rows.Schema().NumFields() > len(e.Match)
	if setsColumns == e.Delete {
		return invalidf("an edit must either delete rows or have columns to set, and not both")
	}
	return checkUnread(e.Rows)
}

func (e WriteFile) validate() error {
	sources := 0
	for _, given := range []bool{e.Content != nil, e.Ref != connector.ContentRef{}, e.Rows != nil} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return invalidf("give exactly one of Content, Ref and Rows")
	case e.Rows != nil:
		return checkUnread(e.Rows)
	case e.Format != "":
		return invalidf("a Format goes only with Rows")
	}
	return nil
}

// CheckRef fails with connector.ErrInvalid if Ref names a file of another connection than
// the given one. It complements [Validate], which does not know the connection.
func (e WriteFile) CheckRef(connection string) error {
	if e.Ref.Connection != "" && e.Ref.Connection != connection {
		return invalidf("%q belongs to the connection %q: open it there, and give it as Content", e.Ref.Resource, e.Ref.Connection)
	}
	return nil
}

// checkUnread refuses a reader that is nil, has failed, or has already given some of its rows away.
func checkUnread(rows array.RecordReader) error {
	if rows == nil {
		return invalidf("no rows are given")
	}
	if reader, ok := rows.(*connector.Reader); ok && reader.Stats().Rows > 0 {
		return invalidf("%d of the rows were already read, and would be left out", reader.Stats().Rows)
	}
	// The reader's own error explains more than a later complaint about its schema would.
	return rows.Err()
}

func checkHasColumns(rows array.RecordReader, names []string) error {
	for _, name := range names {
		if !rows.Schema().HasField(name) {
			return invalidf("the rows lack the column %q, by which they are to be matched", name)
		}
	}
	return nil
}

func checkKeep(snapshots int) error {
	if snapshots < 0 {
		return invalidf("it cannot keep %d snapshots", snapshots)
	}
	return nil
}

// looksUnfinished reports whether a filter has a nil term, or is true without testing any
// column. A read takes both for TRUE. In an effect they usually mean that the caller built
// the filter from an empty list, and obeying it could remove every row.
func looksUnfinished(filter connector.Filter) bool {
	value, isConstant := constantValue(filter)
	return hasNilTerm(filter) || isConstant && value
}

func hasNilTerm(filter connector.Filter) bool {
	switch f := filter.(type) {
	case connector.Conjunction:
		return slices.ContainsFunc(f, hasNilTerm)
	case connector.Disjunction:
		return slices.ContainsFunc(f, hasNilTerm)
	case connector.Negation:
		return hasNilTerm(f.Operand)
	}
	return filter == nil
}

// constantValue evaluates a filter that names no column. For any other, isConstant is false.
func constantValue(filter connector.Filter) (value, isConstant bool) {
	switch f := filter.(type) {
	case connector.Conjunction:
		trueTerms, isConstant := countTrueTerms(f)
		return trueTerms == len(f), isConstant
	case connector.Disjunction:
		trueTerms, isConstant := countTrueTerms(f)
		return trueTerms > 0, isConstant
	case connector.Negation:
		value, isConstant := constantValue(f.Operand)
		return !value, isConstant
	}
	return false, false
}

func countTrueTerms(terms []connector.Filter) (count int, allConstant bool) {
	for _, term := range terms {
		value, isConstant := constantValue(term)
		if !isConstant {
			return 0, false
		}
		if value {
			count++
		}
	}
	return count, true
}

func invalidf(format string, args ...any) error {
	return connector.Errorf(connector.ErrInvalid, format, args...)
}
