package local

import (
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
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A folderTable is a table that is a folder or a glob, pinned for writing.
type folderTable struct {
	table  Table
	pinned *pinnedFolder

	// A table that cannot be opened may still be replaced. Then opened is nil, and openErr says why.
	opened  *filescan.Folder
	openErr error
}

// A folderWriter is the [tableWriter] of a folder table. The table's files are its members. The writer
// rewrites only the members in which rows change, and puts new rows in new members. All of those changes
// go into one [journal.GroupBuilder], so they are applied atomically.
//
// Its methods ignore the versions that they are given, since [tableStager.withFolder] has checked them.
type folderWriter struct {
	folder  *folderTable
	members memberStager
	adder   *memberAdder
	disk    *disk.Disk
}

func (w *folderWriter) layout() (formats.Layout, error) {
	if w.folder.openErr != nil {
		return formats.Layout{}, w.folder.openErr
	}
	return w.folder.opened.Layout(), nil
}

func (w *folderWriter) files() formats.Table { return w.folder.opened }

func (w *folderWriter) create(ctx context.Context, item *effects.Item, _ []string, rows array.RecordReader) error {
	return w.replace(ctx, item, rows)
}

// replace stages new members that hold givenRows, in place of all the existing members.
func (w *folderWriter) replace(ctx context.Context, item *effects.Item, givenRows array.RecordReader) error {
	table := w.folder.table
	rows, err := rowedit.Conform(givenRows, table.Columns, table.Key)
	if err != nil {
		return err
	}
	defer rows.Release()
	written, err := w.adder.add(ctx, item, withSamples(rows, item), replaceMembers)
	if err != nil {
		return err
	}
	// The adder has chosen item.Format.
	if item.Columns, err = filescan.ColumnsAsWritten(item.Format, rows.Schema()); err != nil {
		return err
	}
	var replaced, overwritten []string
	for _, member := range w.folder.pinned.Files {
		if err := checkMemberReplaceable(ctx, table, member); err != nil {
			return err
		}
		replaced = append(replaced, member.Path)
		if written[member.Path] {
			overwritten = append(overwritten, member.Path)
		} else if err := w.members.remove(ctx, member); err != nil {
			return err
		}
	}
	if len(replaced) > 0 {
		item.Changes = nil
		item.Notes = append(item.Notes,
			"writes "+filescan.SummarizePaths(slices.Sorted(maps.Keys(written))),
			"takes the place of "+filescan.SummarizePaths(replaced))
	}
	for _, path := range overwritten { // The plan lists the other old members as removed.
		item.Notes = append(item.Notes, "OVERWRITES "+path)
	}
	return nil
}

// checkMemberReplaceable refuses to replace a member that holds more than the table's rows, such
// as a workbook with other sheets.
func checkMemberReplaceable(ctx context.Context, table Table, member *disk.Member) error {
	fileType, err := table.spec().FileTypeOf(member.Path)
	if err != nil {
		return err
	}
	if container, ok := fileType.Codec.(formats.ReplaceChecker); ok {
		return container.CheckReplace(ctx, formats.Input{Name: member.Path, File: member, Options: fileType.Options})
	}
	return nil
}

func (w *folderWriter) edit(ctx context.Context, item *effects.Item, _ []string, change *rowedit.Change) error {
	item.Format = w.folder.opened.FormatNames()
	var edited editedMembers
	if !change.IsAppend() {
		var err error
		if edited, err = newMemberEditor(w.folder, w.members, change).edit(ctx, item); err != nil {
			return err
		}
	}
	if !change.AddsRows() && !edited.anyMatch {
		item.Notes = append(item.Notes, noMatchNote)
	}
	switch {
	case change.IsDelete():
		return w.finishDelete(ctx, item, change, edited)
	case change.IsUpdate():
		return w.finishUpdate(ctx, item, change, edited)
	}
	rows, err := change.NewRows(new(rowedit.Counts)) // The adder counts the rows of each new member itself.
	if err != nil {
		return err
	}
	defer rows.Release()
	if _, err := w.adder.add(ctx, item, rows, appendMembers); err != nil {
		return err
	}
	return change.CheckKeys(ctx, w.folder.opened)
}

// finishUpdate writes the rows that an update has taken out of their members to the folders in which they now belong.
func (w *folderWriter) finishUpdate(ctx context.Context, item *effects.Item, change *rowedit.Change, edited editedMembers) error {
	if err := change.CheckKeys(ctx, w.folder.opened); err != nil || len(edited.movedFrom) == 0 {
		return err
	}
	mover := rowMover{memberAdder: w.adder, move: rowedit.NewMove(change, w.folder.opened.Keys())}
	written, err := mover.write(ctx, item, edited.movedFrom)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(written))
	item.Notes = append(item.Notes, "updated rows move to "+filescan.SummarizePaths(paths))
	for _, path := range paths {
		edited.keyTypes.add(path)
	}
	return edited.keyTypes.checkUnchanged()
}

