package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A memberEditor applies an upsert, an update or a delete to the existing files, or members, of a folder table. It
// first searches the members in parallel. Then it rewrites, one by one, the members that have a matching row.
type memberEditor struct {
	keyTypes *inferredKeys
	files    []*disk.Member
	opened   *filescan.Folder
	members  memberStager
	change   *rowedit.Change
	coverage rowedit.Coverage
	move     *rowedit.Move // nil unless an update sets a column that names folders
}

func newMemberEditor(folder *folderTable, members memberStager, change *rowedit.Change) *memberEditor {
	return &memberEditor{
		keyTypes: newInferredKeys(folder),
		files:    folder.pinned.Files,
		opened:   folder.opened,
		members:  members,
		change:   change,
		coverage: rowedit.NewCoverage(change, folder.opened.Layout().Schema),
		move:     rowedit.NewMove(change, folder.opened.Keys()),
	}
}

// editedMembers is the result of [memberEditor.edit].
type editedMembers struct {
	anyMatch  bool
	removed   []int // the members that lost all their rows, and were removed
	movedFrom []int // the members whose updated rows were taken out, and are yet to be written to other folders

	keyTypes *inferredKeys // without the removed members
}

// A searchResult is what the search found in one member.
type searchResult struct {
	hasMatch        bool
	movesRows       bool                 // An updated row belongs in another folder.
	hasUnusedValues bool                 // It stores values that no row uses. Only a purge checks, in a member with no match.
	gaps            []effects.Unsearched // the parts of it that the search did not reach; only a delete reports them
}

// edit stages the changed members, and describes them in item.
func (e *memberEditor) edit(ctx context.Context, item *effects.Item) (edited editedMembers, _ error) {
	results, err := e.searchAll(ctx)
	if err != nil {
		return edited, err
	}
	isPartitioned := len(e.opened.Keys()) > 0
	edited.keyTypes = e.keyTypes
	for index, result := range results {
		item.Unsearched = append(item.Unsearched, result.gaps...)
		if !result.hasMatch && !result.hasUnusedValues {
			continue
		}
		edited.anyMatch = edited.anyMatch || result.hasMatch
		// A member of a partitioned table is removed once it has no rows, since its key=value folders
		// would still show values of the deleted rows. The last member stays to record the table's columns, and
		// so does one whose folders give a column its type, unless this is a purge, or its rows go to new members.
		isLast := len(edited.removed)+1 == len(e.files)
		isNeeded := isLast || edited.keyTypes.dependOn(e.files[index].Path)
		mayRemove := result.hasMatch && isPartitioned && (!isNeeded || e.change.Purge || result.movesRows)
		if result.movesRows {
			edited.movedFrom = append(edited.movedFrom, index)
		}
		removed, err := e.rewrite(ctx, item, index, result.movesRows, mayRemove)
		switch {
		case err != nil:
			return edited, err
		case removed:
			edited.removed = append(edited.removed, index)
			edited.keyTypes.remove(e.files[index].Path)
		case result.hasUnusedValues:
			item.Notes = append(item.Notes, e.files[index].Path+" has no matching row, and is encoded again to drop dictionary entries that no row uses")
		}
	}
	return edited, nil
}

