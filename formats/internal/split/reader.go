package split

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Reader makes one pass over the rows of a file. Its methods must not be called concurrently,
// but the jobs that it returns may run concurrently.
type Reader struct {
	body *Body

	// nextSheetBlock is set for a Sheet, which uses none of the fields below.
	nextSheetBlock func() (*raw.Block, error)

	chunks   chunker
	preamble []byte
	latest   chan handoff // receives the handoff of the latest job
}

// A handoff is what the job of one chunk passes to the job of the next. If a job finds a fatal
// fault, it closes the channel without sending, and all later jobs return nil.
type handoff struct {
	rest         []byte // the text that was not split, from package pool; usually nil
	line, offset int64  // the position of rest
	// retrySize is the size that rest must reach before it is worth splitting again. It doubles
	// with each attempt, so that a very long record takes linear time.
	retrySize int
}

// A Job splits one chunk. It returns nil if the chunk has no whole record or follows a fatal
// fault. Otherwise the caller must release the block.
//
// Every job must be run exactly once, because the next job waits for it.
type Job func() *raw.Block

// NewReader starts a pass over the rows. If startSmall is true, the first blocks are small,
// which suits a caller that may stop early. See [textio.NewReader] for unpacked.
func (body *Body) NewReader(startSmall bool, unpacked *atomic.Int64) (*Reader, error) {
	if body.Sheet != nil {
		if unpacked != nil && unpacked.Add(body.SheetBytes) > body.Limits.Bytes {
			return nil, textio.UnpackLimitError(body.Input)
		}
		next, err := body.Sheet.Blocks(startSmall)
		return &Reader{body: body, nextSheetBlock: next}, err
	}

	text, err := textio.NewReader(body.Input, unpacked)
	if err != nil {
		return nil, err
	}
	preamble := make([]byte, body.Start)
	if _, err := io.ReadFull(text, preamble); err != nil {
		return nil, err
	}
	r := &Reader{body: body, chunks: newChunker(body, text, startSmall), preamble: preamble, latest: make(chan handoff, 1)}
	r.latest <- handoff{line: body.Line}
	return r, nil
}

// Encoding returns the character set of the file, which is "" for UTF-8, and whether the file
// starts with a byte-order mark. It must not be called for a Sheet.
func (r *Reader) Encoding() (name string, hasByteOrderMark bool) {
	return r.chunks.text.Encoding, r.chunks.text.ByteOrderMark != ""
}

// Preamble returns the text before the first record.
func (r *Reader) Preamble() []byte { return r.preamble }

// Footer returns the text that skip_footer leaves out. It is set once Next has returned io.EOF.
func (r *Reader) Footer() []byte { return r.chunks.footer }

// LimitNextChunk makes the next chunk at most about size bytes. Later chunks grow again from there.
func (r *Reader) LimitNextChunk(size int) { r.chunks.size = min(r.chunks.size, size) }

// Next reads the next chunk, and returns the job that splits it. It returns io.EOF at the end.
func (r *Reader) Next() (Job, error) {
	if r.nextSheetBlock != nil {
		b, err := r.nextSheetBlock()
		return func() *raw.Block { return b }, err
	}
	chunk, final, err := r.chunks.next()
	if err != nil {
		return nil, err
	}
	in, out := r.latest, make(chan handoff, 1)
	r.latest = out
	return func() *raw.Block {
		b := raw.NewBlock(chunk, final)
		if !r.split(b, in, out) {
			b.Release()
			return nil
		}
		r.checkEncoding(b)
		if final && r.body.Options.SkipFooter > 0 {
			b.Footer = r.footerRecords(b)
		}
		return b
	}, nil
}

// split splits b, prefixed with any text that the previous job left over, and hands over to the
// next job. It returns false if b is to be discarded.
func (r *Reader) split(b *raw.Block, in <-chan handoff, out chan<- handoff) bool {
	defer close(out)

	// If the previous job has not finished, speculate that it will leave nothing over.
	isSplit := len(in) == 0
	if isSplit {
		r.body.Syntax.Split(b)
	}
	previous, ok := <-in
	if !ok {
		return false
	}

	if previous.rest != nil {
		joined := append(pool.Grow(previous.rest, len(b.Text)), b.Text...)
		pool.Put(b.Text)
		if len(joined) < previous.retrySize && !b.Final {
			b.Text, previous.rest = nil, joined
			out <- previous
			return false
		}
		b.Text, isSplit = joined, false
		b.Reset()
	}
	if !isSplit {
		r.body.Syntax.Split(b)
	}

	b.Line, b.Offset = previous.line, previous.offset
	r.checkRecordSizes(b)
	if !b.HasFatalFault() {
		out <- r.handoffAfter(b)
	}
	return true
}

func (r *Reader) handoffAfter(b *raw.Block) handoff {
	next := handoff{line: b.LineAt(uint32(b.End)), offset: b.Offset + int64(b.End)}
	if rest := b.Text[b.End:]; len(rest) > 0 {
		next.rest = append(pool.Get(len(rest))[:0], rest...)
		next.retrySize = min(2*len(rest), r.body.Limits.RecordBytes+1)
	}
	return next
}

// checkRecordSizes adds a fatal fault for the first record that exceeds the limit, including
// the incomplete record at the end of b.
func (r *Reader) checkRecordSizes(b *raw.Block) {
	limit := r.body.Limits.RecordBytes
	if len(b.Text) <= limit {
		return
	}
	unsplit := raw.Span{Start: uint32(b.End), End: uint32(len(b.Text))}
	for _, record := range append(slices.Clip(b.Rows), unsplit) {
		if int(record.End-record.Start) > limit {
			reason := fmt.Sprintf("the record is longer than the limit of %d bytes (record_bytes); a quote may be left open", limit)
			b.Faults = append(b.Faults, raw.Fault{Span: record, Fatal: connector.ErrLimit, Reason: reason})
			return
		}
	}
}

// checkEncoding adds a fatal fault for the first line with a byte that is invalid in the
// file's character set.
func (r *Reader) checkEncoding(b *raw.Block) {
	text := b.Text[:b.End]
	invalid, reason := r.chunks.text.FindInvalid(text)
	if invalid < 0 {
		return
	}
	lineStart, lineEnd := raw.LastLineEnd(text[:invalid+1]), len(text)
	if i := bytes.IndexAny(text[invalid:], "\r\n"); i >= 0 {
		lineEnd = invalid + i
	}
	const bytesShown = 20 // on each side
	b.Faults = slices.Insert(b.Faults, 0, raw.Fault{
		Span:  raw.Span{Start: uint32(lineStart), End: uint32(lineEnd)},
		Cell:  string(text[max(lineStart, invalid-bytesShown):min(lineEnd, invalid+bytesShown)]),
		Fatal: connector.ErrParse, Reason: reason,
	})
}

// footerRecords returns the first lines of the footer, given the final block. If that block
// ends in a blank line, the result starts with a blank record.
func (r *Reader) footerRecords(b *raw.Block) (records []raw.Record) {
	const maxRecords = 16
	line := int(b.LineAt(uint32(b.End)))
	if len(b.Rows) > 0 && int(b.Rows[len(b.Rows)-1].End) < b.End {
		records = append(records, raw.Record{Line: line - 1})
	}
	for rest := r.chunks.footer; len(rest) > 0 && len(records) < maxRecords; line++ {
		lineEnd := raw.LineStart(rest, 2)
		records = append(records, r.body.ParseRecord(line, rest[:lineEnd]))
		rest = rest[lineEnd:]
	}
	return records
}
