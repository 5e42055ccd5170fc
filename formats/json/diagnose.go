package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// nonFiniteValue matches NaN or Infinity as the value of a member, or the start of either at the end
// of the text. This package accepts those words, and encoding/json does not.
var nonFiniteValue = regexp.MustCompile(`(:\s*-?)(NaN|Infinity|(Na?|I[nfity]{0,6})$)`)

// diagnose says what is wrong with the record at the start of src, which the parser has rejected.
// It also reports whether more text could make the record valid. It uses encoding/json, whose
// errors are more informative than the parser's.
func diagnose(src []byte, inArray bool) (reason string, mayBeCutOff bool) {
	standard := src // with 0 in place of NaN and Infinity
	end, err := endOfValue(standard)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok && (src[bad.Offset-1] == 'N' || src[bad.Offset-1] == 'I') {
		standard = nonFiniteValue.ReplaceAll(src, []byte("${1}0"))
		end, err = endOfValue(standard)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the JSON ends too early, so the file may be cut off", true
	case err != nil:
		return "this is not JSON: " + err.Error(), false
	case standard[0] != '{':
		return "a row must be a JSON object", false
	}

	// The object is valid, so the problem is a nested NaN or the text after the object.
	reason = "text follows the object on its line"
	if inArray {
		reason = "a comma or the end of the array must follow the object, so the file may be cut off"
	}
	if !bytes.Equal(standard[:end], src[:end]) {
		reason = "either NaN or Infinity is nested within a value, where it is not accepted, or " + reason
	}
	return reason, jsontext.Space(standard, end) == len(standard)
}

// endOfValue returns the offset after the first JSON value of src.
func endOfValue(src []byte) (int, error) {
	dec := json.NewDecoder(bytes.NewReader(src))
	err := dec.Decode(new(json.RawMessage))
	return int(dec.InputOffset()), err
}
