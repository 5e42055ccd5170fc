package textio

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Packer converts UTF-8 text to the bytes of a file, by encoding and then compressing it.
// Each piece of text becomes a complete gzip member or zstd frame. Those may simply be
// concatenated, so a Packer is safe for concurrent use.
type Packer struct {
	encoding    string
	charset     encoding.Encoding // nil for UTF-8
	compressors *sync.Pool        // nil for no compression
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

var compressorPools = map[string]*sync.Pool{
	"gzip": {New: func() any { return gzip.NewWriter(nil) }},
	"zstd": {New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) // It fails only on an invalid option.
		return w
	}},
}

// NewPacker returns a packer for the values of the options compression and encoding.
// Either may be empty.
func NewPacker(compression, encodingName string) (Packer, error) {
	compressors := compressorPools[compression]
	if compression != "" && compressors == nil {
		return Packer{}, unknownCompressionError(compression)
	}
	charset, err := lookUpEncoding(encodingName)
	return Packer{encoding: encodingName, charset: charset, compressors: compressors}, err
}

// Pack converts one piece of text. It takes ownership of text, which must come from package
// pool, and returns a buffer that the caller puts back there.
func (p Packer) Pack(text []byte) ([]byte, error) {
	if p.charset != nil {
		defer pool.Put(text)
		encoded, err := p.charset.NewEncoder().Bytes(text)
		// A Reader takes U+FFFD for an invalid byte, so that character would not read back.
		if err != nil || bytes.Contains(text, []byte("\uFFFD")) {
			return nil, connector.Errorf(connector.ErrInvalid, "the rows have a character that the encoding %s cannot represent", p.encoding)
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

// Write packs a copy of text, and writes it to w.
func (p Packer) Write(w io.Writer, text []byte) error {
	packed, err := p.Pack(append(pool.Get(len(text))[:0], text...))
	if err == nil && len(packed) > 0 {
		_, err = w.Write(packed)
	}
	pool.Put(packed)
	return err
}
