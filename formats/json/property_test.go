package json

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
)

var keys = []string{"a", "ab", "a key that is longer than two words", "a key that is longer than two word!"}

// reference reads the values of keys with encoding/json, up to the first fault.
func reference(text string, array bool) (rows []string, err error) {
	dec := json.NewDecoder(strings.NewReader(text))
	if array {
		_, _ = dec.Token()
	}
	for !array || dec.More() {
		var object map[string]json.RawMessage
		if err := dec.Decode(&object); errors.Is(err, io.EOF) && !array {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		cells := make([]string, len(keys))
		for i, key := range keys {
			if cells[i] = strings.ReplaceAll(string(object[key]), "\n", " "); cells[i] == "" {
				cells[i] = "null"
			}
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	_, err = dec.Token()
	return rows, err
}

func randomObject(rng *rand.Rand, all bool) string {
	values := []string{"1", "-0.5e3", "true", "false", "null", `""`, `"}\n{\"a\":"`, `"é\u00e9\uD83D\ude00\""`, `"\\\"\/\\"`, `[1, "]"]`, `[]`, "[{\"a\":1},\n{\"a\":2}]", `{"a":{}}`}
	space := func() string { return []string{"", "", "", "", " ", "\n"}[rng.IntN(6)] }
	names := append(slices.Clone(keys), "other")
	if !all && rng.IntN(3) == 0 {
		rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = names[:rng.IntN(len(names))]
	}
	for i, name := range names {
		names[i] = space() + `"` + name + `":` + space() + values[rng.IntN(len(values))] + space()
	}
	return "{" + strings.Join(names, ",") + "}"
}

func TestReaderAgreesWithEncodingJSON(t *testing.T) {
	for seed := range uint64(800) {
		rng := rand.New(rand.NewPCG(seed, 1))
		objects := []string{randomObject(rng, true)}
		for range rng.IntN(30) {
			if objects = append(objects, randomObject(rng, false)); rng.IntN(60) == 0 {
				objects = append(objects, []string{`{"a":1,}`, `{"a":tru}`, `{"a":"x`, `{"a" 1}`, `{"a":01}`, `{"other":[1}`, `{"a":[NaN]}`, `{"a":[1,]}`, `{"a":"\"\x"}`, `{"a":"\u00e9\u00g9"}`, `{"a":"\u00"}`}[rng.IntN(11)])
			}
		}
		text, array := strings.Join(objects, "\n"), seed%2 == 0
		if array {
			text = "[" + strings.Join(objects, []string{",", ",\n"}[rng.IntN(2)]) + "]"
		}
		file := texttest.File{
			Format: Format{blockSize: 1 + rng.IntN(1<<rng.IntN(12))}, Text: text,
			Scan: connector.Scan{Columns: keys}, Run: connector.RunOptions{Threads: 1 + rng.IntN(8)},
		}
		for _, key := range append(slices.Clone(keys), "other") {
			file.Options.Columns = append(file.Options.Columns, connector.Column{Name: key, Type: connector.JSON})
		}
		want, wantErr := reference(text, array)
		if got := file.Read(t); !slices.Equal(got.Rows, want) || (wantErr != nil) != errors.Is(got.Err, connector.ErrParse) {
			t.Fatalf("seed %d: %s\ngot %q, %v\nwant %q, %v", seed, text, got.Rows, got.Err, want, wantErr)
		}
	}
}

func TestListsAgreeWithEncodingJSON(t *testing.T) {
	lists := []string{"null", "[]", "[ ]", "[[]]", "[[1]]", "[null,[2, -3]]", "[[4,null] , [5]]"}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		file := texttest.File{Format: Format{blockSize: 1 + rng.IntN(2000)}}
		for _, key := range keys {
			file.Options.Columns = append(file.Options.Columns, connector.Column{Name: key, Type: connector.Array(connector.Array(connector.Int64))})
		}
		for row := range 50 {
			var members []string
			for _, key := range keys {
				if row == 0 || rng.IntN(10) > 0 {
					members = append(members, `"`+key+`":`+lists[rng.IntN(len(lists))])
				}
			}
			file.Text += "{" + strings.Join(members, ",") + "}\n"
		}
		want, _ := reference(strings.NewReplacer("[ ", "[", ", ", ",", "] ", "]").Replace(strings.ReplaceAll(file.Text, " , ", ",")), false)
		if got := file.Read(t); got.Err != nil || !slices.Equal(got.Rows, want) {
			t.Fatalf("seed %d: got %q, %v\nwant %q", seed, got.Rows, got.Err, want)
		}
	}
}

// FuzzFile reads any bytes. What is accepted must be JSON, and must not depend
// on the size of a block.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"{\"a\":1,\"b\":[\"x\"]}\n{\"b\":null}\n", `[{"a":{"b":1.5}}, {"a":"\u00e9"}]`, `{"a":"2024-03-25"}{}`} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, blockSize uint8) {
		whole := texttest.File{Format: Format{}, Text: text}.Read(t)
		if whole.Err != nil && (!errors.Is(whole.Err, connector.ErrParse) && !errors.Is(whole.Err, connector.ErrLimit) ||
			strings.Contains(whole.Err.Error(), "recovered from")) {
			t.Fatal(whole.Err)
		}
		cut := texttest.File{Format: Format{blockSize: 1 + int(blockSize)}, Text: text}.Read(t)
		if (cut.Err == nil) != (whole.Err == nil) || whole.Err == nil && fmt.Sprint(cut) != fmt.Sprint(whole) {
			t.Fatalf("in one block: %v\nin many: %v", whole, cut)
		}
		if start := strings.TrimSpace(text); whole.Err == nil && start[0] == '{' && !nonFiniteValue.MatchString(text) {
			if rows, err := reference(text, false); err != nil || len(rows) != len(whole.Rows) {
				t.Fatalf("got %d rows; encoding/json finds %d, %v", len(whole.Rows), len(rows), err)
			}
		}
	})
}

func TestWrittenRowsReadBack(t *testing.T) {
	for _, array := range []bool{false, true} {
		texttest.RoundTrip(t, func(blockSize int) formats.Format { return Format{Array: array, blockSize: blockSize} },
			``, ``, `"compression": "zstd"`, `"date_format": "%d.%m.%Y", "decimal_mark": ","`)
	}
}
