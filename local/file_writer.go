package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A fileWriter is the [tableWriter] of a table that is one file. Every change rewrites that file.
type fileWriter struct {
	stager *fileStager
	table  Table
	format formats.Definition
	path   string

	file   *pinnedFile   // nil if there is no file
	opened formats.Table // nil if there is no file, or if it is empty and so has no columns

	// reopen opens the file again, with other types for some of its inferred columns.
	reopen func(inferred connector.Columns) error
}

// newFileWriter pins the file of a table until r ends, and opens it. The file need not exist.
func newFileWriter(ctx context.Context, r *run, stager *fileStager, name string, table Table) (*fileWriter, error) {
	path, err := disk.Clean(table.Path)
	if err != nil {
		return nil, err
	}
	if _, _, err := table.Codec(); err != nil {
		return nil, err
	}
	w := &fileWriter{stager: stager, table: table, path: path}
	w.format, _ = table.spec().FileFormat() // Codec has found the format.
	file, err := r.pinFile(ctx, table)
	if errors.Is(err, connector.ErrNotFound) {
		return w, nil
	} else if err != nil {
		return nil, err
	}
	w.file = file

	readConfig := table.spec() // w.table stays as the user declared it.
	open := func() (err error) {
		w.opened, err = r.OpenFormatTable(ctx, name, readConfig, r.scanFile(file, file.object.Version()))
		return err
	}
	w.reopen = func(inferred connector.Columns) error {
		readConfig.Inferred = inferred
		return open()
	}
	err = open()
	if errors.Is(err, connector.ErrParse) && file.object.Size() == 0 {
		return w, nil
	} else if err != nil || !w.format.PlainText {
		return w, err
	}
	// In a file with decimal commas, new fractions get a comma even in a column that has none yet.
	if marks := filescan.ImpliedDecimalCommas(w.opened.Layout()); len(marks) > 0 {
		maps.Copy(marks, table.DecimalMark)
		readConfig.DecimalMark = marks
		err = open()
	}
	return w, err
}

func (w *fileWriter) layout() (formats.Layout, error) {
	if w.opened == nil {
		return formats.Layout{}, connector.Errorf(connector.ErrNotFound, "%s does not exist, or is empty", w.path)
	}
	return w.opened.Layout(), nil
}

func (w *fileWriter) files() formats.Table { return w.opened }

// condition returns the precondition for writing the file. The file must be at all of versions, and
// only the pinned file may be replaced.
func (w *fileWriter) condition(versions []string) journal.Condition {
	if w.file == nil {
		return journal.Condition{Versions: versions}
	}
	return journal.Condition{Overwrite: true, Versions: append(slices.Clone(versions), w.file.object.Version())}
}

func (w *fileWriter) create(ctx context.Context, item *effects.Item, versions []string, rows array.RecordReader) error {
	// If another program has emptied a file that an effect wrote, its stored types still apply.
	if w.file != nil && w.file.stored != nil && !w.table.IgnoreStoredTypes {
		storedColumns := slices.Concat(w.file.stored.Columns, w.file.stored.Inferred)
		if _, err := plans.RequestColumns(rows, storedColumns, w.table.Columns.Names()); err != nil {
			return err
		}
	}
	if err := w.stager.putRows(ctx, item, w.table, rows, w.condition(versions), nil); err != nil {
		return err
	}
	item.Changes = []effects.RowChanges{{Path: item.Path, Appended: *item.Rows}}
	return nil
}

func (w *fileWriter) edit(ctx context.Context, item *effects.Item, versions []string, change *rowedit.Change) error {
	item.Path, item.Format = w.path, w.format.Name
	if change.IsDelete() {
		file := rowedit.File{Path: w.path, Table: w.opened, Lacks: func(int) bool { return false }}
		gaps, err := rowedit.NewCoverage(change, w.opened.Layout().Schema).Gaps(ctx, file)
		if err != nil {
			return err
		}
		item.Unsearched = gaps
	}
	checksum, err := stageWithChecksum(ctx, item.Preview, w.file.object, func(ctx context.Context) error {
		return w.stageEdit(ctx, item, versions, change)
	})
	if err == nil && checksum != "" {
		oldFile := cmp.Or(item.Replaces, item.Current) // Current is set instead if the file stays unchanged.
		oldFile.Checksum = checksum
	}
	return err
}

func (w *fileWriter) stageEdit(ctx context.Context, item *effects.Item, versions []string, change *rowedit.Change) error {
	var counts rowedit.Counts
	err := w.stager.put(ctx, item, w.condition(versions), func(ctx context.Context, out io.Writer) ([]journal.Metadata, error) {
		if err := w.rewrite(ctx, out, item, change, &counts); err != nil {
			return nil, err
		}
		if err := change.CheckKeys(ctx, w.opened); err != nil {
			return nil, err
		}
		if !w.format.Untyped { // The file holds its own types, so no options are stored for it.
			return nil, nil
		}
		return optionsMetadata(item.Path, optionsAfterEdit(w.format, w.opened.Layout(), &counts))
	})
	item.Changes = []effects.RowChanges{counts.ForPlan(item.Path)}
	if !change.AddsRows() && counts.Unchanged() {
		item.Notes = append(item.Notes, noMatchNote)
	}
	return err
}

const noMatchNote = "no row matches"

// rewrite writes the changed file to out. It returns [journal.ErrUnchanged] if the file can stay as it is.
func (w *fileWriter) rewrite(ctx context.Context, out io.Writer, item *effects.Item, change *rowedit.Change, counts *rowedit.Counts) error {
	// A purge rewrites a binary file even if no row matches, because an earlier delete may have
	// left values in it. A delete leaves nothing behind in a text file.
	mayStay := !change.Purge || w.format.Untyped
	if mayStay && !change.AddsRows() && !w.isCheapToRewrite() {
		if matches, err := change.MatchesTable(ctx, w.opened); !matches {
			return cmp.Or(err, journal.ErrUnchanged)
		}
	}
	edit := change.Edit(counts)
	edit.Note = func(note string) { item.Notes = append(item.Notes, note) }
	if err := w.opened.(formats.Editor).Rewrite(ctx, out, edit); err != nil {
		return err
	}
	if mayStay && counts.Unchanged() {
		return journal.ErrUnchanged
	}
	return nil
}

// isCheapToRewrite reports whether rewriting the file costs little more than searching it.
func (w *fileWriter) isCheapToRewrite() bool {
	options := w.opened.Layout().Options
	return w.format.CheapRewrite && options.Compression == "" && options.Encoding == ""
}

// stageWithChecksum calls stage. A plan with a full diff shows the checksum of each file that loses
// rows, so for such a plan old is hashed while stage runs. For other plans the checksum is empty.
func stageWithChecksum(ctx context.Context, detail effects.Detail, old formats.File, stage func(context.Context) error) (checksum string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	if detail == effects.FullDiff {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			checksum, err = vfs.Checksum(ctx, old, old.Size())
			return err
		})
	}
	group.Go(func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		return stage(ctx)
	})
	err = group.Wait()
	return checksum, err
}
