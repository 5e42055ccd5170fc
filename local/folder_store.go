package local

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// storeFolder stages given as the whole of a table that is a folder or a glob.
func (p *preview) storeFolder(ctx context.Context, item *effects.Item, table Table, given array.RecordReader, cond journal.Condition) error {
	return p.inFolder(ctx, item, table, cond.Versions, given, func(ctx context.Context, f *folderPlace) error {
		if err := f.replace(ctx, item, given); err != nil || len(f.pin.Files) == 0 {
			return err
		}
		p.compareColumns(ctx, item, table)
		return nil
	})
}

// replace stages given in place of all the members.
func (f *folderPlace) replace(ctx context.Context, item *effects.Item, given array.RecordReader) error {
	rows, err := fitRows(given, f.table)
	if err != nil {
		return err
	}
	defer rows.Release()
	written, err := f.addMembers(ctx, item, rows, instead)
	if err != nil {
		return err
	}
	if item.Columns, err = filescan.StoredColumns(item.Format, rows.Schema()); err != nil { // Only now is the format known.
		return err
	}
	var old, overwritten []string
	for _, m := range f.pin.Files {
		kind, err := f.table.entry().KindOf(m.Path)
		if container, ok := kind.Codec.(formats.Container); ok && err == nil {
			err = container.CheckReplace(ctx, formats.Input{Name: m.Path, File: m, Options: kind.Options})
		}
		if old = append(old, m.Path); written[m.Path] {
			overwritten = append(overwritten, m.Path)
		} else if err == nil {
			err = f.remove(ctx, m.Path, journal.Condition{Versions: []string{m.Info.IdentityVersion()}})
		}
		if err != nil {
			return err
		}
	}
	if len(old) > 0 {
		item.Changes, item.Notes = nil, append(item.Notes, "writes "+filescan.SomeOf(slices.Sorted(maps.Keys(written))), "takes the place of "+filescan.SomeOf(old))
	}
	for _, name := range overwritten { // The plan lists the others as removed.
		item.Notes = append(item.Notes, "OVERWRITES "+name)
	}
	return nil
}

// An arrival is how new members stand to the old ones.
type arrival int

const (
	beside  arrival = iota // those stay
	instead                // those go, and their names are free
	emptied                // some have gone with their rows, and their names are not yet free
)

// addMembers stages rows as new members, and returns their paths.
// Unless they come beside the others, there is one even for no rows.
func (f *folderPlace) addMembers(ctx context.Context, item *effects.Item, rows array.RecordReader, how arrival) (map[string]bool, error) {
	nameOf, whole := f.namer(how == instead), how != beside
	name := nameOf(0)
	kind, err := f.table.entry().KindOf(name)
	if err != nil {
		return nil, err
	}
	columns, err := connector.ColumnsOf(rows.Schema())
	if err != nil && kind.Plain {
		return nil, err
	}
	dialect := f.dialect(ctx, item, kind, name, columns)
	if how == instead {
		rows = dialect.AddHeaderIfEmpty(rows)
	}
	like, err := f.access()
	if err != nil {
		return nil, err
	}
	var total int64
	written, before := map[string]bool{}, len(item.Changes)
	err = f.partition(rows, whole, func(p *partition, rows array.RecordReader) error {
		at := f.pin.Prefix() + p.folders + nameOf(p.members)
		p.members++
		if !f.pin.Matches(at) || filescan.IsAsideFile(path.Base(at)) || slices.ContainsFunc(strings.Split(p.folders, "/"), filescan.IsAsideFolder) {
			return connector.Errorf(connector.ErrInvalid, "a new file would be %s, which is no member of %s; name the folder as the table", at, f.pin.path)
		}
		n, err := f.putMember(ctx, at, kind, &dialect, like, rows, whole)
		if err != nil || n == 0 && !whole {
			return err
		}
		total, written[at] = total+n, true
		item.Changes = append(item.Changes, effects.RowChanges{Path: at, Appended: n})
		return nil
	})
	slices.SortFunc(item.Changes[before:], func(a, b effects.RowChanges) int { return strings.Compare(a.Path, b.Path) })
	if len(written) > 0 {
		item.Notes = append(item.Notes, dialect.Notes("the new files")...)
	}
	if how == instead {
		item.Format, item.Rows = kind.Name, &total
	}
	return written, err
}

func (f *folderPlace) putMember(
	ctx context.Context, at string, kind *filescan.Kind, dialect *filescan.Dialect, like *vfs.Info, rows array.RecordReader, whole bool,
) (n int64, err error) {
	columns, err := connector.ColumnsOf(rows.Schema())
	if err != nil {
		return 0, err
	}
	cond := journal.Condition{Like: like}
	if i, ok := slices.BinarySearchFunc(f.pin.Files, at, func(m *disk.Member, at string) int { return strings.Compare(m.Path, at) }); ok && whole {
		cond.Overwrite, cond.Versions = true, []string{f.pin.Files[i].Info.IdentityVersion()}
	}
	shown := &effects.Item{Path: at}
	err = f.put(ctx, shown, cond, func(ctx context.Context, w io.Writer) (_ []journal.Attachment, err error) {
		switch n, err = kind.Codec.Write(ctx, dialect.Output(w), rows); {
		case err == nil && n == 0 && !whole:
			return nil, journal.ErrUnchanged
		case err != nil || !kind.Text:
			return nil, err
		}
		return attachOptions(shown.Path, new(dialect.Options.Verbatim(columns)))
	})
	if errors.Is(err, journal.ErrUnchanged) {
		err = nil
	}
	return n, err
}
