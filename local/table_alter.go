package local

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// alter stages a change to the columns of a table.
func (s *tableStager) alter(ctx context.Context, table Table, e alterEffect) error {
	switch kind, err := s.root.kindOf(ctx, table); {
	case err != nil:
		return err
	case kind == snapshotKind:
		return s.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error { return alterSnapshot(ctx, w, e) })
	case kind == folderKind:
		return s.withFolder(ctx, e.item, table, []string{e.IfVersion}, nil, func(ctx context.Context, w *folderWriter) error { return alterFolder(ctx, w, e) })
	}
	err := s.runner.do(ctx, func(ctx context.Context, r *run) error {
		w, err := newFileWriter(ctx, r, s.files, e.Table, table)
		if err == nil {
			err = alterFile(ctx, w, e)
		}
		path, _ := disk.Clean(table.Path) // For a bad path, err is already set.
		return preferChanged(ctx, r.store, err, path, []string{e.IfVersion})
	})
	return asConflict(err, connector.ErrChanged, connector.ErrExists)
}

// missingTableError returns the error for a table that is not on disk. That is a conflict if the program has read a version of it.
func missingTableError(notFound error, ifVersion string) error {
	if ifVersion != "" {
		return asConflict(notFound, connector.ErrNotFound)
	}
	return notFound
}

func alterFile(ctx context.Context, w *fileWriter, e alterEffect) error {
	layout, err := w.layout()
	if err != nil {
		return missingTableError(err, e.IfVersion)
	}
	fileType, err := w.table.spec().FileTypeOf(w.path)
	if err != nil {
		return err
	}
	alteration, edit, err := e.bindFiles(w.table, layout, fileType)
	if err != nil {
		return err
	}
	declaration, err := e.declared.metadataAfter(w.table, alteration, nil)
	if err != nil {
		return err
	}
	e.item.Path, e.item.Format = w.path, w.format.Name
	return w.stager.put(ctx, e.item, w.condition([]string{e.IfVersion}), func(ctx context.Context, out io.Writer) ([]journal.Metadata, error) {
		options, err := editFileColumns(ctx, e.item, alteredFile{path: e.item.Path, fileType: fileType, table: w.opened}, out, edit)
		return append(options, declaration...), err
	})
}

// bindFiles is [alterEffect.bind] for a table of plain files.
func (e alterEffect) bindFiles(table Table, layout formats.Layout, fileTypes ...*filescan.FileType) (*plans.Alteration, formats.ColumnEdit, error) {
	hasText := slices.ContainsFunc(fileTypes, func(t *filescan.FileType) bool { return t.Untyped })
	if hasText {
		if err := e.declared.checkStoredTypesApply(); err != nil {
			return nil, formats.ColumnEdit{}, err
		}
	}
	return e.bind(table, layout, !hasText)
}

// An alteredFile is a table that is one file, or a member of a folder table.
type alteredFile struct {
	path     string // with its links followed
	fileType *filescan.FileType
	table    formats.Table // as [formats.Open] returned it
}

// editFileColumns writes the altered file to out, and returns the options to store with it.
func editFileColumns(ctx context.Context, item *effects.Item, file alteredFile, out io.Writer, edit formats.ColumnEdit) ([]journal.Metadata, error) {
	options, err := file.table.(formats.ColumnEditor).EditColumns(ctx, out, edit)
	if err != nil || !file.fileType.Untyped {
		return nil, err
	}
	if len(edit.Drop) > 0 {
		unread, err := file.table.(formats.PartialReader).UnreadParts()
		if err != nil {
			return nil, err
		}
		if len(unread) > 0 {
			reason := "copied as it is, and may hold dropped values: " + strings.Join(unread, " and ")
			item.Unsearched = append(item.Unsearched, effects.Unsearched{Path: file.path, Reason: reason})
		}
	}
	return optionsMetadata(file.path, options)
}

