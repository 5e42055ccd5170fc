package erasuretest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

func TestHoldsUndoesEachCompression(t *testing.T) {
	const value = "ann@example.com"
	text := slices.Concat(bytes.Repeat([]byte("bob@example.com,"), 40), []byte(value), bytes.Repeat([]byte(",bob@example.com"), 40))
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	if _, err := w.Write(text); err != nil || w.Close() != nil {
		t.Fatal("gzip failed")
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, packed := range map[string][]byte{"gzip": gzipped.Bytes(), "snappy": snappy.Encode(nil, text), "zstd": encoder.EncodeAll(text, nil)} {
		file := slices.Concat([]byte("header"), packed, []byte("footer"))
		if bytes.Contains(file, []byte(value)) {
			t.Fatalf("%s leaves the value as it is", name)
		}
		if !Holds(file, value) || Holds(file, "cy@example.com") {
			t.Errorf("%s: the search is wrong", name)
		}
	}
}

func TestHoldsDecodesTheBytesInJSON(t *testing.T) {
	file := []byte("ann@example.com")
	for depth := 1; depth <= 2; depth++ {
		var err error
		if file, err = json.Marshal(map[string][]byte{"saved": file}); err != nil {
			t.Fatal(err)
		}
		if !Holds(file, "ann@example.com") || Holds(file, "cy@example.com") {
			t.Errorf("at depth %d the search is wrong", depth)
		}
	}
}
