package journal

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A CommitBuilder collects the files of a commit. Their paths are relative to the root, and must be in
// the table's directory. Its methods may be called from several goroutines at once, until the
// function that received it returns.
type CommitBuilder struct {
	// Plan and Item identify the commit. The caller should store them in the table, so that
	// [Options.FindCommit] can find the commit there.
	Plan, Item string

	// Basis may be set to anything that the callbacks in [Options] will need, such as the
	// version of the table that the commit builds on.
	Basis []byte

	ctx   context.Context
	table *tableBuilder

	// These are guarded by table.mu.
	stagedFiles        []*stagedFile
	commitFiles, hints []*item
}

// Commit adds one item that adds files to the table whose directory is shown.Path. The commit
// takes effect when its commit file is renamed to a name that was free. The directory need not
// exist.
//
// Commit calls build to stage the files. By then the links in shown.Path are resolved.
func (b *PlanBuilder) Commit(ctx context.Context, shown *effects.Item, build func(*CommitBuilder) error) error {
	table, err := b.addTable(ctx, shown)
	if err != nil {
		return err
	}
	c := &CommitBuilder{Plan: b.record.ID, Item: shown.ID, ctx: ctx, table: table}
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
	if shown.Writes == nil {
		shown.Writes = &effects.File{Size: it.File.Size}
		for _, part := range it.parts() {
			shown.Writes.Size += part.File.Size
		}
	}
	slices.SortFunc(it.parts(), byUserPath)
	if err := listRemovals(b.journal.disk, it, shown); err != nil {
		return err
	}
	return b.owners.add(it)
}

// Create starts a supporting file, such as a data file, at a path that must be free. Apply makes
// the file durable at that path before it renames the commit file. Closing the writer fsyncs the
// file, and may be done more than once.
func (c *CommitBuilder) Create(path string) (io.WriteCloser, error) {
	return c.create(&c.table.item.Table.Parts, path)
}

// Commit stages the commit file, whose arrival at path is the commit. It must be called exactly
// once. If the path is taken, now or at Apply, the commit is a conflict.
func (c *CommitBuilder) Commit(path string, data []byte) error {
	return c.write(&c.commitFiles, path, data)
}

// Hint stages a file that replaces the one at path once the commit is durable, such as Iceberg's
// version-hint.text. The file is never torn, but a power cut may leave the old one. A commit may
// have one hint.
func (c *CommitBuilder) Hint(path string, data []byte) error { return c.write(&c.hints, path, data) }

// Retire names a file to remove once the commit is durable. It is removed even if a crash comes
// in between. A file that is missing, or that changes meanwhile, is left alone.
//
// A purge must remove everything that it names. So for a purge, Retire refuses a symbolic link,
// and Apply fails if the file has changed.
func (c *CommitBuilder) Retire(path string) error {
	b := c.table.plan
	part, err := c.table.newPart(func(part *item) error {
		from, err := b.paths.resolveFile(path, false)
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

// create starts a staged file, and appends it to list: the supporting files, c.commitFiles or c.hints.
func (c *CommitBuilder) create(list *[]*item, path string) (io.WriteCloser, error) {
	b := c.table.plan
	isCommitFile, isHint := list == &c.commitFiles, list == &c.hints
	var f *stagedFile
	part, err := c.table.newPart(func(part *item) error {
		existing, err := b.setDestination(part, path, true)
		if err != nil {
			return err
		}
		if existing != nil && !isHint {
			return errCreated(part.To)
		}
		if isCommitFile { // It is the item's own file.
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
