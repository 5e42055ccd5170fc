package excel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/textio"
)

const (
	encryptedReason = "the workbook is encrypted; save a copy without its password"
	legacyReason    = "this is a workbook in the old binary .xls format, which is not supported; save it as .xlsx"
)

// checkIsZip returns nil if the file starts like a zip archive. Otherwise its error says what kind
// of file it is.
func checkIsZip(in formats.Input) error {
	head, err := readKilobyte(in.File, 0)
	switch {
	case err != nil, bytes.HasPrefix(head, []byte("PK")):
		return err
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")): // the signature of an OLE compound file
		return errCompoundFile(in, head)
	case len(head) > 1 && head[0] == 9 && head[1] <= 8: // This is the first record of a file from Excel 2 to 5.
		return connector.Errorf(connector.ErrUnsupported, "%s: %s", in.Name, legacyReason)
	}
	in.Options = formats.Options{}
	block, err := textio.Head(in, len(head)) // Its error names the other common kinds of binary file.
	if err != nil {
		return err
	}
	block.Release()
	return &connector.ParseError{File: in.Name, Reason: `this is not a workbook; if it is separated text, set "format" to csv`}
}

// errCompoundFile returns the error for an OLE compound file. Both .xls workbooks and encrypted
// .xlsx workbooks are such files, and the names of their first streams tell them apart.
func errCompoundFile(in formats.Input, head []byte) error {
	const sectorShift, firstDirectorySector = 0x1e, 0x30 // offsets in the header
	reason := "this is an old or encrypted Office file; save it as .xlsx, without a password"
	if len(head) >= firstDirectorySector+4 {
		sector := int64(binary.LittleEndian.Uint32(head[firstDirectorySector:]))
		const maxSectorShift = 12 // A sector has 512 or 4,096 bytes, and the header fills the first.
		directoryOffset := (sector + 1) << min(head[sectorShift], maxSectorShift)
		directory, err := readKilobyte(in.File, directoryOffset)
		if err != nil {
			return err
		}
		has := func(name string) bool { // The directory has its names in UTF-16.
			utf16Name := strings.Join(strings.Split(name, ""), "\x00")
			return bytes.Contains(directory, []byte(utf16Name))
		}
		if has("Encrypt") || has("DataSpaces") {
			reason = encryptedReason
		} else if has("Workbook") || has("Book") {
			reason = legacyReason
		}
	}
	return connector.Errorf(connector.ErrUnsupported, "%s: %s", in.Name, reason)
}

// readKilobyte reads up to 1 KiB at an offset, which may lie past the end of the file.
func readKilobyte(file formats.File, offset int64) ([]byte, error) {
	buf := make([]byte, max(min(1<<10, file.Size()-offset), 0))
	if _, err := file.ReadAt(buf, offset); len(buf) > 0 && err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return buf, nil
}

// errNotWorkbook returns the error for a zip archive without an XML workbook. It says what the
// archive is, if it has a well-known part.
func (p *opcPackage) errNotWorkbook() error {
	reason := "this is a zip archive, but not a workbook; unpack it"
	for _, kind := range []struct{ part, reason string }{
		{"/xl/workbook.bin", "this is a binary .xlsb workbook; save it as .xlsx"},
		{"/content.xml", "this is an OpenDocument file, such as .ods; save it as .xlsx"},
		{"/index/document.iwa", "this is an Apple Numbers file; export it as .xlsx"},
		{"/word/document.xml", "this is a Word document, not a workbook"},
		{"/ppt/presentation.xml", "this is a PowerPoint presentation, not a workbook"},
	} {
		if p.parts[kind.part] != nil {
			reason = kind.reason
		}
	}
	return &connector.ParseError{File: p.Name, Reason: reason}
}