// searchAll returns a result for each member. If several searches fail, it returns the error of
// the member that comes first in the table, so that the error does not depend on timing.
func (e *memberEditor) searchAll(ctx context.Context) ([]searchResult, error) {
	var candidates []int
	if e.change.IsDelete() { // A delete must also report the members that lack a searched column.
		candidates = e.opened.MatchingOrLacking(e.change.Request())
	} else {
		candidates = e.opened.Matching(e.change.Request())
	}
	results := make([]searchResult, len(e.files))
	errs := make([]error, len(e.files))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for index := 0; index < len(e.files) && !failed.Load(); index++ {
		_, mayMatch := slices.BinarySearch(candidates, index)
		mayHaveUnusedValues := e.change.Purge && !e.opened.FileTypes[index].Untyped
		if !mayMatch && !mayHaveUnusedValues {
			continue
		}
		group.Go(func() error {
			results[index], errs[index] = e.search(ctx, index, mayMatch)
			if errs[index] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return results, cmp.Or(errs...)
}

// search reads a member as far as its first matching row. mayMatch is false if the member's
// path rules out a match, and then no rows are read.
func (e *memberEditor) search(ctx context.Context, index int, mayMatch bool) (result searchResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	member, err := e.opened.OpenMember(ctx, index)
	if err != nil {
		return result, err
	}
	if mayMatch && e.change.IsDelete() {
		file := rowedit.File{Path: e.files[index].Path, Table: member.File, PathColumns: member.PathColumns(), Lacks: member.Lacks}
		if result.gaps, err = e.coverage.Gaps(ctx, file); err != nil {
			return result, err
		}
	}
	if mayMatch {
		result.hasMatch, err = e.change.MatchesTable(ctx, member)
		if result.hasMatch && e.move != nil {
			result.movesRows, err = e.moves(ctx, member, index)
		}
		if result.hasMatch || err != nil {
			return result, err
		}
	}
	if checker, ok := member.File.(formats.UnusedValueChecker); ok && e.change.Purge {
		result.hasUnusedValues, err = checker.HasUnusedValues(ctx)
	}
	return result, err
}

// moves reports whether the updated rows of a member must go to new members. It refuses to move rows
// that may have a column which the table does not read, since the new member might then not fit the table.
func (e *memberEditor) moves(ctx context.Context, member *union.OpenMember, index int) (bool, error) {
	leaves, err := e.move.Leaves(ctx, member)
	sampled, isSampled := member.File.(formats.SampledSchema)
	if !leaves || !isSampled {
		return leaves, err
	}
	late, err := sampled.LateColumns(ctx)
	if len(late) > 0 {
		return false, connector.Errorf(connector.ErrInvalid,
			"%s has the column %q only after the rows that were sampled, so its rows cannot move to another folder; set sample to -1",
			e.files[index].Path, late[0])
	}
	return true, err
}

// rewrite stages one member with the change applied, or with its updated rows taken out if movesRows is set.
// If mayRemove is set and no row is left, it removes the member instead.
func (e *memberEditor) rewrite(ctx context.Context, item *effects.Item, index int, movesRows, mayRemove bool) (removed bool, err error) {
	member, err := e.opened.OpenMember(ctx, index)
	if err != nil {
		return false, err
	}
	file, fileType, layout := e.files[index], e.opened.FileTypes[index], member.File.Layout()
	var counts rowedit.Counts
	edit := e.change.EditExisting(&counts)
	if movesRows {
		edit = e.move.Removal(&counts)
	}
	content := func(ctx context.Context, w io.Writer, resolved string) ([]journal.Metadata, error) {
		if err := member.Rewrite(ctx, w, edit); err != nil {
			return nil, err
		}
		rowsBefore := max(layout.Rows, counts.Searched.Load()) // Not every format records how many rows it has.
		removed = mayRemove && counts.Deleted.Load() == rowsBefore
		mayStay := counts.Unchanged() && !e.change.Purge // A purge rewrites the file anyway, to drop unused values.
		switch {
		case removed || mayStay:
			return nil, journal.ErrUnchanged // This drops what was written.
		case !fileType.Untyped:
			return nil, nil
		}
		return optionsMetadata(resolved, optionsAfterEdit(fileType.Definition, layout, &counts))
	}
	staged := true
	checksum, err := stageWithChecksum(ctx, item.Preview, file, func(ctx context.Context) error {
		cond := journal.Condition{Overwrite: true, Versions: []string{file.Info.IdentityVersion()}}
		err := e.members.put(ctx, file.Path, cond, content)
		if errors.Is(err, journal.ErrUnchanged) {
			staged = false
			return nil
		}
		return err
	})
	isUnchanged := !staged && !removed
	if err != nil || isUnchanged {
		return false, err
	}
	if removed {
		if err := e.members.remove(ctx, file); err != nil {
			return false, err
		}
		item.Notes = append(item.Notes, file.Path+" has no row left, and is removed")
	}
	changes := counts.ForPlan(file.Path)
	if movesRows {
		changes.Updated, changes.Deleted = changes.Deleted, 0
	}
	if checksum != "" {
		changes.Current = effects.File{Size: file.Size(), Modified: time.Unix(0, file.Info.Modified).UTC(), Checksum: checksum}
	}
	item.Changes = append(item.Changes, changes)
	return removed, nil
}
