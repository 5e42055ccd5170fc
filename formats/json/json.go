package json

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// Format is the [formats.Format] of JSON. It reads both JSON lines and an array of objects.
type Format struct {
	// Array makes Write produce one array of objects in place of JSON lines.
	Array bool

	blockSize int // replaces the default size of a block, for tests
}

// Open finds the keys of the file, and their types.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Limits = in.Limits.WithDefaults()
	in.Options.SkipFooter = 0
	body := split.Body{Input: in, Line: 1, JSON: true, BlockSize: f.blockSize}
	isArray, err := findFirstRecord(&body)
	if err != nil {
		return nil, err
	}

	// In most files the first row has all the keys, which saves a pass over the sample.
	if t := tryOpenByFirstRow(ctx, newKeyFinder(body, isArray)); t != nil {
		return t, nil
	}
	t, err := openBySample(ctx, newKeyFinder(body, isArray))
	if err != nil {
		return nil, err
	}
	return t, nil
}

// findFirstRecord reports whether the file is an array, and if so moves the start of body past
// the opening bracket.
func findFirstRecord(body *split.Body) (isArray bool, _ error) {
	head, err := textio.Head(body.Input, 4<<10)
	if err != nil {
		return false, err
	}
	defer head.Release()
	first := jsontext.Space(head.Text, 0)
	if first == len(head.Text) || head.Text[first] != '[' {
		return false, nil
	}
	body.Start, body.Line = int64(first+1), 1+raw.CountLines(head.Text[:first])
	return true, nil
}

// tryOpenByFirstRow opens the file with the keys of its first row. It returns nil if the sample has
// other keys, and also on any error, which openBySample then finds again.
func tryOpenByFirstRow(ctx context.Context, keys keyFinder) *text.Table {
	src := keys.src
	firstRow := src.Body
	firstRow.Options.Sample, firstRow.BlockSize = 1, cmp.Or(src.BlockSize, 1<<10)
	if _, _, err := keys.addFrom(ctx, &firstRow); err != nil || src.Fields == 0 || src.CheckDeclared() != nil {
		return nil
	}
	src.NamesAreGuessed = true
	t, err := text.Open(ctx, src)
	if err != nil {
		return nil
	}
	return t
}

// openBySample opens the file with all the keys of its sample.
func openBySample(ctx context.Context, keys keyFinder) (*text.Table, error) {
	src := keys.src
	rows, sampledAll, err := keys.addFrom(ctx, &src.Body)
	if err == nil && !sampledAll && src.CheckDeclared() != nil {
		// A declared key may just be rare.
		wholeFile := src.Body
		wholeFile.Options.Sample = -1
		_, _, err = keys.addFrom(ctx, &wholeFile)
	}
	if err != nil {
		return nil, err
	}

	if rows == 0 || src.Options.SparseKeys {
		for _, name := range src.MissingColumns() {
			keys.add(name)
		}
	}
	if src.Fields == 0 {
		return nil, &connector.ParseError{File: src.Name, Reason: "the file is empty or its objects have no keys, so its columns must be declared"}
	}
	return text.Open(ctx, src)
}

// A keyFinder adds keys to a source and to its syntax, keeping the two in step.
type keyFinder struct {
	src    *text.Source
	syntax *syntax
}

// newKeyFinder returns a finder with a new source that has no keys yet.
func newKeyFinder(body split.Body, isArray bool) keyFinder {
	s := &syntax{isArray: isArray, maxDepth: body.Limits.Depth, fieldByKey: map[string]int{}}
	body.Syntax = s
	newEncoder := func(lineEnd string) encode.Encoder { return newEncoder(isArray, lineEnd) }
	return keyFinder{src: &text.Source{Body: body, NewEncoder: newEncoder}, syntax: s}
}

// add makes a field of a key, unless it is one already.
func (k keyFinder) add(key string) {
	s := k.syntax
	if _, known := s.fieldByKey[key]; !known {
		s.fieldByKey[key] = len(s.keys)
		s.keys = append(s.keys, key)
		k.src.Names, k.src.Fields = s.keys, len(s.keys)
	}
}

// addFrom adds each key in the sample of body. It returns the number of rows, and whether they are
// the whole file. It ignores bad rows, unless there is no good one.
func (k keyFinder) addFrom(ctx context.Context, body *split.Body) (rows int, sampledAll bool, err error) {
	var firstBadRow error
	sampledAll, err = body.Sample(ctx, func(b *raw.Block) error {
		rows += len(b.Rows)
		for _, unknown := range b.UnknownKeys {
			k.add(unknown.Column)
		}
		body.Fields = k.src.Fields // The size of the following blocks depends on it.
		if len(b.Faults) > 0 && firstBadRow == nil {
			firstBadRow = k.src.FaultError(b, b.Faults[0])
		}
		return text.CheckWidth(body.Input, body.Fields)
	})
	if err == nil && rows == 0 {
		err = firstBadRow
	}
	return rows, sampledAll, err
}
