package iceberg

import (
	"bytes"

	ice "github.com/apache/iceberg-go"
)

// An entryDecoder decodes the entries of any number of manifests that have the same Avro schema and
// the same kind of content.
//
// Starting an ice.ManifestReader parses the schema, which takes about 25 times as long as reading a
// small manifest. So one reader is given the blocks of one manifest after another, as if they were a
// single file. That works because it never reads beyond the block of the entry that it returns.
type entryDecoder struct {
	input  bytes.Buffer
	reader *ice.ManifestReader
}

// decoderSyncMarker separates the blocks that an entryDecoder gives to its reader.
var decoderSyncMarker = make([]byte, avroSyncBytes)

// inherited is the snapshot ID or the sequence number of a decoded entry that leaves it to its manifest.
const inherited = -1

func newEntryDecoder(schema []byte, content ice.ManifestContent) (_ *entryDecoder, err error) {
	d := new(entryDecoder)
	// Without a format version in the header, iceberg-go goes by the schema.
	header := map[string][]byte{avroSchemaKey: schema, "content": []byte(content.String())}
	d.input.Write(appendAvroHeader(nil, header, decoderSyncMarker))
	anyManifest := ice.NewManifestFile(writtenFormatVersion, "", 0, unknownSpecID, inherited).SequenceNum(inherited, inherited).Content(content)
	d.reader, err = ice.NewManifestReader(anyManifest.Build(), &d.input)
	return d, err
}

// decode returns the entries in some blocks. After an error, the decoder must not be used again.
func (d *entryDecoder) decode(blocks []avroBlock) (entries []ice.ManifestEntry, _ error) {
	for _, block := range blocks {
		d.input.Write(appendAvroBlock(d.input.AvailableBuffer(), block.count, block.records, decoderSyncMarker))
		for range block.count {
			entry, err := d.reader.ReadEntry()
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// decodeManifest returns all the entries of a manifest, without what they inherit from it.
func decodeManifest(file avroFile, content ice.ManifestContent) (_ []ice.ManifestEntry, err error) {
	defer recoverLibraryPanic(&err)
	schema, blocks := file.schema.text, file.blocks
	if file.schema.knownText != nil {
		schema = file.schema.knownText
		if blocks, err = file.schema.dropUnknownFields(blocks); err != nil {
			return nil, err
		}
	}
	idle := &file.schema.idleDataDecoders
	if content != ice.ManifestContentData {
		idle = &file.schema.idleDeleteDecoders
		content = ice.ManifestContentDeletes
	}
	decoder, ok := idle.Get().(*entryDecoder)
	if !ok {
		if decoder, err = newEntryDecoder(schema, content); err != nil {
			return nil, err
		}
	}
	entries, err := decoder.decode(blocks)
	if err == nil {
		idle.Put(decoder)
	}
	return entries, err
}

// decodeManifestList leaves unknown fields in, because iceberg-go does skip them in a list.
func decodeManifestList(file avroFile) (_ []ice.ManifestFile, err error) {
	defer recoverLibraryPanic(&err)
	normalized := avroContainer{header: map[string][]byte{avroSchemaKey: file.schema.text}, blocks: file.blocks}
	return ice.ReadManifestList(bytes.NewReader(normalized.pack(avroNoCompress)))
}
