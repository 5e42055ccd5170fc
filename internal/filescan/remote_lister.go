package filescan

import (
	"context"
	"errors"
	"iter"

	"github.com/berthdata/berth/connector"
)

// A remoteLister is the [Lister] of a [remoteStorage].
type remoteLister struct{ storage *remoteStorage }

func (l remoteLister) Walk(ctx context.Context, glob string) iter.Seq2[*remoteFile, error] {
	return func(yield func(*remoteFile, error) bool) {
		resolved, err := l.storage.resolvePath(ctx, glob)
		if err != nil || resolved.file != nil {
			yield(resolved.file, err)
			return
		}
		l.storage.list(ctx, resolved.glob)(yield)
	}
}

func (remoteLister) Path(f *remoteFile) string    { return f.fullPath() }
func (remoteLister) Size(f *remoteFile) int64     { return f.entry.Size }
func (remoteLister) Modified(f *remoteFile) int64 { return f.entry.Modified.UnixNano() }
func (remoteLister) ReadsForVersion() bool        { return false }

func (remoteLister) Version(_ context.Context, f *remoteFile) (string, error) {
	return f.entry.Version, nil
}

// SniffMediaType gives an unknown type to a file that has changed since it was listed, so that one such
// file does not fail the whole listing. The first answer for a file is kept for the rest of the run.
func (l remoteLister) SniffMediaType(ctx context.Context, f *remoteFile) (string, error) {
	if pinned := f.mediaType.Load(); pinned != nil {
		return *pinned, nil
	}
	var mediaType string
	object, err := openCancelable(ctx, l.storage.store, f.entry.Path, f.entry.Version)
	if err == nil {
		defer object.Close()
		mediaType, err = SniffMediaType(object)
	}
	if errors.Is(err, connector.ErrChanged) {
		mediaType = UnknownMediaType
	} else if err != nil {
		return "", err
	}
	f.mediaType.CompareAndSwap(nil, &mediaType)
	return *f.mediaType.Load(), nil
}
