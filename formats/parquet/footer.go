package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// A file starts with magic. It ends with a trailer: the footer's length in four bytes, and magic again.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 4 + len(magic)
)

var errEncrypted = connector.Errorf(connector.ErrUnsupported, "the file is encrypted")

// readFooter reads and decodes the footer, and sets f.footerOffset.
func (f *inputFile) readFooter() (footer meta.FileMetaData, err error) {
	length, err := f.readTrailer()
	if err != nil {
		return footer, err
	}
	encoded := make([]byte, length)
	if err := f.readAt(encoded, f.footerOffset); err != nil {
		return footer, err
	}
	if _, err := thrift.Decode(encoded, &footer); err != nil {
		return footer, corruptf("the footer cannot be read: %v", err)
	}
	if footer.EncryptionAlgorithm != nil {
		return footer, errEncrypted
	}
	return footer, nil
}

// readTrailer returns the length of the footer, and sets f.footerOffset.
func (f *inputFile) readTrailer() (footerLength int64, err error) {
	size := f.File.Size()
	switch {
	case size == 0:
		return 0, corruptf("the file is empty")
	case size > f.Limits.Bytes:
		return 0, connector.Errorf(connector.ErrLimit, "the file has %d bytes, and the limit is %d", size, f.Limits.Bytes)
	case size < int64(len(magic)+trailerSize):
		return 0, corruptf("the file is too short to be Parquet")
	}
	trailer := make([]byte, trailerSize)
	trailerOffset := size - int64(trailerSize)
	if err := f.readAt(trailer, trailerOffset); err != nil {
		return 0, err
	}
	footerLength = int64(binary.LittleEndian.Uint32(trailer))
	f.footerOffset = trailerOffset - footerLength
	switch {
	case bytes.HasSuffix(trailer, []byte(encryptedMagic)):
		return 0, errEncrypted
	case !bytes.HasSuffix(trailer, []byte(magic)):
		return 0, corruptf("the file does not end in %s: it is cut off, still being written, or not Parquet", magic)
	case f.footerOffset < int64(len(magic)):
		return 0, corruptf("the footer claims to be larger than the file")
	case footerLength > int64(f.Limits.FooterBytes):
		return 0, connector.Errorf(connector.ErrLimit, "the footer has %d bytes, and footer_bytes is %d", footerLength, f.Limits.FooterBytes)
	}
	return footerLength, nil
}

// checkRowGroups checks that the row groups agree with the schema, the file's size and the
// limits. It sets t.numRows and t.firstRows. After a nil error, every row group has metadata
// for every leaf column.
func (t *table) checkRowGroups() error {
	var uncompressedSize int64
	for i, group := range t.footer.RowGroups {
		t.firstRows = append(t.firstRows, t.numRows)
		t.numRows += group.NumRows
		if group.NumRows < 0 || t.numRows < 0 || len(group.Columns) != len(t.schema.leaves) {
			return corruptf("row group %d has an invalid number of rows or columns", i)
		}
		for _, column := range t.schema.leaves {
			chunk := group.Columns[column.index]
			if chunk.FilePath != "" {
				return connector.Errorf(connector.ErrUnsupported, "the file holds no data, and only summarises other files, such as %q; read those files instead", chunk.FilePath)
			}
			if !isValidChunk(chunk.MetaData, column, group.NumRows, t.input.footerOffset) {
				return corruptf("row group %d has invalid metadata for column %q", i, column.name())
			}
			if chunk.MetaData.TotalUncompressedSize > t.input.Limits.Bytes-uncompressedSize {
				return t.input.errReadTooLarge()
			}
			uncompressedSize += chunk.MetaData.TotalUncompressedSize
		}
	}
	// Some writers leave the total at zero.
	if t.footer.NumRows != t.numRows && t.footer.NumRows != 0 {
		return corruptf("the footer counts %d rows, and its row groups %d", t.footer.NumRows, t.numRows)
	}
	return nil
}

// isValidChunk reports whether a chunk has the type of its column, lies before the footer, and
// has a number of entries that is possible for numRows rows.
func isValidChunk(chunk *meta.ColumnMetaData, column *leafColumn, numRows, footerOffset int64) bool {
	if chunk == nil || chunk.Type != column.physical || chunk.TotalUncompressedSize < 0 {
		return false
	}
	if numRows == 0 {
		return chunk.NumValues == 0
	}
	start, size := chunk.FirstPageOffset(), chunk.TotalCompressedSize
	if start < int64(len(magic)) || size <= 0 || size > footerOffset-start {
		return false
	}
	if column.repLevel > 0 {
		return chunk.NumValues >= numRows
	}
	return chunk.NumValues == numRows
}
