package thrift

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// These are the errors of [Decode]. After ErrTruncated, a longer input may succeed.
var (
	ErrTruncated = errors.New("it is cut short")
	ErrMalformed = errors.New("it is malformed")
)

// maxDepth bounds the nesting of fields that are skipped.
const maxDepth = 32

// Decode fills a struct from the start of b, and returns the number of bytes that it consumed.
// It allocates only in proportion to those bytes, whatever lengths the input claims.
func Decode[T any](b []byte, v *T) (int, error) {
	d := decoder{rest: b}
	d.readStruct(reflect.ValueOf(v).Elem())
	return len(b) - len(d.rest), d.err
}

// A decoder consumes its input from the front. After the first error, every read returns zero.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.rest, d.err = nil, err
	}
}

func (d *decoder) readBytes(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.fail(ErrTruncated)
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) readByte() byte {
	if b := d.readBytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) readUvarint() uint64 {
	u, n := binary.Uvarint(d.rest)
	switch {
	case n == 0:
		d.fail(ErrTruncated)
	case n < 0:
		d.fail(ErrMalformed)
	default:
		d.rest = d.rest[n:]
	}
	return u
}

func (d *decoder) readZigzag() int64 {
	u := d.readUvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// readFieldHeader reads the header of a field, given the ID of the previous one.
func (d *decoder) readFieldHeader(lastID int64) (id int64, wire byte) {
	b := d.readByte()
	if b != stop && b>>4 == 0 { // a long header, in which the ID follows
		return d.readZigzag(), b
	}
	return lastID + int64(b>>4), b & 15
}

func (d *decoder) readListHeader() (n uint64, wire byte) {
	b := d.readByte()
	if n = uint64(b >> 4); n == 15 { // A longer list has its length in a varint.
		n = d.readUvarint()
	}
	return n, b & 15
}

func (d *decoder) readStruct(v reflect.Value) {
	l := layoutOf(v.Type())
	missing := l.required
	var unknown []byte
	for id, wire := d.readFieldHeader(0); wire != stop; id, wire = d.readFieldHeader(id) {
		isDeclared := 0 <= id && id <= maxID && l.position[id] != 0
		// Some writers stored a private list under an ID that the format later gave to an integer.
		if !isDeclared || wire == typeList && v.Field(l.position[id]-1).CanInt() {
			from := d.rest
			d.skipField(wire, 0)
			if l.keepsUnknown {
				unknown = binary.AppendVarint(append(unknown, wire), id)
				unknown = append(unknown, from[:len(from)-len(d.rest)]...)
			}
			continue
		}
		d.readValue(v.Field(l.position[id]-1), wire)
		missing &^= 1 << id
	}
	if unknown != nil {
		v.Field(len(l.ids)).SetString(string(unknown))
	}
	if missing != 0 {
		d.fail(ErrMalformed)
	}
}

func (d *decoder) readValue(v reflect.Value, wire byte) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch want := wireType(v.Type()); {
	case want == typeTrue && (wire == typeTrue || wire == typeFalse):
		v.SetBool(wire == typeTrue)
	case v.CanInt() && typeI16 <= wire && wire <= typeI64:
		n := d.readZigzag()
		v.SetInt(n)
		if v.OverflowInt(n) {
			d.fail(ErrMalformed)
		}
	case want != wire:
		d.fail(ErrMalformed)
	case wire == typeI8:
		v.SetInt(int64(int8(d.readByte())))
	case wire == typeBinary:
		v.SetString(string(d.readBytes(d.readUvarint())))
	case wire == typeList:
		d.readList(v)
	default:
		d.readStruct(v)
	}
}

func (d *decoder) readList(v reflect.Value) {
	n, wire := d.readListHeader()
	v.SetZero()
	const maxPreallocated = 16 // n is not trusted, so a longer list grows as its elements are read.
	v.Grow(int(min(n, maxPreallocated)))
	for i := 0; uint64(i) < n && d.err == nil; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		if wire == typeTrue || wire == typeFalse { // Each element is a byte, and false is 0 or 2.
			d.readValue(v.Index(i), typeFalse-d.readByte()&1)
		} else {
			d.readValue(v.Index(i), wire)
		}
	}
}

// skipField skips the value of a struct's field. A boolean field has none.
func (d *decoder) skipField(wire byte, depth int) {
	if wire > typeFalse {
		d.skipValue(wire, depth)
	}
}

func (d *decoder) skipValue(wire byte, depth int) {
	if depth++; depth > maxDepth {
		d.fail(ErrMalformed)
	}
	switch wire {
	case typeTrue, typeFalse, typeI8:
		d.readBytes(1)
	case typeI16, typeI32, typeI64:
		d.readUvarint()
	case typeDouble:
		d.readBytes(8)
	case typeUUID:
		d.readBytes(16)
	case typeBinary:
		d.readBytes(d.readUvarint())
	case typeList, typeSet:
		for n, elem := d.readListHeader(); n > 0 && d.err == nil; n-- {
			d.skipValue(elem, depth)
		}
	case typeMap:
		if n := d.readUvarint(); n > 0 {
			for types := d.readByte(); n > 0 && d.err == nil; n-- {
				d.skipValue(types>>4, depth)
				d.skipValue(types&15, depth)
			}
		}
	case typeStruct:
		for _, field := d.readFieldHeader(0); field != stop; _, field = d.readFieldHeader(0) {
			d.skipField(field, depth)
		}
	default:
		d.fail(ErrMalformed)
	}
}
