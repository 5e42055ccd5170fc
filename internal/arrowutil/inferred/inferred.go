// Package inferred records, in the metadata of an Arrow schema, which columns have a type
// that was inferred from text. The record travels with the schema, so it survives in a
// reader that wraps a read or replays its batches. Arrow ignores it when it compares schemas.
package inferred

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	keyPrefix = "berth.inferred:"
	lossless  = "lossless"
	lossy     = "lossy"
	zoned     = ",zoned"
)

// A Column is a column whose type was inferred.
type Column struct {
	Name string

	// Lossy reports that formatting a value may give other text than its cell had, as the
	// float of the cell 1.10 gives 1.1.
	Lossy bool

	// Zoned reports that the source has a timezone other than UTC, which only its parser applies to the column.
	Zoned bool
}

// Mark returns schema with a record of columns in place of its metadata.
// If there are no columns, it returns schema itself.
func Mark(schema *arrow.Schema, columns []Column) *arrow.Schema {
	if len(columns) == 0 {
		return schema
	}
	keys, values := make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		if keys[i], values[i] = keyPrefix+c.Name, lossless; c.Lossy {
			values[i] = lossy
		}
		if c.Zoned {
			values[i] += zoned
		}
	}
	return arrow.NewSchema(schema.Fields(), new(arrow.NewMetadata(keys, values)))
}

// Columns returns, by name, the columns that [Mark] recorded in schema.
func Columns(schema *arrow.Schema) map[string]Column {
	metadata := schema.Metadata()
	if metadata.Len() == 0 {
		return nil
	}
	columns := make(map[string]Column, metadata.Len())
	for i, key := range metadata.Keys() {
		if name, ok := strings.CutPrefix(key, keyPrefix); ok {
			loss, isZoned := strings.CutSuffix(metadata.Values()[i], zoned)
			columns[name] = Column{Name: name, Lossy: loss == lossy, Zoned: isZoned}
		}
	}
	return columns
}
