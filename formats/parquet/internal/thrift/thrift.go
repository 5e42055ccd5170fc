// Package thrift maps Go structs to and from Thrift's compact protocol, in which Parquet stores its
// footer, page headers and indexes.
//
// A struct is a sequence of fields that ends with a zero byte. Each field is a header and a value:
//
//	short header:  [ID minus the previous ID: 4 bits | type: 4 bits]
//	long header:   [0000 | type: 4 bits]  [ID: zigzag varint]
//
// A Go field's tag gives its ID, as in `thrift:"3"`, and fields must be declared in the order of
// their IDs. Pointers and slices are optional, and are absent when nil. Other fields are required,
// unless the tag ends in ",optional". Such a field is absent when it is zero.
//
// A struct that ends with an [UnknownFields] keeps the fields that it does not declare, so that
// a footer can be rewritten without losing what newer writers put in it.
package thrift

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// The wire types of the compact protocol. A boolean field has no value of its own: its type is
// either typeTrue or typeFalse.
const (
	stop = iota
	typeTrue
	typeFalse
	typeI8
	typeI16
	typeI32
	typeI64
	typeDouble
	typeBinary
	typeList
	typeSet
	typeMap
	typeStruct
	typeUUID
)

// UnknownFields holds the encoded fields that a struct does not declare, each with a long header.
// [Append] writes them again. It must be the last field of the struct, and has no tag.
type UnknownFields string

// maxID is the highest ID that a tag may have, so that a set of IDs fits in a uint64.
const maxID = 63

// A structLayout is the parsed form of a struct's tags.
type structLayout struct {
	ids          []int          // the ID of each field, in the order of declaration
	position     [maxID + 1]int // by ID: the index of the field plus one, or 0 if it is not declared
	required     uint64         // a bit for each required ID
	keepsUnknown bool
}

// layouts caches a *structLayout for each reflect.Type.
var layouts sync.Map

func layoutOf(t reflect.Type) *structLayout {
	if l, ok := layouts.Load(t); ok {
		return l.(*structLayout)
	}
	l := new(structLayout)
	for f := range t.Fields() {
		if f.Type == reflect.TypeFor[UnknownFields]() {
			l.keepsUnknown = true
			break
		}
		tag, optional := strings.CutSuffix(f.Tag.Get("thrift"), ",optional")
		id, _ := strconv.Atoi(tag)
		l.ids = append(l.ids, id)
		l.position[id] = len(l.ids)
		if kind := f.Type.Kind(); !optional && kind != reflect.Pointer && kind != reflect.Slice {
			l.required |= 1 << id
		}
	}
	layouts.Store(t, l)
	return l
}

// wireType returns the wire type of a Go type. For a boolean it returns typeTrue.
func wireType(t reflect.Type) byte {
	switch t.Kind() {
	case reflect.Pointer:
		return wireType(t.Elem())
	case reflect.Bool:
		return typeTrue
	case reflect.Int8:
		return typeI8
	case reflect.Int16:
		return typeI16
	case reflect.Int32:
		return typeI32
	case reflect.Int64:
		return typeI64
	case reflect.String:
		return typeBinary
	case reflect.Slice:
		return typeList
	}
	return typeStruct
}
