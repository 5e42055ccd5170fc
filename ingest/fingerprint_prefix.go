package ingest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/decompress"
)

// prefixes are the contents to look for at the start of a file.
type prefixes struct {
	sizes    []int64 // ascending, and each once
	contents map[contentID]bool
}

func prefixesOf(deliveries []*delivery) prefixes {
	contents := make([]contentID, len(deliveries))
	for i, d := range deliveries {
		contents[i] = d.content
	}
	return prefixesOfContents(contents)
}

func prefixesOfContents(contents []contentID) prefixes {
	p := prefixes{contents: map[contentID]bool{}}
	for _, content := range contents {
		p.sizes = append(p.sizes, content.Size)
		p.contents[content] = true
	}
	slices.Sort(p.sizes)
	p.sizes = slices.Compact(p.sizes)
	return p
}

// match returns the place at which the content of a [delivery] ends, if the file begins with
// that content. The fingerprint and the delivery may be nil.
func (f *fingerprint) match(d *delivery) (prefixMatch, bool) {
	if f == nil || d == nil {
		return prefixMatch{}, false
	}
	i := slices.IndexFunc(f.prefixes, func(m prefixMatch) bool { return m.contentID == d.content })
	if i < 0 {
		return prefixMatch{}, false
	}
	return f.prefixes[i], true
}

func (f *fingerprint) beginsWith(d *delivery) bool {
	return d != nil && f.hasPrefix(d.content)
}

// hasPrefix reports whether the file begins with the bytes that content identifies. It knows only of the
// [prefixes] that were looked for when the file was read. The fingerprint may be nil.
func (f *fingerprint) hasPrefix(content contentID) bool {
	return f != nil && slices.ContainsFunc(f.prefixes, func(m prefixMatch) bool { return m.contentID == content })
}

const (
	maxReadBuffer = 256 << 10

	// expectedCompressionRatio only sizes the buffer for decompressed text. It limits nothing.
	expectedCompressionRatio = 16
)

// fingerprintOf reads the first size bytes of a file, and returns their fingerprint and their checksum. The
// checksum is of the bytes as they are stored. The fingerprint is of the decompressed rows, which framing
// says how to find, and notes which of the wanted prefixes the file begins with.
//
// The fingerprint is nil if the bytes are damaged, or decompress to Limits.Bytes or more.
func (s *source) fingerprintOf(ctx context.Context, content io.ReaderAt, size int64, framing fileFraming, wanted prefixes) (_ *fingerprint, checksum string, _ error) {
	stored := io.NewSectionReader(content, 0, size)
	if framing.compression == "" {
		p := newFingerprinter(framing, wanted)
		if err := copyAll(ctx, p, stored, size); err != nil {
			return nil, "", err
		}
		result, checksum := p.finish()
		return result, checksum, nil
	}
	// One pass hashes both the stored bytes, for the checksum, and the decompressed ones.
	compressed := newFingerprinter(fileFraming{}, prefixes{})
	decompressed := newFingerprinter(framing, wanted)
	input := &errorRecorder{Reader: io.TeeReader(stored, compressed)}
	buffered := bufio.NewReaderSize(input, int(min(size, maxReadBuffer)))
	limit := s.cfg.opts.Limits.WithDefaults().Bytes
	text, decompressErr := decompress.NewReader(framing.compression, buffered)
	if decompressErr == nil {
		decompressErr = copyAll(ctx, decompressed, io.LimitReader(text, limit), expectedCompressionRatio*size)
	}
	// The checksum covers the whole file, also if the decompressor stopped early.
	if err := cmp.Or(input.err, copyAll(ctx, io.Discard, buffered, size)); err != nil {
		return nil, "", err
	}
	_, checksum = compressed.finish()
	result, _ := decompressed.finish()
	if decompressErr == nil && decompressed.hashed < limit {
		return result, checksum, nil
	}
	return nil, checksum, nil
}

// copyAll is [io.Copy] with a context, and a pooled buffer that suits the expected size.
func copyAll(ctx context.Context, to io.Writer, from io.Reader, expectedSize int64) error {
	buffer := pool.Get(int(min(expectedSize+1, maxReadBuffer)))
	defer pool.Put(buffer)
	for ctx.Err() == nil {
		n, readErr := from.Read(buffer)
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		} else if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
	return context.Cause(ctx)
}

// An errorRecorder remembers a failure to read, so that it can be told from damaged data.
type errorRecorder struct {
	io.Reader
	err error
}

func (k *errorRecorder) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		k.err = err
	}
	return n, err
}

// fingerprintFile sets the Checksum and the fingerprint of a file.
func (s *source) fingerprintFile(ctx context.Context, f *file, content connector.Object, wanted prefixes) (err error) {
	f.fingerprint, f.Checksum, err = s.fingerprintOf(ctx, content, f.Size, s.cfg.framingOf(f.Path), wanted)
	return err
}

// fingerprintListedOrLatest fingerprints a file so that other files can be compared with it. It tries the version
// that was listed, and if that is gone, the latest one. Without that second try, a log that is written all the time
// would keep its rotated files from ever being loaded.
//
// If the listed version of a pending file cannot be read, [file.fail] takes the file out of the run: it postpones a
// file that has changed, and marks any other as failed. So a caller that checks isPending may ignore the error.
func (s *source) fingerprintListedOrLatest(ctx context.Context, f *file, wanted prefixes) (_ *fingerprint, checksum string, err error) {
	const latestVersion = ""
	for _, version := range []string{f.version, latestVersion} {
		var object connector.Object
		var found *fingerprint
		if object, err = s.openObject(ctx, f.Path, version); err == nil {
			found, checksum, err = s.fingerprintOf(ctx, object, object.Size(), s.cfg.framingOf(f.Path), wanted)
			object.Close()
		}
		if err == nil {
			return found, checksum, nil
		} else if f.isPending() {
			f.fail(err)
		}
		if !errors.Is(err, connector.ErrChanged) {
			break
		}
	}
	return nil, "", err
}
