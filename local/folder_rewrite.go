package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/journal"
)

func (f *folderPlace) rewrite(ctx context.Context, item *effects.Item, _ journal.Condition, c *change) error {
	item.Format = f.opened.FormatNames()
	findings, err := f.searchMembers(ctx, c)
	if err != nil {
		return err
	}
	var gone []int
	for index, found := range findings {
		item.Unsearched = append(item.Unsearched, found.gaps...)
		if !found.hasRow && !found.hasUnusedValues {
			continue
		}
		// The last file tells the columns. It goes only for a purge, as its path has values.
		mayRemove := found.hasRow && len(f.opened.Keys()) > 0 && (len(gone)+1 < len(f.pin.Files) || c.purge)
		removed, err := f.rewriteMember(ctx, item, index, c, mayRemove)
		if err != nil {
			return err
		} else if removed {
			gone = append(gone, index)
		} else if found.hasUnusedValues {
			item.Notes = append(item.Notes, f.pin.Files[index].Path+" has no matching row, and is encoded again to drop dictionary entries that no row uses")
		}
	}
	if c.isDelete() {
		if !slices.ContainsFunc(findings, func(found memberFinding) bool { return found.hasRow }) {
			item.Notes = append(item.Notes, "no row matches")
		}
		f.listMixedColumns(item, c.search)
		if err := f.listNonMembers(ctx, item); err != nil || len(gone) == 0 {
			return err
		}
		return f.keepColumns(ctx, item, gone)
	}
	rows, err := c.edit(new(tally), true).Append()
	if err != nil {
		return err
	}
	defer rows.Release()
	if _, err := f.addMembers(ctx, item, rows, beside); err != nil {
		return err
	}
	return c.checkKeysAreNew(ctx, f.opened)
}

// keepColumns stages a member with no rows, if the table would otherwise lose its
// columns, types or spellings together with the members that are gone.
func (f *folderPlace) keepColumns(ctx context.Context, item *effects.Item, gone []int) error {
	if needed, err := f.opened.RestsOn(ctx, gone); !needed {
		return err
	}
	none, err := array.NewRecordReader(f.opened.Layout().Schema, nil)
	if err != nil {
		return err
	}
	defer none.Release()
	_, err = f.addMembers(ctx, item, none, emptied)
	if errors.Is(err, connector.ErrInvalid) && len(gone) < len(f.pin.Files) { // It has no place.
		item.Notes, err = append(item.Notes, "the files that are left may be read with other types or spellings; declare the columns"), nil
	}
	return err
}

// A memberFinding is what the search of a change found in one member.
type memberFinding struct {
	hasRow          bool
	hasUnusedValues bool                 // looked for only by a purge, in a member with no matching row
	gaps            []effects.Unsearched // looked for only by a delete
}

// searchMembers returns a finding for each member. Each is read as far as its first matching row.
func (f *folderPlace) searchMembers(ctx context.Context, c *change) ([]memberFinding, error) {
	if c.search == nil {
		return nil, nil
	}
	findings, failures := make([]memberFinding, len(f.pin.Files)), make([]error, len(f.pin.Files))
	matching := f.opened.Matching
	if c.isDelete() {
		matching = f.opened.MatchingOrLacking
	}
	candidates := matching(c.search.Request)
	cover := newCoverage(c, f.opened.Layout().Schema)
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(runtime.GOMAXPROCS(0))
	for index := 0; index < len(findings) && !failed.Load(); index++ {
		_, mayMatch := slices.BinarySearch(candidates, index)
		if !mayMatch && (!c.purge || f.opened.Kinds[index].Text) {
			continue
		}
		group.Go(func() error {
			if findings[index], failures[index] = f.searchMember(ctx, index, cover, mayMatch); failures[index] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait() // The failure of the first member is reported, whichever came sooner.
	return findings, cmp.Or(failures...)
}

// searchMember reads no rows of a member whose path rules out a match.
func (f *folderPlace) searchMember(ctx context.Context, index int, cover coverage, mayMatch bool) (found memberFinding, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	c := cover.change
	member, err := f.opened.Member(ctx, index)
	if err != nil {
		return found, err
	}
	if mayMatch && c.isDelete() {
		file := searchedFile{path: f.pin.Files[index].Path, table: member.File, pathColumns: member.PathColumns(), lacks: member.Lacks}
		if found.gaps, err = cover.gapsIn(ctx, file); err != nil {
			return found, err
		}
	}
	if mayMatch {
		row, err := c.search.first(ctx, member)
		if found.hasRow = row != ""; found.hasRow || err != nil {
			return found, err
		}
	}
	if retainer, ok := member.File.(formats.Retainer); ok && c.purge {
		found.hasUnusedValues, err = retainer.HasUnusedValues(ctx)
	}
	return found, err
}

func (f *folderPlace) rewriteMember(ctx context.Context, item *effects.Item, index int, c *change, mayRemove bool) (removed bool, err error) {
	member, err := f.opened.Member(ctx, index)
	if err != nil {
		return false, err
	}
	var counts tally
	m, kind, layout := f.pin.Files[index], f.opened.Kinds[index], member.File.Layout()
	shown, cond := &effects.Item{Path: m.Path}, journal.Condition{Overwrite: true, Versions: []string{m.Info.IdentityVersion()}}
	content := func(ctx context.Context, w io.Writer) ([]journal.Attachment, error) {
		if err := member.Rewrite(ctx, w, c.edit(&counts, false)); err != nil {
			return nil, err
		}
		deleted := counts.deleted.Load()
		if removed = mayRemove && deleted == max(layout.Rows, counts.searched.Load()); removed || deleted+counts.updated.Load() == 0 && !c.purge {
			return nil, journal.ErrUnchanged
		} else if !kind.Text {
			return nil, nil
		}
		return attachOptions(shown.Path, optionsAfter(kind.Definition, layout, &counts))
	}
	unchanged := false
	checksum, err := hashBeside(ctx, item.Preview, m, func(ctx context.Context) error {
		err := f.put(ctx, shown, cond, content)
		if unchanged = errors.Is(err, journal.ErrUnchanged); unchanged {
			return nil
		}
		return err
	})
	switch {
	case err != nil || unchanged && !removed:
		return false, err
	case unchanged:
		err = f.remove(ctx, m.Path, cond)
		item.Notes = append(item.Notes, fmt.Sprintf("%s has no row left, and is removed", m.Path))
	}
	changes := counts.of(m.Path)
	if checksum != "" {
		changes.Current = effects.File{Size: m.Size(), Modified: time.Unix(0, m.Info.Modified).UTC(), Checksum: checksum}
	}
	item.Changes = append(item.Changes, changes)
	return removed, err
}
