package ingest

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A run may catch a file in the middle of its last cell. If 2024-03- below whole dates counted
// for inference, the column would be text for good. So a cell that looks like the beginning of
// the column's other values does not count. Its row then does not parse, as in any later load.

// A fileEnd describes the last lines of a file of separated text.
type fileEnd struct {
	mayBeCut  bool     // it is not known to end in a line break
	lastLine  int64    // the offset of a last line that has no line break
	openCell  string   // the last cell of that line
	lastCells []string // the last cell of each of a few whole lines
}

// endSize is how many bytes at the end of a file are looked at.
const endSize = 4 << 10

func (o *fileOpener) endOf(f *file, content formats.File, separator string) fileEnd {
	framing := o.cfg.framingOf(f.Path)
	if !framing.text || framing.json || separator == "" || framing.footerLines > 0 {
		return fileEnd{}
	} else if framing.compression != "" {
		return fileEnd{mayBeCut: true}
	}
	start := max(0, f.Size-endSize)
	text, err := io.ReadAll(io.NewSectionReader(content, start, f.Size-start))
	if err != nil || slices.Contains(text, 0) { // UTF-16 has zero bytes.
		return fileEnd{mayBeCut: true}
	}
	lastCell := func(line string) string {
		cells := strings.Split(line, separator)
		return strings.TrimSpace(cells[len(cells)-1])
	}
	split := strings.LastIndexAny(string(text), lineBreaks) + 1
	end := fileEnd{mayBeCut: split < len(text), lastLine: start + int64(split), openCell: lastCell(string(text[split:]))}
	lines := strings.FieldsFunc(string(text[:split]), func(r rune) bool { return strings.ContainsRune(lineBreaks, r) })
	for _, line := range lines[min(1, len(lines)):] { // The first is the header, or only part of a line.
		end.lastCells = append(end.lastCells, lastCell(line))
	}
	return end
}

// lastColumn returns the column of the file's last field, or nil if that is left out.
func (l *fileSample) lastColumn() *sourceColumn {
	if n := len(l.columns); n > 0 && l.columns[n-1].Source == l.fields[len(l.fields)-1] {
		return &l.columns[n-1]
	}
	return nil
}

// disregardCutCells gives each look whose last cell seems to be cut short what its file shows
// of that column without its last line. That matters only for columns that have no type yet.
func (in *schemaInferrer) disregardCutCells(ctx context.Context, learned learnedSchema, samples []*fileSample, fullScan bool) error {
	patterns := map[string]map[string]bool{} // of the whole cells, by column
	for _, l := range samples {
		if c := l.lastColumn(); c != nil && learned.column(c.Name).Untyped {
			name := learned.column(c.Name).Name
			if patterns[name] == nil {
				patterns[name] = map[string]bool{}
			}
			for _, cell := range l.end.lastCells {
				patterns[name][digitPattern(cell)] = true
			}
		}
	}
	o := in.samplingOpener(learned, fullScan)
	for _, l := range samples {
		c := l.lastColumn()
		if c == nil || !c.Inferred || !seemsCut(l.end.openCell, c.Type, patterns[learned.column(c.Name).Name]) {
			continue
		}
		if without := o.withoutLastLine(ctx, l); without != nil {
			*c = *without
		}
	}
	return context.Cause(ctx)
}

// withoutLastLine returns the last column of a look as the file has it without its last line,
// or nil if the file cannot be opened so.
func (o *fileOpener) withoutLastLine(ctx context.Context, l *fileSample) *sourceColumn {
	content, err := o.source.openObject(ctx, l.file.Path, l.file.version)
	if err != nil {
		return nil
	}
	defer content.Close()
	table, err := o.open(ctx, l.file, io.NewSectionReader(content, 0, l.end.lastLine))
	if err != nil {
		return nil
	}
	columns, err := o.columnsOf(l.file, table.Layout())
	if err != nil {
		return nil
	}
	return (&fileSample{columns: columns}).column(l.lastColumn().Name)
}

var (
	digit = regexp.MustCompile(`\d`)

	// dateOrTimePattern matches the start of the digitPattern of a date or a time.
	dateOrTimePattern = regexp.MustCompile(`^0+([-/:]|\.0+\.)`)
)

// digitPattern returns a cell with 0 in place of each digit.
func digitPattern(cell string) string { return digit.ReplaceAllLiteralString(cell, "0") }

// seemsCut reports whether a file's last cell is written like the beginning of a whole cell,
// and may be the reason for a wrong type. inferred is the column's type with that cell.
func seemsCut(cell string, inferred connector.Type, wholePatterns map[string]bool) bool {
	pattern := digitPattern(cell)
	onlyDigits := strings.Trim(pattern, "0") == ""
	if cell == "" || !onlyDigits && inferred != connector.String {
		return false
	}
	for whole := range wholePatterns {
		// Digits among longer numbers are a whole value as well, and may be a code such as 007.
		if len(whole) > len(pattern) && strings.HasPrefix(whole, pattern) && (!onlyDigits || dateOrTimePattern.MatchString(whole)) {
			return true
		}
	}
	return false
}
