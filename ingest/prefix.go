package ingest

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/decompress"
	"github.com/berthdata/berth/internal/storerun"
	"github.com/berthdata/berth/internal/vfs"
)

// prefixes are deliveries with which a file may begin.
type prefixes struct {
	sizes []int64 // ascending, and each once
	sums  map[string]bool
	plain bool // some were not compressed
}

func (s *spec) prefixes(deliveries []*delivery) prefixes {
	p := prefixes{sums: map[string]bool{}}
	for _, d := range deliveries {
		p.sizes, p.sums[d.Checksum] = append(p.sizes, d.Size), true
		p.plain = p.plain || s.compression(d.arrival) == ""
	}
	slices.Sort(p.sizes)
	p.sizes = slices.Compact(p.sizes)
	return p
}

// A beginning tells with which deliveries a file begins.
type beginning struct {
	sums    []string // their checksums, the shortest first
	size    int64    // of its content, or else more than any of theirs
	packed  bool     // it has been compressed since
	midLine bool     // the shortest ends within a line, and so was half written
}

func (b beginning) has(d *delivery) bool { return d != nil && slices.Contains(b.sums, d.Checksum) }

// begin finds the beginning of a file, and its Checksum.
func (s *spec) begin(ctx context.Context, f *file, content io.ReaderAt, p prefixes) (b beginning, err error) {
	if b, f.Checksum, err = p.within(ctx, io.NewSectionReader(content, 0, f.Size), f.Size); err != nil || b.sums != nil || !p.plain {
		return b, err
	}
	text, err := decompress.NewReader(s.compression(f.origin), io.NewSectionReader(content, 0, f.Size))
	if errors.Is(err, decompress.ErrUnknown) {
		return b, nil
	} else if err == nil {
		b, _, err = p.within(ctx, text, slices.Max(p.sizes)+1)
	}
	if b.packed = true; errors.Is(err, connector.ErrChanged) {
		return b, err
	}
	return b, context.Cause(ctx) // If it is damaged, reading it will tell.
}

// within reads content up to a limit, and returns the checksum of that too.
func (p prefixes) within(ctx context.Context, content io.Reader, limit int64) (b beginning, checksum string, _ error) {
	sum, ahead, last := sha256.New(), p.sizes, byte('\n')
	r := bufio.NewReaderSize(io.LimitReader(content, limit), int(min(limit, 256<<10)))
	for ctx.Err() == nil {
		next, err := r.Peek(1)
		if len(ahead) > 0 && ahead[0] == b.size {
			if start := vfs.ChecksumVersion(sum.Sum(nil)); p.sums[start] {
				if b.sums = append(b.sums, start); len(b.sums) == 1 {
					b.midLine = !bytes.ContainsAny(append([]byte{last}, next...), "\r\n")
				}
			}
			ahead = ahead[1:]
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return b, "", err
		}
		part, _ := r.Peek(r.Buffered())
		if len(ahead) > 0 {
			part = part[:min(int64(len(part)), ahead[0]-b.size)]
		}
		sum.Write(part)
		n, _ := r.Discard(len(part))
		b.size, last = b.size+int64(n), part[n-1]
	}
	return b, vfs.ChecksumVersion(sum.Sum(nil)), context.Cause(ctx)
}

func (s *spec) compression(path string) string {
	kind, err := storerun.Table{Format: s.Format, Options: s.Options}.KindOf(path)
	if err != nil {
		return ""
	}
	return kind.Options.Compression
}
