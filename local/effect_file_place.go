package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A filePlace is the [place] of a table that is one file.
type filePlace struct {
	preview *preview
	table   Table
	format  formats.Definition
	path    string

	object *disk.Object // nil if there is no file
	stored *filescan.Stored
	opened formats.Table // nil if there is none, or it has no bytes to tell its columns

	// reopen opens the file again, with other types for some of its inferred columns.
	reopen func(inferred connector.Columns) error
}

// pinFile holds the file of a table until r ends.
func (p *preview) pinFile(ctx context.Context, r *run, name string, table Table) (*filePlace, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	if _, _, err := table.Codec(); err != nil {
		return nil, err
	}
	f := &filePlace{preview: p, table: table, path: path}
	f.format, _ = table.entry().FileFormat() // Codec has found it.
	pinned, err := r.pin(ctx, table)
	if errors.Is(err, connector.ErrNotFound) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	f.object, f.stored = pinned.object, pinned.stored
	file := filescan.File{Origin: r.origin(f.path, f.object.Version()), Content: f.object, Stored: f.stored}
	f.reopen = func(inferred connector.Columns) (err error) {
		table.Inferred = inferred
		f.opened, err = r.Decode(ctx, name, table.entry(), file)
		return err
	}
	f.opened, err = r.Decode(ctx, name, table.entry(), file)
	if errors.Is(err, connector.ErrParse) && f.object.Size() == 0 {
		return f, nil
	} else if err != nil || !f.format.Plain {
		return f, err
	}
	// New fractions get the file's decimal comma, even in a column that has none yet.
	if marks := filescan.UnmarkedColumns(f.opened.Layout()); len(marks) > 0 {
		maps.Copy(marks, table.DecimalMark)
		table.DecimalMark = marks
		f.opened, err = r.Decode(ctx, name, table.entry(), file)
	}
	return f, err
}

func (f *filePlace) layout() (formats.Layout, error) {
	if f.opened == nil {
		return formats.Layout{}, connector.Errorf(connector.ErrNotFound, "%s does not exist, or is empty", f.path)
	}
	return f.opened.Layout(), nil
}

// condition makes the file that was read the only one that may be replaced.
func (f *filePlace) condition(cond journal.Condition) journal.Condition {
	if f.object != nil {
		cond.Overwrite, cond.Versions = true, append(cond.Versions, f.object.Version())
	}
	return cond
}

func (f *filePlace) create(ctx context.Context, item *effects.Item, cond journal.Condition, rows array.RecordReader) error {
	if f.stored != nil && rows != nil && !f.table.IgnoreStoredTypes { // Another program has emptied the file.
		if _, err := plans.RequestColumns(rows, slices.Concat(f.stored.Columns, f.stored.Inferred), f.table.Columns.Names()); err != nil {
			return err
		}
	}
	if err := f.preview.putRows(ctx, item, f.table, rows, f.condition(cond)); err != nil {
		return err
	}
	item.Changes = []effects.RowChanges{{Path: item.Path, Appended: *item.Rows}}
	return nil
}

func (f *filePlace) rewrite(ctx context.Context, item *effects.Item, cond journal.Condition, c *change) error {
	item.Path, item.Format = f.path, f.format.Name
	if c.isDelete() {
		file := searchedFile{path: f.path, table: f.opened, lacks: func(int) bool { return false }}
		gaps, err := newCoverage(c, f.opened.Layout().Schema).gapsIn(ctx, file)
		if err != nil {
			return err
		}
		item.Unsearched = gaps
	}
	checksum, err := hashBeside(ctx, item.Preview, f.object, func(ctx context.Context) error {
		return f.stage(ctx, item, f.condition(cond), c)
	})
	if err == nil && checksum != "" {
		cmp.Or(item.Replaces, item.Current).Checksum = checksum
	}
	return err
}

func (f *filePlace) stage(ctx context.Context, item *effects.Item, cond journal.Condition, c *change) error {
	var counts tally
	err := f.preview.put(ctx, item, cond, func(ctx context.Context, w io.Writer) ([]journal.Attachment, error) {
		if err := f.edit(ctx, w, item, c, &counts); err != nil {
			return nil, err
		}
		if err := c.checkKeysAreNew(ctx, f.opened); err != nil || !f.format.Text {
			return nil, err
		}
		return attachOptions(item.Path, optionsAfter(f.format, f.opened.Layout(), &counts))
	})
	item.Changes = []effects.RowChanges{counts.of(item.Path)}
	if c.isDelete() && counts.deleted.Load() == 0 {
		item.Notes = append(item.Notes, "no row matches")
	}
	return err
}

// edit writes the file with c, or returns journal.ErrUnchanged if c changes no row.
func (f *filePlace) edit(ctx context.Context, w io.Writer, item *effects.Item, c *change, counts *tally) error {
	// A purge also clears what an earlier delete left, which in text is nothing.
	mayStay := !c.purge || f.format.Text
	if mayStay && c.isDelete() && !f.isCheapToRewrite() {
		if row, err := c.search.first(ctx, f.opened); row == "" {
			return cmp.Or(err, journal.ErrUnchanged)
		}
	}
	edit := c.edit(counts, true)
	edit.Note = func(note string) { item.Notes = append(item.Notes, note) }
	err := f.opened.(formats.Editor).Rewrite(ctx, w, edit)
	if err == nil && mayStay && counts.of("") == (effects.RowChanges{}) {
		return journal.ErrUnchanged
	}
	return err
}

// isCheapToRewrite tells whether rewriting the file costs little more than searching it.
func (f *filePlace) isCheapToRewrite() bool {
	found := f.opened.Layout().Options
	return f.format.CheapRewrite && found.Compression == "" && found.Encoding == ""
}

// optionsAfter returns all that was found in a text file, for the rows that
// showed it may be gone.
func optionsAfter(format formats.Definition, layout formats.Layout, counts *tally) *formats.Options {
	options := layout.Options
	if counts.deleted.Load() > 0 && format.KeyedRecords {
		options.Strict = slices.Concat(options.Strict, options.Inferred.Names())
		options.Columns, _ = connector.ColumnsOf(layout.Schema) // No key may be left to name one.
		options.Inferred, options.SparseKeys = nil, true
	}
	return &options
}
