package formats

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Open is format.Open with what every format needs around it: it refuses a file
// above the byte limit, and counts what each scan reads, together with what
// opened the file, for the Stats and Progress of [Read].
func Open(ctx context.Context, format Format, in Input) (_ Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if size, limit := in.File.Size(), in.Limits.WithDefaults().Bytes; size > limit {
		return nil, connector.Errorf(connector.ErrLimit, "%s: its %d bytes are more than the limit of %d", in.Name, size, limit)
	}
	t := &countedTable{format: format, in: in, fileUsage: &fileUsage{file: countedFile{File: in.File}}}
	in.File = &t.file
	if t.Table, err = format.Open(ctx, in); err != nil {
		return nil, err
	}
	t.opening = t.file.read.Load()
	return t, nil
}

type countedFile struct {
	File
	read atomic.Int64
}

func (f *countedFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(p, off)
	f.read.Add(int64(n))
	return n, err
}

func (f *countedFile) Distant() bool { return IsDistant(f.File) }

type countedTable struct {
	Table
	format Format
	in     Input
	*fileUsage
}

// fileUsage is shared by a table and those reparsed from it, since they read through one countedFile.
type fileUsage struct {
	file    countedFile
	opening int64 // the bytes that Open read
	busy    atomic.Bool
}

func (t *countedTable) Layout() Layout {
	layout := t.Table.Layout()
	layout.Size = t.file.Size()
	if layout.Options.Columns == nil { // A format that records its own types need not know of declared ones.
		layout.Options.Columns = t.in.Options.Columns
	}
	return layout
}

// Scan opens the file again for a scan that overlaps another, so that neither
// counts the other's bytes.
func (t *countedTable) Scan(ctx context.Context, req Request) (Cursor, error) {
	if !t.busy.CompareAndSwap(false, true) {
		in := t.in
		in.Siblings.Currencies = t.Table.Layout().Currencies
		twin, err := Open(ctx, t.format, in)
		if err != nil {
			return nil, err
		}
		return twin.Scan(ctx, req)
	}
	t.file.read.Store(t.opening)
	cursor, err := t.Table.Scan(ctx, req)
	if err != nil {
		t.busy.Store(false)
		return nil, err
	}
	return &countedCursor{Cursor: cursor, table: t}, nil
}

// Rewrite fails with connector.ErrUnsupported unless the format's table is an [Editor].
func (t *countedTable) Rewrite(ctx context.Context, w io.Writer, edit Edit) (err error) {
	defer fault.Recover(connector.ErrParse, &err)
	editor, ok := t.Table.(Editor)
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "%s: a file of this format can be replaced, but its rows cannot be changed", t.in.Name)
	}
	return editor.Rewrite(ctx, w, edit)
}

// Reparse implements [Reparser].
func (t *countedTable) Reparse(ctx context.Context, requests []connector.TypeRequest) (Table, error) {
	reparsed, err := Reparse(ctx, t.Table, requests)
	if err != nil {
		return nil, err
	}
	return &countedTable{reparsed, Reparsing(t.format, requests), t.in, t.fileUsage}, nil
}

// Style implements [Styled].
func (t *countedTable) Style() (Style, error) { return StyleOf(t.Table) }

// OpenLike implements [Model].
func (t *countedTable) OpenLike(name string, content []byte) Table {
	if model, ok := t.Table.(Model); ok {
		return model.OpenLike(name, content)
	}
	return nil
}

type countedCursor struct {
	Cursor
	table *countedTable
	final atomic.Pointer[int64] // keeps later scans out of the count
}

func (c *countedCursor) Stats() connector.Stats {
	stats, read := c.Cursor.Stats(), c.table.file.read.Load()
	if final := c.final.Load(); final != nil {
		read = *final
	}
	stats.BytesRead += read
	return stats
}

func (c *countedCursor) Close() {
	c.Cursor.Close()
	c.final.Store(new(c.table.file.read.Load()))
	c.table.busy.Store(false)
}
