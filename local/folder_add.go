package local

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
)

// A memberAdder stages rows as new files, or members, of a folder table. The new members imitate the
// existing members in their names, format, dialect, key=value folders and permissions.
type memberAdder struct {
	folder        *folderTable
	members       memberStager
	fs            vfs.FS
	inspector     inspector
	defaultFormat string
}

// An addMode says how new members relate to the existing ones.
type addMode int

const (
	// appendMembers adds members after the existing ones. It adds none if there are no rows.
	appendMembers addMode = iota

	// replaceMembers writes the whole table, and may reuse the names of the existing members.
	// It writes one member even if there are no rows.
	replaceMembers

	// addPlaceholder adds a member with no rows, to record the columns of members that were removed.
	// It does not reuse their names.
	addPlaceholder
)

// A memberStyle is what all the new members of one item have in common.
type memberStyle struct {
	fileType *filescan.FileType
	dialect  filescan.Dialect
	access   *vfs.Info // the owner and permissions; nil for the defaults
}

// add stages rows as new members, describes them in item, and returns the set of their paths.
func (a *memberAdder) add(ctx context.Context, item *effects.Item, rows array.RecordReader, mode addMode) (map[string]bool, error) {
	restartNumbering := mode == replaceMembers
	names := newMemberNames(a.folder, newMemberExtension(a.folder, a.defaultFormat), restartNumbering)
	style, err := a.chooseStyle(ctx, item, names.at(0), rows.Schema())
	if err != nil {
		return nil, err
	}
	if mode == replaceMembers {
		rows = style.dialect.AddHeaderIfEmpty(rows)
	}
	// Unless they are appended, the new members alone give the table its columns, so even an empty one is written.
	definesTable := mode != appendMembers
	written := map[string]bool{}
	var added []effects.RowChanges
	var total int64
	err = forEachPartition(a.folder, rows, definesTable, func(p *partition, rows array.RecordReader) error {
		path, err := a.nextPath(p, names)
		if err != nil {
			return err
		}
		count, err := a.put(ctx, path, style, rows, definesTable)
		stagedNothing := count == 0 && !definesTable
		if err != nil || stagedNothing {
			return err
		}
		total += count
		written[path] = true
		added = append(added, effects.RowChanges{Path: path, Appended: count})
		return nil
	})
	slices.SortFunc(added, func(a, b effects.RowChanges) int { return strings.Compare(a.Path, b.Path) })
	item.Changes = append(item.Changes, added...)
	if len(written) > 0 {
		item.Notes = append(item.Notes, style.dialect.Notes("the new files")...)
	}
	if mode == replaceMembers {
		item.Format, item.Rows = style.fileType.Name, &total
	}
	return written, err
}

// chooseStyle returns the style for new members that have a name like the given one.
func (a *memberAdder) chooseStyle(ctx context.Context, item *effects.Item, name string, schema *arrow.Schema) (*memberStyle, error) {
	fileType, err := a.folder.table.spec().FileTypeOf(name)
	if err != nil {
		return nil, err
	}
	style := &memberStyle{fileType: fileType, dialect: filescan.Dialect{Options: fileType.Options}}
	if fileType.PlainText {
		columns, err := connector.ColumnsOf(schema)
		if err != nil {
			return nil, err
		}
		for index, member := range slices.Backward(a.folder.pinned.Files) {
			if filescan.KnownExtension(member.Path) == filescan.KnownExtension(name) {
				style.dialect = a.dialectOfMember(ctx, item, index, fileType, columns)
				break
			}
		}
	}
	style.access, err = strictestAccess(a.fs, a.folder.pinned.FileSet)
	return style, err
}

// dialectOfMember returns the dialect in which to write columns so that they look like an existing member.
func (a *memberAdder) dialectOfMember(ctx context.Context, item *effects.Item, index int, fileType *filescan.FileType, columns connector.Columns) filescan.Dialect {
	// It is best to open the file as part of the table, because the other members then resolve what is ambiguous in the file.
	if opened := a.folder.opened; opened != nil {
		if member, err := opened.OpenMember(ctx, index); err == nil {
			fileColumns := slices.DeleteFunc(slices.Clone(columns), func(c connector.Column) bool { return slices.Contains(opened.Keys(), c.Name) })
			if dialect, err := filescan.DialectOf(member.File, fileType.Options, fileColumns); err == nil {
				return dialect
			}
		}
	}
	memberTable := a.folder.table
	memberTable.Path = a.folder.pinned.Files[index].Path
	return a.inspector.dialectToKeep(ctx, item, memberTable, fileType, columns)
}

// nextPath returns the path for the next new member of a partition. It fails if a file at that
// path would not be read as part of the table.
func (a *memberAdder) nextPath(p *partition, names memberNames) (string, error) {
	pinned := a.folder.pinned
	next := pinned.Prefix() + p.folders + names.at(p.newMembers)
	p.newMembers++
	isSkipped := filescan.IsIgnoredFile(path.Base(next)) || slices.ContainsFunc(strings.Split(p.folders, "/"), filescan.IsIgnoredFolder)
	if isSkipped || !pinned.Matches(next) {
		return "", connector.Errorf(connector.ErrInvalid,
			"a new file would be named %s, and would not be a member of %s; give the table the path of the folder instead", next, pinned.path)
	}
	return next, nil
}

// put stages one new member, and returns its number of rows. If definesTable is set, it may
// overwrite an existing member. Otherwise it stages nothing if there are no rows.
func (a *memberAdder) put(ctx context.Context, path string, style *memberStyle, rows array.RecordReader, definesTable bool) (count int64, _ error) {
	columns, err := connector.ColumnsOf(rows.Schema())
	if err != nil {
		return 0, err
	}
	cond := journal.Condition{Like: style.access}
	if existing := a.folder.pinned.Find(path); existing != nil && definesTable {
		cond.Overwrite, cond.Versions = true, []string{existing.Info.IdentityVersion()}
	}
	err = a.members.put(ctx, path, cond, func(ctx context.Context, w io.Writer, resolved string) (_ []journal.Metadata, err error) {
		count, err = style.fileType.Codec.Write(ctx, style.dialect.Output(w), rows)
		switch {
		case err != nil:
			return nil, err
		case count == 0 && !definesTable:
			return nil, journal.ErrUnchanged
		case !style.fileType.Untyped:
			return nil, nil
		}
		return optionsMetadata(resolved, style.dialect.Options.ForReadBack(columns))
	})
	if errors.Is(err, journal.ErrUnchanged) {
		return 0, nil
	}
	return count, err
}
