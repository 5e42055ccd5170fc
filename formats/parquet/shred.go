package parquet

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

var errNull = connector.Errorf(connector.ErrInvalid, "a field that is not nullable has a NULL")

// A columnStripe is one leaf of a row group before it is encoded.
type columnStripe struct {
	column     *leafColumn
	levels     *levels          // without repetition levels, if the leaf has none
	sourceType arrow.DataType   // of the values
	values     *encoding.Values // in Arrow's layout; nil until there are some
}

// A shredder takes the arrays of one field apart into a stripe for each leaf.
type shredder struct {
	stripes     []columnStripe
	rows        int
	stringBytes int // about that of its strings, or 0 if that is not known
}

func newShredder(n *schemaNode, rows, size int) *shredder {
	s := &shredder{rows: rows, stringBytes: size}
	for _, l := range n.leaves {
		s.stripes = append(s.stripes, columnStripe{column: l, levels: newLevels()})
	}
	return s
}

func (s *shredder) release() {
	for _, stripe := range s.stripes {
		stripe.levels.release()
		stripe.values.Release()
	}
}

func (s *shredder) stripe(l *leafColumn) *columnStripe {
	return &s.stripes[l.index-s.stripes[0].column.index]
}

// add adds a range of arr, which is not empty. The first entry gets the
// repetition level rep, and the others that of n.
func (s *shredder) add(n *schemaNode, arr arrow.Array, from, to int, rep uint32) (err error) {
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return s.add(n, arr.Storage(), from, to, rep)
	case *array.Null:
		if !n.field.Nullable {
			return errNull
		}
		s.addLevels(n, to-from, rep, n.defLevel-1)
		return nil
	case *array.Dictionary, *array.Struct, array.ListLike:
	default:
		return s.addValues(n, arr, from, to, rep)
	}
	for ; from < to && err == nil; rep = n.repLevel {
		end, valid := from+1, arr.IsValid(from)
		for end < to && arr.IsValid(end) == valid {
			end++
		}
		switch {
		case valid:
			err = s.addValid(n, arr, from, end, rep)
		case n.field.Nullable:
			s.addLevels(n, end-from, rep, n.defLevel-1)
		default:
			err = errNull
		}
		from = end
	}
	return err
}

func (s *shredder) addValid(n *schemaNode, arr arrow.Array, from, to int, rep uint32) (err error) {
	switch arr := arr.(type) {
	case *array.Struct:
		for i := 0; i < len(n.children) && err == nil; i++ {
			err = s.add(n.children[i], arr.Field(i), from, to, rep)
		}
	case *array.Dictionary:
		for i := from; i < to && err == nil; i, rep = i+1, n.repLevel {
			err = s.add(n, arr.Dictionary(), arr.GetValueIndex(i), arr.GetValueIndex(i)+1, rep)
		}
	case array.ListLike:
		for i := from; i < to && err == nil; i, rep = i+1, n.repLevel {
			if start, end := arr.ValueOffsets(i); start == end {
				s.addLevels(n, 1, rep, n.defLevel)
			} else {
				err = s.add(n.children[0], arr.ListValues(), int(start), int(end), rep)
			}
		}
	}
	return err
}

// addLevels adds count entries with the same definition level to each leaf of n.
func (s *shredder) addLevels(n *schemaNode, count int, rep, def uint32) {
	for _, l := range n.leaves {
		lv := s.stripe(l).levels
		lv.def = appendCopies(lv.def, def, count)
		if l.repLevel > 0 {
			lv.rep = appendCopies(append(lv.rep, rep), n.repLevel, count-1)
		}
	}
}

// addValues copies a range whole, and then drops its NULLs.
func (s *shredder) addValues(n *schemaNode, arr arrow.Array, from, to int, rep uint32) error {
	st := s.stripe(n.leaves[0])
	if st.values == nil {
		st.sourceType, st.values = arr.DataType(), encoding.NewValues(pool.Allocator, arrowWidth(arr.DataType()))
		st.values.Reserve(s.rows, cmp.Or(s.stringBytes, 16*s.rows))
	}
	if err := appendValues(st.values, arr, from, to); err != nil {
		return err
	}
	s.addLevels(n, to-from, rep, n.defLevel)
	valid := arr.NullBitmapBytes()
	if len(valid) == 0 || arr.Data().NullN() == 0 {
		return nil
	}
	def := st.levels.def[len(st.levels.def)-(to-from):]
	if markNulls(def, valid, arr.Data().Offset()+from) > 0 {
		if !n.field.Nullable {
			return errNull
		}
		st.values.Compact(def, n.defLevel)
	}
	return nil
}

// markNulls lowers the levels whose bit is clear, and counts them.
func markNulls(def []uint32, valid []byte, bit int) (nulls uint32) {
	for i := range def {
		null := uint32(^valid[(bit+i)>>3] >> ((bit + i) & 7) & 1)
		def[i] -= null
		nulls += null
	}
	return nulls
}

// arrowWidth is 0 for a type whose values vary, and 1 for booleans.
func arrowWidth(dt arrow.DataType) int {
	if fixed, ok := dt.(arrow.FixedWidthDataType); ok {
		return (fixed.BitWidth() + 7) / 8
	}
	return 0
}

func appendValues(out *encoding.Values, arr arrow.Array, from, to int) error {
	data := arr.Data()
	buffers, start, end := data.Buffers(), data.Offset()+from, data.Offset()+to
	var bytes []byte
	if len(buffers) > 2 && buffers[2] != nil {
		bytes = buffers[2].Bytes()
	}
	switch arr := arr.(type) {
	case *array.String, *array.Binary:
		return encoding.AppendRange(out, bytes, encoding.Cast[int32](buffers[1].Bytes())[start:end+1])
	case *array.LargeString, *array.LargeBinary:
		return encoding.AppendRange(out, bytes, encoding.Cast[int64](buffers[1].Bytes())[start:end+1])
	case array.ViewLike:
		for i := from; i < to; i++ {
			if err := out.Append(viewBytes(arr, i)); err != nil {
				return err
			}
		}
	case *array.Boolean:
		flags, bitmap := out.Extend(to-from), buffers[1].Bytes()
		for i := range flags {
			flags[i] = bitmap[(start+i)>>3] >> ((start + i) & 7) & 1
		}
	default:
		copy(out.Extend(to-from), buffers[1].Bytes()[start*out.Width:end*out.Width])
	}
	return nil
}

// viewBytes does not follow the view of a NULL, which may lead anywhere.
func viewBytes(arr array.ViewLike, i int) []byte {
	if arr.IsNull(i) {
		return nil
	}
	h := arr.ValueHeader(i)
	if h.IsInline() {
		return h.InlineBytes()
	}
	return arr.Data().Buffers()[2+h.BufferIndex()].Bytes()[h.BufferOffset():][:h.Len()]
}
