package filescan

import (
	"context"
	"errors"
	"iter"

	"github.com/berthdata/berth/connector"
)

// A remoteLister is the [Lister] of a remote.
type remoteLister struct{ *remote }

func (l remoteLister) Walk(ctx context.Context, glob string) iter.Seq2[*remoteFile, error] {
	return func(yield func(*remoteFile, error) bool) {
		if found, err := l.match(ctx, glob); err != nil || found.file != nil {
			yield(found.file, err)
		} else {
			l.list(ctx, found.glob)(yield)
		}
	}
}

func (l remoteLister) Path(f *remoteFile) string  { return l.root + f.entry.Path }
func (remoteLister) Size(f *remoteFile) int64     { return f.entry.Size }
func (remoteLister) Modified(f *remoteFile) int64 { return f.entry.Modified.UnixNano() }
func (remoteLister) ReadsForVersion() bool        { return false }

func (remoteLister) Version(_ context.Context, f *remoteFile) (string, error) {
	return f.entry.Version, nil
}

// Sniff does not let a file that has changed fail the listing of the others.
func (l remoteLister) Sniff(ctx context.Context, f *remoteFile) (string, error) {
	if known := f.mediaType.Load(); known != nil {
		return *known, nil
	}
	mediaType := UnknownMediaType
	object, err := openBound(ctx, l.store, f.entry.Path, f.entry.Version)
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
