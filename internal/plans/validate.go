package plans

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// These functions apply parts of [effects.Validate], which has the rules.

// CheckUnread refuses a reader that is nil, has failed, or was already partly read.
func CheckUnread(rows array.RecordReader) error {
	return effects.Validate(effects.AppendRows{Rows: rows})
}

// CheckDeleteFilter refuses a filter that is empty or has a nil term.
func CheckDeleteFilter(filter connector.Filter) error {
	return effects.Validate(effects.DeleteRows{Where: filter})
}

// CheckReplace validates a ReplaceRows.
func CheckReplace(e effects.ReplaceRows) error { return effects.Validate(e) }

// CheckWrite validates a WriteFile for a connection.
func CheckWrite(e effects.WriteFile, connection string) error {
	return cmp.Or(effects.Validate(e), e.CheckRef(connection))
}
