package journal

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
)

// checkNames makes sure that an item's names lead where they did at Preview.
func checkNames(it *item, names resolver) error {
	if t := it.Table; t != nil {
		asked := cmp.Or(it.AskedFrom, t.Folder)
		now, err := names.folder(string(asked))
		err = sameWay(asked, t.Folder, now, err)
		for _, part := range t.all() {
			err = cmp.Or(err, checkNames(part, names))
		}
		if err != nil || t.Group {
			return err
		}
	}
	if err := names.stillLeads(it.AskedFrom, it.From, false); err != nil {
		return err
	}
	return names.stillLeads(it.AskedTo, it.To, it.AskedTo != "")
}

// checkCondition makes sure that an item's files are as Preview saw them, and
// that a destination which was free still is.
func (j *Journal) checkCondition(ctx context.Context, it *item) error {
	if it.halfway {
		return nil
	}
	if it.Table != nil {
		if err := j.checkBasis(ctx, it); err != nil {
			return err
		}
		if err := j.checkPurgedFiles(it); err != nil {
			return err
		}
	}
	if err := j.checkParts(ctx, it); err != nil {
		return err
	}
	if err := j.checkFiles(ctx, it); err != nil || it.isRemoval() || it.Replaces != nil || it.Stays {
		return err
	}
	_, found, err := j.look(string(it.To))
	if found {
		return appeared(it.To)
	}
	return err
}

func (j *Journal) checkParts(ctx context.Context, it *item) error {
	for _, part := range it.parts() {
		if err := j.checkCondition(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func appeared(to name) error { return conflict("%q was created by another writer", to) }

func (r resolver) stillLeads(asked, to name, followLast bool) error {
	if to == "" {
		return nil
	}
	asked = cmp.Or(asked, to)
	now, err := r.locate(string(asked), followLast)
	return sameWay(asked, to, now, err)
}

// sameWay judges where a name was found to lead now.
func sameWay(asked, to name, now string, err error) error {
	if now != string(to) && ignore(err, connector.ErrOutsideRoot) == nil {
		return conflict("%q no longer leads to %q", asked, to)
	}
	return err
}

// checkFiles fails with ErrConflict unless the files that an item takes and
// replaces are as Preview left them.
func (j *Journal) checkFiles(ctx context.Context, it *item) error {
	if it.Replaces != nil {
		if err := j.checkFile(ctx, string(it.To), it.Replaces); err != nil {
			return err
		}
	}
	return j.checkFile(ctx, it.origin(), it.File)
}

func (j *Journal) checkFile(ctx context.Context, name string, f *file) error {
	info, found, err := j.look(name)
	switch {
	case err != nil:
		return err
	case !found:
		return conflict("%q was removed by another writer", name)
	case !f.is(info) || info.Modified != f.Modified || info.Mode != f.Mode:
		return changed(name)
	}
	same, err := j.holds(ctx, name, info, f)
	if err == nil && !same {
		return changed(name)
	}
	return err
}

// intend makes durable all that must be so before items are published: their
// folders, their pending attachments, and the record. An item that cannot have
// its folder fails alone.
func (j *Journal) intend(r *record, items []*item) error {
	folders := map[string]bool{}
	for _, it := range items {
		files := it.parts()
		if !it.isGroup() {
			files = append(slices.Clip(files), it)
		}
		for _, f := range files {
			if err := j.makeFolders(string(f.To), folders); err != nil {
				it.giveUp(err)
				break
			}
		}
	}
	if err := j.syncParents(folders); err != nil {
		return err
	}
	for _, it := range withParts(only(items, intended)) {
		if err := j.attach(it, (*attachments).propose); err != nil {
			return err
		}
	}
	return j.save(r)
}

// syncParents makes folders durable, since a file moved into one is lost if the
// folder is. Even one that was already there may have been made a moment ago.
func (j *Journal) syncParents(folders map[string]bool) error {
	var parents []string
	for dir := range folders {
		parents = append(parents, path.Dir(dir))
	}
	return j.syncDirs(parents...)
}
