package filescan

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// StoredColumns returns the columns that rows have in a format: with their structs and maps
// if it keeps those, and otherwise with JSON in their place.
func StoredColumns(format string, rows *arrow.Schema) (connector.Columns, error) {
	if HasStructs(format) {
		return connector.NestedColumnsOf(rows)
	}
	return connector.ColumnsOf(rows)
}
