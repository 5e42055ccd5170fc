package outbox

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// ConvertRows returns the rows of an effect in the order and the types of a table's columns, for
// [Target.Prepare] to stage. The caller releases the result.
//
// It fails with [connector.ErrInvalid] unless the rows have exactly those columns, and reading
// the result fails likewise on a value that would change. A column whose type was inferred from
// text is parsed again in the table's type. So 1.10 stays "1.10" in a column of strings,
// and a code such as 007 is refused in a column of numbers.
func ConvertRows(rows array.RecordReader, columns connector.Columns) (array.RecordReader, error) {
	parsed, err := plans.RequestColumns(rows, columns, nil)
	if err != nil {
		return nil, err
	}
	return formats.Cast(parsed, columns.Schema())
}

// CheckVersion fails with [connector.ErrConflict] if an effect depends on another version of its
// table than the current one. That is so if its ifVersion is set and differs, or if its rows were
// read from another version of that table. rows may be nil.
//
// current must have the Connection, Resource and Version that a read of the table would now give.
func CheckVersion(current connector.Origin, ifVersion string, rows array.RecordReader) error {
	required := []string{ifVersion}
	if reader, ok := rows.(*connector.Reader); ok {
		for _, origin := range reader.Origins() {
			if origin.Connection == current.Connection && origin.Resource == current.Resource {
				required = append(required, origin.Version)
			}
		}
	}
	for _, version := range required {
		if version != "" && version != current.Version {
			return connector.Errorf(connector.ErrConflict, "%q has changed since it was read", current.Resource)
		}
	}
	return nil
}