// finishDelete lists what a delete has not searched, and makes sure that the table keeps its columns.
func (w *folderWriter) finishDelete(ctx context.Context, item *effects.Item, change *rowedit.Change, edited editedMembers) error {
	listMixedColumns(item, w.folder, change.Request().Fields)
	if err := listNonMembers(ctx, item, w.disk, w.folder); err != nil {
		return err
	}
	if len(edited.removed) == 0 {
		return nil
	}
	if err := edited.keyTypes.checkUnchanged(); err != nil { // Only a purge removes a member that a type depends on.
		item.Notes = append(item.Notes, err.Error())
	}
	return w.keepColumns(ctx, item, edited.removed)
}

// keepColumns stages a member with no rows, if the table's columns, their types or the way
// that their values are written would otherwise be lost with the removed members.
func (w *folderWriter) keepColumns(ctx context.Context, item *effects.Item, removed []int) error {
	if needed, err := w.folder.opened.SchemaDependsOn(ctx, removed); !needed {
		return err
	}
	noRows, err := array.NewRecordReader(w.folder.opened.Layout().Schema, nil)
	if err != nil {
		return err
	}
	defer noRows.Release()
	_, err = w.adder.add(ctx, item, noRows, addPlaceholder)
	// If there is no valid path for a new member, the delete still goes ahead as long as some member is left.
	if errors.Is(err, connector.ErrInvalid) && len(removed) < len(w.folder.pinned.Files) {
		item.Notes = append(item.Notes, "without the removed files, the remaining ones may be read with other types or number and date formats; declare the columns")
		return nil
	}
	return err
}

// A memberStager stages changes to single members of a folder table. With each member that it
// writes or removes, it also removes the member's Hadoop .crc file: see [crcFiles].
type memberStager struct {
	group *journal.GroupBuilder
	fs    vfs.FS
}

// put stages a new member at path, or new content for an existing member.
// content receives the path with its links followed.
func (s memberStager) put(
	ctx context.Context, path string, cond journal.Condition, content func(ctx context.Context, w io.Writer, resolved string) ([]journal.Metadata, error),
) error {
	member := &effects.Item{Path: path}
	err := s.group.Put(ctx, member, cond, func(ctx context.Context, w io.Writer) ([]journal.Metadata, error) {
		return content(ctx, w, member.Path)
	})
	if err != nil {
		return err
	}
	return s.removeCRC(ctx, path)
}

// remove stages the removal of a member, which must still be as it was pinned.
func (s memberStager) remove(ctx context.Context, member *disk.Member) error {
	cond := journal.Condition{Versions: []string{member.Info.IdentityVersion()}}
	if err := s.group.Remove(ctx, &effects.Item{Path: member.Path}, cond); err != nil {
		return err
	}
	return s.removeCRC(ctx, member.Path)
}

func (s memberStager) removeCRC(ctx context.Context, member string) error {
	crc := crcPath(member)
	if info, err := s.fs.Lstat(crc); err != nil || !info.Mode.IsRegular() {
		return nil
	}
	return s.group.Remove(ctx, &effects.Item{Path: crc}, journal.Condition{})
}
