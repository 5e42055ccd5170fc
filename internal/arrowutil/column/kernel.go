package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A kernel converts arrays of one type to another. A nil kernel says that there
// is no such conversion.
type kernel func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error)

var textType = arrow.BinaryTypes.String

// kernelFor returns the kernel between two types. It first removes encodings, such as dictionaries, from both.
func kernelFor(from, to arrow.DataType) kernel {
	switch {
	case arrow.TypeEqual(from, to):
		return relabel(to)
	case from.ID() == arrow.NULL || to.ID() == arrow.NULL:
		return onlyNulls(to)
	case from.ID() == arrow.DICTIONARY:
		return chain(decode, kernelFor(from.(*arrow.DictionaryType).ValueType, to))
	case to.ID() == arrow.DICTIONARY:
		return chain(kernelFor(from, to.(*arrow.DictionaryType).ValueType), encode(to))
	case isJSON(to):
		return chain(toJSON(from), kernelFor(textType, storageOf(to)), relabel(to))
	case isJSON(from) && !isString(to), isString(from) && arrow.IsNested(to.ID()):
		return chain(kernelFor(from, textType), fromJSON(to))
	case (isUUID(from) || isOpaque(from)) && isString(to):
		return chain(toText, kernelFor(textType, to))
	case isString(from) && isUUID(to):
		return fromText(to)
	case isOpaque(from) || isOpaque(to): // Their storage alone does not say what a value means.
		return nil
	case from.ID() == arrow.EXTENSION:
		return chain(relabel(storageOf(from)), kernelFor(storageOf(from), to))
	case to.ID() == arrow.EXTENSION:
		return chain(kernelFor(from, storageOf(to)), relabel(to))
	case isObject(from) && isString(to): // A table with no JSON type keeps the text.
		return chain(toJSON(from), kernelFor(textType, to))
	case isObject(from) && isObject(to) && from.ID() != to.ID():
		return chain(toJSON(from), fromJSON(to))
	case arrow.IsNested(from.ID()) || arrow.IsNested(to.ID()):
		return nestedKernel(from, to)
	}
	return plainKernel(from, to)
}

func plainKernel(from, to arrow.DataType) kernel {
	switch family := familyOf(from); {
	case family == other:
	case family == familyOf(to) && family == blobs:
		return blobKernel(from, to)
	case family == familyOf(to) && family == numbers:
		return numberKernel(from, to)
	case family == familyOf(to):
		return timeKernel(from, to)
	case isString(to):
		return chain(toText, kernelFor(textType, to))
	case isString(from) && familyOf(to) != durations:
		return fromText(to)
	}
	return nil
}

// chain returns a kernel that runs the given kernels in sequence. None of them may move rows.
func chain(kernels ...kernel) kernel {
	for _, k := range kernels {
		if k == nil {
			return nil
		}
	}
	return func(mem memory.Allocator, in arrow.ArrayData) (out arrow.ArrayData, err error) {
		for _, k := range kernels {
			if out != nil {
				in = out
				defer in.Release()
			}
			if out, err = k(mem, in); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
}

func relabel(to arrow.DataType) kernel {
	return func(_ memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) { return retype(in, to), nil }
}

func onlyNulls(to arrow.DataType) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		for row := 0; in.DataType().ID() != arrow.NULL && row < in.Len(); row++ {
			if !isNull(in, row) {
				return nil, misfit(in, row, to)
			}
		}
		return dataOf(Nulls(mem, to, in.Len())), nil
	}
}

func decode(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
	arr := array.NewDictionaryData(in)
	defer arr.Release()
	rows := make([]int32, in.Len())
	for i := range rows {
		if rows[i] = -1; arr.IsValid(i) {
			rows[i] = int32(arr.GetValueIndex(i))
		}
	}
	return take(mem, in.Dictionary(), rows), nil
}

// encode numbers the values in 32 bits, and then narrows those numbers, since
// Arrow's builder lets a narrow index wrap around.
func encode(to arrow.DataType) kernel {
	dt := to.(*arrow.DictionaryType)
	if familyOf(dt.ValueType) == other {
		return nil
	}
	wide := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dt.ValueType}
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		values := array.MakeFromData(in)
		defer values.Release()
		b := array.NewDictionaryBuilder(pool.Zeroed(mem), wide)
		defer b.Release()
		if err := b.AppendArray(values); err != nil {
			return nil, err
		}
		encoded := b.NewDictionaryArray()
		defer encoded.Release()
		indices, err := Convert(mem, encoded.Indices(), dt.IndexType)
		if e, ok := err.(*ValueError); ok { //nolint:errorlint // Convert does not wrap it.
			return nil, misfit(in, int(e.Row), to)
		} else if err != nil {
			return nil, err
		}
		defer indices.Release()
		return dataOf(array.NewDictionaryArray(to, indices, encoded.Dictionary())), nil
	}
}

// each converts the values that are not NULL, one at a time, to a fixed width.
func each[D any](mem memory.Allocator, in arrow.ArrayData, to arrow.DataType, value func(row int) (D, bool)) (arrow.ArrayData, error) {
	out := like(mem, in)
	defer out.release()
	buf, values := pool.Buffer[D](mem, in.Len())
	out.add(buf)
	hasNulls := out.valid != nil
	for row := range values {
		var ok bool
		if hasNulls && isNull(in, row) {
			values[row] = *new(D)
		} else if values[row], ok = value(row); !ok {
			return nil, misfit(in, row, to)
		}
	}
	return out.data(to), nil
}

// mapping is the kernel of a function between two fixed widths.
func mapping[S, D any](to arrow.DataType, f func(S) (D, bool)) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		values := valuesOf[S](in, 1)
		return each(mem, in, to, func(row int) (D, bool) { return f(values[row]) })
	}
}
