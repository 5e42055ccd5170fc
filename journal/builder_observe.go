package journal

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// setSource records the file at planItem.Path as the file that a removal or a move takes away. It
// refuses a symbolic link, which has no content to show, and whose target the caller may not mean.
//
// If background is not nil, background hashes the file later. The exception is a version in cond that is
// a checksum, which can be checked only by hashing the file now.
func (b *PlanBuilder) setSource(ctx context.Context, it *item, planItem *effects.Item, cond Condition, background *backgroundHasher) error {
	from, err := b.paths.resolveFile(planItem.Path, keepLastLink)
	if err != nil {
		return err
	}
	info, found, err := b.journal.disk.lookup(from)
	if err != nil {
		return err
	}
	if !found {
		if err := checkNoVersions(from, cond.Versions); err != nil {
			return err
		}
		return connector.Errorf(connector.ErrNotFound, "%q does not exist", planItem.Path)
	}
	if err := b.checkRenamable(from, &info); err != nil {
		return err
	}
	it.From = storedPath(from)
	if from != planItem.Path {
		it.RequestedFrom = storedPath(planItem.Path)
	}

	isStaged := b.transaction != nil && b.transaction.Staged.Changes(from) // The hasher would not find such a file.
	hashLater := background != nil && !isStaged && !slices.ContainsFunc(cond.Versions, isSHA256)
	if hashLater {
		it.File, err = b.describe(from, info, "", cond.Versions)
	} else {
		it.File, err = b.observe(ctx, from, info, hashSHA256, cond.Versions)
	}
	if err != nil {
		return err
	}
	planItem.Path, planItem.Current, planItem.Preview = from, it.File.forPlan(), effects.FullDiff
	if hashLater {
		background.add(&unhashedFile{name: from, info: info, state: it.File, planFile: planItem.Current})
	}
	return nil
}

// setDestination resolves the requested path, and sets it.To. It returns the file that is there
// now, or nil. If the path is a symbolic link, the link stays and its target becomes the destination.
func (b *PlanBuilder) setDestination(it *item, requested string, overwrite bool) (existing *vfs.Info, err error) {
	find := func(lastLink lastLinkMode) (string, *vfs.Info, error) {
		to, err := b.paths.resolveFile(requested, lastLink)
		if err != nil {
			return "", nil, err
		}
		info, found, err := b.journal.disk.lookup(to)
		if !found {
			return to, nil, err
		}
		if !overwrite {
			return "", nil, connector.Errorf(connector.ErrExists, "%q exists, and overwriting was not asked for", requested)
		}
		return to, &info, nil
	}
	to, existing, err := find(keepLastLink)
	if existing != nil && existing.Mode&fs.ModeSymlink != 0 {
		to, existing, err = find(followLastLink)
	}
	if err != nil {
		return nil, err
	}
	it.To = storedPath(to)
	if to != requested {
		it.RequestedTo = storedPath(requested)
	}
	return existing, b.checkRenamable(to, existing)
}

// checkRenamable makes sure that one rename can move a file between name and the plan's
// directory. It creates that directory if necessary. existing is what is at name now, or nil.
func (b *PlanBuilder) checkRenamable(name string, existing *vfs.Info) error {
	if existing != nil && !existing.Mode.IsRegular() {
		return connector.Errorf(connector.ErrInvalid, "%q is a folder, a link or a device, not a regular file", name)
	}
	if parent := path.Dir(name); parent != "." && b.needsDir(parent) {
		return nil // The parent directory was checked for an earlier item.
	}
	// The nearest ancestor that exists tells which file system name is on.
	for dir := range ancestors(name) {
		info, found, err := b.journal.disk.lookup(dir)
		switch {
		case err != nil:
			return err
		case !found:
			continue
		case !info.Mode.IsDir():
			return connector.Errorf(connector.ErrInvalid, "%q cannot be made, because %q is not a folder", name, dir)
		}
		if err := b.createPlanDir(); err != nil {
			return err
		}
		if info.Device != b.planDirInfo.Device {
			return connector.Errorf(connector.ErrUnsupported, "%q is on another file system than %s; make it a root of its own", name, vfs.Private)
		}
		break
	}
	return nil
}

// needsDir reports whether an earlier item or step has a path below dir.
func (b *PlanBuilder) needsDir(dir string) bool {
	return b.owners.dirs[dir] != "" || (b.transaction != nil && b.transaction.files.dirs[dir])
}

// observe hashes the file at name, which info describes, and then calls describe. It uses
// SHA-256 in place of algorithm if one of the versions is such a sum.
func (b *PlanBuilder) observe(ctx context.Context, name string, info vfs.Info, algorithm hashAlgorithm, versions []string) (*fileState, error) {
	if slices.ContainsFunc(versions, isSHA256) {
		algorithm = hashSHA256
	}
	sum, err := b.journal.disk.checksum(ctx, name, info, algorithm)
	if err != nil {
		return nil, err
	}
	return b.describe(name, info, sum, versions)
}

// describe checks that a file has each of the versions, and returns its state for the record.
func (b *PlanBuilder) describe(name string, info vfs.Info, sum string, versions []string) (*fileState, error) {
	for _, v := range versions {
		if v == "" {
			continue
		}
		isCurrent := v == sum || v == info.StatVersion() || v == info.IdentityVersion()
		if !isCurrent {
			return nil, errStaleVersion(name, v)
		}
	}
	f := newFileState(info, sum)
	// The file system's clock is coarse, so two writes can get the same ctime. But the plan's
	// directory was made before the hashing began. If the directory's ctime is later than the file's,
	// any write that the hashing missed is sure to give the file a new ctime. Only then is the ctime stored.
	if info.Changed < b.planDirInfo.Changed {
		f.Changed = info.Changed
	}
	return f, nil
}

// checkNoVersions is the version check for a file that does not exist, and so has no version.
func checkNoVersions(name string, versions []string) error {
	for _, v := range versions {
		if v != "" {
			return errStaleVersion(name, v)
		}
	}
	return nil
}

func errStaleVersion(name, version string) error {
	for _, prefix := range []string{vfs.StatPrefix, vfs.IdentityPrefix, vfs.ChecksumPrefix} {
		if strings.HasPrefix(version, prefix) {
			return conflictf("%q has changed since it was read at version %q", name, version)
		}
	}
	return connector.Errorf(connector.ErrInvalid, "%q is not a version of a file", version)
}
