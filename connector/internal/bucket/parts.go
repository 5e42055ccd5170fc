package bucket

import (
	"context"
	"crypto/md5"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// PartSize is the size of one part of a multipart upload. Parts are larger only if there would be more of them
// than S3 allows.
const (
	PartSize = 16 << 20
	maxParts = 10_000
)

// Parts returns the number of parts of the content. Content with one part is sent in a single request.
func (w Write) Parts() int { return int(max(w.Content.Size()-1, 0)/w.partSize()) + 1 }

func (w Write) partSize() int64 { return max(PartSize, w.Content.Size()/maxParts+1) }

// A Part is the body of one request.
type Part struct {
	*io.SectionReader
	MD5 []byte // for the server to check
}

// Close does nothing.
func (Part) Close() error { return nil }

// Part returns part i, from 0.
func (w Write) Part(i int) (Part, error) {
	off := int64(i) * w.partSize()
	size, sum := min(w.partSize(), w.Content.Size()-off), md5.New()
	_, err := io.Copy(sum, io.NewSectionReader(w.Content, off, size))
	return Part{io.NewSectionReader(w.Content, off, size), sum.Sum(nil)}, err
}

// SendParts calls send for each part, several at a time, and retries a part after a transient failure.
func (w Write) SendParts(ctx context.Context, send func(ctx context.Context, i int, part Part) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range w.Parts() {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			return remote.Retry(ctx, func() error {
				part, err := w.Part(i)
				if err != nil {
					return err
				}
				return send(ctx, i, part)
			})
		})
	}
	return Harmless(group.Wait())
}

// Harmless marks a transient error as coming from a request that cannot have changed the object, such as the upload
// of a part.
func Harmless(err error) error {
	if transient, ok := errors.AsType[remote.Transient](err); ok {
		return remote.Transient{Text: transient.Text, Harmless: true}
	}
	return err
}
