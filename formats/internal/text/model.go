package text

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A likeness is what another file must have to be read as a table's own.
type likeness struct {
	once  sync.Once
	start []byte   // nil if no file is like this one
	keys  [][]byte // of JSON, in their quotes
}

// OpenLike implements [formats.Model].
func (t *Table) OpenLike(name string, content []byte) formats.Table {
	like := t.like
	like.once.Do(func() { t.describe(like) })
	lacks := func(key []byte) bool { return !bytes.Contains(content, key) }
	if like.start == nil || !bytes.HasPrefix(content, like.start) || slices.ContainsFunc(like.keys, lacks) {
		return nil
	}
	if !t.JSON && bytes.IndexByte(content, '\\') >= 0 {
		return nil // Only opening the file tells whether its backslashes are escapes.
	}
	table, source := *t, *t.Source
	table.Source, source.Name, source.File = &source, name, bytes.NewReader(content)
	return &table
}

func (t *Table) describe(like *likeness) {
	// Quotes that mean nothing, unnamed columns and a missing header are all found from the rows.
	if t.Sheet != nil || t.Options.Compression != "" || t.Options.QuotedNulls != nil || t.ownSpelling ||
		!t.JSON && (t.headerless || t.Fields < 2 || t.Fields != len(t.Names)) {
		return
	}
	stream, err := openStream(t.Input, nil)
	if err != nil || stream.encoding != "" {
		return
	}
	start := append([]byte(stream.mark), make([]byte, max(t.Start, 1))...)
	if _, err := io.ReadFull(stream, start[len(stream.mark):]); err != nil {
		return
	}
	if t.JSON {
		for _, name := range t.Names {
			like.keys = append(like.keys, strconv.AppendQuote(nil, name))
		}
	} else if !bytes.HasSuffix(start, []byte{'\n'}) {
		return
	}
	if !t.JSON || start[len(start)-1]|0x20 == '{' {
		like.start = start
	}
}

// weigh records what the sample showed of each column, and whether the readings
// hold for this file alone.
func (t *Table) weigh(profiles []profile, verdicts []verdict, commaIsUsual bool) {
	t.layout.Evidence, t.ownSpelling = make([]formats.Evidence, len(verdicts)), false
	for i, v := range verdicts {
		c, e := t.columns[i], &t.layout.Evidence[i]
		e.Inferred, e.Empty, e.Ambiguous = !c.declared, profiles[i].total == 0 && profiles[i].want.Kind() == 0, v.ambiguous
		if e.Currency = profiles[i].currency; e.Currency != "" && t.Siblings.Currencies == nil {
			t.currencies.Agree(c.name, e.Currency)
		}
		if !t.JSON && t.Sheet == nil {
			e.Numbers = v.numerals.sampled
		}
		// An option for all columns at once proves nothing of this one.
		if v.numerals.mark != 0 && (t.Options.DecimalMark[c.name] != "" || t.Options.DecimalMark["*"] == "") {
			e.DecimalMark = string(v.numerals.mark)
		}
		if v.calendar.layout != nil {
			e.DateFormat = v.calendar.layout.format
		}
		kind := c.typ.Kind()
		takesMark := kind == connector.KindFloat64 || kind == connector.KindDecimal || kind == connector.KindInt64 && c.declared
		if e.DateFormat != t.Options.DateFormat.For(c.name) && e.DateFormat != "" ||
			takesMark && t.Options.DecimalMark.For(c.name) == "" && (commaIsUsual || e.DecimalMark == ",") {
			t.ownSpelling = true
		}
	}
}

// dropOptional forgets the declared columns that the file may lack, and does.
func (s *Source) dropOptional() {
	if len(s.Siblings.Optional) == 0 {
		return
	}
	fields, err := s.match()
	if err != nil {
		return // Missing reports it.
	}
	var kept connector.Columns
	for i, c := range s.Options.Columns {
		if fields[i] >= 0 || !slices.Contains(s.Siblings.Optional, c.Name) {
			kept = append(kept, c)
		}
	}
	s.Options.Columns = kept
}
