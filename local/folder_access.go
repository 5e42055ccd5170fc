package local

import (
	"io/fs"
	"path"

	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local/internal/disk"
)

// Permission bits. A mode has three bits (read, write, execute) each for the owner, the group and others.
const (
	groupShift            = 3 // from the bits of others to the bits of the group
	allForOthers          = 0o007
	executeForNonOwners   = 0o011
	readWriteForNonOwners = 0o066
	readWriteForOwner     = 0o600
)

// strictestAccess returns the owner and permissions for a new member of a folder table, or nil if
// the table has no members. New rows must not be exposed to anyone who is denied an existing
// member, whether by the mode of that file or by the mode of a folder inside the table.
func strictestAccess(fsys vfs.FS, members *disk.FileSet) (*vfs.Info, error) {
	if len(members.Files) == 0 {
		return nil, nil
	}
	access := members.Files[0].Info
	restrict := func(allowed fs.FileMode, group uint32) {
		if group != access.Group {
			// A user may or may not be in that other group, so allow only what both the group and others may do.
			both := (allowed >> groupShift) & allowed & allForOthers
			allowed = both<<groupShift | both
		}
		access.Mode &= allowed
	}
	seen := map[string]bool{path.Clean(members.Prefix()): true, ".": true}
	for _, member := range members.Files {
		restrict(member.Info.Mode, member.Info.Group)
		for dir := path.Dir(member.Path); !seen[dir]; dir = path.Dir(dir) {
			info, err := fsys.Stat(dir)
			if err != nil {
				return nil, err
			}
			seen[dir] = true
			// A folder denies everything to those who cannot enter it, and nothing to those who can.
			mayEnter := info.Mode & executeForNonOwners
			allowed := mayEnter * allForOthers // This widens each execute bit to read, write and execute.
			restrict(allowed, info.Group)
		}
	}
	access.Mode = access.Mode&readWriteForNonOwners | readWriteForOwner // The owner can read and write, and nobody can execute.
	return &access, nil
}
