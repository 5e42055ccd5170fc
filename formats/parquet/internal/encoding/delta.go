package encoding

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// The delta encodings can pack gigabytes of values into a page of a few bytes. Their
// decoders therefore expand only the values that they are asked for.

const errDelta = CorruptError("a page has a malformed delta encoding")

// deltaDecoder decodes DELTA_BINARY_PACKED, which stores a first number and then differences:
//
//	page:   block size | miniblocks per block | count | first number | block...
//	block:  smallest difference | the bit width of each miniblock | miniblock...
//
// A miniblock holds bit-packed differences, from which the smallest one has been subtracted.
type deltaDecoder[T int32 | int64] struct {
	data          []byte // what follows the current miniblock
	miniblocks    int    // in a block
	miniblockSize int
	laterNumbers  int // numbers after the current miniblock

	widths   []byte // of the miniblocks that the current block has left
	minDelta T
	last     T

	// These describe the current miniblock. The first number is treated as a miniblock of its own,
	// with a difference of zero.
	packed          []byte
	width, bit      uint
	leftInMiniblock int
}

func newDeltaDecoder[T int32 | int64](data []byte, maxValues int) (deltaDecoder[T], error) {
	var header [4]uint64
	for i := range header {
		n := 0
		if header[i], n = binary.Uvarint(data); n <= 0 {
			return deltaDecoder[T]{}, errTruncated
		}
		data = data[n:]
	}
	perBlock, miniblocks, count := header[0], header[1], header[2]
	first := T(header[3]>>1) ^ -T(header[3]&1) // zigzag
	const maxBlockSize = 1 << 30               // This keeps the size of a miniblock in bits from overflowing.
	// A miniblock must hold a multiple of eight numbers, so that it fills whole bytes.
	isValidBlock := 0 < miniblocks && miniblocks <= perBlock && perBlock <= maxBlockSize && perBlock%(8*miniblocks) == 0
	if !isValidBlock || count > uint64(maxValues) {
		return deltaDecoder[T]{}, errDelta
	}
	d := deltaDecoder[T]{data: data, miniblocks: int(miniblocks), miniblockSize: int(perBlock / miniblocks), last: first, leftInMiniblock: min(int(count), 1)}
	d.laterNumbers = int(count) - d.leftInMiniblock
	return d, nil
}

// NewDeltaDecoder decodes a page of at most maxValues integers of 4 or 8 bytes in DELTA_BINARY_PACKED.
func NewDeltaDecoder(data []byte, width, maxValues int) (Decoder, error) {
	if width == 4 {
		d, err := newDeltaDecoder[int32](data, maxValues)
		return &d, err
	}
	d, err := newDeltaDecoder[int64](data, maxValues)
	return &d, err
}

func (d *deltaDecoder[T]) remaining() int { return d.leftInMiniblock + d.laterNumbers }

func (d *deltaDecoder[T]) openMiniblock() error {
	if d.laterNumbers == 0 {
		return errTruncated
	}
	if len(d.widths) == 0 {
		minDelta, n := binary.Varint(d.data)
		if n <= 0 || n+d.miniblocks > len(d.data) {
			return errTruncated
		}
		d.minDelta = T(minDelta)
		d.widths, d.data = d.data[n:][:d.miniblocks], d.data[n+d.miniblocks:]
	}
	width, count := int(d.widths[0]), min(d.miniblockSize, d.laterNumbers)
	if width > 64 {
		return errDelta
	}
	if count*width > 8*len(d.data) {
		return errTruncated
	}
	d.packed, d.width, d.bit, d.leftInMiniblock = d.data, uint(width), 0, count
	d.widths, d.laterNumbers = d.widths[1:], d.laterNumbers-count
	d.data = d.data[min(d.miniblockSize/8*width, len(d.data)):] // Some writers do not pad the last miniblock.
	return nil
}

// fill decodes the next numbers into out.
func (d *deltaDecoder[T]) fill(out []T) error {
	for len(out) > 0 {
		if d.leftInMiniblock == 0 {
			if err := d.openMiniblock(); err != nil {
				return err
			}
		}
		n := min(d.leftInMiniblock, len(out))
		d.last = accumulate(out[:n], d.packed, d.bit, d.width, d.last, d.minDelta)
		d.bit += uint(n) * d.width
		d.leftInMiniblock -= n
		out = out[n:]
	}
	return nil
}

