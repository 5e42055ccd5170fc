package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// A file is: magic, pages, footer, the footer's length in four bytes, magic.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 4 + len(magic)
)

var errEncrypted = connector.Errorf(connector.ErrUnsupported, "the file is encrypted")

func (t *table) readFooter() error {
	size := t.File.Size()
	switch {
	case size == 0:
		return corruptf("the file is empty")
	case size > t.Limits.Bytes:
		return connector.Errorf(connector.ErrLimit, "the file has %d bytes, and the limit is %d", size, t.Limits.Bytes)
	case size < int64(len(magic)+trailerSize):
		return corruptf("the file is too short to be Parquet")
	}
	trailer := make([]byte, trailerSize)
	if err := t.readAt(trailer, size-int64(trailerSize)); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch t.footerOffset = size - int64(trailerSize) - length; {
	case bytes.HasSuffix(trailer, []byte(encryptedMagic)):
		return errEncrypted
	case !bytes.HasSuffix(trailer, []byte(magic)):
		return corruptf("the file does not end in %s: it is cut off, still being written, or not Parquet", magic)
	case t.footerOffset < int64(len(magic)):
		return corruptf("the footer claims to be larger than the file")
	case length > int64(t.Limits.FooterBytes):
		return connector.Errorf(connector.ErrLimit, "the footer has %d bytes, and footer_bytes is %d", length, t.Limits.FooterBytes)
	}
	footer := make([]byte, length)
	if err := t.readAt(footer, t.footerOffset); err != nil {
		return err
	}
	if _, err := thrift.Decode(footer, &t.footer); err != nil {
		return corruptf("the footer cannot be read: %v", err)
	}
	if t.footer.EncryptionAlgorithm != nil {
		return errEncrypted
	}
	return nil
}

func (t *table) readAt(b []byte, offset int64) error {
	n, err := t.File.ReadAt(b, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n < len(b) {
		return corruptf("the file is shorter than its stated size")
	}
	return nil
}

// checkGroups checks that the footer agrees with itself, and counts the rows.
func (t *table) checkGroups() error {
	var size int64
	for i, g := range t.footer.RowGroups {
		t.firstRows = append(t.firstRows, t.numRows)
		if t.numRows += g.NumRows; g.NumRows < 0 || t.numRows < 0 || len(g.Columns) != len(t.schema.leaves) {
			return corruptf("row group %d does not fit the schema", i)
		}
		for _, l := range t.schema.leaves {
			chunk := g.Columns[l.index]
			if chunk.FilePath != "" {
				return connector.Errorf(connector.ErrUnsupported, "the file only summarises others, such as %q", chunk.FilePath)
			}
			if !t.fits(chunk.MetaData, l, g.NumRows) {
				return corruptf("row group %d has a wrong entry for column %q", i, l.name())
			}
			if chunk.MetaData.TotalUncompressedSize > t.Limits.Bytes-size {
				return t.errReadTooLarge()
			}
			size += chunk.MetaData.TotalUncompressedSize
		}
	}
	// Some writers leave the total at zero.
	if t.footer.NumRows != t.numRows && t.footer.NumRows != 0 {
		return corruptf("the footer counts %d rows, and its row groups %d", t.footer.NumRows, t.numRows)
	}
	return nil
}

func (t *table) fits(c *meta.ColumnMetaData, l *leafColumn, rows int64) bool {
	if c == nil || c.Type != l.physical || c.TotalUncompressedSize < 0 {
		return false
	}
	if rows == 0 {
		return c.NumValues == 0
	}
	inFile := c.FirstPageOffset() >= int64(len(magic)) && c.TotalCompressedSize > 0 && c.TotalCompressedSize <= t.footerOffset-c.FirstPageOffset()
	return inFile && (c.NumValues == rows || l.repLevel > 0 && c.NumValues > rows)
}

func (t *table) errReadTooLarge() error {
	return connector.Errorf(connector.ErrLimit, "the read decompresses to more than the limit of %d bytes", t.Limits.Bytes)
}
