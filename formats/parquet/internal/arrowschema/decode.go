package arrowschema

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// More numbers of fields in FlatBuffers tables, and a member of the union Type.
const (
	messageBodyLength = 3
	messageMetadata   = 4
	schemaMetadata    = 2

	kindUnion = 14
)

// Decode returns the whole of a stored schema, or nil if it is corrupt. It checks the counts in
// the message before it lets arrow-go's decoder allocate by them.
func Decode(encoded string, maxDepth int) (schema *arrow.Schema) {
	stream, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(stream) < 8 {
		return nil
	}
	message := stream
	if binary.LittleEndian.Uint32(message) == continuationMarker {
		message = message[4:]
	}
	if int(binary.LittleEndian.Uint32(message)) > len(message)-4 {
		return nil
	}
	root := position{message[4:], 0}.follow()
	header, bodyLength := root.field(messageHeader).follow(), root.field(messageBodyLength)
	c := sizeChecker{budget: maxExpansion * len(message)}
	isSafe := root.field(messageHeaderType).number(1, 0) == headerSchema &&
		bodyLength.number(4, 0) == 0 && bodyLength.plus(4).number(4, 0) == 0 &&
		c.checkPairs(root.field(messageMetadata).follow()) && c.checkPairs(header.field(schemaMetadata).follow()) &&
		c.checkFields(header.field(schemaFields).follow(), 2*maxDepth) // A map takes two levels.
	if !isSafe {
		return nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(stream)) // It turns a panic into an error.
	if err != nil {
		return nil
	}
	defer reader.Release()
	return reader.Schema()
}

// maxExpansion allows for a writer that stores equal strings only once.
const maxExpansion = 16

// A sizeChecker adds up the vectors and strings of a message. Offsets may lead to the same
// bytes many times, so the sum can be far larger than the message.
type sizeChecker struct{ budget int }

// take reports whether the vector or string at p is absent, or fits in both the message and the budget.
func (c *sizeChecker) take(p position, elementSize int) bool {
	n := p.length(elementSize)
	c.budget -= 1 + n*elementSize
	return n == p.number(4, 0) && c.budget >= 0
}

func (c *sizeChecker) checkPairs(pairs position) bool {
	ok := c.take(pairs, 4)
	for i := 0; ok && i < pairs.length(4); i++ {
		ok = c.take(pairs.element(i).field(pairKey).follow(), 1) && c.take(pairs.element(i).field(pairValue).follow(), 1)
	}
	return ok
}

func (c *sizeChecker) checkFields(fields position, depth int) bool {
	ok := c.take(fields, 4) && (depth >= 0 || fields.length(4) == 0)
	for i := 0; ok && i < fields.length(4); i++ {
		field := fields.element(i)
		ok = field.field(fieldTypeKind).number(1, 0) != kindUnion && // Parquet cannot store one.
			c.take(field.field(fieldName).follow(), 1) &&
			c.checkPairs(field.field(fieldMetadata).follow()) &&
			c.checkFields(field.field(fieldChildren).follow(), depth-1)
	}
	return ok
}
