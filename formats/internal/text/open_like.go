package text

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/textio"
)

// A signature is what another file must contain to be read in the same way as a table's own
// file, without being examined or sampled. It is computed on first use.
type signature struct {
	once   sync.Once
	prefix []byte   // the bytes that the file must start with; nil if no file qualifies
	keys   [][]byte // the JSON keys that must appear in it, with their quotes
}

// OpenLike implements [formats.Template].
func (t *Table) OpenLike(name string, content []byte) formats.Table {
	sig := t.signature
	sig.once.Do(func() {
		if !t.hasSampledFormats {
			sig.compute(t.src)
		}
	})
	isMissing := func(key []byte) bool { return !bytes.Contains(content, key) }
	if sig.prefix == nil || !bytes.HasPrefix(content, sig.prefix) || slices.ContainsFunc(sig.keys, isMissing) {
		return nil
	}
	if !t.src.JSON && bytes.IndexByte(content, '\\') >= 0 {
		return nil // Only opening the file shows whether its backslashes are escapes.
	}

	src := *t.src
	src.Name, src.File = name, bytes.NewReader(content)
	table := *t
	table.src = &src
	return &table
}

// compute sets the prefix and the keys, unless the way s is read depends on more than its start.
func (sig *signature) compute(s *Source) {
	if s.Sheet != nil || s.Options.Compression != "" {
		return
	}
	// Quoted NULLs, a missing header, a single column and unnamed columns are all detected from the rows.
	if s.Options.QuotedNulls != nil || !s.JSON && (s.headerless || s.Fields < 2 || s.Fields != len(s.Names)) {
		return
	}
	r, err := textio.NewReader(s.Input, nil)
	if err != nil || r.Encoding != "" {
		return
	}

	// The prefix is everything before the first record. JSON lines have nothing there,
	// so their prefix is the first brace.
	prefix := append([]byte(r.ByteOrderMark), make([]byte, max(s.Start, 1))...)
	if _, err := io.ReadFull(r, prefix[len(r.ByteOrderMark):]); err != nil {
		return
	}
	switch last := prefix[len(prefix)-1]; {
	case !s.JSON && last == '\n':
		sig.prefix = prefix
	case s.JSON && (last == '{' || last == '['):
		sig.prefix = prefix
		for _, name := range s.Names {
			sig.keys = append(sig.keys, strconv.AppendQuote(nil, name))
		}
	}
}
