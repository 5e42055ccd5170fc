package effects

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// Validate checks the rules that an effect must follow whatever its destination, such as
// that a [DeleteRows] has only one of Keys, Where and All. It reads no rows and no content.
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
	case countTrue(e.Keys != nil, e.Where != nil, e.All) != 1:
		return invalidf("give exactly one of Keys, Where and All")
	case e.Keys != nil:
		return cmp.Or(checkUnread(e.Keys), checkHasColumns(e.Keys, e.Match))
	case len(e.Match) > 0:
		return invalidf("Match goes only with Keys")
	case e.Where != nil && looksUnfinished(e.Where):
		return invalidf("the filter is empty or has a nil term; to delete every row, set All")
	}
	return nil
}

func (e UpdateRows) validate() error {
	switch {
	case countTrue(e.Where != nil, e.All, e.Rows != nil) != 1:
		return invalidf("give exactly one of Where, All and Rows")
	case e.Where != nil && looksUnfinished(e.Where):
		return invalidf("the filter is empty or has a nil term; to update every row, set All")
	case e.Rows == nil && len(e.Match) > 0:
		return invalidf("Match goes only with Rows")
	case len(e.Set) == 0:
		return invalidf("Set names no column to change")
	}
	if e.Rows != nil {
		if err := cmp.Or(checkUnread(e.Rows), checkHasColumns(e.Rows, e.Match)); err != nil {
			return err
		}
	}
	assigned := map[string]bool{}
	for _, a := range e.Set {
		if assigned[a.Column] {
			return invalidf("the column %q is set twice", a.Column)
		}
		assigned[a.Column] = true
		if a.From != "" && (e.Rows == nil || !e.Rows.Schema().HasField(a.From)) {
			return invalidf("the column %q is to be set from the column %q of Rows, and there is no such column", a.Column, a.From)
		}
	}
	return nil
}

func (e AlterTable) validate() error {
	if len(e.Add)+len(e.Rename)+len(e.Drop)+len(e.Widen) == 0 {
		return invalidf("give a column to add, rename, drop or widen")
	}
	for _, column := range slices.Concat(e.Add, e.Widen) {
		if column.Type.Kind() == 0 {
			return invalidf("the column %q needs a type", column.Name)
		}
	}
	if slices.Contains(e.Add.Names(), "") || slices.Contains(slices.Collect(maps.Values(e.Rename)), "") {
		return invalidf("a column needs a name")
	}
	widened := e.Widen.Names()
	for i, name := range widened {
		if slices.Contains(widened[:i], name) {
			return invalidf("the column %q is widened twice", name)
		}
	}
	for _, name := range e.Drop {
		if _, renamed := e.Rename[name]; renamed || slices.Contains(widened, name) {
			return invalidf("the column %q is dropped, so it cannot also be renamed or widened", name)
		}
	}
	return nil
}

// validate leaves the effects themselves to the connector, which validates each one as it reaches it.
func (e Transaction) validate() error {
	if len(e.Items) == 0 {
		return invalidf("a transaction needs at least one effect")
	}
	for _, item := range e.Items {
		switch item.(type) {
		case Transaction, *Transaction, Undo, *Undo:
			return invalidf("a transaction cannot hold another transaction or an undo")
		}
	}
	return nil
}

func (e Undo) validate() error {
	if e.Plan == "" {
		return invalidf("give the ID of the plan to undo")
	}
	return nil
}

func countTrue(conditions ...bool) (count int) {
	for _, condition := range conditions {
		if condition {
			count++
		}
	}
	return count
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
	switch {
	case countTrue(e.Content != nil, e.Ref != connector.ContentRef{}, e.Rows != nil) != 1:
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
