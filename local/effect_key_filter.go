package local

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

const (
	mostListed = 20_000 // values that a keyFilter lists one by one
	mostRanges = 1000   // that it keeps of further batches
)

// A keyFilter describes the values of one key column in bounded memory, so that files can be skipped
// by their statistics. It lists the first values, and keeps the range of each batch after those.
type keyFilter struct {
	column connector.Column
	listed []connector.Literal
	ranges []connector.Filter

	// extremes has the least and the greatest value of the batches that came after the last range, or is nil.
	extremes arrow.Array
	overflow connector.Filter // the range of extremes
}

// add takes values of which none is NULL. After an error the filter is of no use.
func (f *keyFilter) add(given arrow.Array) error {
	if given.Len() == 0 {
		return nil
	}
	values, err := column.Convert(pool.Allocator, given, f.column.Type.Arrow())
	if err != nil {
		return err
	}
	defer values.Release()
	if len(f.listed)+values.Len() <= mostListed {
		literals, err := f.literals(values)
		f.listed = append(f.listed, literals...)
		return err
	}
	ends := extremesOf(values)
	if len(f.ranges) < mostRanges {
		between, err := f.between(ends)
		f.ranges = append(f.ranges, between)
		return err
	}
	if f.extremes != nil {
		both, err := array.Concatenate([]arrow.Array{f.extremes, ends}, memory.DefaultAllocator)
		if err != nil {
			return err
		}
		ends = extremesOf(both)
	}
	f.extremes = ends
	f.overflow, err = f.between(ends)
	return err
}

// filter is true of every value that was added, and perhaps of others.
func (f *keyFilter) filter() connector.Filter {
	terms := append(connector.Disjunction{connector.Membership{Column: f.column.Name, Values: f.listed}}, f.ranges...)
	if f.overflow != nil {
		terms = append(terms, f.overflow)
	}
	return terms
}

func (f *keyFilter) between(ends arrow.Array) (connector.Filter, error) {
	literals, err := f.literals(ends)
	if err != nil {
		return nil, err
	}
	return connector.Conjunction{
		connector.Comparison{Column: f.column.Name, Op: connector.OpGe, Value: literals[0]},
		connector.Comparison{Column: f.column.Name, Op: connector.OpLe, Value: literals[1]},
	}, nil
}

func (f *keyFilter) literals(values arrow.Array) ([]connector.Literal, error) {
	text, err := render.Text(values)
	if err != nil {
		return nil, err
	}
	literals := make([]connector.Literal, values.Len())
	for row := range literals {
		literals[row] = connector.Literal{Kind: literalKinds[f.column.Type.Kind()], Text: string(text(nil, row))}
	}
	return literals, nil
}

// extremesOf returns the least and the greatest of some values, whose kind is one of literalKinds. The result needs no release.
func extremesOf(values arrow.Array) arrow.Array {
	var less func(a, b int) bool
	switch v := values.(type) {
	case *array.String:
		less = func(a, b int) bool { return v.Value(a) < v.Value(b) }
	case *array.Int64:
		less = func(a, b int) bool { return v.Value(a) < v.Value(b) }
	case *array.Date32:
		less = func(a, b int) bool { return v.Value(a) < v.Value(b) }
	case *array.Timestamp:
		less = func(a, b int) bool { return v.Value(a) < v.Value(b) }
	case *array.Decimal128:
		less = func(a, b int) bool { return v.Value(a).Less(v.Value(b)) }
	case *array.Decimal256:
		less = func(a, b int) bool { return v.Value(a).Less(v.Value(b)) }
	}
	least, greatest := 0, 0
	for row := 1; row < values.Len(); row++ {
		if less(row, least) {
			least = row
		} else if less(greatest, row) {
			greatest = row
		}
	}
	return column.Take(memory.DefaultAllocator, values, []int32{int32(least), int32(greatest)})
}
