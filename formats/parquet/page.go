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

const errLevelSize = encoding.CorruptError("the levels of a page do not fit in it")

// A dataPage is what is left to decode of a data page.
type dataPage struct {
	remaining            int // entries: values, NULLs and empty lists
	repLevels, defLevels encoding.HybridDecoder
	values               encoding.Decoder
	body, plain          []byte // of package pool
}

func (p *dataPage) release() {
	pool.Put(p.body)
	pool.Put(p.plain)
	*p = dataPage{}
}

// dataPageInfo returns the number of entries in a data page, and the encoding of its values.
func dataPageInfo(h *meta.PageHeader) (entries int, enc meta.Encoding, err error) {
	switch v1, v2 := h.DataPageHeader, h.DataPageHeaderV2; {
	case h.Type == meta.DataPage && v1 != nil && v2 == nil && v1.NumValues >= 0:
		return int(v1.NumValues), v1.Encoding, nil
	case h.Type == meta.DataPageV2 && v2 != nil && v2.NumValues >= 0:
		return int(v2.NumValues), v2.Encoding, nil
	}
	return 0, 0, corruptf("a page has a header of the wrong kind")
}

func isDictionaryEncoding(enc meta.Encoding) bool {
	return enc == meta.PlainDictionary || enc == meta.RLEDictionary
}

// openLevels finds the levels in the body of p, and returns the bytes of the values after them.
func (p *dataPage) openLevels(h *meta.PageHeader, l *leafColumn) (data []byte, err error) {
	var rep, def []byte
	if v1, v2 := h.DataPageHeader, h.DataPageHeaderV2; v2 == nil {
		if rep, data, err = cutLevels(p.body, l.repLevel, v1.RepetitionLevelEncoding); err != nil {
			return nil, err
		}
		if def, data, err = cutLevels(data, l.defLevel, v1.DefinitionLevelEncoding); err != nil {
			return nil, err
		}
	} else {
		rep, def, data = p.body[:v2.RepetitionLevelsByteLength], p.body[v2.RepetitionLevelsByteLength:][:v2.DefinitionLevelsByteLength], p.body[v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength:]
	}
	p.repLevels, p.defLevels = encoding.NewHybridDecoder(rep, bits.Len32(l.repLevel)), encoding.NewHybridDecoder(def, bits.Len32(l.defLevel))
	return data, nil
}

// openValues sets the decoder of the values. They are in data, or else come from stream,
// which must be nil unless the encoding is one that canStream accepts.
func (p *dataPage) openValues(data []byte, stream *pageStream, enc meta.Encoding, l *leafColumn, dictionary *encoding.Values) (err error) {
	var source io.Reader
	if stream != nil && stream.remaining > 0 {
		source = stream
	}
	switch isBool := l.physical == meta.Boolean; {
	case isDictionaryEncoding(enc):
		p.values, err = encoding.NewDictionaryDecoder(data, dictionary)
	case enc == meta.Plain && source != nil:
		p.values = &encoding.StreamDecoder{PlainDecoder: encoding.PlainDecoder{Width: l.width, Text: l.isText()}, Source: source}
	case enc == meta.Plain || len(data) == 0 && source == nil:
		p.values = l.plain(data)
	case enc == meta.RLE && isBool:
		data, _, err = cutLevels(data, 1, enc)
		p.values = encoding.NewRLEBooleanDecoder(data)
	case enc == meta.DeltaBinaryPacked && l.isInteger():
		p.values, err = encoding.NewDeltaDecoder(data, l.width, p.remaining)
	case l.isDeltaBytes(enc):
		values := &encoding.DeltaByteArrayDecoder{Prefixed: enc == meta.DeltaByteArray, Width: l.width, Text: l.isText()}
		p.values, err = values, values.Open(data, source, p.remaining)
	case enc == meta.ByteStreamSplit && l.width > 0 && !isBool:
		p.plain, err = encoding.DecodeByteStreamSplit(data, l.width)
		p.values = l.plain(p.plain)
	case enc > meta.ByteStreamSplit:
		err = connector.Errorf(connector.ErrUnsupported, "the encoding with the number %d is not supported", enc)
	default:
		err = corruptf("a page has an encoding that does not fit its type")
	}
	return err
}

func (l *leafColumn) isDeltaBytes(enc meta.Encoding) bool {
	return enc == meta.DeltaLengthByteArray && l.width == 0 || enc == meta.DeltaByteArray && l.isByteArray()
}

// canStream reports whether values in an encoding can be decoded without holding their whole page.
func (l *leafColumn) canStream(enc meta.Encoding) bool {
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

func (l *leafColumn) plain(data []byte) encoding.Decoder {
	if l.physical == meta.Boolean {
		return encoding.NewPlainBooleanDecoder(data)
	}
	return &encoding.PlainDecoder{Data: data, Width: l.width, Text: l.isText()}
}
