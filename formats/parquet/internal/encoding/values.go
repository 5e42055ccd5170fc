// Package encoding converts values between Parquet's page encodings and Arrow's memory layout.
//
// Every decoder appends to a [Values], whose buffers become those of an Arrow array without a copy.
// Pages store no NULLs, so Values has none either until [Values.Spread] opens gaps for them.
//
//	PLAIN                             PlainDecoder, StreamDecoder, Values.AppendPlain
//	RLE (the RLE/bit-packing hybrid)  HybridDecoder, AppendHybrid
//	RLE_DICTIONARY                    NewDictionaryDecoder, Values.BuildDictionary
//	DELTA_BINARY_PACKED               NewDeltaDecoder
//	DELTA_LENGTH_BYTE_ARRAY           DeltaByteArrayDecoder
//	DELTA_BYTE_ARRAY                  DeltaByteArrayDecoder
//	BYTE_STREAM_SPLIT                 DecodeByteStreamSplit
//
// The input is not trusted: bytes that break the format give a [CorruptError]. The hottest loops
// have an AVX2 version, which the purego build tag turns off. Like Arrow, the package assumes a
// little-endian machine.
package encoding

import (
	"errors"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
	vector "github.com/segmentio/asm/utf8"

	"github.com/berthdata/berth/connector"
)

// A CorruptError says how some bytes break the Parquet format.
type CorruptError string

func (e CorruptError) Error() string { return string(e) }

// IsCorrupt reports whether err is or wraps a CorruptError.
func IsCorrupt(err error) bool { return errors.As(err, new(CorruptError)) }

const errTruncated = CorruptError("a page ends before its last value")

// ErrTooLong means that the data of a Values would be too large for its 32-bit offsets.
var ErrTooLong = connector.Errorf(connector.ErrLimit, "the values of one column take more than 2 GiB in a single batch")

// Values is a growing sequence of values, with no gaps for NULLs.
type Values struct {
	Width        int // of each value, or 0 if they vary
	Len          int
	Data         *memory.Buffer
	OffsetBuffer *memory.Buffer // Len+1 offsets into Data, if Width is 0
}

// NewValues returns an empty Values, which the caller releases.
func NewValues(mem memory.Allocator, width int) *Values {
	v := &Values{Width: width, Data: memory.NewResizableBuffer(mem)}
	if width == 0 {
		v.OffsetBuffer = memory.NewResizableBuffer(mem)
		clear(extend(v.OffsetBuffer, 4))
	}
	return v
}

// Release frees the buffers of v, which may be nil.
func (v *Values) Release() {
	if v == nil {
		return
	}
	v.Data.Release()
	if v.OffsetBuffer != nil {
		v.OffsetBuffer.Release()
	}
}

// Reserve makes room for n values in total. If they vary in length, size is their expected total size.
func (v *Values) Reserve(n, size int) {
	if v.Width == 0 {
		v.OffsetBuffer.Reserve(4*(n+1) + slack)
	} else {
		size = n * v.Width
	}
	v.Data.Reserve(size + slack)
}

// Trim moves the data to a smaller buffer if it fills only a small part of a large one, as
// happens when room was reserved for the average rows of a skewed column.
func (v *Values) Trim(mem memory.Allocator) {
	const large = 64 << 10
	if spare := v.Data.Cap() - v.Data.Len(); spare > large && spare > 3*v.Data.Len() {
		trimmed := memory.NewResizableBuffer(mem)
		copy(extend(trimmed, v.Data.Len()), v.Data.Bytes())
		v.Data.Release()
		v.Data = trimmed
	}
}

// extend lengthens b by n uninitialized bytes, and returns them. It leaves slack after them.
func extend(b *memory.Buffer, n int) []byte {
	old := b.Len()
	if need := old + n + slack; need > b.Cap() {
		b.Reserve(max(need, 2*b.Cap()))
	}
	b.ResizeNoShrink(old + n)
	return b.Buf()[old : old+n]
}

// Extend adds n values of fixed width, and returns their bytes to be filled.
func (v *Values) Extend(n int) []byte {
	v.Len += n
	return extend(v.Data, n*v.Width)
}

