package journal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A linkIndex has the puts of a plan that have moved a file by linking it, by the path that the file has left.
//
// Such a file is still in the root, so an undo moves it back and the plan need not keep it. A second link
// in the plan's directory would change the file's ctime, and so its version, whenever an undo is previewed.
type linkIndex map[string]*item

func (r *record) linkIndex() linkIndex {
	index := linkIndex{}
	for _, it := range inState(r.Items, applied) {
		for _, member := range linkedMembers(it) {
			index[string(member.Source)] = member
		}
	}
	return index
}

// reversalsOf returns the changes that take back a put, a removal or a move, in order. They describe their files as
// the record of the change does. A put among them brings back the file that the change has displaced.
func (x linkIndex) reversalsOf(change *item) []*item {
	switch link := x[change.userPath()]; {
	case change.CheckOnly:
		return []*item{{To: change.To, File: change.File, CheckOnly: true}}
	case link != nil && change.isRemoval():
		return []*item{{To: change.From, Source: link.To, File: link.File}}
	case link != nil:
		return []*item{{To: change.To, Source: link.To, File: link.File, Replaces: change.File}}
	case change.isRemoval():
		return []*item{{To: change.From, File: change.File}}
	case change.isMove() && change.Replaces != nil:
		return []*item{{From: change.To, To: change.From, File: change.File}, {To: change.To, File: change.Replaces}}
	case change.isMove():
		return []*item{{From: change.To, To: change.From, File: change.File}}
	case change.Replaces != nil:
		return []*item{{To: change.To, File: change.Replaces, Replaces: change.File}}
	}
	return []*item{{From: change.To, File: change.File}}
}

// A fileReverser adds to an undo the reversals of single files, with their table metadata.
type fileReverser struct {
	builder *PlanBuilder
	tx      *TransactionBuilder
	plan    keptPlan
	opts    UndoOptions
	links   linkIndex

	mayHaveMetadata func(name string) (bool, error)
}

func newFileReverser(b *PlanBuilder, tx *TransactionBuilder, plan keptPlan, opts UndoOptions) *fileReverser {
	return &fileReverser{builder: b, tx: tx, plan: plan, opts: opts, links: plan.linkIndex(), mayHaveMetadata: b.root.MetadataFilter()}
}

// disk is the root as it is, without the steps that are already staged.
func (f *fileReverser) disk() disk { return f.builder.batched.disk }

// reverse checks that the files of a change are as it left them, adds the reversals to the transaction, and returns them.
func (f *fileReverser) reverse(ctx context.Context, change *item) ([]*item, error) {
	reversals := f.links.reversalsOf(change)
	for _, reversal := range reversals {
		for _, name := range reversal.filePaths() {
			if err := f.checkPath(name); err != nil {
				return nil, err
			}
		}
		if err := f.observeFiles(ctx, change, reversal); err != nil {
			return nil, err
		}
		metadata, err := f.earlierFileMetadata(ctx, reversal)
		if err != nil {
			return nil, err
		}
		if err := f.add(reversal); err != nil {
			return nil, err
		}
		f.tx.files.attach(reversal.userPath(), metadata)
	}
	declarations, err := f.earlierDeclarations(change)
	f.tx.files.attach(reversals[0].userPath(), declarations)
	return reversals, err
}

// add merges a reversal into the transaction's net change.
func (f *fileReverser) add(reversal *item) (err error) {
	net := &f.tx.files
	if reversal.Source == "" {
		return net.add(reversal)
	}
	// The source keeps its file for now. Its own reversal says what becomes of that path.
	origin := net.byPath[string(reversal.Source)]
	if origin == nil {
		if origin, err = net.at(reversal.Source, reversal.File); err != nil {
			return err
		}
	}
	destination, err := net.at(reversal.To, reversal.Replaces)
	if err == nil {
		net.replace(destination, content{file: reversal.File, origin: origin})
	}
	return err
}

// checkPath makes sure that a path may be changed, and leads where it did.
func (f *fileReverser) checkPath(name string) error {
	if err := f.builder.paths.checkPath("", storedPath(name), keepLastLink); err != nil {
		return err
	}
	err := f.builder.checkRenamable(name, nil)
	if errors.Is(err, connector.ErrInvalid) {
		return conflictf("%s", err.Error())
	}
	return err
}

// observeFiles replaces the recorded states in a reversal by those that the files have now. It stages a kept file
// only after that: if the plan is already undone, the file is in the root, and a link would change its version.
func (f *fileReverser) observeFiles(ctx context.Context, change, reversal *item) (err error) {
	switch to := string(reversal.To); {
	case reversal.Replaces != nil:
		reversal.Replaces, err = f.observeUnchanged(ctx, to, reversal.Replaces, change.movedFrom() != "")
	case !reversal.isRemoval() && !reversal.CheckOnly:
		err = f.checkFree(to)
	}
	if err != nil {
		return err
	}
	if source := reversal.currentSource(); source != "" {
		wasMoved := change.movedFrom() != "" || reversal.Source != ""
		reversal.File, err = f.observeUnchanged(ctx, source, reversal.File, wasMoved)
		return err
	}
	reversal.slot = f.tx.newSlot()
	reversal.File, err = f.stageKeptFile(ctx, change, reversal)
	return err
}

// checkFree fails unless a path has no file, or earlier steps have freed it.
func (f *fileReverser) checkFree(name string) (err error) {
	var taken bool
	if change := f.tx.files.byPath[name]; change != nil {
		taken = change.after.file != nil
	} else {
		_, taken, err = f.disk().lookup(name)
	}
	if taken {
		return errSince(name, "taken by another file")
	}
	return err
}

