package bucket

import (
	"context"
	"errors"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

// checkReplace refuses to replace a file with rows if the file holds more than one table, as a workbook may.
func (t target) checkReplace(ctx context.Context, path, format string, seen state) error {
	kind, err := filescan.TableConfig{Format: format}.FileTypeOf(path)
	container, ok := kind.Codec.(formats.ReplaceChecker)
	if err != nil || !ok {
		return err
	}
	return t.withObject(ctx, path, seen.Version, func(old connector.Object) error {
		return container.CheckReplace(ctx, formats.Input{Name: path, File: old, Options: kind.Options})
	})
}

// writeContent writes the bytes of the new object to w. They come from the effect's rows, from its content, or from
// the object that it copies.
func (t target) writeContent(ctx context.Context, w io.Writer, e effects.WriteFile, item *effects.Item, seen state) error {
	switch {
	case e.Rows != nil:
		return filescan.WriteRows(ctx, w, e, item, func(use func(formats.File) error) error {
			return t.withObject(ctx, item.Path, seen.Version, func(old connector.Object) error { return use(old) })
		})
	case e.Content != nil:
		_, err := io.Copy(w, e.Content)
		return err
	}
	path, err := t.relative(e.Ref.Resource)
	if err != nil {
		return err
	}
	return t.withObject(ctx, path, e.Ref.Version, func(source connector.Object) error {
		_, err := io.Copy(w, io.NewSectionReader(source, 0, source.Size()))
		return err
	})
}

// sourceAttributes returns the attributes of the object that ref names, and its version.
func (t target) sourceAttributes(ctx context.Context, ref connector.ContentRef) (found Attributes, version string, _ error) {
	path, err := t.relative(ref.Resource)
	if err != nil {
		return found, "", err
	}
	key, err := t.store.Key(path)
	if err != nil {
		return found, "", err
	}
	err = t.store.Call(ctx, path, func(d Driver) (err error) {
		found, version, err = d.Attributes(ctx, key)
		if ref.Version != "" && (errors.Is(err, connector.ErrNotFound) || err == nil && version != ref.Version) {
			return remote.ErrReplaced
		}
		return err
	})
	return found, version, err
}

func (t target) withObject(ctx context.Context, path, version string, use func(connector.Object) error) error {
	object, err := t.store.Open(ctx, path, version)
	if err != nil {
		return err
	}
	defer object.Close()
	defer context.AfterFunc(ctx, func() { object.Close() })()
	if err = use(object); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// A countingWriter is a writer that counts bytes, and fails once its context is canceled.
type countingWriter struct {
	ctx   context.Context
	bytes int64
}

func (m *countingWriter) Write(p []byte) (int, error) {
	m.bytes += int64(len(p))
	return len(p), context.Cause(m.ctx)
}
