package journal

import (
	"bytes"
	"encoding/json"
	"slices"
)

// marshal returns the JSON of an item. The files of a large table are encoded on every core.
func (it *item) marshal() ([]byte, error) {
	if !isLarge(len(it.parts())) {
		return json.Marshal(it)
	}
	table, err := it.Table.marshal()
	if err != nil {
		return nil, err
	}
	rest := *it
	rest.Table = nil
	return marshalWithField(&rest, "table", table)
}

func (t *tableChange) marshal() ([]byte, error) {
	if !isLarge(len(t.Parts)) {
		return json.Marshal(t)
	}
	chunks := make([][]byte, (len(t.Parts)+chunkSize-1)/chunkSize)
	err := inParallelChunks(t.Parts, func(first int, chunk []*item) error {
		array, err := json.Marshal(chunk)
		chunks[first/chunkSize] = bytes.TrimSuffix(bytes.TrimPrefix(array, []byte("[")), []byte("]"))
		return err
	})
	if err != nil {
		return nil, err
	}
	rest := *t
	rest.Parts = nil
	return marshalWithField(&rest, "parts", slices.Concat([]byte("["), bytes.Join(chunks, []byte(",")), []byte("]")))
}

// marshalWithField returns the JSON of object, with one more field whose value is encoded already.
func marshalWithField[T item | tableChange](object *T, name string, value []byte) ([]byte, error) {
	data, err := json.Marshal(object)
	return slices.Concat(bytes.TrimSuffix(data, []byte("}")), []byte(`,"`+name+`":`), value, []byte("}")), err
}
