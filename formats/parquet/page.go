package parquet

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

const errLevelSize = encoding.Damage("the levels of a page do not fit in it")

// A page is what is left to decode of a data page.
type page struct {
	left        int // entries: values, NULLs and empty lists
	rep, def    encoding.Runs
	values      encoding.Decoder
	body, plain []byte // of package pool
}

func (p *page) release() {
	pool.Put(p.body)
	pool.Put(p.plain)
	*p = page{}
}

// describe returns the number of entries in a data page, and the encoding of its values.
func describe(h *meta.Page) (entries int, enc meta.Encoding, err error) {
	switch v1, v2 := h.Data, h.DataV2; {
	case h.Kind == meta.DataPage && v1 != nil && v2 == nil && v1.Values >= 0:
		return int(v1.Values), v1.Encoding, nil
	case h.Kind == meta.DataPageV2 && v2 != nil && v2.Values >= 0:
		return int(v2.Values), v2.Encoding, nil
	}
	return 0, 0, damagef("a page has a header of the wrong kind")
}

func isIndexed(enc meta.Encoding) bool {
	return enc == meta.PlainDictionary || enc == meta.RLEDictionary
}

// openLevels finds the levels in the body of p, and returns the bytes of the values after them.
func (p *page) openLevels(h *meta.Page, l *leaf) (data []byte, err error) {
	var rep, def []byte
	if v1, v2 := h.Data, h.DataV2; v2 == nil {
		if rep, data, err = cutLevels(p.body, l.rep, v1.RepEncoding); err != nil {
			return nil, err
		}
		if def, data, err = cutLevels(data, l.def, v1.DefEncoding); err != nil {
			return nil, err
		}
	} else {
		rep, def, data = p.body[:v2.RepBytes], p.body[v2.RepBytes:][:v2.DefBytes], p.body[v2.RepBytes+v2.DefBytes:]
	}
	p.rep, p.def = encoding.NewRuns(rep, bits.Len32(l.rep)), encoding.NewRuns(def, bits.Len32(l.def))
	return data, nil
}

// openValues sets the decoder of the values. They are in data, or else come from stream,
// which must be nil unless the encoding is one that canStream accepts.
func (p *page) openValues(data []byte, stream *pageStream, enc meta.Encoding, l *leaf, dictionary *encoding.Values) (err error) {
	var source io.Reader
	if stream != nil && stream.left > 0 {
		source = stream
	}
	switch isBool := l.physical == meta.Boolean; {
	case isIndexed(enc):
		p.values, err = encoding.NewIndexed(data, dictionary)
	case enc == meta.Plain && source != nil:
		p.values = &encoding.Streamed{Plain: encoding.Plain{Width: l.width, Text: l.isText()}, Source: source}
	case enc == meta.Plain || len(data) == 0 && source == nil:
		p.values = l.plain(data)
	case enc == meta.RLE && isBool:
		data, _, err = cutLevels(data, 1, enc)
		p.values = encoding.NewBooleanRuns(data)
	case enc == meta.DeltaBinaryPacked && l.isInteger():
		p.values, err = encoding.NewDeltas(data, l.width, p.left)
	case l.isDeltaBytes(enc):
		values := &encoding.DeltaBytes{Prefixed: enc == meta.DeltaByteArray, Width: l.width, Text: l.isText()}
		p.values, err = values, values.Open(data, source, p.left)
	case enc == meta.ByteStreamSplit && l.width > 0 && !isBool:
		p.plain, err = encoding.JoinStreams(data, l.width)
		p.values = l.plain(p.plain)
	case enc > meta.ByteStreamSplit:
		err = connector.Errorf(connector.ErrUnsupported, "the encoding with the number %d is not supported", enc)
	default:
		err = damagef("a page has an encoding that does not fit its type")
	}
	return err
}

func (l *leaf) isDeltaBytes(enc meta.Encoding) bool {
	return enc == meta.DeltaLengthByteArray && l.width == 0 || enc == meta.DeltaByteArray && l.isBytes()
}

// canStream reports whether values in an encoding can be decoded without holding their whole page.
func (l *leaf) canStream(enc meta.Encoding) bool {
	return enc == meta.Plain && l.physical != meta.Boolean || l.isDeltaBytes(enc)
}

// cutLevels splits off runs that follow their length. They are left out if the
// highest level is zero.
func cutLevels(data []byte, highest uint32, enc meta.Encoding) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, data, nil
	case enc == meta.BitPacked:
		return nil, nil, connector.Errorf(connector.ErrUnsupported, "levels in the BIT_PACKED encoding are not supported")
	case enc != meta.RLE || len(data) < 4:
		return nil, nil, errLevelSize
	}
	n := int(binary.LittleEndian.Uint32(data))
	if data = data[4:]; n > len(data) {
		return nil, nil, errLevelSize
	}
	return data[:n], data[n:], nil
}

func (l *leaf) plain(data []byte) encoding.Decoder {
	if l.physical == meta.Boolean {
		return encoding.NewBitmap(data)
	}
	return &encoding.Plain{Data: data, Width: l.width, Text: l.isText()}
}