// extendOffsets adds n values of varying width. It returns their n+1 offsets, of
// which only the first is filled.
func (v *Values) extendOffsets(n int) []int32 {
	extend(v.OffsetBuffer, 4*n)
	v.Len += n
	return v.Offsets()[v.Len-n:]
}

// truncate keeps the first n values, whose offsets must be filled.
func (v *Values) truncate(n int) {
	size := n * v.Width
	if v.Len = n; v.Width == 0 {
		v.OffsetBuffer.ResizeNoShrink(4 * (n + 1))
		size = int(v.Offsets()[n])
	}
	v.Data.ResizeNoShrink(size)
}

// Append adds one value. It fails only with ErrTooLong.
func (v *Values) Append(value []byte) error {
	if v.Width == 0 && v.Data.Len()+len(value) > math.MaxInt32 {
		return ErrTooLong
	}
	copy(extend(v.Data, len(value)), value)
	if v.Width == 0 {
		v.extendOffsets(1)[1] = int32(v.Data.Len())
	} else {
		v.Len++
	}
	return nil
}

// AppendRange appends the values of an Arrow string or binary array, given its data and a range of its offsets.
func AppendRange[T int32 | int64](v *Values, data []byte, offsets []T) error {
	data = data[offsets[0]:offsets[len(offsets)-1]]
	if v.Data.Len()+len(data) > math.MaxInt32 {
		return ErrTooLong
	}
	shift := T(v.Data.Len()) - offsets[0]
	copy(extend(v.Data, len(data)), data)
	ends := v.extendOffsets(len(offsets) - 1)[:len(offsets)]
	for i, offset := range offsets {
		ends[i] = int32(offset + shift)
	}
	return nil
}

// Offsets returns the contents of OffsetBuffer.
func (v *Values) Offsets() []int32 { return Cast[int32](v.OffsetBuffer.Bytes()) }

// CloneOffsets returns Values that have a copy of the offsets of v and no data, for a [LengthReader].
// The result need not be released.
func (v *Values) CloneOffsets() *Values {
	return &Values{Len: v.Len, OffsetBuffer: memory.NewBufferBytes(slices.Clone(v.OffsetBuffer.Bytes()))}
}

// At returns the bytes of value i.
func (v *Values) At(i int) []byte { return v.rangeBytes(i, i+1) }

func (v *Values) rangeBytes(from, to int) []byte {
	if v.Width > 0 {
		return v.Data.Bytes()[from*v.Width : to*v.Width]
	}
	offsets := v.Offsets()
	return v.Data.Buf()[offsets[from]:offsets[to]]
}

// Slice returns a read-only view of a range of v. The view must not be released.
func (v *Values) Slice(from, to int) *Values {
	if v.Width > 0 {
		return &Values{Width: v.Width, Len: to - from, Data: memory.NewBufferBytes(v.rangeBytes(from, to))}
	}
	return &Values{Len: to - from, Data: v.Data, OffsetBuffer: memory.NewBufferBytes(v.OffsetBuffer.Bytes()[4*from : 4*to+4])}
}

// All yields the bytes of each value.
func (v *Values) All(yield func(int, []byte) bool) {
	var offsets []int32
	data, start := v.Data.Bytes(), 0
	if v.Width == 0 {
		offsets, start = v.Offsets()[1:], int(v.Offsets()[0])
	}
	for i := range v.Len {
		end := start + v.Width
		if offsets != nil {
			end = int(offsets[i])
		}
		if !yield(i, data[start:end]) {
			return
		}
		start = end
	}
}

// IsValidUTF8 reports whether every value from the given one on is valid UTF-8. That is so if their
// concatenation is valid, and no value starts in the middle of a character.
func (v *Values) IsValidUTF8(from int) bool {
	concatenated := vector.Validate(v.rangeBytes(from, v.Len))
	if concatenated.IsASCII() {
		return true
	}
	if !concatenated.IsUTF8() {
		return false
	}
	data := v.Data.Bytes()
	for _, start := range v.Offsets()[from:] {
		if uint(start) < uint(len(data)) && !utf8.RuneStart(data[start]) {
			return false
		}
	}
	return true
}

// Cast reinterprets the memory of b as a slice of T.
func Cast[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(*new(T))))
}
