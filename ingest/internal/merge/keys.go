package merge

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/keys"
)

// Keys assigns a number to each distinct key, from 0 in the order in which the keys are added.
type Keys struct {
	set     *keys.Set
	columns []keyColumn
	counts  pagedList[uint8] // how many rows have had each key, up to math.MaxUint8
}

// A keyColumn is one column of the key.
type keyColumn struct {
	name   string
	field  int                 // its index in the schema
	values *keys.FilterBuilder // nil if a filter cannot express the column's values
}

// maxKeyRanges bounds the ranges in the filter of a key column. It is small because a
// database may test each range against each row.
const maxKeyRanges = 8

func newKeys(schema *arrow.Schema, names []string) (k Keys, err error) {
	if k.set, err = keys.New(schema, names); err != nil {
		return k, err
	}
	for _, name := range names {
		field := schema.FieldIndices(name)[0]
		typ, _ := connector.TypeOf(schema.Field(field).Type) // The Set has accepted the type.
		k.columns = append(k.columns, keyColumn{name, field, keys.NewFilterBuilder(connector.Column{Name: name, Type: typ}, maxKeyRanges)})
	}
	return k, nil
}

// add returns the number of each row's key, and gives a new key the next number.
func (k *Keys) add(batch arrow.RecordBatch) ([]int32, error) {
	for _, c := range k.columns {
		if c.values == nil {
			continue
		}
		if err := c.values.Add(batch.Column(c.field)); err != nil {
			return nil, err
		}
	}
	numbers, err := k.set.Intern(make([]int32, 0, batch.NumRows()), batch)
	for _, n := range numbers {
		if int(n) == k.counts.len {
			k.counts.add(1)
		} else if count := k.counts.at(n); *count < math.MaxUint8 {
			*count++
		}
	}
	return numbers, err
}

// find returns the number of each row's key, or -1 for a key that is unknown or has a NULL.
func (k *Keys) find(batch arrow.RecordBatch) ([]int32, error) {
	return k.set.Match(make([]int32, 0, batch.NumRows()), batch)
}

// countsOf returns how many rows have been added with the key of each row of batch.
// A count that is too high to be kept is returned as math.MaxInt.
func (k *Keys) countsOf(batch arrow.RecordBatch) ([]int, error) {
	numbers, err := k.find(batch)
	counts := make([]int, len(numbers))
	for row, n := range numbers {
		if n < 0 {
			continue
		}
		if counts[row] = int(*k.counts.at(n)); counts[row] == math.MaxUint8 {
			counts[row] = math.MaxInt
		}
	}
	return counts, err
}

// Filter is true of every row that has one of the keys, and perhaps of others. It
// is nil if there are no keys.
func (k *Keys) Filter() connector.Filter {
	if k.set.Len() == 0 {
		return nil
	}
	var terms []connector.Filter
	for _, c := range k.columns {
		if c.values == nil {
			terms = append(terms, connector.IsNotNull(c.name))
		} else {
			terms = append(terms, c.values.Filter())
		}
	}
	return connector.And(terms...)
}
