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

// Take takes ownership of the effects of a Preview, and returns them as values, with any
// pointers dereferenced. It refuses a nil effect, text that is not UTF-8, and a reader that two
// effects share. The caller must call release, even after an error, to release their rows.
func Take(items []effects.Effect) (_ []effects.Effect, release func(), err error) {
	items = dereference(items)
	all := withTransactionItems(items)
	readers, repeated := readersOf(all)
	if repeated {
		err = connector.Errorf(connector.ErrInvalid, "two items have the same Rows, Keys or Content, which can be read only once")
	} else if slices.Contains(all, nil) {
		err = connector.Errorf(connector.ErrInvalid, "an effect is nil")
	}
	for _, item := range all {
		if deletion, ok := item.(effects.DeleteRows); ok {
			connector.NameValues(deletion.Keys, deletion.Match) // Validate then finds the column that Match names.
		}
		if transaction, ok := item.(effects.Transaction); ok {
			item = effects.Transaction{ID: transaction.ID} // Its effects are checked one by one.
		}
		// The named fields are stored as bytes. All other text is stored as JSON, which needs UTF-8.
		err = cmp.Or(err, validtext.Check(item, "Path", "Destination", "Ref", "Checkpoint"))
	}
	release = func() {
		for _, rows := range readers {
			rows.Release()
		}
	}
	return items, release, err
}

// dereference replaces each pointer to an effect by the effect, so that a type switch needs
// only one case for each kind.
func dereference(items []effects.Effect) []effects.Effect {
	items = slices.Clone(items)
	for i, item := range items {
		if pointer := reflect.ValueOf(item); pointer.Kind() == reflect.Pointer {
			if pointer.IsNil() {
				items[i] = nil
			} else if value, ok := reflect.TypeAssert[effects.Effect](pointer.Elem()); ok {
				items[i] = value
			}
		}
		if transaction, ok := items[i].(effects.Transaction); ok {
			transaction.Items = dereference(transaction.Items)
			items[i] = transaction
		}
	}
	return items
}

// withTransactionItems returns items, followed by the effects of those that are transactions.
func withTransactionItems(items []effects.Effect) []effects.Effect {
	all := slices.Clip(items)
	for _, item := range items {
		if transaction, ok := item.(effects.Transaction); ok {
			all = append(all, withTransactionItems(transaction.Items)...)
		}
	}
	return all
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
			if rows == nil {
				continue
			}
			if firstUse(seenRows, rows) {
				readers = append(readers, rows)
			} else {
				repeated = true
			}
		}
	}
	return readers, repeated
}

// firstUse adds input to seen, and reports whether it is new. An input that cannot be a map key
// always counts as new.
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
	case effects.UpdateRows:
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
