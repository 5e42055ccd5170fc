package iceberg

import (
	"bytes"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
)

// An extent is what is certain of one column in a manifest or a file.
type extent struct {
	low, high         value
	noNulls, allNulls bool
}

// narrow adds bounds of values of type t, unless they could mislead.
func (x *extent) narrow(t dataType, low, high value) {
	switch {
	case t.isNaN(low) || t.isNaN(high) || low != nil && high != nil && t.compare(low, high) > 0:
		return
	case t.isDisputed(low, high):
		return
	}
	if low != nil && (x.low == nil || t.compare(low, x.low) > 0) {
		x.low = low
	}
	if len(high) > 0 && (x.high == nil || t.compare(high, x.high) < 0) {
		x.high = high
	}
}

// isDisputed tells whether engines may disagree on what lies between two bounds.
// Java compares UUIDs as signed numbers, and the others as bytes.
func (t dataType) isDisputed(low, high value) bool {
	return t.name == "uuid" && !bytes.Equal(low, high)
}

// narrowBy adds what follows from the least and greatest values of a partition field.
func (x *extent) narrowBy(f *partitionField, low, high value) {
	var of extent
	of.narrow(f.result, low, high)
	low, high = f.reverse(of.low, of.high)
	x.narrow(f.source, low, high)
}

// from yields the fields of s that tell something about a column.
func (s *spec) from(id int) iter.Seq2[int, *partitionField] {
	return func(yield func(int, *partitionField) bool) {
		for i := range s.Fields {
			if f := &s.Fields[i]; f.Source == id && f.kind != "" && f.kind != "void" && !yield(i, f) {
				return
			}
		}
	}
}

func (m *manifest) extent(s *spec, f field) (x extent) {
	if s == nil || len(m.partitions) != len(s.Fields) {
		return x
	}
	for i, by := range s.from(f.ID) {
		p := m.partitions[i]
		x.noNulls = !p.nulls
		x.narrowBy(by, by.result.load(p.low), by.result.load(p.high))
	}
	return x
}

func (e *entry) extent(f field) (x extent) {
	if v, found := e.identityValue(f); found { // The metrics of an imported file may be those of a column that this outranks.
		x.noNulls, x.allNulls = v != nil, v == nil
		x.narrow(f.Type, v, v)
		return x
	}
	if nulls, ok := lookUp(e.nulls, f.ID); ok {
		x.noNulls, x.allNulls = nulls == 0, nulls == e.rows
	}
	low, _ := lookUp(e.lows, f.ID)
	high, _ := lookUp(e.highs, f.ID)
	x.narrow(f.Type, f.Type.load(low), f.Type.load(high))
	for i, by := range e.spec.from(f.ID) {
		x.noNulls, x.allNulls = e.values[i] != nil, e.values[i] == nil
		x.narrowBy(by, e.values[i], e.values[i])
	}
	return x
}

// keepMatching drops the parts that cannot hold a row that req wants.
func keepMatching[T any](parts []T, fields []field, req formats.Request, extentOf func(T, field) extent) []T {
	if req.MayMatch == nil || len(parts) == 0 {
		return parts
	}
	may := req.MayMatch(len(parts), func(i int) formats.Bounds {
		f, n := fields[i], len(parts)
		if f.Type.fields != nil || f.Type.arrow.ID() == arrow.NULL {
			return formats.Bounds{}
		}
		b := formats.Bounds{NoNulls: make([]bool, n), AllNulls: make([]bool, n)}
		lows, highs := make([]value, n), make([]value, n)
		for i, part := range parts {
			x := extentOf(part, f)
			lows[i], highs[i], b.NoNulls[i], b.AllNulls[i] = x.low, x.high, x.noNulls, x.allNulls
		}
		b.Min, b.Max = f.Type.array(lows...), f.Type.array(highs...)
		return b
	})
	var kept []T
	for i, part := range parts {
		if may[i] {
			kept = append(kept, part)
		}
	}
	return kept
}
