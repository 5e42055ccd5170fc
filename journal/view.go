package journal

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/berthdata/berth/internal/plans"
)

// An Overlay lists the members of committed groups that have not been renamed yet. It is nil
// unless a group was left unfinished, because its process died or a rename failed.
//
// It maps a member's path, with links resolved, to the path from which its new content must be
// read, or to "" if the group removes it. A member in the Overlay need not exist on disk.
type Overlay map[string]string

// View calls read at a time when no group is renaming its members. A reader that lists a
// directory and opens its files within read, and applies the Overlay, sees all of a group or
// none of it. View creates nothing, and works on a read-only root.
//
// Groups wait for read, so read should be short. It must not call View, NewPlan, Apply, Discard or
// Reconcile. If the root's very first plan is applied while read runs, read is called again,
// and must drop what it found the first time.
func (j *Journal) View(ctx context.Context, read func(Overlay) error) error {
	readWithOverlay := func() error {
		overlay, err := readOverlay(ctx, j.disk)
		if err != nil {
			return err
		}
		return read(overlay)
	}
	lock, err := j.locks.lockMembersForReading(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		// Without a lock file, no plan was ever applied. If there is still no lock file afterwards,
		// no group can have disturbed the read.
		readErr := readWithOverlay()
		lock, err = j.locks.lockMembersForReading(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return readErr
		}
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return readWithOverlay()
}

func readOverlay(ctx context.Context, d disk) (overlay Overlay, _ error) {
	manifests, err := readManifests(d)
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		for _, member := range m.Parts {
			pending, err := isPendingMember(ctx, d, member)
			if err != nil {
				return nil, err
			}
			if !pending {
				continue
			}
			if overlay == nil {
				overlay = Overlay{}
			}
			if member.isPut() {
				overlay[member.userPath()] = member.slot
			} else {
				overlay[member.userPath()] = ""
			}
		}
	}
	return overlay, nil
}

// isPendingMember reports whether a member of a committed group has not been renamed yet, and
// still can be. It compares content and not identity, so that a copy of the root also reads as
// if the group were complete.
func isPendingMember(ctx context.Context, d disk, member *item) (bool, error) {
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
	stillStaged, _, err := d.compareContent(ctx, member.slot, member.File)
	return stillStaged, err
}

// A manifest lists the members of a group. Its file is in groupsDir from the moment when the group
// commits until the group is cleaned up.
type manifest struct {
	planID string
	tableChange
}

func readManifests(d disk) (manifests []manifest, _ error) {
	entries, err := d.ReadDir(groupsDir)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	for _, e := range entries {
		planID, index, _ := strings.Cut(e.Name, ".")
		if !plans.IsID(planID) {
			continue
		}
		name := manifestFile(planID, index)
		data, err := d.readFile(name)
		if errors.Is(err, fs.ErrNotExist) { // The group was cleaned up after the listing.
			continue
		} else if err != nil {
			return nil, err
		}
		m := manifest{planID: planID}
		if err := json.Unmarshal(data, &m.tableChange); err != nil {
			return nil, errDamaged(name, err)
		}
		if !m.assignSlots(planDir(planID) + "/" + index) {
			return nil, errDamaged(name, errors.New("a member is malformed"))
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}
