package json

import (
	"testing"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/texttest"
)

func TestRewriteKeepsEveryOtherByte(t *testing.T) {
	type edit = texttest.Edit
	const (
		a, b, c = `{"id": 1, "n": 1.50}`, `{"n":null,"id":2}`, `{"id":3}`
		lines   = a + "\r\n" + b + "\r\n" + c
		array   = "[\n  " + a + ",\n  " + b + ",\n  " + c + "\n]\n"
		added   = `[{"id": 4, "n": 0.5}]`
		d       = `{"id":4,"n":0.5}`
	)
	texttest.CheckRewrites(t, func(blockSize int) formats.Format { return Format{blockSize: blockSize} }, map[string]texttest.RewriteCase{
		"delete":     {Text: lines, Edit: edit{IDs: []int64{2}}, Want: a + "\r\n" + c},
		"delete all": {Text: lines, Edit: edit{IDs: []int64{1, 2, 3}}, Want: "\r\n"},
		"append":     {Text: lines, Edit: edit{Append: added}, Want: lines + "\r\n" + d + "\r\n"},
		"update a value, a null and an absent key": {
			Text: lines, Edit: edit{IDs: []int64{1, 2, 3}, Set: `{"n": 7}`},
			Want: `{"id": 1, "n": 7.0}` + "\r\n" + `{"n":7.0,"id":2}` + "\r\n" + `{"id":3,"n":7.0}`,
		},
		"keys that are no columns": {Text: c + "\n" + a + "\n", Options: `"sample": 1`, Edit: edit{IDs: []int64{3}}, Want: a + "\n"},
		"the file's own keys": {
			Text: `{"ID":1}` + "\n", Options: `"columns": {"id": "int64"}`, Edit: edit{Append: `[{"id": 2}]`}, Want: "{\"ID\":1}\n{\"ID\":2}\n",
		},
		"array, untouched": {Text: array, Want: array},
		"array, first":     {Text: array, Edit: edit{IDs: []int64{1}}, Want: "[\n  " + b + ",\n  " + c + "\n]\n"},
		"array, last two":  {Text: array, Edit: edit{IDs: []int64{2, 3}}, Want: "[\n  " + a + "\n]\n"},
		"array, all":       {Text: array, Edit: edit{IDs: []int64{1, 2, 3}}, Want: "[\n]\n"},
		"array, replaced":  {Text: array, Edit: edit{IDs: []int64{1, 2, 3}, Append: added}, Want: "[\n" + d + "\n]\n"},
		"array, appended":  {Text: "[" + a + "]", Edit: edit{Append: added}, Want: "[" + a + ",\n" + d + "]"},
	})
}
