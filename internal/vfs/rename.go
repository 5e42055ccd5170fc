package vfs

import "errors"

func (d *disk) Rename(from, to string, mode RenameMode) error {
	if mode == Replace {
		return d.wrapError("rename", from, d.root.Rename(from, to))
	}
	err := d.renameAtomically(from, to, mode)
	if errors.Is(err, errors.ErrUnsupported) {
		err = d.renameByLinks(from, to, mode)
	}
	return d.wrapError("rename", from, err)
}

// renameByLinks serves file systems, such as NFS, whose rename takes no flags.
// The destination is still never missing or partial. But a crash can leave a
// file under two names, and an exchange overwrites a file that is put at the
// destination between its first two steps.
func (d *disk) renameByLinks(from, to string, mode RenameMode) error {
	if mode == NoReplace {
		if err := d.root.Link(from, to); err != nil {
			return err
		}
		return d.root.Remove(from)
	}
	displaced := from + ".old"
	_ = d.root.Remove(displaced) // A crash may have left it; if it stays, Link fails.
	if err := d.root.Link(to, displaced); err != nil {
		return err
	}
	if err := d.root.Rename(from, to); err != nil {
		return err
	}
	return d.root.Rename(displaced, from)
}
