package split

import (
	"bytes"
	"errors"
	"io"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/textio"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// The sizes of chunks, in bytes.
const (
	// smallBlock is the first size of a read that may stop early.
	smallBlock = 16 << 10
	// defaultBlock fits in a core's cache, and is large enough to make the cost of a job negligible.
	defaultBlock = 512 << 10
	// longRowBlock is for long rows, which split so fast that the cost of a job would show.
	longRowBlock = 1 << 20
	// compressedBlock is larger because only one core decompresses at a time, and decompression
	// pauses each time another core takes over.
	compressedBlock = 2 << 20
	// maxBlock bounds the size for a very wide file, which needs large chunks to have enough
	// rows in each batch.
	maxBlock = 8 << 20
)

// A chunker cuts the text of a file into chunks that most likely end with a whole record.
// It holds back the lines that skip_footer leaves out.
type chunker struct {
	body    *Body
	text    *textio.Reader
	size    int    // of the next chunk; it doubles with each chunk
	maxSize int    // the size at which doubling stops
	rest    []byte // text that has been read but not yet returned
	done    bool
	footer  []byte // set when done is
	sparse  sparseChunk
}

func newChunker(body *Body, text *textio.Reader, startSmall bool) chunker {
	c := chunker{body: body, text: text, maxSize: body.chunkSize()}
	c.size = c.maxSize
	if startSmall || body.File.Size() < smallBlock {
		c.size = min(c.size, smallBlock)
	}
	return c
}

// chunkSize returns the full size of a chunk of the file.
func (body *Body) chunkSize() int {
	const longRow, bytesPerField = 512, 4 << 10
	size := defaultBlock
	switch {
	case body.BlockSize != 0:
		return body.BlockSize
	case body.Options.Compression != "":
		size = compressedBlock
	case body.RowBytes > longRow:
		size = longRowBlock
	}
	return min(max(size, body.Fields*bytesPerField), maxBlock)
}

// next returns the next chunk in a buffer from package pool, or io.EOF after the final one.
func (c *chunker) next() (chunk []byte, final bool, err error) {
	if c.sparse.text == nil {
		chunk, final, err = c.read()
		if err != nil || !isSparse(c.body, chunk) {
			return chunk, final, err
		}
		c.sparse = sparseChunk{text: chunk, final: final}
	}
	chunk, final = c.sparse.nextPiece(c.body)
	return chunk, final, nil
}

// read reads a chunk. It doubles the size until the chunk seems to have a whole record.
func (c *chunker) read() (chunk []byte, final bool, err error) {
	if c.done {
		return nil, false, io.EOF
	}
	size := max(c.size, 2*len(c.rest))
	c.size = min(2*c.size, c.maxSize)
	chunk = append(pool.Get(size)[:0], c.rest...)
	for ; ; size *= 2 {
		chunk = pool.Grow(chunk, size-len(chunk))
		filled, err := textio.Fill(c.text, chunk[:len(chunk):size])
		chunk = chunk[:len(filled)]

		// Until the file ends, the last lines of any chunk may turn out to be the footer.
		records := chunk[:raw.FooterStart(chunk, c.body.Options.SkipFooter)]
		if errors.Is(err, io.EOF) {
			c.done, c.footer = true, bytes.Clone(chunk[len(records):])
			return records, true, nil
		}
		if err != nil {
			pool.Put(chunk)
			return nil, false, err
		}

		cut := c.body.Syntax.Cut(records)
		if cut == 0 && len(chunk) > c.body.Limits.RecordBytes {
			cut = len(chunk) - 1 // Stop growing, and let the job report the record that is too long.
		}
		if cut > 0 {
			c.rest = append(c.rest[:0], chunk[cut:]...)
			return chunk[:cut], false, nil
		}
	}
}