func errSince(name, what string) error {
	return conflictf("%q has been %s since, or the plan is already undone; undo the later plans first", name, what)
}

// observeUnchanged describes the file at name, which must be the very file that the plan has left there. The same
// content is not enough: a later plan may have written it, and the undo would then take back that plan's work.
//
// An overlay file system gives a file another identity when it is first moved, but keeps its modification time.
func (f *fileReverser) observeUnchanged(ctx context.Context, name string, left *fileState, wasMoved bool) (*fileState, error) {
	info, found, err := f.disk().lookup(name)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, errSince(name, "removed")
	}
	isSameFile := left.isSameFile(info) || wasMoved && info.Modified == left.Modified
	if !isSameFile || info.Mode != left.Mode {
		return nil, errSince(name, "changed")
	}
	same, err := f.disk().hasContent(ctx, name, info, new(*left))
	if !same && err == nil {
		err = errSince(name, "changed")
	}
	if err != nil {
		return nil, err
	}
	return f.builder.describe(name, info, left.Sum, nil)
}

// stageKeptFile puts the file that a change has displaced in the slot of its reversal. The undone plan keeps
// its own link to the file, so discarding the undo loses nothing.
func (f *fileReverser) stageKeptFile(ctx context.Context, change, reversal *item) (*fileState, error) {
	var err error
	for _, dir := range placesOf(f.plan.ID) {
		if err = f.linkOrCopy(ctx, dir+"/"+slotName(change), reversal.slot); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, connector.Errorf(connector.ErrNotFound, "the earlier %q is no longer kept in %s", reversal.To, vfs.Private)
	} else if err != nil {
		return nil, err
	}
	info, err := f.disk().Lstat(reversal.slot)
	if err != nil {
		return nil, err
	}
	same, err := f.disk().hasContent(ctx, reversal.slot, info, new(*reversal.File))
	if !same && err == nil {
		err = conflictf("the kept copy of %q has been written to since, through another link or by a program that had it open", reversal.To)
	}
	return newFileState(info, reversal.File.Sum), err
}

// linkOrCopy copies a file only if it cannot be linked, as when it is another user's.
func (f *fileReverser) linkOrCopy(ctx context.Context, from, slot string) error {
	linkErr := f.disk().Link(from, slot)
	if linkErr == nil || errors.Is(linkErr, fs.ErrNotExist) {
		return linkErr
	}
	if !errors.Is(linkErr, fs.ErrPermission) && !errors.Is(linkErr, errors.ErrUnsupported) {
		return linkErr
	}
	kept, err := f.disk().Open(from)
	if err != nil {
		return err
	}
	defer kept.Close()
	info, err := kept.Stat()
	if err != nil {
		return err
	}
	return stageContent(ctx, f.disk(), &item{slot: slot}, &info, func(_ context.Context, w io.Writer) ([]Metadata, error) {
		_, err := io.Copy(w, io.NewSectionReader(kept, 0, info.Size))
		return nil, err
	})
}

// earlierFileMetadata returns the metadata that described the file which a reversal brings back to its path.
//
// If the file had none and the path has had some, it returns metadata without data. The file might
// otherwise be taken for a copy of one with the same content.
func (f *fileReverser) earlierFileMetadata(ctx context.Context, reversal *item) (_ []Metadata, err error) {
	nameFor := f.builder.root.opts.MetadataNameFor
	if nameFor == nil || reversal.isRemoval() {
		return nil, nil
	}
	metadata := Metadata{Name: nameFor(string(reversal.To))}
	if mayHave, err := f.mayHaveMetadata(metadata.Name); !mayHave {
		return nil, err
	}
	file, err := f.disk().Open(reversal.currentSource())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !isSHA256(reversal.File.Sum) { // A history knows files by that checksum.
		if reversal.File.Sum, err = hashSHA256.sum(ctx, file, info.Size); err != nil {
			return nil, err
		}
	}
	history := f.plan.Undo.Metadata[metadataKey(metadata.Name)]
	if history.Damaged {
		return nil, connector.Errorf(connector.ErrUnsupported, "the stored types of the earlier %q were damaged, so it would come back with other types", reversal.To)
	}
	var edited bool
	metadata.Data, edited, err = history.forFile(ctx, metadata.Name, info, file)
	if edited && metadata.Data != nil && f.opts.MarkEdited != nil {
		metadata.Data, err = f.opts.MarkEdited(metadata.Data)
	}
	return []Metadata{metadata}, err
}

// earlierDeclarations returns what was there before the metadata that a change has published under other names than
// that of its file, such as the declaration of a table. The published metadata must still be the latest.
func (f *fileReverser) earlierDeclarations(change *item) (earlier []Metadata, _ error) {
	j, state := f.builder.root, &f.builder.record.Undo
	for _, published := range change.Metadata {
		describesFile := func(name string) bool { return j.opts.MetadataNameFor(name) == published.Name }
		if j.opts.MetadataNameFor != nil && slices.ContainsFunc(change.filePaths(), describesFile) {
			continue
		}
		if err := j.metadata.checkLatest(published.Name, published.Data); err != nil {
			return nil, err
		}
		key := metadataKey(published.Name)
		if state.Expects == nil {
			state.Expects = map[string][]byte{}
		}
		state.Expects[key] = published.Data
		history := f.plan.Undo.Metadata[key]
		earlier = append(earlier, Metadata{Name: published.Name, Data: history.newest()})
	}
	return earlier, nil
}
