package json

import (
	"bytes"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// A recordEditor is the [text.RecordEditor] of a JSON file. It changes only the top-level keys of
// each object, and gives every object the added keys, with the value null.
type recordEditor struct {
	*syntax
	file     string
	dropped  map[string]bool
	renamed  map[string][]byte // the new keys, with their quotes
	added    [][]byte          // with their quotes
	isNewKey map[string]bool
}

// NewRecordEditor implements [text.FieldSyntax].
func (s *syntax) NewRecordEditor(src *text.Source, edit text.FieldEdit) (text.RecordEditor, error) {
	e := &recordEditor{syntax: s, file: src.Name, dropped: edit.Dropped, renamed: map[string][]byte{}, isNewKey: map[string]bool{}}
	for key, newKey := range edit.Renamed {
		e.renamed[key], e.isNewKey[newKey] = jsontext.AppendQuoted(nil, []byte(newKey)), true
	}
	for _, key := range edit.Added {
		e.added, e.isNewKey[key] = append(e.added, jsontext.AppendQuoted(nil, []byte(key))), true
	}
	return e, nil
}

// AppendRecord implements [text.RecordEditor]. The object is well formed, since it has been split.
func (e *recordEditor) AppendRecord(dst []byte, b *raw.Block, row int, newCells [][]byte) ([]byte, error) {
	src, record := b.Text, b.Rows[row]
	afterBrace := jsontext.Space(src, int(record.Start)) + 1
	next := jsontext.Space(src, afterBrace)
	dst = append(dst, src[record.Start:next]...)

	// The added members get the punctuation of the object's last one.
	comma, colon := []byte{','}, []byte{':'}
	previousEnd, isFirst := next, true
	for src[next] != '}' {
		quotedKey, valueStart := jsontext.Key(src, next)
		_, valueEnd := raw.JSONCell(src, valueStart, e.maxDepth)
		keyEnd := next + len(quotedKey) + len(`""`)
		if previousEnd < next {
			comma = src[previousEnd:next]
		}
		colon = src[keyEnd:valueStart]

		key := quotedKey
		if bytes.IndexByte(key, '\\') >= 0 {
			key, _ = jsontext.Unescape(nil, key)
		}
		if !e.dropped[string(key)] {
			newKey, isRenamed := e.renamed[string(key)]
			if !isRenamed {
				if e.isNewKey[string(key)] {
					return dst, connector.Errorf(connector.ErrInvalid, "%s: line %d already has the key %q; choose another name", e.file, b.LineOf(record), key)
				}
				newKey = src[next:keyEnd]
			}
			value := src[valueStart:valueEnd]
			if field, isField := e.fieldByKey[string(key)]; isField && newCells[field] != nil {
				value = newCells[field]
			}
			dst, isFirst = appendMember(dst, isFirst, comma, newKey, colon, value), false
		}

		previousEnd, next = valueEnd, jsontext.Space(src, valueEnd)
		if src[next] == ',' {
			next = jsontext.Space(src, next+1)
		}
	}
	for _, key := range e.added {
		dst, isFirst = appendMember(dst, isFirst, comma, key, colon, []byte(nullWord)), false
	}
	return append(dst, src[previousEnd:record.End]...), nil
}

func appendMember(dst []byte, isFirst bool, comma, key, colon, value []byte) []byte {
	if !isFirst {
		dst = append(dst, comma...)
	}
	return append(append(append(dst, key...), colon...), value...)
}

// EditPreamble implements [text.RecordEditor]. There is at most the bracket of an array.
func (*recordEditor) EditPreamble(preamble []byte) ([]byte, error) { return preamble, nil }

// AppendSkipped implements [text.RecordEditor].
func (*recordEditor) AppendSkipped(dst, skipped []byte) []byte { return append(dst, skipped...) }

// AdjustOptions implements [text.RecordEditor]. No option decides how objects are split.
func (*recordEditor) AdjustOptions(*formats.Options) {}

// IsReadAsIntended implements [text.RecordEditor]. Each value has its own key, so none can be misread.
func (*recordEditor) IsReadAsIntended(formats.Input) (bool, error) { return true, nil }
