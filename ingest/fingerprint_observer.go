package ingest

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// An observedObject is a compressed file that is fingerprinted while it is parsed, so that
// it need not be decompressed twice. It implements [formats.DecompressionObserver].
type observedObject struct {
	connector.Object
	*fingerprinter
	armed    atomic.Bool // the next reader is the one that parses all the rows
	complete atomic.Bool
}

func (o *observedObject) ObserveDecompression() (io.Writer, func()) {
	if !o.armed.Swap(false) {
		return nil, nil
	}
	return o.fingerprinter, func() { o.complete.Store(true) }
}

// startFingerprint gives a file its Checksum, and its fingerprint unless that is left to
// finishFingerprint. It returns the object from which to parse the file.
func (s *source) startFingerprint(ctx context.Context, f *file, content connector.Object) (_ connector.Object, err error) {
	if f.fingerprint != nil {
		return content, nil
	}
	framing := s.cfg.framingOf(f.Path)
	if framing.compression == "" {
		return content, s.fingerprintFile(ctx, f, content, prefixes{})
	}
	if f.Checksum, err = vfs.Checksum(ctx, content, f.Size); err != nil {
		f.Checksum = ""
	}
	return &observedObject{Object: content, fingerprinter: newFingerprinter(framing, prefixes{})}, err
}

// armFingerprint is called just before the rows of an object from startFingerprint are parsed.
func armFingerprint(content connector.Object) {
	if o, ok := content.(*observedObject); ok {
		o.armed.Store(true)
	}
}

// finishFingerprint gives a file its fingerprint after all its rows have been parsed.
func (s *source) finishFingerprint(ctx context.Context, f *file, content connector.Object) error {
	o, ok := content.(*observedObject)
	switch {
	case !ok:
	case o.complete.Load():
		f.fingerprint, _ = o.finish()
	default: // It had no rows to parse.
		return s.fingerprintFile(ctx, f, o.Object, prefixes{})
	}
	return nil
}
