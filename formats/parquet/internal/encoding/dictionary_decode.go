package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const errDictionaryIndex = CorruptError("a page refers to a value that its dictionary lacks")

// dictionaryDecoder decodes RLE_DICTIONARY: a bit width in one byte, and then indexes into a
// dictionary in the hybrid encoding.
type dictionaryDecoder struct {
	indexes    HybridDecoder
	dictionary *Values
}

// NewDictionaryDecoder decodes a page of indexes into a dictionary.
func NewDictionaryDecoder(data []byte, dictionary *Values) (Decoder, error) {
	if len(data) == 0 { // All its values are NULL.
		return &dictionaryDecoder{dictionary: dictionary}, nil
	}
	if dictionary == nil || data[0] > 32 {
		return nil, errDictionaryIndex
	}
	return &dictionaryDecoder{NewHybridDecoder(data[1:], int(data[0])), dictionary}, nil
}

// Booleans are decoded to one byte each, by treating their bits as indexes into booleanDictionary.
var booleanDictionary = &Values{Width: 1, Len: 2, Data: memory.NewBufferBytes([]byte{0, 1})}

// NewPlainBooleanDecoder decodes booleans in the plain encoding.
func NewPlainBooleanDecoder(data []byte) Decoder {
	return &dictionaryDecoder{HybridDecoder{bitWidth: 1, packed: data, runLeft: 8 * len(data)}, booleanDictionary}
}

// NewRLEBooleanDecoder decodes booleans in the hybrid encoding.
func NewRLEBooleanDecoder(data []byte) Decoder {
	return &dictionaryDecoder{NewHybridDecoder(data, 1), booleanDictionary}
}

func (d *dictionaryDecoder) Read(out *Values, n int) error {
	var buf [blockSize]uint32
	for ; n > 0; n -= blockSize {
		indexes := buf[:min(n, blockSize)]
		if err := d.indexes.Read(indexes); err != nil {
			return err
		}
		if err := out.gather(d.dictionary, indexes); err != nil {
			return err
		}
	}
	return nil
}

// Lengths implements LengthReader. It needs only the offsets of the dictionary.
func (d *dictionaryDecoder) Lengths(out []int32) error {
	if len(out) == 0 {
		return nil
	}
	indexes := arrow.GetData[uint32](arrow.GetBytes(out))
	if err := d.indexes.Read(indexes); err != nil {
		return err
	}
	offsets := d.dictionary.Offsets()
	for i, index := range indexes {
		if int(index) >= d.dictionary.Len {
			return errDictionaryIndex
		}
		out[i] = offsets[index+1] - offsets[index]
	}
	return nil
}

func (d *dictionaryDecoder) Skip(n int) error { return d.indexes.Skip(n) }

// gather appends the values of from at the given indexes.
func (v *Values) gather(from *Values, indexes []uint32) error {
	switch v.Width {
	case 0:
		return v.gatherBytes(from, indexes)
	case 1:
		return gather[uint8](v, from, indexes)
	case 4:
		return gather[uint32](v, from, indexes)
	case 8:
		return gather[uint64](v, from, indexes)
	case 16:
		return gather[[16]byte](v, from, indexes)
	}
	out, data, width := v.Extend(len(indexes)), from.Data.Buf(), v.Width
	out = out[:cap(out)]
	for i, index := range indexes {
		switch at := int(index) * width; {
		case int(index) >= from.Len:
			return errDictionaryIndex
		case width < 16: // Most decimals are. A fixed-size copy is faster, and overshoots into the slack.
			*(*[16]byte)(out[i*width:]) = [16]byte(data[at:])
		default:
			copy(out[i*width:], data[at:at+width])
		}
	}
	return nil
}

func gather[T any](v, from *Values, indexes []uint32) error {
	out, values := Cast[T](v.Extend(len(indexes)))[:len(indexes)], Cast[T](from.Data.Bytes())
	for i, index := range indexes {
		if int(index) >= len(values) {
			return errDictionaryIndex
		}
		out[i] = values[index]
	}
	return nil
}

func (v *Values) gatherBytes(from *Values, indexes []uint32) error {
	for {
		first := v.Len
		copied := copyIndexed(v.Data.Buf(), v.extendOffsets(len(indexes)), from, indexes)
		v.truncate(first + copied)
		if copied == len(indexes) {
			return nil
		}
		index := int(indexes[copied])
		if index >= from.Len {
			return errDictionaryIndex
		}
		if err := v.Append(from.At(index)); err != nil { // Append also grows the buffer for the next round.
			return err
		}
		indexes = indexes[copied+1:]
	}
}
