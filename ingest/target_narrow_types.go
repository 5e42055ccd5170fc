package ingest

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

// A column that the user defined may hold fewer values than its Berth type does, and the destination refuses
// a value that it would have to store in another form. Where the column's type makes the intent clear, the
// code here converts the value first. It rounds 0.1 for a real column, and puts a UUID in lower case.

// narrowType returns the declared type of a column in lower case, or "" if it is the usual one.
func (t *targetTable) narrowType(name string) string {
	return strings.ToLower(t.checkpoint.NarrowTypes[name])
}

// normalize returns values as a column of the table would store them. It takes over the caller's reference to the array.
func (t *targetTable) normalize(name string, values arrow.Array) arrow.Array {
	switch declared := t.narrowType(name); values := values.(type) {
	case *array.Float64:
		if declared == "real" || declared == "float" {
			defer values.Release()
			return roundToFloat32(values)
		}
	case *array.String:
		if declared == "uuid" {
			defer values.Release()
			return lowerCase(values)
		}
	}
	return values
}

// roundToFloat32 rounds fractions, as parsing into any declared float does. It leaves whole
// numbers, which may be identifiers, and numbers out of range for the destination to check.
func roundToFloat32(values *array.Float64) arrow.Array {
	b := array.NewFloat64Builder(memory.DefaultAllocator)
	defer b.Release()
	b.Reserve(values.Len())
	for row, value := range values.Float64Values() {
		switch rounded := float64(float32(value)); {
		case values.IsNull(row):
			b.AppendNull()
		case value == math.Trunc(value) || rounded == 0:
			b.Append(value)
		default:
			b.Append(rounded)
		}
	}
	return b.NewArray()
}

func lowerCase(values *array.String) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	defer b.Release()
	for row := range values.Len() {
		if values.IsNull(row) {
			b.AppendNull()
		} else {
			b.Append(strings.ToLower(values.Value(row)))
		}
	}
	return b.NewArray()
}

// checkOrderColumn refuses to order rows by a column of numbers that is read as text,
// in which 9 would come after 10.
func (t *targetTable) checkOrderColumn() error {
	present, _ := t.presentType(t.cfg.LatestBy)
	if present == connector.String && slices.Contains([]string{"numeric", "bignum", "varint"}, t.narrowType(t.cfg.LatestBy)) {
		return invalid("latest_by cannot be the column %q of the table %s, since its type %s is read as text; "+
			"give it a precision, such as numeric(38,9)", t.cfg.LatestBy, t.name, t.narrowType(t.cfg.LatestBy))
	}
	return nil
}
