package predicate

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Predicate is a filter bound to a schema. It is safe for concurrent use.
type Predicate struct {
	root   node
	fields []int            // the fields of the schema that the filter reads, in order of first use
	types  []arrow.DataType // the type in which each of them is tested
}

// Bounds holds the statistics of one field, with an element for each part of a file. It mirrors
// formats.Bounds, which this package cannot import.
type Bounds struct {
	Min, Max          arrow.Array
	NoNulls, AllNulls []bool
}

// A node is a part of a bound filter. Its methods set each element of out to 1 or 0. It refers to columns by
// their index in Predicate.fields.
type node interface {
	// matchRows marks the rows for which the node is true.
	matchRows(out []byte, columns []arrow.Array)

	// matchParts marks the parts of a file in which the node may be true for some row.
	matchParts(out []byte, bounds []Bounds)
}

// Bind checks f against schema, and prepares it for evaluation. The schema may have a file's own Arrow
// types. The filter then selects the same rows as it would after they were converted to column types.
func Bind(f connector.Filter, schema *arrow.Schema) (*Predicate, error) {
	p := &Predicate{}
	var err error
	if p.root, err = p.bind(f, false, schema); err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	return p, nil
}

// Fields returns the fields of the schema that the predicate reads.
func (p *Predicate) Fields() []int { return slices.Clone(p.fields) }

// Select returns the rows of batch, which has the bound schema, that match.
func (p *Predicate) Select(mem memory.Allocator, batch arrow.RecordBatch) ([]int32, error) {
	columns := make([]arrow.Array, len(p.fields))
	for i, field := range p.fields {
		columns[i] = batch.Column(field)
	}
	return p.SelectColumns(mem, columns, int(batch.NumRows()))
}

// SelectColumns is Select on n rows of only the [Predicate.Fields], in that order.
func (p *Predicate) SelectColumns(mem memory.Allocator, columns []arrow.Array, n int) (_ []int32, err error) {
	mapped := make([]arrow.Array, len(columns))
	defer column.Release(mapped)
	for i, arr := range columns {
		if mapped[i], err = column.Convert(mem, arr, p.types[i]); err != nil {
			return nil, err
		}
	}
	mask := pool.Get(n)
	defer pool.Put(mask)
	p.root.matchRows(mask, mapped)
	return indexesOfOnes(mask), nil
}

// indexesOfOnes returns the indexes of the ones in mask. To avoid a branch, it writes every index and advances only
// after a one.
func indexesOfOnes(mask []byte) []int32 {
	count := bytes.Count(mask, []byte{1})
	rows, n := make([]int32, count+1), 0
	for i, m := range mask {
		rows[n] = int32(i)
		n += int(m)
	}
	return rows[:count]
}

// MayMatch reports which parts could hold a matching row. Min and Max may have any
// type that converts, in order, to that of the field.
func (p *Predicate) MayMatch(mem memory.Allocator, parts int, bounds func(field int) Bounds) []bool {
	var converted []arrow.Array
	defer func() { column.Release(converted) }()
	convert := func(arr arrow.Array, to arrow.DataType) arrow.Array {
		if arr == nil || arr.Len() != parts {
			return nil
		}
		arr, _ = column.Convert(mem, arr, to) // Bounds that do not convert are unknown.
		converted = append(converted, arr)
		return arr
	}
	known := make([]Bounds, len(p.fields))
	for i, field := range p.fields {
		b := bounds(field)
		known[i] = Bounds{convert(b.Min, p.types[i]), convert(b.Max, p.types[i]), b.NoNulls, b.AllNulls}
	}
	mask := make([]byte, parts)
	p.root.matchParts(mask, known)
	may := make([]bool, parts)
	for i, m := range mask {
		may[i] = m != 0
	}
	return may
}

type nullTest struct {
	column  int
	negated bool
}

func (t nullTest) matchRows(out []byte, columns []arrow.Array) {
	for i := range out {
		out[i] = bit(columns[t.column].IsNull(i) != t.negated)
	}
}

func (t nullTest) matchParts(out []byte, bounds []Bounds) {
	ruledOut := bounds[t.column].NoNulls
	if t.negated {
		ruledOut = bounds[t.column].AllNulls
	}
	for i := range out {
		out[i] = bit(!isSet(ruledOut, i))
	}
}

// isSet reports whether a flag is true. A missing flag is false, which means unknown.
func isSet(flags []bool, part int) bool { return part < len(flags) && flags[part] }

// bit returns 1 for true and 0 for false. It compiles to code without a branch.
func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
