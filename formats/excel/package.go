package excel

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/excel/internal/markup"
)

// An opcPackage is the zip archive that holds the parts of a workbook, as the Open Packaging
// Conventions (ECMA-376 Part 2) define it.
type opcPackage struct {
	formats.Input
	parts            map[string]*zip.File // by partKey
	bufferSize       uint64
	uncompressedSize int64 // of all parts, as the zip directory states it
}

// A corruptError says what is wrong with the structure of a workbook.
type corruptError string

func (e corruptError) Error() string { return string(e) }

func corruptf(format string, args ...any) error { return corruptError(fmt.Sprintf(format, args...)) }

// openPackage reads the zip directory, and checks the sizes in it against the limits.
func (f Format) openPackage(in formats.Input) (*opcPackage, error) {
	in.Limits = in.Limits.WithDefaults()
	if err := checkIsZip(in); err != nil {
		return nil, err
	}
	p := &opcPackage{Input: in, parts: map[string]*zip.File{}, bufferSize: uint64(cmp.Or(f.bufferSize, 64<<10))}
	archive, err := zip.NewReader(checkedFile{in.File}, in.File.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Parts are never extracted, so their paths are harmless.
		return nil, p.wrapError("zip directory", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var size float64 // A float cannot overflow.
	for _, part := range archive.File {
		const encryptedFlag = 1
		if part.Flags&encryptedFlag != 0 {
			return nil, connector.Errorf(connector.ErrUnsupported, "%s: %s", in.Name, encryptedReason)
		}
		p.parts[partKey(part.Name)] = part
		size += float64(part.UncompressedSize64)
	}
	p.uncompressedSize = int64(size)
	return p, p.checkSize(size)
}

// A checkedFile rejects the out-of-range offsets of a corrupt zip directory. The file's own error
// for them would look like a failure of the disk or the network.
type checkedFile struct{ formats.File }

func (f checkedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset > f.Size() {
		return 0, corruptError("the zip directory points outside the file")
	}
	return f.File.ReadAt(p, offset)
}

// checkSize checks the stated size of all parts against the limits. That is enough, because package
// zip fails if a part is larger than it states.
func (p *opcPackage) checkSize(size float64) error {
	// Real sheets compress about ten to one. A file that compresses far better may be a zip bomb,
	// and is allowed only a fraction of the limit.
	const suspectRatio, suspectDivisor = 200, 32
	switch limit := p.Limits.WorkbookBytes; {
	case size > float64(p.Limits.Bytes):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to more than the limit of %d bytes", p.Name, p.Limits.Bytes)
	case size > float64(limit):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to %.0f bytes, more than the limit of %d (workbook_bytes)", p.Name, size, limit)
	case size > float64(limit/suspectDivisor) && size > suspectRatio*float64(p.File.Size()):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to %.0f bytes, over %d times its size, for which the limit is %d (workbook_bytes / %d)",
			p.Name, size, suspectRatio, limit/suspectDivisor, suspectDivisor)
	}
	return nil
}

// partKey normalizes the name of a part. Producers differ in case, slashes and leading slashes.
func partKey(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// openPart returns a scanner that has entered the root element of a part.
func (p *opcPackage) openPart(name string) (*markup.Scanner, error) {
	part := p.parts[partKey(name)]
	if part == nil {
		return nil, p.wrapError(name, corruptError("it is missing"))
	}
	r, err := part.Open() // The reader holds no resources, so it need not be closed.
	if err != nil {
		return nil, p.wrapError(name, err)
	}
	s := markup.NewScanner(r, int(min(p.bufferSize, part.UncompressedSize64)), p.Limits.RecordBytes)
	if !s.Child() {
		s.Fail(markup.ErrMalformed)
	}
	return s, p.wrapError(name, s.Err())
}

// visitChildren calls visit for each child of a part's root element. The scanner has entered that
// child, and visit must leave it.
func (p *opcPackage) visitChildren(name string, visit func(*markup.Scanner)) error {
	s, err := p.openPart(name)
	if err != nil {
		return err
	}
	for s.Child() {
		visit(s)
	}
	return p.wrapError(name, s.Finish())
}

// wrapError turns an error about the content of the file into a [connector.ParseError] or a limit
// error that names the part. It returns any other error, and nil, unchanged.
func (p *opcPackage) wrapError(part string, err error) error {
	switch {
	case errors.Is(err, markup.ErrTooLong):
		return connector.Errorf(connector.ErrLimit, "%s: %q has a row or a text longer than the limit of %d bytes (record_bytes)",
			p.Name, part, p.Limits.RecordBytes)
	case isCorrupt(err):
		return p.parseError("the workbook is damaged or cut off at %q: %v", part, err)
	}
	return err
}

func isCorrupt(err error) bool {
	for _, known := range []error{markup.ErrMalformed, zip.ErrFormat, zip.ErrChecksum, zip.ErrAlgorithm, io.ErrUnexpectedEOF, io.EOF} {
		if errors.Is(err, known) {
			return true
		}
	}
	return errors.As(err, new(corruptError)) || errors.As(err, new(flate.CorruptInputError))
}

func (p *opcPackage) parseError(format string, args ...any) error {
	return &connector.ParseError{File: p.Name, Reason: fmt.Sprintf(format, args...)}
}

// A relationship leads from one part to another.
type relationship struct {
	id       string
	typeName string // the last segment of its type, which is the same in strict and transitional workbooks
	target   string // the name of the part
}

// readRelationships reads the relationships of a part, or those of the package if source is "/".
func (p *opcPackage) readRelationships(source string) (relationships []relationship, err error) {
	dir, file := path.Split(source)
	err = p.visitChildren(dir+"_rels/"+file+".rels", func(s *markup.Scanner) {
		target := s.Attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = path.Join(dir, target)
		}
		relationships = append(relationships, relationship{id: s.Attr("Id"), typeName: path.Base(s.Attr("Type")), target: target})
		s.Skip()
	})
	return relationships, err
}

// firstTarget returns the target of the first relationship of a type, or "" if there is none.
func firstTarget(relationships []relationship, typeName string) string {
	for _, r := range relationships {
		if r.typeName == typeName {
			return r.target
		}
	}
	return ""
}
