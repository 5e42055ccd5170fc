package journal

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A CommitBuilder stages the files of a commit. None of its methods changes the table: that happens
// in [Journal.Apply]. The paths of the files are relative to the root, and must be in the table's directory.
//
// Its methods may be called from several goroutines at once, until the function that received the
// CommitBuilder returns.
type CommitBuilder struct {
	// Plan and Item identify the commit. The caller should store them in the table, so that
	// [Options.FindCommit] can find the commit there.
	Plan, Item string

	// Basis describes the state of the table that the commit is based on, such as its version. The journal
	// does not interpret these bytes. It stores them, and passes them to the callbacks in [Options].
	Basis []byte

	ctx   context.Context
	table *tableBuilder

	// These are guarded by table.mu.
	stagedFiles        []*stagedFile
	commitFiles, hints []*item
}

// Commit adds a commit to the plan, as one item. A commit puts new files in the table whose directory
// is planItem.Path, which need not exist. It takes effect during Apply, when its commit file is renamed
// to a name that was free.
//
// Commit calls build to stage the files. By then the links in planItem.Path are resolved.
func (b *PlanBuilder) Commit(ctx context.Context, planItem *effects.Item, build func(*CommitBuilder) error) error {
	table, err := b.addTable(ctx, planItem)
	if err != nil {
		return err
	}
	c := &CommitBuilder{Plan: b.record.ID, Item: planItem.ID, ctx: ctx, table: table}
	if b.transaction != nil {
		c.Item = b.transaction.stepName(planItem.ID)
	}
	err = callSafely(build, c)
	for _, f := range c.stagedFiles {
		if err != nil {
			f.abort(err)
		} else {
			err = f.Close()
		}
	}
	if err != nil {
		return err
	}
	if len(c.commitFiles) != 1 || len(c.hints) > 1 {
		return connector.Errorf(connector.ErrInvalid, "a commit needs one commit file, and at most one hint")
	}

	it, commitFile := table.item, c.commitFiles[0]
	it.To, it.RequestedTo, it.File = commitFile.To, commitFile.RequestedTo, commitFile.File
	it.Table.Basis = c.Basis
	if len(c.hints) > 0 {
		it.Table.Hint = c.hints[0]
	}
	if planItem.Writes == nil {
		planItem.Writes = &effects.File{Size: it.File.Size}
		for _, supporting := range it.parts() {
			planItem.Writes.Size += supporting.File.Size
		}
	}
	slices.SortFunc(it.parts(), byUserPath)
	const removesDir = false
	if err := listRemovals(b.journal.disk, it, planItem, removesDir); err != nil {
		return err
	}
	return b.register(it)
}

// Create starts a supporting file, which is a file that the commit file refers to, such as a data file.
// Its path must be free. Apply makes the file durable at that path before it renames the commit file.
// Closing the writer fsyncs the file, and may be done more than once.
func (c *CommitBuilder) Create(path string) (io.WriteCloser, error) {
	return c.create(&c.table.item.Table.Parts, path)
}

// Commit stages the commit file. The commit happens later, when Apply renames that file to path.
// This method must be called exactly once. If the path is taken, now or at Apply, the commit is a conflict.
func (c *CommitBuilder) Commit(path string, data []byte) error {
	return c.write(&c.commitFiles, path, data)
}

// Hint stages a file that replaces the one at path once the commit is durable, such as Iceberg's
// version-hint.text. The file is never torn, but a power cut may leave the old one. A hint that was
// written after the commit is not replaced. A commit may have one hint.
func (c *CommitBuilder) Hint(path string, data []byte) error { return c.write(&c.hints, path, data) }

// Retire names a file to remove once the commit is durable. If the process crashes after the
// commit, recovery removes the file. A file that is missing, or that changes meanwhile, is left alone.
//
// A purge must remove everything that it names. So for a purge, Retire refuses a symbolic link,
// and Apply fails if the file has changed.
func (c *CommitBuilder) Retire(path string) error {
	b := c.table.plan
	part, err := c.table.newPart(func(part *item) error {
		from, err := b.paths.resolveFile(path, keepLastLink)
		if err != nil {
			return err
		}
		part.From = storedPath(from)
		info, found, err := b.journal.disk.lookup(from)
		switch {
		case found && info.Mode.IsRegular():
			part.File = newFileState(info, "")
		case found && c.table.item.Purge:
			return connector.Errorf(connector.ErrUnsupported,
				"%s is not a regular file, so a purge cannot erase its content; put the file itself in place of the link", from)
		}
		return err
	})
	if err != nil || part.File == nil {
		return err
	}
	return c.table.appendPart(&c.table.item.Table.Retire, part)
}

func (c *CommitBuilder) write(list *[]*item, path string, data []byte) error {
	w, err := c.create(list, path)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return cmp.Or(err, w.Close())
}

// create starts a staged file, and appends it to list. The list decides the role of the file: it is
// c.commitFiles, c.hints, or the item's Parts, which hold the supporting files.
func (c *CommitBuilder) create(list *[]*item, path string) (io.WriteCloser, error) {
	b := c.table.plan
	isCommitFile, isHint := list == &c.commitFiles, list == &c.hints
	var f *stagedFile
	part, err := c.table.newPart(func(part *item) error {
		// Only a hint may replace a file. For the others an existing file is a conflict with another writer,
		// so it is refused below and not by setDestination, which would report connector.ErrExists.
		const allowExisting = true
		existing, err := b.setDestination(part, path, allowExisting)
		if err != nil {
			return err
		}
		if existing != nil && !isHint {
			return errCreated(part.To)
		}
		if isCommitFile {
			// The rename of the commit file publishes the whole item, so it is staged under the item's file name.
			part.slot = c.table.item.slot
		}
		if f, err = createStagedFile(c.ctx, b.journal.disk, part, existing); err != nil {
			return err
		}
		c.stagedFiles = append(c.stagedFiles, f)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := c.table.appendPart(list, part); err != nil {
		return nil, err
	}
	return f, nil
}
