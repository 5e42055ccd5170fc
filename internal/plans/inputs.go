package plans

import (
	"cmp"
	"io"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/validtext"
)

// Take accepts the items of a Preview. The caller defers release, also after an
// error, which lets go of their readers.
func Take(items []effects.Effect) (_ []effects.Effect, release func(), err error) {
	items = byValue(items)
	readers, repeated := readersOf(items)
	if repeated {
		err = connector.Errorf(connector.ErrInvalid, "two items have the same Rows, Keys or Content, which can be read only once")
	} else if slices.Contains(items, nil) {
		err = connector.Errorf(connector.ErrInvalid, "an effect is nil")
	}
	for _, item := range items { // Plans and the journal keep the bytes of paths, and hold all other text as JSON.
		err = cmp.Or(err, validtext.Check(item, "Path", "Destination", "Ref", "Checkpoint"))
	}
	return items, func() {
		for _, rows := range readers {
			rows.Release()
		}
	}, err
}

// byValue replaces pointers to effects, which are effects too, by what they point to.
func byValue(items []effects.Effect) []effects.Effect {
	items = slices.Clone(items)
	for i, item := range items {
		switch v := reflect.ValueOf(item); {
		case v.Kind() != reflect.Pointer:
		case v.IsNil():
			items[i] = nil
		default:
			if value, ok := reflect.TypeAssert[effects.Effect](v.Elem()); ok {
				items[i] = value
			}
		}
	}
	return items
}

// readersOf returns each reader of rows in items once, and tells whether any
// input was repeated.
func readersOf(items []effects.Effect) (readers []array.RecordReader, repeated bool) {
	seenRows, seenContent := map[array.RecordReader]bool{}, map[io.Reader]bool{}
	for _, item := range items {
		rows, content := inputsOf(item)
		if content != nil && !firstUse(seenContent, content) {
			repeated = true
		}
		for _, rows := range append(editRowsOf(item), rows) {
			if rows != nil && firstUse(seenRows, rows) {
				readers = append(readers, rows)
			} else if rows != nil {
				repeated = true
			}
		}
	}
	return readers, repeated
}

func firstUse[T comparable](seen map[T]bool, input T) bool {
	if !reflect.ValueOf(input).Comparable() {
		return true
	}
	first := !seen[input]
	seen[input] = true
	return first
}

func inputsOf(item effects.Effect) (array.RecordReader, io.Reader) {
	switch e := item.(type) {
	case effects.StoreRows:
		return e.Rows, nil
	case effects.CreateTable:
		return e.Rows, nil
	case effects.AppendRows:
		return e.Rows, nil
	case effects.UpsertRows:
		return e.Rows, nil
	case effects.ReplaceRows:
		return e.Rows, nil
	case effects.DeleteRows:
		return e.Keys, nil
	case effects.WriteFile:
		return e.Rows, e.Content
	}
	return nil, nil
}

func editRowsOf(item effects.Effect) (readers []array.RecordReader) {
	if replace, ok := item.(effects.ReplaceRows); ok {
		for _, edit := range replace.Edits {
			readers = append(readers, edit.Rows)
		}
	}
	return readers
}
