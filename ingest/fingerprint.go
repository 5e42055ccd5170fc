package ingest

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"strings"

	"github.com/berthdata/berth/formats/json"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
)

// A contentID identifies a sequence of bytes.
type contentID struct {
	Size     int64  `json:"size"`
	Checksum string `json:"checksum"`
}

// A fingerprint describes the decompressed content of a file.
type fingerprint struct {
	// body is the content up to the end of its last row. It leaves out a footer and the
	// closing bracket of a JSON array, so a file that gains rows begins with its earlier body.
	body contentID

	// unterminatedLine is the end of the body's last line, if that has no line break.
	unterminatedLine string
	oneLine          bool // the text is short, and has no line break at all

	manyLines bool // the body has text after its first line break

	// prefixes lists the earlier contents that were looked for and found at the start of the body. The
	// shortest comes first.
	prefixes []prefixMatch
}

// A prefixMatch is an earlier content that was found at the start of a file.
type prefixMatch struct {
	contentID
	splitsLine bool // it ends inside a line: there is no line break before or after its end
}

// A fileFraming says how the rows of a file are stored in its bytes. The zero value is a binary file.
type fileFraming struct {
	text        bool // its rows are lines or JSON values, so it can grow by appending
	json        bool
	jsonArray   bool // the format's name promises an array, although either layout is read
	compression string
	encoding    string
	footerLines int
}

// framingOf returns the framing of the file at a path.
func (s *spec) framingOf(path string) fileFraming {
	kind, err := filescan.TableConfig{Format: s.Format, Options: s.Options}.FileTypeOf(s.formatName(path))
	if err != nil || !kind.PlainText { // Opening the file reports the error.
		return fileFraming{}
	}
	f := fileFraming{text: true, compression: kind.Options.Compression, encoding: kind.Options.Encoding}
	if codec, ok := kind.Codec.(json.Format); ok {
		f.json, f.jsonArray = true, codec.Array
	} else {
		f.footerLines = kind.Options.SkipFooter
	}
	return f
}

// wrapsBody reports whether the body of such a file differs from its bytes.
func (f fileFraming) wrapsBody() bool { return f.compression != "" || f.footerLines > 0 || f.jsonArray }

// A fingerprinter computes a fingerprint from the content that is written to it. It hashes
// the last bytes only in finish, when it is known where the body ends.
type fingerprinter struct {
	fileFraming
	wanted prefixes // the prefixes to look for; each size is removed once it has been passed
	found  []prefixMatch

	sum        hash.Hash
	hashed     int64   // how many bytes sum has taken
	lastHashed [2]byte // the last of them, which may be a line break
	unhashed   []byte
	units      codeUnits

	firstLineEnded, manyLines bool
}

func newFingerprinter(f fileFraming, wanted prefixes) *fingerprinter {
	return &fingerprinter{fileFraming: f, wanted: wanted, sum: sha256.New()}
}

// A fingerprinter leaves at least this many bytes unhashed, so that they include whatever follows the body.
const (
	maxTrailerBytes = 4 << 10 // the closing bracket of a JSON array, and white space
	maxFooterBytes  = 256 << 10
)

func (p *fingerprinter) Write(content []byte) (int, error) {
	keep := maxTrailerBytes
	if p.footerLines > 0 {
		keep = maxFooterBytes
	}
	p.unhashed = append(p.unhashed, content...)
	if len(p.unhashed) > 2*keep {
		p.detectUnits()
		p.advance((len(p.unhashed) - keep) &^ 1) // An even count keeps UTF-16 aligned.
	}
	return len(content), nil
}

func (p *fingerprinter) detectUnits() {
	if p.hashed == 0 {
		p.units = codeUnitsOf(p.unhashed, p.encoding)
	}
}

