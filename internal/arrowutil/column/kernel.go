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
		return relabelKernel(to)
	case from.ID() == arrow.NULL || to.ID() == arrow.NULL:
		return nullsKernel(to)
	case from.ID() == arrow.DICTIONARY:
		return chain(decodeDictionary, kernelFor(from.(*arrow.DictionaryType).ValueType, to))
	case to.ID() == arrow.DICTIONARY:
		return chain(kernelFor(from, to.(*arrow.DictionaryType).ValueType), dictionaryKernel(to))
	case isJSON(to):
		return chain(toJSON(from), kernelFor(textType, storageOf(to)), relabelKernel(to))
	case isJSON(from) && !isString(to), isString(from) && arrow.IsNested(to.ID()):
		return chain(kernelFor(from, textType), fromJSON(to))
	case (isUUID(from) || isOpaque(from)) && isString(to):
		return chain(toText, kernelFor(textType, to))
	case isString(from) && isUUID(to):
		return fromText(to)
	case isOpaque(from) || isOpaque(to): // Their storage alone does not say what a value means.
		return nil
	case from.ID() == arrow.EXTENSION:
		return chain(relabelKernel(storageOf(from)), kernelFor(storageOf(from), to))
	case to.ID() == arrow.EXTENSION:
		return chain(kernelFor(from, storageOf(to)), relabelKernel(to))
	case isObject(from) && isString(to): // This serves tables that have no JSON type.
		return chain(toJSON(from), kernelFor(textType, to))
	case isObject(from) && isObject(to) && from.ID() != to.ID():
		return chain(toJSON(from), fromJSON(to))
	case arrow.IsNested(from.ID()) || arrow.IsNested(to.ID()):
		return nestedKernel(from, to)
	}
	return scalarKernel(from, to)
}

// scalarKernel converts within a family of types, and between any family and strings.
func scalarKernel(from, to arrow.DataType) kernel {
	switch family := familyOf(from); {
	case family == noFamily:
		return nil
	case family == familyOf(to) && family == blobFamily:
		return blobKernel(from, to)
	case family == familyOf(to) && family == numberFamily:
		return numberKernel(from, to)
	case family == familyOf(to):
		return timeKernel(from, to)
	case isString(to):
		return chain(toText, kernelFor(textType, to))
	case isString(from) && familyOf(to) != durationFamily:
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
			if out != nil { // The previous kernel's result is this one's input.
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

// relabelKernel changes only the type, and shares the memory.
func relabelKernel(to arrow.DataType) kernel {
	return func(_ memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) { return retype(in, to), nil }
}

// nullsKernel converts an array that has only NULLs, and fails at any other value.
func nullsKernel(to arrow.DataType) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		for row := 0; in.DataType().ID() != arrow.NULL && row < in.Len(); row++ {
			if !isNull(in, row) {
				return nil, errDoesNotFit(in, row, to)
			}
		}
		return dataOf(Nulls(mem, to, in.Len())), nil
	}
}

func decodeDictionary(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
	arr := array.NewDictionaryData(in)
	defer arr.Release()
	rows := make([]int32, in.Len())
	for i := range rows {
		rows[i] = -1
		if arr.IsValid(i) {
			rows[i] = int32(arr.GetValueIndex(i))
		}
	}
	return take(mem, in.Dictionary(), rows), nil
}

// dictionaryKernel dictionary-encodes an array. It builds 32-bit indices, and then converts them to the
// wanted type, because Arrow's builder would let a narrower index wrap around.
func dictionaryKernel(to arrow.DataType) kernel {
	dt := to.(*arrow.DictionaryType)
	if familyOf(dt.ValueType) == noFamily {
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
			return nil, errDoesNotFit(in, int(e.Row), to)
		} else if err != nil {
			return nil, err
		}
		defer indices.Release()
		return dataOf(array.NewDictionaryArray(to, indices, encoded.Dictionary())), nil
	}
}

// convertEach builds an array of a fixed-width type by calling value for each row that is not NULL.
func convertEach[D any](mem memory.Allocator, in arrow.ArrayData, to arrow.DataType, value func(row int) (D, bool)) (arrow.ArrayData, error) {
	out := builderLike(mem, in)
	defer out.release()
	buf, values := pool.Buffer[D](mem, in.Len())
	out.add(buf)
	hasNulls := out.valid != nil
	for row := range values {
		var ok bool
		if hasNulls && isNull(in, row) {
			values[row] = *new(D)
		} else if values[row], ok = value(row); !ok {
			return nil, errDoesNotFit(in, row, to)
		}
	}
	return out.data(to), nil
}

// mapKernel returns a kernel that applies f to each value of a fixed-width type.
func mapKernel[S, D any](to arrow.DataType, f func(S) (D, bool)) kernel {
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		values := valuesOf[S](in, 1)
		return convertEach(mem, in, to, func(row int) (D, bool) { return f(values[row]) })
	}
}
