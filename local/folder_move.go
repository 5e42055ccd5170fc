package local

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A rowMover writes the rows that an update has taken out of their members to new members, in the
// key=value folders in which they now belong.
//
// The record of a row in a text member is copied, so the cells that are not set keep their text. That text has
// its meaning only under its own header and dialect, so the new member is written like the old one.
type rowMover struct {
	*memberAdder
	move *rowedit.Move
}

// A recordGroup is a set of text members whose records can share a file.
type recordGroup struct {
	members   []int
	extension string
	file      formats.RecordFile // of the first member
	options   formats.Options    // to store with each new member
}

// write stages the rows that leave the given members, and returns the set of the new members' paths.
func (m rowMover) write(ctx context.Context, item *effects.Item, from []int) (written map[string]bool, _ error) {
	groups, others, err := m.groupByDialect(ctx, from)
	if err != nil {
		return nil, err
	}
	written = map[string]bool{}
	if len(others) > 0 {
		rows := m.move.Rows(ctx, others, func(index int) (formats.Table, error) { return m.folder.opened.OpenMember(ctx, index) })
		defer rows.Release()
		changes := item.Changes // The rows are counted as updated in their old members, and not also as appended.
		if written, err = m.add(ctx, item, rows, appendMembers); err != nil {
			return nil, err
		}
		item.Changes = changes
	}
	for _, group := range groups {
		if err := m.copyRecords(ctx, group, written); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// groupByDialect sorts members into groups. It also returns the ones that have no records to copy.
func (m rowMover) groupByDialect(ctx context.Context, members []int) (groups []*recordGroup, others []int, _ error) {
	type dialect struct{ extension, signature string }
	byDialect := map[dialect]*recordGroup{}
	for _, index := range members {
		member, err := m.folder.opened.OpenMember(ctx, index)
		if err != nil {
			return nil, nil, err
		}
		file, err := formats.RecordFileOf(member.File)
		if err != nil {
			return nil, nil, err
		} else if file == nil {
			others = append(others, index)
			continue
		}
		key := dialect{filescan.KnownExtension(m.folder.pinned.Files[index].Path), file.Signature()}
		group := byDialect[key]
		if group == nil {
			options := optionsForSomeRows(m.folder.opened.FileTypes[index].Definition, member.File.Layout())
			group = &recordGroup{extension: key.extension, file: file, options: options}
			byDialect[key], groups = group, append(groups, group)
		}
		group.members = append(group.members, index)
	}
	return groups, others, nil
}

// copyRecords stages the rows that leave the members of a group. It adds the new members' paths to written.
func (m rowMover) copyRecords(ctx context.Context, group *recordGroup, written map[string]bool) error {
	access, err := strictestAccess(m.fs, m.folder.pinned.FileSet)
	if err != nil {
		return err
	}
	extension := group.extension
	if extension == "" {
		extension = newMemberExtension(m.folder, m.defaultFormat)
	}
	names := newMemberNames(m.folder, extension, false)
	records := m.move.Records(ctx, group.members, func(index int) (*union.OpenMember, error) { return m.folder.opened.OpenMember(ctx, index) })
	defer records.Release()
	return forEachPartition(m.folder, records, false, func(p *partition, records array.RecordReader) error {
		path, err := m.nextPath(p, names)
		for err == nil && written[path] { // Another group has a member of that name.
			path, err = m.nextPath(p, names)
		}
		if err != nil {
			return err
		}
		if _, err := m.folder.table.spec().FileTypeOf(path); err != nil {
			return err
		}
		written[path] = true
		return m.members.put(ctx, path, journal.Condition{Like: access}, func(ctx context.Context, w io.Writer, resolved string) ([]journal.Metadata, error) {
			if _, err := group.file.WriteLike(ctx, w, records); err != nil {
				return nil, err
			}
			return optionsMetadata(resolved, group.options)
		})
	})
}
