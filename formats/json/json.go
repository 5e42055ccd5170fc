// Package json reads and writes tables of JSON objects: one to a line, or all
// in one array. Each key is a column, and a key that a row lacks is NULL.
package json

import (
	"cmp"
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// Format is the [formats.Format] of JSON. It reads both layouts.
type Format struct {
	// Array writes one array of objects in place of JSON lines.
	Array bool

	blockSize int // for tests
}

// Open finds the keys of the file, and their types.
func (f Format) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	in.Limits = in.Limits.WithDefaults()
	in.Options.SkipFooter = 0
	src := &text.Source{Input: in, Line: 1, JSON: true, BlockSize: f.blockSize}
	s := &syntax{depth: in.Limits.Depth, fields: map[string]int{}}
	src.Syntax = s
	if err := s.findLayout(src); err != nil {
		return nil, err
	}
	if t := s.openByFirstRow(ctx, *src); t != nil {
		return t, nil
	}
	rows, whole, err := s.learnKeys(ctx, src)
	if err == nil && !whole && src.Missing() != nil {
		// A declared key may be rare.
		all := *src
		all.Options.Sample = -1
		_, _, err = s.learnKeys(ctx, &all)
		src.Names, src.Fields = all.Names, all.Fields
	}
	if err != nil {
		return nil, err
	}
	if rows == 0 || in.Options.SparseKeys {
		for _, name := range src.Absent() {
			s.addKey(src, name)
		}
	}
	if src.Fields == 0 {
		return nil, &connector.ParseError{File: in.Name, Reason: "the file is empty of keys, so its columns must be declared"}
	}
	t, err := text.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// openByFirstRow spares a pass over the sample if its first row has all its keys,
// as most do. Otherwise it returns nil, and leaves any error to be found again.
func (s syntax) openByFirstRow(ctx context.Context, src text.Source) *text.Table {
	s.fields, src.Syntax = map[string]int{}, &s
	first := src
	first.Options.Sample, first.BlockSize = 1, cmp.Or(src.BlockSize, 1<<10)
	if _, _, err := s.learnKeys(ctx, &first); err != nil || first.Fields == 0 || first.Missing() != nil {
		return nil
	}
	src.Names, src.Fields, src.Guessed = first.Names, first.Fields, true
	t, err := text.Open(ctx, &src)
	if err != nil {
		return nil
	}
	return t
}

// findLayout tells an array from lines by the first character.
func (s *syntax) findLayout(src *text.Source) error {
	head, err := text.Head(src.Input, 4<<10)
	if err != nil {
		return err
	}
	defer head.Release()
	if i := jsontext.Space(head.Text, 0); i < len(head.Text) && head.Text[i] == '[' {
		s.array = true
		src.Start, src.Line = int64(i+1), 1+text.CountLines(head.Text[:i])
	}
	return nil
}

// learnKeys makes a field of each key in the sample, in the order of their
// first appearance, and counts its rows.
func (s *syntax) learnKeys(ctx context.Context, src *text.Source) (rows int, whole bool, err error) {
	var bad error
	whole, err = src.Sample(ctx, func(b *text.Block) error {
		rows += len(b.Rows)
		for _, stray := range b.Strays {
			s.addKey(src, stray.Column)
		}
		if len(b.Faults) > 0 && bad == nil {
			bad = src.ErrorOf(b, b.Faults[0])
		}
		return text.CheckWidth(src.Input, src.Fields)
	})
	if err == nil && rows == 0 {
		err = bad
	}
	return rows, whole, err
}

func (s *syntax) addKey(src *text.Source, name string) {
	if _, known := s.fields[name]; !known {
		s.fields[name] = len(s.names)
		s.names = append(s.names, name)
		src.Names, src.Fields = s.names, len(s.names)
	}
}
