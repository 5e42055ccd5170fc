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

// An archive is the zip file that holds the parts of a workbook.
type archive struct {
	formats.Input
	parts      map[string]*zip.File // by partKey
	bufferSize uint64
	unpacked   int64 // the stated size of all parts
}

// A damage is a fault in the structure of a workbook.
type damage string

func (d damage) Error() string { return string(d) }

func damagef(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

func (f Format) openArchive(in formats.Input) (*archive, error) {
	in.Limits = in.Limits.WithDefaults()
	if err := refuseForeign(in); err != nil {
		return nil, err
	}
	a := &archive{Input: in, parts: map[string]*zip.File{}, bufferSize: uint64(cmp.Or(f.bufferSize, 64<<10))}
	z, err := zip.NewReader(checkedFile{in.File}, in.File.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No part is ever a file.
		return nil, a.explain("zip directory", err)
	}
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var size float64 // which cannot overflow
	for _, part := range z.File {
		const encrypted = 1
		if part.Flags&encrypted != 0 {
			return nil, connector.Errorf(connector.ErrUnsupported, "%s: %s", in.Name, isEncrypted)
		}
		a.parts[partKey(part.Name)] = part
		size += float64(part.UncompressedSize64)
	}
	a.unpacked = int64(size)
	return a, a.checkSize(size)
}

// A checkedFile keeps the offsets in a damaged zip directory from reaching the file,
// whose own error for them would pass for a failure of the disk or the network.
type checkedFile struct{ formats.File }

func (f checkedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset > f.Size() {
		return 0, damage("the zip directory points outside the file")
	}
	return f.File.ReadAt(p, offset)
}

// checkSize holds the stated size of the parts to the limits. Package zip then
// holds each part to its stated size.
func (a *archive) checkSize(size float64) error {
	// Sheets pack some ten to one. What packs far better may use only a share of the limit.
	const suspectRatio, share = 200, 32
	switch limit := a.Limits.WorkbookBytes; {
	case size > float64(a.Limits.Bytes):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to more than the limit of %d bytes", a.Name, a.Limits.Bytes)
	case size > float64(limit):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to %.0f bytes, more than the limit of %d (workbook_bytes)", a.Name, size, limit)
	case size > float64(limit/share) && size > suspectRatio*float64(a.File.Size()):
		return connector.Errorf(connector.ErrLimit, "%s: unpacks to %.0f bytes, over %d times its size, for which the limit is %d (workbook_bytes / %d)",
			a.Name, size, suspectRatio, limit/share, share)
	}
	return nil
}

// partKey is the same for all the ways in which producers spell a part's name.
func partKey(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// enter returns a scanner within the root element of a part.
func (a *archive) enter(name string) (*markup.Scanner, error) {
	part := a.parts[partKey(name)]
	if part == nil {
		return nil, a.explain(name, damage("it is missing"))
	}
	r, err := part.Open() // It holds nothing that needs closing.
	if err != nil {
		return nil, a.explain(name, err)
	}
	s := markup.NewScanner(r, int(min(a.bufferSize, part.UncompressedSize64)), a.Limits.RecordBytes)
	if !s.Child() {
		s.Fail(markup.ErrMalformed)
	}
	return s, a.explain(name, s.Err())
}

// each calls visit within each child of a part's root, which visit must leave.
func (a *archive) each(name string, visit func(*markup.Scanner)) error {
	s, err := a.enter(name)
	if err != nil {
		return err
	}
	for s.Child() {
		visit(s)
	}
	return a.explain(name, s.Finish())
}

// explain words a fault in the content of the file, and passes on any other error.
func (a *archive) explain(where string, err error) error {
	_, isDamage := errors.AsType[damage](err)
	_, isCorrupt := errors.AsType[flate.CorruptInputError](err)
	for _, known := range []error{markup.ErrMalformed, zip.ErrFormat, zip.ErrChecksum, zip.ErrAlgorithm, io.ErrUnexpectedEOF, io.EOF} {
		isDamage = isDamage || errors.Is(err, known)
	}
	switch {
	case errors.Is(err, markup.ErrTooLong):
		return connector.Errorf(connector.ErrLimit, "%s: %q has a row or a text longer than the limit of %d bytes (record_bytes)",
			a.Name, where, a.Limits.RecordBytes)
	case isDamage, isCorrupt:
		return &connector.ParseError{File: a.Name, Reason: fmt.Sprintf("the workbook is damaged or cut off at %q: %v", where, err)}
	}
	return err
}

// A link is a relationship from one part to another.
type link struct{ id, kind, target string }

// links reads the relationships of a part, or of the archive if that is "/".
func (a *archive) links(from string) (links []link, err error) {
	dir, file := path.Split(from)
	err = a.each(dir+"_rels/"+file+".rels", func(s *markup.Scanner) {
		target := s.Attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = path.Join(dir, target)
		}
		// The kinds of the strict and the transitional schema end alike.
		links = append(links, link{s.Attr("Id"), path.Base(s.Attr("Type")), target})
		s.Skip()
	})
	return links, err
}

// target returns the part that the first link of a kind leads to, or "".
func target(links []link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.target
		}
	}
	return ""
}
