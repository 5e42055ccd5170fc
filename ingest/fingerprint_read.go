package ingest

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// startFingerprint gives a file that is about to be parsed its Checksum and its fingerprint.
// The fingerprint of a compressed file costs a decompression, so it is postponed until the file
// is known to parse. The caller must then call finishFingerprint.
func (s *source) startFingerprint(ctx context.Context, f *file, content connector.Object) (postponed bool, err error) {
	if f.fingerprint != nil {
		return false, nil
	}
	if s.cfg.framingOf(f.Path).compression == "" {
		return false, s.fingerprintFile(ctx, f, content, prefixes{})
	}
	if f.Checksum, err = vfs.Checksum(ctx, content, f.Size); err != nil {
		f.Checksum = ""
	}
	return true, err
}

// finishFingerprint computes the fingerprint that startFingerprint has postponed, if any.
func (s *source) finishFingerprint(ctx context.Context, f *file, o openedFile) error {
	if !o.fingerprintPostponed {
		return nil
	}
	return s.fingerprintFile(ctx, f, o.content, prefixes{})
}
