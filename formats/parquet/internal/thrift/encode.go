package thrift

import (
	"encoding/binary"
	"math"
	"reflect"
)

// Append appends the encoding of a struct to b.
func Append[T any](b []byte, v *T) []byte {
	return appendValue(b, reflect.ValueOf(v))
}

func appendValue(b []byte, v reflect.Value) []byte {
	switch v = reflect.Indirect(v); wireType(v.Type()) {
	case typeTrue:
		return append(b, wireTypeOfValue(v))
	case typeI8:
		return append(b, byte(v.Int()))
	case typeI16, typeI32, typeI64:
		return binary.AppendVarint(b, v.Int())
	case typeBinary:
		return append(binary.AppendUvarint(b, uint64(v.Len())), v.String()...)
	case typeList:
		return appendList(b, v)
	}
	return appendStruct(b, v)
}

func appendList(b []byte, v reflect.Value) []byte {
	n := v.Len()
	b = append(b, byte(min(n, 15))<<4|wireType(v.Type().Elem()))
	if n >= 15 { // The header has four bits for the length, and 15 means that a varint follows.
		b = binary.AppendUvarint(b, uint64(n))
	}
	for i := range n {
		b = appendValue(b, v.Index(i))
	}
	return b
}

func appendStruct(b []byte, v reflect.Value) []byte {
	l := layoutOf(v.Type())
	e := structEncoder{out: b}
	if l.keepsUnknown {
		e.unknown = []byte(v.Field(len(l.ids)).String())
	}
	for i, id := range l.ids {
		field := v.Field(i)
		if l.required&(1<<id) == 0 && field.IsZero() {
			continue
		}
		wire := wireTypeOfValue(field)
		e.appendUnknownBelow(int64(id))
		e.appendFieldHeader(int64(id), wire)
		if wire > typeFalse { // A boolean's value is in its header.
			e.out = appendValue(e.out, field)
		}
	}
	e.appendUnknownBelow(math.MaxInt64)
	return append(e.out, stop)
}

// A structEncoder merges the declared fields of a struct with its unknown ones, in the order of their IDs.
type structEncoder struct {
	out, unknown []byte
	lastID       int64
}

func (e *structEncoder) appendFieldHeader(id int64, wire byte) {
	if step := id - e.lastID; 0 < step && step <= 15 {
		e.out = append(e.out, byte(step)<<4|wire)
	} else {
		e.out = binary.AppendVarint(append(e.out, wire), id)
	}
	e.lastID = id
}

// appendUnknownBelow appends the remaining unknown fields whose IDs are below limit.
func (e *structEncoder) appendUnknownBelow(limit int64) {
	for len(e.unknown) > 0 {
		d := decoder{rest: e.unknown}
		id, wire := d.readFieldHeader(0)
		if id >= limit {
			return
		}
		value := d.rest
		d.skipField(wire, 0)
		e.appendFieldHeader(id, wire)
		e.out, e.unknown = append(e.out, value[:len(value)-len(d.rest)]...), d.rest
	}
}

// wireTypeOfValue is wireType, except that it returns typeFalse for a boolean that is false.
func wireTypeOfValue(v reflect.Value) byte {
	wire := wireType(v.Type())
	if wire == typeTrue && !reflect.Indirect(v).Bool() {
		return typeFalse
	}
	return wire
}
