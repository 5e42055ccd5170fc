package local

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

// withOldText calls use with the text file that is now at the table's path, opened. The file need
// not fit the table's declared or stored types. It fails with [connector.ErrNotFound] if there is
// no file, or an empty one.
func (c *Conn) withOldText(ctx context.Context, table Table, use func(formats.Table) error) error {
	return c.do(ctx, func(ctx context.Context, r *run) error {
		bare := table
		bare.Columns, bare.IgnoreStoredTypes = nil, true
		pinned, err := r.pin(ctx, bare)
		if err != nil {
			return err
		} else if pinned.object.Size() == 0 {
			return connector.Errorf(connector.ErrNotFound, "%s is empty", pinned.path)
		}
		file := filescan.File{Origin: r.origin(pinned.path, ""), Content: pinned.object, Stored: pinned.stored}
		old, err := r.Decode(ctx, "", table.entry(), file)
		if err != nil {
			kind, _ := bare.entry().KindOf(bare.Path) // The callers have found it.
			old, err = filescan.OpenForDialect(ctx, kind, pinned.path, pinned.object)
		}
		if err != nil {
			return err
		}
		return use(old)
	})
}

// dialectAt returns how to write columns in place of the file at the table's path, and adds
// to item what will not be kept. A file that cannot be read may still be replaced.
func (c *Conn) dialectAt(ctx context.Context, item *effects.Item, table Table, kind *filescan.Kind, columns connector.Columns) (dialect filescan.Dialect) {
	if !kind.Plain {
		return filescan.Dialect{Options: kind.Options}
	}
	err := c.withOldText(ctx, table, func(old formats.Table) (err error) {
		dialect, err = filescan.DialectOf(old, kind.Options, columns)
		return err
	})
	if err == nil {
		return dialect
	} else if !errors.Is(err, connector.ErrNotFound) {
		item.Notes = append(item.Notes, filescan.DialectNotFound)
	}
	return filescan.Dialect{Options: kind.Options}
}

// dialect returns how to write the new members of a folder, whose files have the extension of
// name: like the last member that has it.
func (f *folderPlace) dialect(ctx context.Context, item *effects.Item, kind *filescan.Kind, name string, columns connector.Columns) filescan.Dialect {
	for i, m := range slices.Backward(f.pin.Files) {
		if !kind.Plain || filescan.KnownExtension(m.Path) != filescan.KnownExtension(name) {
			continue
		}
		if f.opened != nil { // As a member, the file also has what the others prove.
			if member, err := f.opened.Member(ctx, i); err == nil {
				if dialect, err := filescan.DialectOf(member.File, kind.Options, f.inFiles(columns)); err == nil {
					return dialect
				}
			}
		}
		alone := f.table
		alone.Path = m.Path
		return f.preview.dialectAt(ctx, item, alone, kind, columns)
	}
	return filescan.Dialect{Options: kind.Options}
}

// inFiles returns columns without those that key=value folders hold.
func (f *folderPlace) inFiles(columns connector.Columns) connector.Columns {
	return slices.DeleteFunc(slices.Clone(columns), func(c connector.Column) bool { return slices.Contains(f.opened.Keys(), c.Name) })
}

// dialectSampleBytes is how much of a file's new content is looked at to find its dialect.
const dialectSampleBytes = 64 << 10

// A headRecorder keeps the first dialectSampleBytes that are written to it.
type headRecorder []byte

func (h *headRecorder) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), dialectSampleBytes-len(*h))]...)
	return len(p), nil
}

// isPlainText reports whether the name of a file is that of CSV or JSON.
func isPlainText(path string) bool {
	kind, err := filescan.Table{}.KindOf(path)
	return err == nil && kind.Plain
}

// noteDialectChanges says how bytes that start with head differ in dialect from the text file at
// path, which they replace. They are written as they are given, and need not be a table at all.
func (p *preview) noteDialectChanges(ctx context.Context, item *effects.Item, path string, head []byte) {
	table := Table{Path: path}
	table.Sample = 100
	kind, err := table.entry().KindOf(path)
	if err != nil {
		return
	}
	replacement, err := filescan.OpenForDialect(ctx, kind, path, bytes.NewReader(head))
	if err != nil {
		return
	}
	_ = p.withOldText(ctx, table, func(old formats.Table) error { // What is not a table has no dialect.
		item.Notes = append(item.Notes, filescan.DialectChanges(path, old, replacement)...)
		return nil
	})
}

// noteDialectOfMove is noteDialectChanges for a move onto a file.
func (p *preview) noteDialectOfMove(ctx context.Context, item *effects.Item) {
	if !isPlainText(item.Destination) {
		return
	}
	source, err := p.run.store.Pin(ctx, item.Path)
	if err != nil {
		return // Apply finds out what has become of it.
	}
	defer source.Close()
	if head, err := io.ReadAll(io.NewSectionReader(source, 0, min(source.Size(), dialectSampleBytes))); err == nil {
		p.noteDialectChanges(ctx, item, item.Destination, head)
	}
}