func alterFolder(ctx context.Context, w *folderWriter, e alterEffect) error {
	layout, err := w.layout()
	if err != nil {
		return err
	}
	folder := w.folder.opened
	_, edit, err := e.bindFiles(w.folder.table, layout, folder.FileTypes...)
	if err != nil {
		return err
	}
	for _, key := range folder.Keys() {
		if edit.Touches(key) {
			return connector.Errorf(connector.ErrUnsupported, "the column %q comes from the names of %[1]s=… folders, so it cannot be renamed, dropped or widened; "+
				"declare another type for it in the table's columns, or store the rows in a new table", key)
		}
	}
	// A column that is only in the names of folders comes after all the others, added ones included.
	isOnlyInPaths := func(c connector.Column) bool {
		return slices.Contains(folder.Keys(), c.Name) && !folder.InFiles(c.Name)
	}
	isInFiles := func(c connector.Column) bool { return !isOnlyInPaths(c) }
	columns := e.item.Columns
	e.item.Columns = slices.Concat(slices.DeleteFunc(slices.Clone(columns), isOnlyInPaths), slices.DeleteFunc(columns, isInFiles))
	e.item.Format = folder.FormatNames()

	var rewritten []string
	for index, member := range w.folder.pinned.Files {
		opened, err := folder.OpenMember(ctx, index)
		if err != nil {
			return err
		}
		file := alteredFile{fileType: folder.FileTypes[index], table: opened.File}
		if !file.isAffectedBy(edit) {
			continue
		}
		cond := journal.Condition{Overwrite: true, Versions: []string{member.Info.IdentityVersion()}}
		err = w.members.put(ctx, member.Path, cond, func(ctx context.Context, out io.Writer, resolved string) ([]journal.Metadata, error) {
			file.path = resolved
			return editFileColumns(ctx, e.item, file, out, edit)
		})
		if err != nil {
			return err
		}
		rewritten = append(rewritten, member.Path)
	}
	e.item.Notes = append(e.item.Notes, "rewrites "+filescan.SummarizePaths(rewritten))
	return nil
}

// isAffectedBy is false for a member that lacks all the columns of an edit, as union_by_name allows.
func (f alteredFile) isAffectedBy(edit formats.ColumnEdit) bool {
	isTouched := func(field arrow.Field) bool { return edit.Touches(field.Name) }
	// A file of keyed records may have a column that its sample does not show.
	return len(edit.Add) > 0 || f.fileType.KeyedRecords || slices.ContainsFunc(f.table.Layout().Schema.Fields(), isTouched)
}

func alterSnapshot(ctx context.Context, w *snapshotWriter, e alterEffect) error {
	layout, err := w.layout()
	if err != nil {
		return missingTableError(err, e.IfVersion)
	}
	if err := w.checkVersions([]string{e.IfVersion}); err != nil {
		return err
	}
	alterer, err := requireAbility[formats.Alterer](w.pinned, w.table, "have their columns changed")
	if err != nil {
		return err
	}
	const keepsStructs = true
	alteration, edit, err := e.bind(w.table, layout, keepsStructs)
	if err != nil {
		return err
	}
	if err := e.declared.checkPartitions(alteration, alterer); err != nil {
		return err
	}
	declaration, err := e.declared.metadataAfter(w.table, alteration, alterer)
	if err != nil {
		return err
	}
	result, err := w.commit(ctx, e.item, nil, func(commit formats.Commit) (formats.CommitResult, error) {
		return alterer.AlterColumns(ctx, commit, edit)
	})
	if err != nil {
		return err
	}
	if err := w.builder.SetMetadata(declaration); err != nil {
		return err
	}

	// The format may lack a type, and store the column in the next one that it has.
	for i, stored := range columnsAsRead(formats.Layout{Schema: result.Schema}, w.table.Columns) {
		if c := &alteration.Columns[i]; c.Type != stored.Type {
			e.item.Notes = append(e.item.Notes, fmt.Sprintf("%s has no type %s, so column %q is %s unless it is declared", w.writableFormat.Signature().Title, c.Type, c.Name, stored.Type))
			c.Type = stored.Type
		}
	}
	e.item.Columns, e.item.ColumnChanges = alteration.After(), alteration.Changes()
	return nil
}
