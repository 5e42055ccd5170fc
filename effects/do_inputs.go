package effects

import (
	"io"
	"maps"
	"reflect"
	"weak"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// steps are the structs that make up an effect: the effect itself, the effects of a transaction, and the
// edits of a [ReplaceRows]. [Do] finds their fields by name and type, which also works for the kinds of
// effect that a connector defines.
type steps []reflect.Value

func stepsOf(effect Effect) steps {
	value := reflect.Indirect(reflect.ValueOf(effect))
	if value.Kind() != reflect.Struct {
		return nil
	}
	all := steps{value}
	switch e := value.Interface().(type) {
	case Transaction:
		for _, item := range e.Items {
			all = append(all, stepsOf(item)...)
		}
	case ReplaceRows:
		for _, edit := range e.Edits {
			all = append(all, reflect.ValueOf(edit))
		}
	}
	return all
}

// texts returns the values of the string fields that have one of the names, unless they are empty.
func (s steps) texts(names ...string) (texts []string) {
	for _, step := range s {
		for _, name := range names {
			if field := step.FieldByName(name); field.Kind() == reflect.String && field.Len() > 0 {
				texts = append(texts, field.String())
			}
		}
	}
	return texts
}

// readers returns the readers of rows and of content that can be told apart with ==.
func (s steps) readers() (readers []any) {
	for _, step := range s {
		for _, field := range step.Fields() {
			if field.Kind() != reflect.Interface || !field.CanInterface() || !field.Comparable() {
				continue
			}
			switch reader := field.Interface().(type) {
			case io.Reader, array.RecordReader:
				readers = append(readers, reader)
			}
		}
	}
	return readers
}

// usedInputs remembers the readers of every attempt's effect. A Preview reads them to their end, so an effect
// that had one of them again would write an empty file or table in silence.
type usedInputs struct {
	startOf map[any]int64 // by [identityOf], the offset at which each reader started, or cannotRewind
}

const cannotRewind = -1

// claim records the readers of an effect that is about to be previewed. It rewinds those that an earlier
// attempt has used, and fails if it cannot.
func (u *usedInputs) claim(effect steps) error {
	claimed := map[any]int64{}
	for _, reader := range effect.readers() {
		identity := identityOf(reader)
		start, isUsed := u.startOf[identity]
		switch {
		case !isUsed:
			start = offsetOf(reader)
		case start == cannotRewind:
			return invalidf("the effect must be built again after a conflict, and its Rows, Keys or Content were already read; " +
				"make a new reader inside the function that builds the effect")
		default:
			if _, err := reader.(io.Seeker).Seek(start, io.SeekStart); err != nil {
				return err
			}
		}
		claimed[identity] = start
	}
	maps.Copy(claimed, u.startOf)
	u.startOf = claimed
	return nil
}

// identityOf returns a map key for a reader. For a pointer it is a weak one, so that the rows of
// earlier attempts do not stay in memory.
func identityOf(reader any) any {
	type pointer struct {
		typ     reflect.Type
		address weak.Pointer[byte]
	}
	if value := reflect.ValueOf(reader); value.Kind() == reflect.Pointer {
		return pointer{value.Type(), weak.Make((*byte)(value.UnsafePointer()))}
	}
	return reader
}

func offsetOf(reader any) int64 {
	if seeker, ok := reader.(io.Seeker); ok {
		if offset, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return offset
		}
	}
	return cannotRewind
}
