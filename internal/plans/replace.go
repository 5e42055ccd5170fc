package plans

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// CheckReplace refuses what is wrong with an effect whatever its table.
func CheckReplace(e effects.ReplaceRows) error {
	switch {
	case e.All && e.Where != nil:
		return connector.Errorf(connector.ErrInvalid, "give All or Where, and not both")
	case len(e.Checkpoint) > effects.MaxCheckpoint:
		return connector.Errorf(connector.ErrLimit, "the checkpoint has %d bytes, and may have %d", len(e.Checkpoint), effects.MaxCheckpoint)
	case e.Where != nil && (hasNil(e.Where) || isTrue(e.Where)):
		return connector.Errorf(connector.ErrInvalid, "the filter is empty or has a nil term; to replace every row, set All")
	case len(e.Key) > 0 && len(e.Match) > 0:
		return connector.Errorf(connector.ErrInvalid, "give Key or Match, and not both")
	case e.All && len(e.Edits) > 0:
		return connector.Errorf(connector.ErrInvalid, "All replaces every row, which leaves none for Edits")
	}
	for _, edit := range e.Edits {
		if err := checkEdit(edit); err != nil {
			return err
		}
	}
	if e.Rows == nil {
		return nil
	}
	if err := checkHasColumns(e.Rows, slices.Concat(e.Key, e.Match)); err != nil {
		return err
	}
	return CheckUnread(e.Rows)
}

func checkEdit(edit effects.RowEdit) error {
	if edit.Rows == nil || len(edit.Match) == 0 {
		return connector.Errorf(connector.ErrInvalid, "an edit needs rows, and the columns by which they match those of the table")
	}
	if err := checkHasColumns(edit.Rows, edit.Match); err != nil {
		return err
	}
	setsColumns := edit.Rows.Schema().NumFields() > len(edit.Match)
	if setsColumns == edit.Delete {
		return connector.Errorf(connector.ErrInvalid, "an edit must either delete rows or have columns to set, and not both")
	}
	return CheckUnread(edit.Rows)
}

func checkHasColumns(rows array.RecordReader, names []string) error {
	for _, name := range names {
		if !rows.Schema().HasField(name) {
			return connector.Errorf(connector.ErrInvalid, "the rows lack the column %q, by which they are to be matched", name)
		}
	}
	return nil
}
