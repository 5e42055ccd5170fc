// Package thrift maps Go structs to and from Thrift's compact protocol.
//
// A field's tag is its ID: `thrift:"3"`. Pointers and slices are optional, and
// absent when nil. Other fields are required, unless the tag ends in ",optional":
// those are absent when zero. Fields are declared in the order of their IDs.
package thrift

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// The types of the compact protocol. A field that is a boolean has its value in
// its type.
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

// UnknownFields keeps the fields that a struct does not declare, each with the long form
// of header, so that they are written again. It comes last, and has no tag.
type UnknownFields string

// maxID bounds the IDs in tags, so that a set of them fits in a word.
const maxID = 63

// A structLayout is what the tags of a struct say.
type structLayout struct {
	ids          []int          // by position in the struct
	position     [maxID + 1]int // by ID, from 1
	required     uint64
	keepsUnknown bool
}

var layouts sync.Map

func layoutOf(t reflect.Type) *structLayout {
	if l, ok := layouts.Load(t); ok {
		return l.(*structLayout)
	}
	l := new(structLayout)
	for f := range t.Fields() {
		if l.keepsUnknown = f.Type == reflect.TypeFor[UnknownFields](); l.keepsUnknown {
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
