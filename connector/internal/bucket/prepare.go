package bucket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Prepare implements outbox.Target.
func (t target) Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (effects.Item, state, error) {
	switch e := effect.(type) {
	case effects.WriteFile:
		return t.prepareWrite(ctx, e, stage)
	case effects.DeleteFile:
		return t.prepareDelete(ctx, e)
	case effects.Transaction:
		return effects.Item{}, state{}, connector.Errorf(connector.ErrUnsupported,
			"a bucket cannot apply a transaction, because it changes one object at a time; preview the effects as separate items")
	case effects.Undo:
		return effects.Item{}, state{}, connector.Errorf(connector.ErrUnsupported,
			"a bucket cannot undo a plan, because it keeps no copy of what a plan replaced; use the bucket's own versioning")
	}
	return effects.Item{}, state{}, connector.Errorf(connector.ErrUnsupported, "a bucket supports only the effects write_file and delete_file, not %s", effect.Kind())
}

func (t target) prepareDelete(ctx context.Context, e effects.DeleteFile) (effects.Item, state, error) {
	item := effects.Item{ID: e.ID, Preview: effects.FullDiff}
	seen, err := t.observe(ctx, &item, e.Path, e.IfVersion)
	// Record the object that will be deleted. There is none if it is missing, or if observe failed.
	if item.Current = seen.fileSummary(); err == nil && item.Current == nil {
		err = connector.Errorf(connector.ErrNotFound, "%q does not exist", item.Path)
	}
	return item, seen, err
}

func (t target) prepareWrite(ctx context.Context, e effects.WriteFile, stage io.Writer) (item effects.Item, seen state, err error) {
	if err := cmp.Or(effects.Validate(e), e.CheckRef(t.name)); err != nil {
		return item, seen, err
	}
	item = effects.Item{ID: e.ID, Preview: effects.Targeted}
	if seen, err = t.observe(ctx, &item, e.Path, e.IfVersion, t.impliedVersion(e)); err != nil {
		return item, seen, err
	}
	// Record the object that will be overwritten, if there is one.
	if item.Replaces = seen.fileSummary(); item.Replaces != nil && !e.Overwrite {
		return item, seen, connector.Errorf(connector.ErrExists, "%q exists, and overwriting was not asked for", item.Path)
	} else if item.Replaces != nil && e.Rows != nil {
		if err := t.checkReplace(ctx, item.Path, e.Format, seen); err != nil {
			return item, seen, err
		}
	}
	// With neither Rows nor Content, the effect copies the object that Ref names. Pin that object's
	// version, and keep its attributes for the copy.
	if e.Rows == nil && e.Content == nil {
		if seen.Copied, e.Ref.Version, err = t.sourceAttributes(ctx, e.Ref); err != nil {
			return item, seen, err
		}
	}
	sum, size := sha256.New(), &countingWriter{ctx: ctx}
	err = t.writeContent(ctx, io.MultiWriter(size, stage, sum), e, &item, seen)
	item.Writes = &effects.File{Size: size.bytes, Checksum: fmt.Sprintf("sha256:%x", sum.Sum(nil))}
	return item, seen, err
}

// observe sets the item's path and returns the object that is there. It fails if the object does not have each
// of the given versions. Empty versions are ignored.
func (t target) observe(ctx context.Context, item *effects.Item, path string, versions ...string) (_ state, err error) {
	if item.Path, err = t.relative(path); err != nil {
		return state{}, err
	}
	now, err := t.statOrAbsent(ctx, item.Path)
	if err == nil && slices.ContainsFunc(versions, func(v string) bool { return v != "" && v != now.Version }) {
		err = connector.Errorf(connector.ErrConflict, "%q has changed since it was read", item.Path)
	}
	return state{Info: now}, err
}

// relative returns the path of an object, given that path or a URL under the connection's root.
func (t target) relative(path string) (string, error) {
	if !connector.IsURL(path) {
		return path, nil
	}
	_, root, err := connector.Locate([]connector.Remote{t.store}, path)
	return path[min(len(root), len(path)):], err
}

// fileSummary returns the object as a plan shows it, or nil if there is none.
func (s state) fileSummary() *effects.File {
	if s.Version == "" {
		return nil
	}
	return &effects.File{Size: s.Size, Modified: s.Modified.UTC()}
}

// impliedVersion handles an effect whose rows were read from the very object that it overwrites. It returns the
// version that was read, which the object must still have. It returns "" if the rows came from elsewhere.
func (t target) impliedVersion(e effects.WriteFile) string {
	reader, ok := e.Rows.(*connector.Reader)
	if !ok {
		return ""
	}
	to, _ := t.relative(e.Path) // If that fails, so does the effect.
	for _, origin := range reader.Origins() {
		from, _ := t.relative(origin.Resource)
		// The object was read either by its URL, or by its path through this connection. An origin that has
		// a Root is a file in a local folder, even if its connection has the same name.
		if from == to && (connector.IsURL(origin.Resource) || origin.Connection == t.name && origin.Root == "") {
			return origin.Version
		}
	}
	return ""
}
