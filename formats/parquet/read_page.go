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

// A dataPage is the part of a data page that has not been decoded yet.
type dataPage struct {
	remaining            int // entries, each of which is a value, a NULL or an empty list
	repLevels, defLevels encoding.HybridDecoder
	values               encoding.Decoder

	// The decoders read from these pooled buffers.
	body  []byte // the decompressed page, or only its levels if the values are streamed
	plain []byte // the values of a BYTE_STREAM_SPLIT page, rearranged into the plain encoding
}

func (p *dataPage) release() {
	pool.Put(p.body)
	pool.Put(p.plain)
	*p = dataPage{}
}

// dataPageInfo returns the number of entries in a data page of either version, and the encoding of
// its values. It fails for any other kind of page.
func dataPageInfo(header *meta.PageHeader) (entries int, enc meta.Encoding, err error) {
	switch v1, v2 := header.DataPageHeader, header.DataPageHeaderV2; {
	case header.Type == meta.DataPage && v1 != nil && v2 == nil && v1.NumValues >= 0:
		return int(v1.NumValues), v1.Encoding, nil
	case header.Type == meta.DataPageV2 && v2 != nil && v2.NumValues >= 0:
		return int(v2.NumValues), v2.Encoding, nil
	}
	return 0, 0, corruptf("a data page was expected, but the page header describes something else")
}

func isDictionaryEncoding(enc meta.Encoding) bool {
	return enc == meta.PlainDictionary || enc == meta.RLEDictionary
}

// openLevels sets the level decoders from p.body, and returns the encoded values that follow the levels.
func (p *dataPage) openLevels(header *meta.PageHeader, column levelInfo) (data []byte, err error) {
	var rep, def []byte
	if v2 := header.DataPageHeaderV2; v2 != nil {
		rep, data = p.body[:v2.RepetitionLevelsByteLength], p.body[v2.RepetitionLevelsByteLength:]
		def, data = data[:v2.DefinitionLevelsByteLength], data[v2.DefinitionLevelsByteLength:]
	} else {
		v1 := header.DataPageHeader
		if rep, data, err = cutLevels(p.body, column.repLevel, v1.RepetitionLevelEncoding); err != nil {
			return nil, err
		}
		if def, data, err = cutLevels(data, column.defLevel, v1.DefinitionLevelEncoding); err != nil {
			return nil, err
		}
	}
	p.repLevels = encoding.NewHybridDecoder(rep, bits.Len32(column.repLevel))
	p.defLevels = encoding.NewHybridDecoder(def, bits.Len32(column.defLevel))
	return data, nil
}

// cutLevels splits length-prefixed RLE data off the front of data. A page has no levels of a kind
// whose maximum is zero.
func cutLevels(data []byte, maxLevel uint32, enc meta.Encoding) (levels, rest []byte, err error) {
	switch {
	case maxLevel == 0:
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

// openValues sets p.values. The encoded values are in data, or else come from stream. stream must
// be nil unless format.canStream accepts the encoding.
func (p *dataPage) openValues(data []byte, stream *pageStream, enc meta.Encoding, format valueFormat, dictionary *encoding.Values) (err error) {
	var source io.Reader
	if stream != nil && stream.remaining > 0 {
		source = stream
	}
	switch isBool := format.physical == meta.Boolean; {
	case isDictionaryEncoding(enc):
		p.values, err = encoding.NewDictionaryDecoder(data, dictionary)
	case enc == meta.Plain && source != nil:
		p.values = &encoding.StreamDecoder{PlainDecoder: encoding.PlainDecoder{Width: format.width, Text: format.isText}, Source: source}
	case enc == meta.Plain, len(data) == 0 && source == nil: // A page of NULLs has no values, in any encoding.
		p.values = format.newPlainDecoder(data)
	case enc == meta.RLE && isBool:
		data, _, err = cutLevels(data, 1, enc)
		p.values = encoding.NewRLEBooleanDecoder(data)
	case enc == meta.DeltaBinaryPacked && (format.physical == meta.Int32 || format.physical == meta.Int64):
		p.values, err = encoding.NewDeltaDecoder(data, format.width, p.remaining)
	case format.isDeltaByteArray(enc):
		values := &encoding.DeltaByteArrayDecoder{Prefixed: enc == meta.DeltaByteArray, Width: format.width, Text: format.isText}
		p.values, err = values, values.Open(data, source, p.remaining)
	case enc == meta.ByteStreamSplit && format.width > 0 && !isBool:
		p.plain, err = encoding.DecodeByteStreamSplit(data, format.width)
		p.values = format.newPlainDecoder(p.plain)
	case enc > meta.ByteStreamSplit:
		err = connector.Errorf(connector.ErrUnsupported, "the encoding with the number %d is not supported", enc)
	default:
		err = corruptf("a page has an encoding that does not fit its type")
	}
	return err
}

// countValues returns how many entries of an unread page have a value. It does not consume them.
func (p *dataPage) countValues(maxDefLevel uint32) (values int, _ error) {
	if maxDefLevel == 0 {
		return p.remaining, nil
	}
	var buf [512]uint32
	for def, remaining := p.defLevels, p.remaining; remaining > 0; remaining -= len(buf) {
		levels := buf[:min(remaining, len(buf))]
		if err := def.Read(levels); err != nil {
			return 0, err
		}
		for _, level := range levels {
			if level == maxDefLevel {
				values++
			}
		}
	}
	return values, nil
}

// A valueFormat is what the decoders need to know about a column.
type valueFormat struct {
	physical meta.Type
	width    int  // of a value, or 0 if values vary in length
	isText   bool // values must be valid UTF-8
}

func (l *leafColumn) valueFormat() valueFormat {
	return valueFormat{physical: l.physical, width: l.width, isText: l.isText()}
}

// isDeltaByteArray reports whether enc is one of the two delta encodings of byte arrays, and
// applies to this physical type.
func (f valueFormat) isDeltaByteArray(enc meta.Encoding) bool {
	switch f.physical {
	case meta.ByteArray:
		return enc == meta.DeltaLengthByteArray || enc == meta.DeltaByteArray
	case meta.FixedLenByteArray:
		return enc == meta.DeltaByteArray
	}
	return false
}

// canStream reports whether values in an encoding can be decoded without holding their whole page.
func (f valueFormat) canStream(enc meta.Encoding) bool {
	if enc == meta.Plain {
		return f.physical != meta.Boolean
	}
	return f.isDeltaByteArray(enc)
}

func (f valueFormat) newPlainDecoder(data []byte) encoding.Decoder {
	if f.physical == meta.Boolean {
		return encoding.NewPlainBooleanDecoder(data)
	}
	return &encoding.PlainDecoder{Data: data, Width: f.width, Text: f.isText}
}
