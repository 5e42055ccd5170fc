package iceberg

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	ice "github.com/apache/iceberg-go"
)

// deletedPositions maps the location of a data file to the positions of its deleted rows.
type deletedPositions map[string]*roaring64.Bitmap

// A positionDeleteFile is a position delete file or a deletion vector.
type positionDeleteFile struct {
	*manifestEntry

	// load reads the file when it is first called.
	load func() (deletedPositions, error)
}

// A positionDeleteIndex has each file under the one data file that it refers to if that is known,
// and otherwise under its partition.
type positionDeleteIndex struct {
	byDataFile  map[string][]*positionDeleteFile
	byPartition map[partitionKey][]*positionDeleteFile
}

func indexPositionDeletes(data *dataReader, deleteFiles []*manifestEntry) positionDeleteIndex {
	index := positionDeleteIndex{byDataFile: map[string][]*positionDeleteFile{}, byPartition: map[partitionKey][]*positionDeleteFile{}}
	for _, e := range deleteFiles {
		if e.ContentType() != ice.EntryContentPosDeletes {
			continue
		}
		file := &positionDeleteFile{manifestEntry: e, load: sync.OnceValues(func() (deletedPositions, error) {
			if e.isDeletionVector() {
				return readDeletionVector(data.files, e)
			}
			return readPositionDeletes(data, e)
		})}
		if target := onlyDataFileOf(e); target != "" {
			index.byDataFile[target] = append(index.byDataFile[target], file)
		} else {
			key := e.partitionKey()
			index.byPartition[key] = append(index.byPartition[key], file)
		}
	}
	return index
}

// filePathFieldID is the reserved ID of the column file_path of a position delete file.
const filePathFieldID = 2147483546

// onlyDataFileOf returns the location of the data file that all the deletes of a file refer to, or
// "" if there may be several.
func onlyDataFileOf(e *manifestEntry) string {
	if referenced := valueOr(e.ReferencedDataFile(), ""); referenced != "" {
		return referenced
	}
	if lower := e.LowerBoundValues()[filePathFieldID]; bytes.Equal(lower, e.UpperBoundValues()[filePathFieldID]) {
		return string(lower)
	}
	return ""
}

// forDataFile returns the files that apply to a data file, which are those from its own commit or
// a later one. A deletion vector replaces all the others.
func (index positionDeleteIndex) forDataFile(data *manifestEntry) (files []*positionDeleteFile) {
	for _, file := range slices.Concat(index.byDataFile[data.FilePath()], index.byPartition[data.partitionKey()]) {
		if file.sequenceNumber < data.sequenceNumber {
			continue
		}
		if file.isDeletionVector() {
			return []*positionDeleteFile{file}
		}
		files = append(files, file)
	}
	return files
}

func readPositionDeletes(data *dataReader, e *manifestEntry) (deletedPositions, error) {
	deleted := deletedPositions{}
	err := data.readDeleteFile(e, ice.PositionalDeleteSchema.Fields(), func(batch arrow.RecordBatch) {
		locations := batch.Column(0).(*array.String)
		for row, position := range batch.Column(1).(*array.Int64).Int64Values() {
			positions := deleted[locations.Value(row)]
			if positions == nil {
				positions = roaring64.New()
				deleted[strings.Clone(locations.Value(row))] = positions
			}
			positions.Add(uint64(position))
		}
	})
	return deleted, err
}

func readDeletionVector(files *fileIO, e *manifestEntry) (deletedPositions, error) {
	input, err := files.openLocation(e.FilePath())
	if err != nil {
		return nil, err
	}
	defer input.Close()
	offset := valueOr(e.ContentOffset(), 0)
	blob, err := files.readRange(input, offset, valueOr(e.ContentSizeInBytes(), 0))
	if err != nil {
		return nil, err
	}
	positions, target := decodeDeletionVector(blob), valueOr(e.ReferencedDataFile(), "")
	if positions == nil || target == "" || positions.GetCardinality() != uint64(e.Count()) {
		return nil, errDamaged(input.name, "its deletion vector at byte %d is damaged", offset)
	}
	return deletedPositions{target: positions}, nil
}

const deletionVectorMagic = "\xd1\xd3\x39\x64"

// decodeDeletionVector returns nil if the blob is damaged. The length and the CRC are big-endian:
//
//	blob = length of body (4 bytes), body, CRC-32 of body (4 bytes)
//	body = magic, 64-bit Roaring bitmap
func decodeDeletionVector(blob []byte) *roaring64.Bitmap {
	const lengthBytes = 4
	if len(blob) < lengthBytes+crc32.Size {
		return nil
	}
	body, crc := blob[lengthBytes:len(blob)-crc32.Size], blob[len(blob)-crc32.Size:]
	if int(binary.BigEndian.Uint32(blob)) != len(body) || binary.BigEndian.Uint32(crc) != crc32.ChecksumIEEE(body) {
		return nil
	}
	bitmap, ok := bytes.CutPrefix(body, []byte(deletionVectorMagic))
	if !ok || len(bitmap) < 8 {
		return nil
	}
	// The bitmap starts with its count of buckets, for which package roaring64 allocates without checking.
	const minBucketBytes = 12 // a key, a cookie and a count
	if binary.LittleEndian.Uint64(bitmap) > uint64(len(bitmap)/minBucketBytes) {
		return nil
	}
	positions := roaring64.New()
	if positions.UnmarshalBinary(bitmap) != nil {
		return nil
	}
	return positions
}
