package text

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A packer is the reverse of a stream: it turns text into the bytes of a file.
// Each piece is compressed alone, on its own core, since gzip members and zstd
// frames may simply follow each other.
type packer struct {
	encoding    string
	charset     encoding.Encoding // nil for UTF-8
	compressors *sync.Pool        // nil for none
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

var compressors = map[string]*sync.Pool{
	"gzip": {New: func() any { return gzip.NewWriter(nil) }},
	"zstd": {New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) // Only a bad option fails.
		return w
	}},
}

func newPacker(o formats.Options) (p packer, err error) {
	p.encoding, p.compressors = o.Encoding, compressors[o.Compression]
	if o.Compression != "" && p.compressors == nil {
		return p, unknownCompression(o.Compression)
	}
	p.charset, err = lookUpEncoding(o.Encoding)
	return p, err
}

// pack takes a buffer from package pool, and returns one.
func (p packer) pack(text []byte) ([]byte, error) {
	if p.charset != nil {
		defer pool.Put(text)
		encoded, err := p.charset.NewEncoder().Bytes(text)
		if err != nil || bytes.Contains(text, []byte("\uFFFD")) {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows have a character that the encoding %s cannot carry", p.encoding)
		}
		text = encoded
	}
	if p.compressors == nil || len(text) == 0 {
		return text, nil
	}
	defer pool.Put(text)
	packed := bytes.NewBuffer(pool.Get(len(text) / 2)[:0])
	w := p.compressors.Get().(compressor)
	defer p.compressors.Put(w)
	w.Reset(packed)
	if _, err := w.Write(text); err != nil {
		return nil, err
	}
	err := w.Close()
	return packed.Bytes(), err
}

func (p packer) write(w io.Writer, text []byte) error {
	packed, err := p.pack(append(pool.Get(len(text))[:0], text...))
	if err == nil && len(packed) > 0 {
		_, err = w.Write(packed)
	}
	pool.Put(packed)
	return err
}
