package formats

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Open opens a file in a format, and is the way to call [Format.Open]. It refuses a file that
// is larger than Limits.Bytes, and turns a panic into [connector.ErrParse]. It also counts the
// bytes that each scan reads, for the statistics and the progress reports of [Read].
//
// The result implements every optional interface of a file's table, and forwards to the format's
// own table. Where that lacks the interface, Rewrite fails with [connector.ErrUnsupported],
// Reparse behaves as the function [Reparse] does, EditColumns as [ColumnEditor] says, and the other
// methods return zero values.
func Open(ctx context.Context, format Format, in Input) (_ Table, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if size, limit := in.File.Size(), in.Limits.WithDefaults().Bytes; size > limit {
		return nil, connector.Errorf(connector.ErrLimit, "%s: its %d bytes are more than the limit of %d", in.Name, size, limit)
	}
	file := &meteredFile{File: in.File}
	meteredInput := in
	meteredInput.File = file
	table, err := format.Open(ctx, meteredInput)
	if err != nil {
		return nil, err
	}
	file.bytesToOpen = file.bytesRead.Load()
	return &meteredTable{Table: table, format: format, in: in, file: file}, nil
}

// A meteredFile counts the bytes that are read from a file. It serves one scan at a time.
// A table shares it with the tables that are reparsed from that table.
type meteredFile struct {
	File
	bytesToOpen int64        // what Format.Open read; the count of each scan starts here
	bytesRead   atomic.Int64 // the count of the current scan
	scanning    atomic.Bool
}

func (f *meteredFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(p, off)
	f.bytesRead.Add(int64(n))
	return n, err
}

// IsRemote implements [RemoteFile].
func (f *meteredFile) IsRemote() bool { return IsRemote(f.File) }

// A meteredTable is the result of [Open].
type meteredTable struct {
	Table // the format's own table, which reads from file

	format Format
	in     Input // as it was given to Open
	file   *meteredFile
}

func (t *meteredTable) Layout() Layout {
	layout := t.Table.Layout()
	layout.Size = t.file.Size()
	// A format that records its own types may ignore the declared columns, but Read needs them.
	if layout.Options.Columns == nil {
		layout.Options.Columns = t.in.Options.Columns
	}
	if layout.Options.FormatOptions == nil {
		layout.Options.FormatOptions = t.in.Options.FormatOptions
	}
	return layout
}

func (t *meteredTable) Scan(ctx context.Context, req Request) (Cursor, error) {
	if !t.file.scanning.CompareAndSwap(false, true) {
		return t.scanReopened(ctx, req)
	}
	t.file.bytesRead.Store(t.file.bytesToOpen)
	cursor, err := t.Table.Scan(ctx, req)
	if err != nil {
		t.file.scanning.Store(false)
		return nil, err
	}
	return &meteredCursor{Cursor: cursor, file: t.file}, nil
}

// scanReopened opens the file again for a scan that overlaps another, so that neither scan
// counts the other's bytes.
func (t *meteredTable) scanReopened(ctx context.Context, req Request) (Cursor, error) {
	in := t.in
	in.Siblings.Currencies = t.Table.Layout().Currencies
	reopened, err := Open(ctx, t.format, in)
	if err != nil {
		return nil, err
	}
	return reopened.Scan(ctx, req)
}

// Rewrite implements [Editor].
func (t *meteredTable) Rewrite(ctx context.Context, w io.Writer, edit Edit) (err error) {
	defer fault.Recover(connector.ErrParse, &err)
	editor, ok := t.Table.(Editor)
	if !ok {
		return connector.Errorf(connector.ErrUnsupported, "%s: a file of this format can be replaced, but its rows cannot be changed", t.in.Name)
	}
	return editor.Rewrite(ctx, w, edit)
}

// RecordFile implements [RecordCopier].
func (t *meteredTable) RecordFile() (RecordFile, error) { return RecordFileOf(t.Table) }

// Reparse implements [Reparser].
func (t *meteredTable) Reparse(ctx context.Context, requests []connector.TypeRequest) (Table, error) {
	reparsed, err := Reparse(ctx, t.Table, requests)
	if err != nil {
		return nil, err
	}
	return &meteredTable{Table: reparsed, format: WithReparse(t.format, requests), in: t.in, file: t.file}, nil
}

// Style implements [Styled].
func (t *meteredTable) Style() (Style, error) { return StyleOf(t.Table) }

// OpenLike implements [Template].
func (t *meteredTable) OpenLike(name string, content []byte) Table {
	if template, ok := t.Table.(Template); ok {
		return template.OpenLike(name, content)
	}
	return nil
}

// HasUnusedValues implements [UnusedValueChecker].
func (t *meteredTable) HasUnusedValues(ctx context.Context) (bool, error) {
	if checker, ok := t.Table.(UnusedValueChecker); ok {
		return checker.HasUnusedValues(ctx)
	}
	return false, nil
}

// UnreadParts implements [PartialReader].
func (t *meteredTable) UnreadParts() ([]string, error) {
	if partial, ok := t.Table.(PartialReader); ok {
		return partial.UnreadParts()
	}
	return nil, nil
}

// LateColumns implements [SampledSchema].
func (t *meteredTable) LateColumns(ctx context.Context) ([]string, error) {
	if sampled, ok := t.Table.(SampledSchema); ok {
		return sampled.LateColumns(ctx)
	}
	return nil, nil
}

// A meteredCursor adds the bytes that its scan has read to the statistics.
type meteredCursor struct {
	Cursor
	file *meteredFile

	// bytesAtClose freezes the count, because the next scan reuses the file's counter.
	bytesAtClose atomic.Pointer[int64]
}

func (c *meteredCursor) Stats() connector.Stats {
	stats := c.Cursor.Stats()
	bytesRead := c.file.bytesRead.Load()
	if frozen := c.bytesAtClose.Load(); frozen != nil {
		bytesRead = *frozen
	}
	stats.BytesRead += bytesRead
	return stats
}

func (c *meteredCursor) Close() {
	c.Cursor.Close()
	c.bytesAtClose.Store(new(c.file.bytesRead.Load()))
	c.file.scanning.Store(false)
}
