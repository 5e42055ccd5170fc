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

// reversalsOf returns the changes that take back a put, a removal or a move, in order. They describe their files as
// the record of the change does. A put among them brings back the file that the change has displaced.
func reversalsOf(change *item) []*item {
	switch {
	case change.CheckOnly:
		return []*item{{To: change.To, File: change.File, CheckOnly: true}}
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

	mayHaveMetadata func(name string) (bool, error)
}

func newFileReverser(b *PlanBuilder, tx *TransactionBuilder, plan keptPlan, opts UndoOptions) *fileReverser {
	return &fileReverser{builder: b, tx: tx, plan: plan, opts: opts, mayHaveMetadata: b.root.MetadataFilter()}
}

// disk is the root as it is, without the steps that are already staged.
func (f *fileReverser) disk() disk { return f.builder.batched.disk }

// reverse checks that the files of a change are as it left them, adds the reversals to the transaction, and returns them.
func (f *fileReverser) reverse(ctx context.Context, change *item) ([]*item, error) {
	reversals := reversalsOf(change)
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
		if err := f.tx.files.add(reversal); err != nil {
			return nil, err
		}
		f.tx.files.attach(reversal.userPath(), metadata)
	}
	declarations, err := f.earlierDeclarations(change)
	f.tx.files.attach(reversals[0].userPath(), declarations)
	return reversals, err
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

// observeFiles replaces the recorded states in a reversal by those that the files have now. It stages the file of a put.
func (f *fileReverser) observeFiles(ctx context.Context, change, reversal *item) (err error) {
	wasMoved := change.isMove() || change.Source != ""
	if reversal.isPut() && !reversal.CheckOnly {
		// The kept file is linked first. That changes its ctime, and it may be the file at another path too.
		reversal.slot = f.tx.newSlot()
		if reversal.File, err = f.stageKeptFile(ctx, change, reversal); err != nil {
			return err
		}
	} else if reversal.File, err = f.observeUnchanged(ctx, reversal.renameSource(), reversal.File, wasMoved); err != nil {
		return err
	}
	switch to := string(reversal.To); {
	case reversal.Replaces != nil:
		reversal.Replaces, err = f.observeUnchanged(ctx, to, reversal.Replaces, wasMoved)
		return err
	case reversal.isRemoval() || reversal.CheckOnly || f.tx.files.byPath[to] != nil: // An earlier reversal has freed the path.
		return nil
	default:
		_, taken, err := f.disk().lookup(to)
		if taken {
			return errSince(to, "taken by another file")
		}
		return err
	}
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
	file, err := f.disk().Open(reversal.renameSource())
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
