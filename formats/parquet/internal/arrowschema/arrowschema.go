// Package arrowschema reads the Arrow schema that Arrow-based writers store in a Parquet
// footer: a FlatBuffers message, as defined by Message.fbs and Schema.fbs of the Arrow format.
//
// arrow-go's own decoder trusts the counts in such a message, so that a corrupt one can exhaust
// memory, and it builds every field. This one checks each offset, and reads only what it is
// asked for. Whatever is missing or out of bounds reads as absent.
package arrowschema

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
)

// Key is the key of the schema in a footer's key-value metadata.
const Key = "ARROW:schema"

// The numbers of the fields in FlatBuffers tables.
const (
	messageHeaderType = 1
	messageHeader     = 2
	schemaFields      = 1

	fieldName     = 0
	fieldTypeKind = 2
	fieldType     = 3
	fieldChildren = 5
	fieldMetadata = 6

	pairKey   = 0
	pairValue = 1

	typeUnit          = 0 // or the precision of a float
	timestampTimezone = 1
)

// The members of the unions MessageHeader and Type.
const (
	headerSchema = 1

	kindFloat     = 3
	kindDate      = 8
	kindTime      = 9
	kindTimestamp = 10
	kindDuration  = 18
)

// A message has a length prefix. Since Arrow 0.15, continuationMarker precedes that.
const continuationMarker = 0xffffffff

// Parse returns the top-level fields of a stored schema, or none if it cannot be read.
func Parse(encoded string) Fields {
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) < 8 {
		return Fields{}
	}
	if binary.LittleEndian.Uint32(message) == continuationMarker {
		message = message[4:]
	}
	root := position{message[4:], 0}.follow()
	if root.field(messageHeaderType).number(1, 0) != headerSchema {
		return Fields{}
	}
	return Fields{root.field(messageHeader).follow().field(schemaFields).follow()}
}

// Fields are the fields of a schema, or the children of one field.
type Fields struct{ vector position }

// Len returns the number of fields.
func (f Fields) Len() int { return f.vector.length(4) }

// At returns one of the fields.
func (f Fields) At(i int) Field { return Field{f.vector.element(i)} }

// A Field is an Arrow field at any depth.
type Field struct{ table position }

// Name returns the field's name. The bytes belong to the schema, and must not be modified.
func (f Field) Name() []byte { return f.table.field(fieldName).follow().text() }

// Children returns the fields of a struct, the element of a list, or the entry of a map.
func (f Field) Children() Fields { return Fields{f.table.field(fieldChildren).follow()} }

// Metadata returns the value of a key in the field's metadata, or "".
func (f Field) Metadata(key string) string {
	const maxPairs = 64 // A corrupt schema can give every field the same huge vector.
	pairs := f.table.field(fieldMetadata).follow()
	for i := range min(pairs.length(4), maxPairs) {
		if pair := pairs.element(i); string(pair.field(pairKey).follow().text()) == key {
			return string(pair.field(pairValue).follow().text())
		}
	}
	return ""
}

// Type returns the type of the field's values if that is float16, date64, a time, a timestamp
// or a duration, and otherwise nil. The zone of a timestamp is UTC or absent.
func (f Field) Type() arrow.DataType {
	const half = 0         // in the enum Precision
	const milliseconds = 1 // in the enums DateUnit and TimeUnit
	kind, parameters := f.table.field(fieldTypeKind).number(1, 0), f.table.field(fieldType).follow()
	defaultUnit := milliseconds
	if kind == kindTimestamp || kind == kindFloat {
		defaultUnit = 0
	}
	number := parameters.field(typeUnit).number(2, defaultUnit)
	switch unit := arrow.TimeUnit(number); {
	case parameters.data == nil || unit > arrow.Nanosecond:
	case kind == kindFloat && number == half:
		return arrow.FixedWidthTypes.Float16
	case kind == kindDate && number == milliseconds:
		return arrow.FixedWidthTypes.Date64
	case kind == kindTime && unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case kind == kindTime:
		return &arrow.Time64Type{Unit: unit}
	case kind == kindTimestamp && len(parameters.field(timestampTimezone).follow().text()) > 0:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case kind == kindTimestamp:
		return &arrow.TimestampType{Unit: unit}
	case kind == kindDuration:
		return &arrow.DurationType{Unit: unit}
	}
	return nil
}

// A position is an offset in a FlatBuffers message. The zero position stands for something that is
// absent, and everything that is reached from it is absent too.
type position struct {
	data []byte
	at   int
}

func (p position) plus(n int) position { return position{p.data, p.at + n} }

// number reads an unsigned number of 1, 2 or 4 bytes. If p is out of bounds, it returns fallback.
func (p position) number(size, fallback int) int {
	if p.at < 0 || p.at > len(p.data)-size {
		return fallback
	}
	var padded [4]byte
	copy(padded[:], p.data[p.at:p.at+size])
	return int(binary.LittleEndian.Uint32(padded[:]))
}

// follow returns the position that the offset stored at p points to.
func (p position) follow() position {
	offset := p.number(4, 0)
	if offset == 0 {
		return position{}
	}
	return p.plus(offset)
}

// field returns the position of a field of the table at p. A table starts with the distance back to
// its vtable. The vtable holds its own size, the table's size, and then the offset of each field.
func (p position) field(number int) position {
	vtable := p.plus(-int(int32(p.number(4, 0))))
	entry := 4 + 2*number
	offset := vtable.plus(entry).number(2, 0)
	if entry >= vtable.number(2, 0) || offset == 0 {
		return position{}
	}
	return p.plus(offset)
}

// length returns the number of elements in the vector or string at p, or 0 if they do not fit.
func (p position) length(elementSize int) int {
	n := p.number(4, 0)
	if n*elementSize > len(p.data)-p.at-4 {
		return 0
	}
	return n
}

// element returns table i of the vector at p.
func (p position) element(i int) position { return p.plus(4 + 4*i).follow() }

// text returns the string at p.
func (p position) text() []byte {
	n := p.length(1)
	if n == 0 {
		return nil
	}
	return p.data[p.at+4:][:n]
}
