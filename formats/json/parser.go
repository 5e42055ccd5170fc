package json

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/bytescan"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// A parser splits the objects of one block into cells.
//
// Its methods take and return offsets in the block's text. A negative offset is an error code of
// package jsontext. A slot is a position within an object: slot 0 is at the opening brace, and
// slot f+1 is just after the value of field f.
type parser struct {
	*syntax
	block    *raw.Block
	prefixes prefixCache
	lastMark int    // the index of a mark near the current offset
	scratch  []byte // for an unescaped key
	problem  string // why the last object is a bad row although it is valid JSON, or ""
}

// These values stand in for the number of a field.
const (
	endOfObject = -1
	unknownKey  = -2
)

func newParser(s *syntax, b *raw.Block) *parser {
	b.Marks = bytescan.AppendMarks(b.Marks[:0], b.Text, '"', '\\')
	return &parser{syntax: s, block: b, prefixes: prefixCache{expected: make([]keyPrefix, len(s.keys)+1)}}
}

// parseObject appends a row of cells for the object at offset i, and returns the offset after it.
func (p *parser) parseObject(i int) int {
	b := p.block
	firstCell := len(b.Cells)
	b.Cells = slices.Grow(b.Cells, len(p.keys))[:firstCell+len(p.keys)]
	row := b.Cells[firstCell:]
	clear(row)
	p.problem = ""

	for slot := 0; ; {
		slot, i = p.parseExpectedMembers(row, slot, i)
		if slot == endOfObject || i < 0 {
			return i
		}

		// The next member is not the expected one, so parse it the slow way.
		var field int
		field, i = p.nextField(slot, i)
		if field == endOfObject || i < 0 {
			return i
		}
		if row[field].Start != 0 {
			p.problem = fmt.Sprintf("the key %q appears twice in the object", p.keys[field])
		}
		row[field], i = p.parseValue(field, i)
		if i < 0 {
			return i
		}
		slot = field + 1
	}
}

// parseValue scans the value of a field at offset i, and returns its cell and its end.
func (p *parser) parseValue(field, i int) (raw.Cell, int) {
	if src := p.block.Text; i < len(src) && src[i] == '[' {
		return p.block.ScanArray(field, i, p.maxDepth)
	}
	return raw.JSONCell(p.block.Text, i, p.maxDepth)
}

// nextField parses from the slot at offset start to the next value of a field, skipping members
// with unknown keys. It returns the field and the offset of its value, or endOfObject and the
// offset after the closing brace. It remembers the text that it passed as a key prefix.
func (p *parser) nextField(slot, start int) (field, i int) {
	src := p.block.Text
	if prefix := p.prefixes.recall(slot, src[start:]); prefix != nil {
		return prefix.field, start + len(prefix.text)
	}
	for from, isFirst := start, slot == 0; ; isFirst = false {
		field, i = p.parseKey(from, isFirst)
		if i < 0 {
			return 0, i
		}
		if field != unknownKey {
			// Matching a prefix reports nothing, so text with an unknown or a bad key must not become one.
			if from == start && p.problem == "" {
				p.prefixes.learn(slot, newKeyPrefix(src[start:i], field))
			}
			return field, i
		}
		_, from = raw.JSONCell(src, i, p.maxDepth)
		if from < 0 {
			return 0, from
		}
	}
}

// parseKey parses the opening brace or the comma at offset i, and the key and the colon after it.
// It returns the field or unknownKey, and the offset of the value. At the end of the object, it
// returns endOfObject and the offset after the closing brace.
func (p *parser) parseKey(i int, isFirst bool) (field, next int) {
	src, delimiter := p.block.Text, byte(',')
	if isFirst {
		delimiter = '{'
		if src[i] == '{' {
			if end := jsontext.Space(src, i+1); end < len(src) && src[end] == '}' {
				return endOfObject, end + 1
			}
		}
	} else {
		i = jsontext.Space(src, i)
		if i < len(src) && src[i] == '}' {
			return endOfObject, i + 1
		}
	}
	if i == len(src) || src[i] != delimiter {
		return 0, jsontext.Malformed
	}

	key, value := jsontext.Key(src, jsontext.Space(src, i+1))
	if bytes.IndexByte(key, '\\') >= 0 {
		var ok bool
		if p.scratch, ok = jsontext.Unescape(p.scratch[:0], key); !ok {
			p.problem = `a key has half of a \u surrogate pair`
		}
		key = p.scratch
	}
	if field, known := p.fieldByKey[string(key)]; known || value < 0 {
		return field, value
	}
	p.block.UnknownKeys = append(p.block.UnknownKeys, raw.Fault{
		Column: string(key),
		Reason: "this key is not in the first rows; set sample to -1 to look at all, or declare it in columns",
	})
	return unknownKey, value
}
