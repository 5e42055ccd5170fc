package journal

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A manifest lists the files of a group or a transaction, for readers and for recovery. Its file is in
// groupsDir from the moment when the group commits, or is about to, until the group is cleaned up.
type manifest struct {
	planID string
	group  *item // has only its Table and its slot

	index func() itemIndex // of group
}

// overlaps reports whether the group changes a path, or something above or below it. An empty name overlaps nothing.
func (m manifest) overlaps(name string) bool {
	return name != "" && m.index().overlaps(&item{Table: &tableChange{Dir: storedPath(path.Clean(name))}})
}

// stageManifest stages the manifest of a group, which becomes the file that the item puts.
func (b *PlanBuilder) stageManifest(ctx context.Context, it *item) error {
	it.To = storedPath(manifestFile(b.record.ID, path.Base(it.slot)))
	return stageContent(ctx, b.journal.disk, it, nil, func(_ context.Context, w io.Writer) ([]Metadata, error) {
		data, err := it.Table.marshal()
		if err == nil {
			_, err = w.Write(append(data, '\n'))
		}
		return nil, err
	})
}

func listGroups(d disk) ([]vfs.Entry, error) {
	entries, err := d.ReadDir(groupsDir)
	return entries, ignore(err, fs.ErrNotExist)
}

func isManifest(e vfs.Entry) bool {
	planID, _, _ := strings.Cut(e.Name, ".")
	return plans.IsID(planID)
}

func readManifests(d disk) ([]manifest, error) {
	entries, err := listGroups(d)
	if err != nil {
		return nil, err
	}
	return readListedManifests(d, entries)
}

func readListedManifests(d disk, entries []vfs.Entry) (manifests []manifest, _ error) {
	for _, e := range entries {
		if !isManifest(e) {
			continue
		}
		planID, number, _ := strings.Cut(e.Name, ".")
		name := manifestFile(planID, number)
		data, err := d.readFile(name)
		if errors.Is(err, fs.ErrNotExist) { // The group was cleaned up after the listing.
			continue
		} else if err != nil {
			return nil, err
		}
		group := &item{Table: new(tableChange), slot: planDir(planID) + "/" + number}
		if err := json.Unmarshal(data, group.Table); err != nil {
			return nil, errDamaged(name, err)
		}
		group.Table.IsGroup = true
		if !group.Table.assignSlots(group.slot) {
			return nil, errDamaged(name, errors.New("a member is malformed"))
		}
		index := sync.OnceValue(func() itemIndex { return newItemIndex([]*item{group}) })
		manifests = append(manifests, manifest{planID: planID, group: group, index: index})
	}
	return manifests, nil
}

// hasCommitted reports whether a group whose manifest is in groupsDir has passed its commit point.
func hasCommitted(d disk, group *item) (bool, error) {
	commits := group.commits()
	for _, commit := range commits {
		if published, err := isPublishedCommit(d, commit); published || err != nil {
			return published, err
		}
	}
	return len(commits) == 0, nil
}

// isPublishedCommit reports whether the commit file of an undecided transaction has been renamed. The
// table's maintenance may have removed the file since, but nothing else takes it out of its slot.
func isPublishedCommit(d disk, commit *item) (bool, error) {
	atPath, _, err := d.lookup(string(commit.To))
	if err != nil || commit.File.isSameFile(atPath) {
		return err == nil, err
	}
	_, stillStaged, err := d.lookup(commit.slot)
	return !stillStaged && err == nil, err
}

// isPendingMember reports whether a member of a committed group has not been renamed yet, and
// still can be. It compares content and not identity, so that a copy of the root also reads as
// if the group were complete.
func isPendingMember(ctx context.Context, d disk, member *item) (bool, error) {
	if member.CheckOnly {
		return false, nil
	}
	// Look at the user's path first. A reader that runs as another user cannot enter the plan's
	// directory, and for a member that is already renamed it does not have to.
	atPath, pathTaken, err := d.lookup(member.userPath())
	if err != nil {
		return false, err
	}
	expected := member.displacedFile()
	alreadyPut := member.isPut() && member.File.isSameFile(atPath)
	expectsFile := expected != nil
	if alreadyPut || pathTaken != expectsFile {
		return false, nil
	}
	if pathTaken {
		if same, err := d.hasContent(ctx, member.userPath(), atPath, expected); !same {
			return false, err
		}
	}
	if member.isRemoval() {
		_, alreadyRemoved, err := d.lookup(member.slot)
		return !alreadyRemoved && err == nil, err
	}
	stillAtSource, _, err := d.compareContent(ctx, member.renameSource(), member.File)
	return stillAtSource, err
}
