package json

import (
	"bytes"
	"encoding/binary"
)

// headSize is the number of bytes at the start of a key prefix that are compared as two words.
const headSize = 16

// A keyPrefix is the text between one value of an object and the next, such as `, "name": `.
// The first prefix of an object includes its opening brace, and the last ends with its closing brace.
type keyPrefix struct {
	head, headMask [2]uint64 // the first headSize bytes, and a mask for those that exist
	text           []byte
	field          int // of the value that follows, or endOfObject
	marks          int // the number of marks in text
	firstMark      int // the offset of the first, or len(text) if there is none
}

func newKeyPrefix(src []byte, field int) keyPrefix {
	prefix := keyPrefix{text: src, field: field, firstMark: len(src)}
	for i, c := range src {
		if isMark := c == '"' || c == '\\' || c < ' '; isMark {
			prefix.marks++
			prefix.firstMark = min(prefix.firstMark, i)
		}
		if i < headSize {
			word, shift := i/8, i%8*8
			prefix.head[word] |= uint64(c) << shift
			prefix.headMask[word] |= 0xff << shift
		}
	}
	return prefix
}

// headDiffers reports whether src differs from the prefix within the first headSize bytes.
func (k *keyPrefix) headDiffers(src *[headSize]byte) bool {
	return (binary.LittleEndian.Uint64(src[:8])^k.head[0])&k.headMask[0]|
		(binary.LittleEndian.Uint64(src[8:])^k.head[1])&k.headMask[1] != 0
}

// A prefixCache remembers the key prefixes that were seen in each slot of an object.
type prefixCache struct {
	expected []keyPrefix   // by slot, the one that was seen last
	earlier  [][]keyPrefix // by slot, a few others; nil until there is one
}

// learn makes prefix the expected one for a slot.
func (c *prefixCache) learn(slot int, prefix keyPrefix) {
	const maxEarlier = 6
	if replaced := c.expected[slot]; replaced.text != nil {
		if c.earlier == nil {
			c.earlier = make([][]keyPrefix, len(c.expected))
		}
		if len(c.earlier[slot]) < maxEarlier {
			c.earlier[slot] = append(c.earlier[slot], replaced)
		}
	}
	c.expected[slot] = prefix
}

// recall looks among the earlier prefixes of a slot for one that src starts with. If it finds one,
// it makes that the expected prefix and returns it. This keeps optional keys off the slowest path.
func (c *prefixCache) recall(slot int, src []byte) *keyPrefix {
	if c.earlier == nil {
		return nil
	}
	for i := range c.earlier[slot] {
		prefix := &c.earlier[slot][i]
		size := len(prefix.text)
		if size+headSize > len(src) || prefix.headDiffers((*[headSize]byte)(src)) || size > headSize && !bytes.HasPrefix(src, prefix.text) {
			continue
		}
		if prefix.field == endOfObject || src[size] > ' ' { // The value must follow directly.
			*prefix, c.expected[slot] = c.expected[slot], *prefix
			return &c.expected[slot]
		}
	}
	return nil
}
