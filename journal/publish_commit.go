package journal

import (
	"context"
	"errors"
	"io/fs"

	"github.com/berthdata/berth/internal/vfs"
)

// publishCommit renames the supporting files into place and makes them durable. Then it renames
// the commit file. After an error, the item's state cannot be relied on.
func (p publisher) publishCommit(ctx context.Context, it *item) error {
	if cause := p.renameSupportingFiles(it); cause != nil {
		it.setState(failed, cause)
		return p.rollBackCommit(it)
	}
	if err := p.disk.syncRenames(it.parts()...); err != nil {
		return err
	}
	// Another writer may have committed since the first check, under another name than our
	// commit file's. Our rename would then succeed, so the table is checked again first.
	if err := p.checker.checkTable(ctx, it); err != nil {
		it.setState(failed, err)
		return p.rollBackCommit(it)
	}
	if p.rename(ctx, it) {
		it.setState(applied, nil)
	} else if it.State == failed {
		return p.rollBackCommit(it)
	}
	return nil
}

func (p publisher) renameSupportingFiles(commit *item) error {
	for _, part := range commit.parts() {
		if err := p.disk.Rename(part.slot, string(part.To), vfs.NoReplace); err != nil {
			return explainRenameError(part, err)
		}
	}
	return nil
}

// rollBackCommit durably moves the supporting files of a failed commit out of the table and
// back to where they were staged. The plan can then be applied again.
func (p publisher) rollBackCommit(it *item) error {
	for _, part := range it.parts() {
		if err := ignore(p.returnToSlot(part), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return p.disk.syncRenames(it.parts()...)
}

func (p publisher) returnToSlot(part *item) error {
	info, _, err := p.disk.lookup(string(part.To))
	if err != nil || !part.File.looksUnchanged(info) {
		return err
	}
	err = p.disk.Rename(string(part.To), part.slot, vfs.NoReplace)
	if errors.Is(err, fs.ErrExist) {
		// Some file systems rename by linking and unlinking. One such rename was interrupted,
		// and has left the file under both names.
		return p.disk.Remove(string(part.To))
	}
	return err
}