// advance hashes the next n bytes, and looks for the wanted prefixes that end in them.
func (p *fingerprinter) advance(n int) {
	end, rest := p.hashed+int64(n), p.unhashed
	hashUpTo := func(offset int64) {
		part := rest[:offset-p.hashed]
		p.sum.Write(part)
		p.lookForSecondLine(part)
		for _, b := range part[max(0, len(part)-2):] {
			p.lastHashed = [2]byte{p.lastHashed[1], b}
		}
		p.hashed, rest = offset, rest[len(part):]
	}
	for ; len(p.wanted.sizes) > 0 && p.wanted.sizes[0] <= end; p.wanted.sizes = p.wanted.sizes[1:] {
		hashUpTo(p.wanted.sizes[0])
		if id := p.id(); p.wanted.contents[id] {
			before := p.units.narrow(p.lastHashed[2-p.units.width:])
			after := p.units.narrow(rest[:min(len(rest), p.units.width)])
			atLineBreak := bytes.ContainsAny(before, lineBreaks) || bytes.ContainsAny(after, lineBreaks)
			p.found = append(p.found, prefixMatch{contentID: id, splitsLine: !atLineBreak})
		}
	}
	hashUpTo(end)
	p.unhashed = p.unhashed[:copy(p.unhashed, rest)]
}

// lookForSecondLine sets manyLines once it has seen text after a line break.
func (p *fingerprinter) lookForSecondLine(part []byte) {
	if p.manyLines || !p.text {
		return
	}
	if !p.firstLineEnded {
		end := bytes.IndexAny(part, lineBreaks)
		if end < 0 {
			return
		}
		p.firstLineEnded, part = true, part[end:]
	}
	p.manyLines = len(bytes.TrimLeft(part, whiteSpace+"\x00")) > 0 // UTF-16 pads line breaks with zeros.
}

// id identifies the bytes that have been hashed so far.
func (p *fingerprinter) id() contentID {
	return contentID{p.hashed, vfs.ChecksumVersion(p.sum.Sum(nil))}
}

const (
	lineBreaks = "\r\n"
	whiteSpace = " \t\r\n"
)

// finish returns the fingerprint, and the checksum of all that was written.
func (p *fingerprinter) finish() (_ *fingerprint, checksum string) {
	p.detectUnits()
	tail := p.units.narrow(p.unhashed)
	body := p.trimTrailer(tail)
	bodySize := len(p.unhashed)
	result := new(fingerprint)
	if len(body) < len(tail) {
		bodySize = len(body) * p.units.width
	} else if p.text {
		result.unterminatedLine = string(body[bytes.LastIndexAny(body, lineBreaks)+1:])
		result.oneLine = p.hashed == 0 && len(result.unterminatedLine) == len(body)
	}
	p.advance(bodySize)
	result.body, result.prefixes, result.manyLines = p.id(), p.found, p.manyLines
	if len(p.unhashed) == 0 {
		return result, result.body.Checksum
	}
	p.sum.Write(p.unhashed)
	return result, vfs.ChecksumVersion(p.sum.Sum(nil))
}

// trimTrailer removes what follows the last row from the end of a text. It counts the lines
// of a footer as the CSV reader does, which does not count blank ones.
func (f fileFraming) trimTrailer(text []byte) []byte {
	elements, endsInBracket := bytes.CutSuffix(bytes.TrimRight(text, whiteSpace), []byte("]"))
	if f.json && endsInBracket {
		return bytes.TrimRight(elements, whiteSpace)
	}
	for range f.footerLines {
		text = bytes.TrimRight(text, whiteSpace)
		text = text[:bytes.LastIndexAny(text, lineBreaks)+1]
	}
	return text
}

// codeUnits says how an encoding stores ASCII characters: in one byte, or as UTF-16 does.
type codeUnits struct {
	width   int
	lowByte int // the index of the less significant byte in a unit
}

// codeUnitsOf decides by the byte-order mark at the start of a text, or else by the declared encoding.
func codeUnitsOf(start []byte, encoding string) codeUnits {
	oneByte, littleEndian, bigEndian := codeUnits{width: 1}, codeUnits{width: 2}, codeUnits{width: 2, lowByte: 1}
	switch encoding = strings.ToLower(encoding); {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		return oneByte
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return littleEndian
	case bytes.HasPrefix(start, []byte("\xfe\xff")), encoding == "utf-16be":
		return bigEndian
	case strings.HasPrefix(encoding, "utf-16"):
		return littleEndian
	}
	return oneByte
}

// narrow returns a text with one byte for each code unit. Only ASCII characters keep their value.
func (u codeUnits) narrow(text []byte) []byte {
	if u.width == 1 {
		return text
	}
	narrowed := make([]byte, len(text)/2)
	for i := range narrowed {
		narrowed[i] = text[2*i+u.lowByte]
		if highByte := text[2*i+1-u.lowByte]; highByte != 0 {
			narrowed[i] = 0xff // Any byte that is not ASCII would do.
		}
	}
	return narrowed
}