// accumulate fills out with the running sum of the bit-packed differences from a bit on.
func accumulate[T int32 | int64](out []T, data []byte, bit, width uint, sum, minDelta T) T {
	mask := uint64(1)<<width - 1
	for i := range out {
		word := loadWord(data[bit>>3:]) >> (bit & 7)
		if bit&7+width > 64 { // The difference reaches into a ninth byte.
			word |= uint64(data[bit>>3+8]) << (64 - bit&7)
		}
		sum += minDelta + T(word&mask)
		out[i] = sum
		bit += width
	}
	return sum
}

// bytesAfter returns the bytes that follow the last number. It works on a copy of d.
func (d deltaDecoder[T]) bytesAfter() ([]byte, error) {
	for d.laterNumbers > 0 {
		if err := d.openMiniblock(); err != nil {
			return nil, err
		}
	}
	return d.data, nil
}

// Read implements Decoder.
func (d *deltaDecoder[T]) Read(out *Values, n int) error {
	if n > d.remaining() {
		return errTruncated
	}
	return d.fill(Cast[T](out.Extend(n)))
}

// Skip implements Decoder.
func (d *deltaDecoder[T]) Skip(n int) (err error) {
	var buf [blockSize]T
	for ; n > 0 && err == nil; n -= blockSize {
		err = d.fill(buf[:min(n, blockSize)])
	}
	return err
}

// DeltaByteArrayDecoder decodes the two delta encodings of byte arrays. All the lengths are in
// DELTA_BINARY_PACKED.
//
//	DELTA_LENGTH_BYTE_ARRAY:  lengths | the bytes of all values
//	DELTA_BYTE_ARRAY:         prefix lengths | suffix lengths | the bytes of all suffixes
//
// A prefix is the part that a value shares with the previous value.
type DeltaByteArrayDecoder struct {
	Prefixed bool // the encoding is DELTA_BYTE_ARRAY
	Width    int  // of each value, or 0 if they vary
	Text     bool // whether values must be UTF-8

	prefixes, suffixes deltaDecoder[int32] // their lengths
	page               StreamDecoder       // from the next suffix on
	previous           []byte              // the last value, if Prefixed is set
}

// Open starts on a page of at most maxValues values. The page is in data, or else comes from
// source, which behaves like that of a [StreamDecoder].
func (d *DeltaByteArrayDecoder) Open(data []byte, source io.Reader, maxValues int) error {
	d.page = StreamDecoder{PlainDecoder: PlainDecoder{Data: data}, Source: source}
	// From a stream, keep reading until all the lengths are in memory.
	for more := source != nil; ; {
		rest, err := d.openLengths(maxValues)
		isMalformed := err != nil && !errors.Is(err, errTruncated)
		if !more || len(rest) > 0 || isMalformed {
			d.page.Data = rest
			d.page.buf = nil // The length decoders still read from this buffer, so it must not be reused.
			return err
		}
		if err := d.page.refill(); errors.Is(err, errTruncated) {
			more = false
		} else if err != nil {
			return err
		}
	}
}

// openLengths opens the decoders of the lengths, and returns the bytes that follow the lengths.
func (d *DeltaByteArrayDecoder) openLengths(maxValues int) (rest []byte, err error) {
	rest = d.page.Data
	if d.Prefixed {
		if d.prefixes, err = newDeltaDecoder[int32](rest, maxValues); err != nil {
			return nil, err
		}
		if rest, err = d.prefixes.bytesAfter(); err != nil {
			return nil, err
		}
	}
	if d.suffixes, err = newDeltaDecoder[int32](rest, maxValues); err != nil {
		return nil, err
	}
	if d.Prefixed && d.prefixes.remaining() != d.suffixes.remaining() {
		return nil, errDelta
	}
	return d.suffixes.bytesAfter()
}

// nextLengths fills two slices of equal length. It leaves prefixes untouched unless d.Prefixed is set.
func (d *DeltaByteArrayDecoder) nextLengths(prefixes, suffixes []int32) error {
	if d.Prefixed {
		if err := d.prefixes.fill(prefixes); err != nil {
			return err
		}
	}
	return d.suffixes.fill(suffixes)
}

