package text

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const (
	smallBlock  = 16 << 10  // starts a read that may stop early
	usualBlock  = 512 << 10 // stays near a core, yet makes handing it over cheap
	longBlock   = 1 << 20   // of rows so long that they split faster than blocks change hands
	packedBlock = 2 << 20   // one core unpacks at a time, and each change of core leaves a gap
	largeBlock  = 8 << 20   // gives a very wide file enough rows to a batch
)

// A relay splits the chunks of a file on many goroutines, with the result that
// one would get. Each chunk is split on the guess that it starts with a record.
// The chunk before it then hands over what it left unsplit. That is nearly
// always nothing; otherwise it is put in front, and the chunk is split again.
type relay struct {
	cutter
	preamble []byte     // the text before the first record
	last     chan baton // from the latest chunk
	sparse   sparseChunk

	ready func() (*Block, error) // the blocks of a Sheet, which need no splitting
}

// A baton is what a chunk hands to the next.
type baton struct {
	rest         []byte // from package pool
	line, offset int64  // of rest
	retryAt      int    // rest holds no whole record: let it grow to this size
}

func (s *Source) relay(small bool, unpacked *atomic.Int64) (*relay, error) {
	if s.Sheet != nil {
		if unpacked != nil && unpacked.Add(s.SheetBytes) > s.Limits.Bytes {
			return nil, errUnpacked(s.Input)
		}
		ready, err := s.Sheet.Blocks(small)
		return &relay{ready: ready}, err
	}
	stream, err := openStream(s.Input, unpacked)
	if err != nil {
		return nil, err
	}
	preamble := make([]byte, s.Start)
	if _, err := io.ReadFull(stream, preamble); err != nil {
		return nil, err
	}
	size := cmp.Or(s.BlockSize, min(max(s.usualSize(), s.Fields<<12), largeBlock))
	r := &relay{cutter: cutter{src: s, stream: stream, size: size, maxSize: size}, preamble: preamble, last: make(chan baton, 1)}
	if small || s.File.Size() < smallBlock {
		r.size = min(size, smallBlock)
	}
	r.last <- baton{line: s.Line}
	return r, nil
}

// usualSize returns the size of a block, unless the file is very wide.
func (s *Source) usualSize() int {
	const longRow = 512
	switch {
	case s.Options.Compression != "":
		return packedBlock
	case s.rowBytes > longRow:
		return longBlock
	}
	return usualBlock
}

// next reads a chunk, and returns the work of splitting it, which must be done.
// That gives nil if the block has no whole record, or follows a fatal fault.
func (r *relay) next() (func() *Block, error) {
	if r.ready != nil {
		b, err := r.ready()
		return func() *Block { return b }, err
	}
	chunk, final, err := r.nextChunk()
	if err != nil {
		return nil, err
	}
	in, out := r.last, make(chan baton, 1)
	r.last = out
	return func() *Block {
		b := NewBlock(chunk, final)
		if !r.split(b, in, out) {
			b.Release()
			return nil
		}
		r.checkEncoding(b)
		if final && r.src.Options.SkipFooter > 0 {
			b.Footer = r.footerRecords(b)
		}
		return b
	}, nil
}

// footerRecords returns the first lines below the final block, after a blank record
// if the block ends in a blank line.
func (r *relay) footerRecords(b *Block) (records []Record) {
	line := int(b.lineAt(uint32(b.End)))
	if len(b.Rows) > 0 && int(b.Rows[len(b.Rows)-1].End) < b.End {
		records = append(records, Record{Line: line - 1})
	}
	for rest := r.footer; len(rest) > 0 && len(records) < tailRows; line++ {
		next := LineStart(rest, 2)
		records, rest = append(records, r.src.SplitRecord(line, rest[:next])), rest[next:]
	}
	return records
}

func (r *relay) split(b *Block, in <-chan baton, out chan<- baton) bool {
	defer close(out)
	guessed := len(in) == 0
	if guessed {
		r.src.Syntax.Split(b)
	}
	got, ok := <-in
	if !ok {
		return false
	}
	if got.rest != nil {
		joined := append(pool.Grow(got.rest, len(b.Text)), b.Text...)
		pool.Put(b.Text)
		if b.Text = nil; len(joined) < got.retryAt && !b.Final {
			got.rest = joined
			out <- got
			return false
		}
		b.Text = joined
		b.reset()
	}
	if !guessed || got.rest != nil {
		r.src.Syntax.Split(b)
	}
	b.Line, b.Offset = got.line, got.offset
	if r.checkSizes(b); !b.hasFatal() {
		next := baton{line: b.lineAt(uint32(b.End)), offset: b.Offset + int64(b.End)}
		if rest := b.Text[b.End:]; len(rest) > 0 {
			next.rest = append(pool.Get(len(rest))[:0], rest...)
			next.retryAt = min(2*len(rest), r.src.Limits.RecordBytes+1)
		}
		out <- next
	}
	return true
}

// checkSizes faults the first record that is past the limit.
func (r *relay) checkSizes(b *Block) {
	limit := r.src.Limits.RecordBytes
	if len(b.Text) <= limit {
		return
	}
	for _, span := range append(slices.Clip(b.Rows), Span{uint32(b.End), uint32(len(b.Text))}) {
		if int(span.End-span.Start) > limit {
			b.Faults = append(b.Faults, Fault{Span: span, Kind: connector.ErrLimit, Reason: fmt.Sprintf(
				"the record is longer than the limit of %d bytes (record_bytes); a quote may be left open", limit)})
			return
		}
	}
}

// checkEncoding faults the first byte that is not text. A decoder has put
// U+FFFD in the place of such bytes.
func (r *relay) checkEncoding(b *Block) {
	text, from := b.Text[:b.End], r.stream.encoding
	if from == "" && fastutf8.Valid(text) {
		return
	}
	at := bytes.Index(text, []byte("\uFFFD"))
	reason := "the text has a byte that " + from + " lacks; set encoding to the file's own"
	if from == "" {
		at, reason = firstInvalid(text), NotUTF8
	}
	if at < 0 {
		return
	}
	start, end := LastLineEnd(text[:at+1]), len(text)
	if i := bytes.IndexAny(text[at:], "\r\n"); i >= 0 {
		end = at + i
	}
	f := Fault{Span: Span{uint32(start), uint32(end)}, Kind: connector.ErrParse, Reason: reason}
	f.Cell = string(text[max(start, at-20):min(end, at+20)])
	b.Faults = slices.Insert(b.Faults, 0, f)
}

// NotUTF8 is the reason given for bytes in an unknown encoding.
const NotUTF8 = "the text is not UTF-8; set encoding to the file's own, such as windows-1252"

func firstInvalid(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}
