package journal

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A Stage collects the files of a commit. Their paths are relative to the root,
// and lie in the table's folder. Its methods may be called from several
// goroutines at once, until the function that was given it returns.
type Stage struct {
	// Plan and Item identify the commit, for [Options.FindCommit] to find.
	Plan, Item string

	// Basis may be set to whatever the callbacks in [Options] need to know.
	Basis []byte

	ctx             context.Context
	t               *tableDraft
	files           []*stagedFile
	commits, hinted []*item
}

// Commit adds one item that gives the table folder at shown.Path new files, and
// commits them by renaming one onto a free name. Path has its links followed by
// the time that stage is called. The folder need not exist.
func (d *Draft) Commit(ctx context.Context, shown *effects.Item, stage func(*Stage) error) error {
	t, err := d.addTable(ctx, shown)
	if err != nil {
		return err
	}
	it, s := t.it, &Stage{Plan: d.record.ID, Item: shown.ID, ctx: ctx, t: t}
	err = guarded(stage, s)
	for _, f := range s.files {
		if err != nil {
			f.abandon(err)
		}
		err = f.Close()
	}
	if err != nil {
		return err
	}
	if len(s.commits) != 1 || len(s.hinted) > 1 {
		return connector.Errorf(connector.ErrInvalid, "a commit needs one commit file, and at most one hint")
	}

	last := s.commits[0]
	it.To, it.AskedTo, it.File, it.Table.Basis = last.To, last.AskedTo, last.File, s.Basis
	if len(s.hinted) > 0 {
		it.Table.Hint = s.hinted[0]
	}
	if shown.Writes == nil {
		shown.Writes = &effects.File{Size: it.File.Size}
		for _, part := range it.parts() {
			shown.Writes.Size += part.File.Size
		}
	}
	slices.SortFunc(it.parts(), byPlace)
	if err := d.listRemovals(it, shown); err != nil {
		return err
	}
	return d.claim(it)
}

// Create starts a supporting file, whose name must be free. It is in place and
// durable before the commit file is. Close syncs it, and may be called again.
func (s *Stage) Create(path string) (io.WriteCloser, error) {
	return s.create(&s.t.it.Table.Parts, path)
}

// Commit stages the file whose arrival at path is the commit. If the name is
// taken, now or at Apply, that is a conflict.
func (s *Stage) Commit(path string, data []byte) error { return s.write(&s.commits, path, data) }

// Hint stages a file that replaces the one at path once the commit is durable.
// It is never torn, but a power cut may leave the old one.
func (s *Stage) Hint(path string, data []byte) error { return s.write(&s.hinted, path, data) }

// Retire names a file to remove once the commit is durable, also if a crash comes
// between. One that is missing, or that is changed in the meantime, is let be.
// A purge must remove all that it names, so it refuses a link here, and fails at
// Apply if the file has changed.
func (s *Stage) Retire(path string) error {
	d := s.t.d
	part, err := s.t.newPart(func(part *item) error {
		from, err := d.names.locate(path, false)
		if err != nil {
			return err
		}
		info, found, err := d.j.look(from)
		if part.From = name(from); found && info.Mode.IsRegular() {
			part.File = fileOf(info, "")
		} else if found && s.t.it.Purge {
			return connector.Errorf(connector.ErrUnsupported,
				"%s is not a regular file, so a purge cannot erase its content; put the file itself in place of the link", from)
		}
		return err
	})
	if err != nil || part.File == nil {
		return err
	}
	return s.t.enter(&s.t.it.Table.Retire, part)
}

func (s *Stage) write(list *[]*item, path string, data []byte) error {
	w, err := s.create(list, path)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return cmp.Or(err, w.Close())
}

func (s *Stage) create(list *[]*item, path string) (io.WriteCloser, error) {
	var f *stagedFile
	part, err := s.t.newPart(func(part *item) error {
		current, err := s.t.d.findDestination(part, &path, true)
		switch {
		case err != nil:
			return err
		case current != nil && list != &s.hinted:
			return appeared(part.To)
		case list == &s.commits:
			part.slot = s.t.it.slot
		}
		if f, err = s.t.d.j.createStaged(s.ctx, part, current); err == nil {
			s.files = append(s.files, f)
		}
		return err
	})
	if err == nil {
		err = s.t.enter(list, part)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}
