package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// nonFinite matches a member's NaN or Infinity, which we take and encoding/json
// does not, or as much of it as ends a block.
var nonFinite = regexp.MustCompile(`(:\s*-?)(NaN|Infinity|(Na?|I[nfity]{0,6})$)`)

// diagnose says what is wrong with the record that src starts with, and whether
// more text could mend it.
func diagnose(src []byte, inArray bool) (reason string, cutOff bool) {
	whole, dec := src, json.NewDecoder(bytes.NewReader(src))
	err := dec.Decode(new(json.RawMessage))
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok && (src[bad.Offset-1] == 'N' || src[bad.Offset-1] == 'I') {
		src = nonFinite.ReplaceAll(src, []byte("${1}0"))
		dec = json.NewDecoder(bytes.NewReader(src))
		err = dec.Decode(new(json.RawMessage))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the JSON ends too early, so the file may be cut off", true
	case err != nil:
		return "this is not JSON: " + err.Error(), false
	case src[0] != '{':
		return "a row must be a JSON object", false
	}
	if !bytes.Equal(src[:dec.InputOffset()], whole[:dec.InputOffset()]) {
		reason = "NaN and Infinity are taken only as the value of a column; or else "
	}
	cutOff = jsontext.Space(src, int(dec.InputOffset())) == len(src)
	if inArray {
		return reason + "a comma or the end of the array must follow the object, so the file may be cut off", cutOff
	}
	return reason + "text follows the object on its line", cutOff
}
