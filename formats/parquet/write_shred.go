package parquet

import (
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/internal/runtime/pool"
)

var errNull = connector.Errorf(connector.ErrInvalid, "a field that is not nullable has a NULL")

// A columnStripe holds the values and levels of one leaf column of a row group before they are encoded.
type columnStripe struct {
	column     *leafColumn
	levels     *levels          // levels.rep stays empty if the column is not repeated
	sourceType arrow.DataType   // the type of the arrays that the values came from
	values     *encoding.Values // without NULLs; in Arrow's layout until toPhysical; nil until there are some
}

// A shredder takes the arrays of one field apart into a columnStripe for each leaf column. It is
// the inverse of the [assembler]. An entry is one pair of levels: a value, a NULL or an empty list.
type shredder struct {
	stripes []columnStripe

	// These are used to reserve memory.
	rows        int
	stringBytes int // 0 if it is not known
}

func newShredder(n *schemaNode, rows, stringBytes int) *shredder {
	s := &shredder{rows: rows, stringBytes: stringBytes}
	for _, column := range n.leaves {
		s.stripes = append(s.stripes, columnStripe{column: column, levels: newLevels()})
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

// add shreds a range of arr, which must not be empty. The first entry gets the repetition level rep,
// and the following ones get that of n.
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
	case *array.Dictionary, *array.Struct, array.ListLike: // These are handled below.
	default:
		return s.addValues(n, arr, from, to, rep)
	}
	// Take the range in runs that are all valid or all NULL.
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

// addValid is add for a range of a struct, dictionary or list array that has no NULLs.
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

// addLevels adds count entries with the same definition level to each leaf below n.
func (s *shredder) addLevels(n *schemaNode, count int, rep, def uint32) {
	for _, column := range n.leaves {
		lv := s.stripe(column).levels
		lv.def = appendCopies(lv.def, def, count)
		if column.repLevel > 0 {
			lv.rep = appendCopies(append(lv.rep, rep), n.repLevel, count-1)
		}
	}
}

// addValues is add for an array of primitive values. It copies the whole range, and then removes the NULLs.
func (s *shredder) addValues(n *schemaNode, arr arrow.Array, from, to int, rep uint32) error {
	stripe := s.stripe(n.leaves[0])
	if stripe.values == nil {
		stripe.sourceType, stripe.values = arr.DataType(), encoding.NewValues(pool.Allocator, arrowWidth(arr.DataType()))
		const assumedValueBytes = 16
		stripe.values.Reserve(s.rows, cmp.Or(s.stringBytes, assumedValueBytes*s.rows))
	}
	if err := appendValues(stripe.values, arr, from, to); err != nil {
		return err
	}
	s.addLevels(n, to-from, rep, n.defLevel)
	valid := arr.NullBitmapBytes()
	if len(valid) == 0 || arr.Data().NullN() == 0 {
		return nil
	}
	def := stripe.levels.def[len(stripe.levels.def)-(to-from):]
	if markNulls(def, valid, arr.Data().Offset()+from) > 0 {
		if !n.field.Nullable {
			return errNull
		}
		stripe.values.Compact(def, n.defLevel)
	}
	return nil
}

// markNulls decrements the definition level of each entry whose validity bit is clear, and returns
// how many there are. bit is the position of the first entry in valid.
func markNulls(def []uint32, valid []byte, bit int) (nulls uint32) {
	for i := range def {
		null := uint32(^valid[(bit+i)>>3] >> ((bit + i) & 7) & 1)
		def[i] -= null
		nulls += null
	}
	return nulls
}

// appendValues copies a range of arr to out, including the slots of NULLs. A boolean becomes a byte.
func appendValues(out *encoding.Values, arr arrow.Array, from, to int) error {
	data := arr.Data()
	buffers, start, end := data.Buffers(), data.Offset()+from, data.Offset()+to
	var valueBytes []byte
	if len(buffers) > 2 && buffers[2] != nil {
		valueBytes = buffers[2].Bytes()
	}
	switch arr := arr.(type) {
	case *array.String, *array.Binary:
		return encoding.AppendRange(out, valueBytes, encoding.Cast[int32](buffers[1].Bytes())[start:end+1])
	case *array.LargeString, *array.LargeBinary:
		return encoding.AppendRange(out, valueBytes, encoding.Cast[int64](buffers[1].Bytes())[start:end+1])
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

// viewBytes returns a value of a view array. It does not follow the view of a NULL, which may point anywhere.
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

// checkRowSizes refuses a row that is too large for any read, however high record_bytes is set.
func (s *columnStripe) checkRowSizes() error {
	limit := connector.Limits{RecordBytes: math.MaxInt}.WithDefaults().RecordBytes
	entryBytes := max(s.column.decodedWidth(), minEntryBytes)
	if s.column.repLevel == 0 || len(s.levels.def)*entryBytes+s.values.Data.Len() <= limit {
		return nil
	}
	size, value := 0, 0
	for i, def := range s.levels.def {
		if s.levels.rep[i] == 0 {
			size = 0
		}
		if def == s.column.defLevel {
			size, value = size+max(len(s.values.At(value)), entryBytes), value+1
		} else {
			size += entryBytes
		}
		if size > limit {
			return connector.Errorf(connector.ErrInvalid, "the list or map of one row has more than %d bytes, which no read accepts; split it over several rows", limit)
		}
	}
	return nil
}