// nextSuffix validates the lengths of a value, given that of the previous value, and consumes its suffix.
func (d *DeltaByteArrayDecoder) nextSuffix(prefix, length, previous int) ([]byte, error) {
	if prefix < 0 || length < 0 || prefix > previous || d.Width > 0 && prefix+length != d.Width {
		return nil, errDelta
	}
	for length > len(d.page.Data) {
		if d.page.Source == nil {
			return nil, errTruncated
		}
		if err := d.page.refill(); err != nil {
			return nil, err
		}
	}
	suffix := d.page.Data[:length]
	d.page.Data = d.page.Data[length:]
	return suffix, nil
}

// Read implements Decoder.
func (d *DeltaByteArrayDecoder) Read(out *Values, n int) error {
	var prefixes, suffixes [blockSize]int32
	for ; n > 0; n -= blockSize {
		count, first := min(n, blockSize), out.Len
		if err := d.nextLengths(prefixes[:count], suffixes[:count]); err != nil {
			return err
		}
		if err := d.appendValues(out, prefixes[:count], suffixes[:count]); err != nil {
			return err
		}
		if d.Text && !out.IsValidUTF8(first) {
			return ErrNotText
		}
	}
	return nil
}

func (d *DeltaByteArrayDecoder) appendValues(out *Values, prefixes, suffixes []int32) error {
	var ends []int32
	if d.Width == 0 {
		ends = out.extendOffsets(len(suffixes))[1:]
	} else {
		out.Len += len(suffixes)
	}
	// The buffer grows value by value, because a length cannot be trusted until its bytes have been seen.
	data, at, previous := out.Data.Buf(), out.Data.Len(), d.previous
	for i, length := range suffixes {
		prefix := int(prefixes[i])
		suffix, err := d.nextSuffix(prefix, int(length), len(previous))
		if err != nil {
			return err
		}
		end := at + prefix + len(suffix)
		if end > math.MaxInt32 {
			return ErrTooLong
		}
		if end+slack > len(data) {
			previous = bytes.Clone(previous[:prefix]) // It may lie in the buffer that is about to move.
			out.Data.ResizeNoShrink(at)
			extend(out.Data, end-at)
			data = out.Data.Buf()
		}
		copy(data[at:], previous[:prefix])
		copyValue(data, at+prefix, suffix, 0, len(suffix))
		previous, at = data[at:end], end
		if ends != nil {
			ends[i] = int32(end)
		}
	}
	out.Data.ResizeNoShrink(at)
	if d.Prefixed {
		d.previous = append(d.previous[:0], previous...)
	}
	return nil
}

// Skip implements Decoder.
func (d *DeltaByteArrayDecoder) Skip(n int) error {
	var prefixes, suffixes [blockSize]int32
	for ; n > 0; n -= blockSize {
		count := min(n, blockSize)
		if err := d.nextLengths(prefixes[:count], suffixes[:count]); err != nil {
			return err
		}
		for i, length := range suffixes[:count] {
			suffix, err := d.nextSuffix(int(prefixes[i]), int(length), len(d.previous))
			if err != nil {
				return err
			}
			if d.Prefixed {
				d.previous = append(d.previous[:prefixes[i]], suffix...)
			}
		}
	}
	return nil
}

// Lengths implements LengthReader.
func (d *DeltaByteArrayDecoder) Lengths(out []int32) error {
	var prefixes [blockSize]int32
	for len(out) > 0 {
		count := min(len(out), blockSize)
		if err := d.nextLengths(prefixes[:count], out[:count]); err != nil {
			return err
		}
		for i, prefix := range prefixes[:count] {
			out[i] += prefix
		}
		out = out[count:]
	}
	return nil
}

// DecodeByteStreamSplit converts BYTE_STREAM_SPLIT to the plain encoding. Such a page has the first
// byte of every value, then the second byte of every value, and so on. The caller returns the
// result with [pool.Put].
func DecodeByteStreamSplit(data []byte, width int) ([]byte, error) {
	if len(data)%width != 0 {
		return nil, errTruncated
	}
	plain, n := pool.Get(len(data)), len(data)/width
	for k := range width {
		for i, b := range data[k*n:][:n] {
			plain[i*width+k] = b
		}
	}
	return plain, nil
}
