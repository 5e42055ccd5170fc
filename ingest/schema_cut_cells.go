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

// A run may catch a file in the middle of its last cell, so that a column of dates ends in "2024-03-".
// If that cell counted for inference, the column would be text for good. So a cell that looks like the
// beginning of the column's other values does not count. Its row then fails to parse, just as it would
// in any later run.

// A fileEnd describes the last lines of a file of separated text.
type fileEnd struct {
	mayBeCut         bool     // it is not known to end in a line break
	lastLine         int64    // the offset of a last line that has no line break
	unterminatedCell string   // the last cell of that line
	lastCells        []string // the last cell of each of a few whole lines
}

// endSize is how many bytes at the end of a file are looked at.
const endSize = 4 << 10

// endOf reads the last lines of a file. It returns the zero fileEnd unless the file is separated text with no footer.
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
	end := fileEnd{
		mayBeCut:         split < len(text),
		lastLine:         start + int64(split),
		unterminatedCell: lastCell(string(text[split:])),
	}
	lines := strings.FieldsFunc(string(text[:split]), func(r rune) bool { return strings.ContainsRune(lineBreaks, r) })
	for _, line := range lines[min(1, len(lines)):] { // The first is the header, or only part of a line.
		end.lastCells = append(end.lastCells, lastCell(line))
	}
	return end
}

// lastColumn returns the column of the file's last field, or nil if the load leaves that field out.
func (s *fileSample) lastColumn() *sourceColumn {
	if n := len(s.columns); n > 0 && s.columns[n-1].Source == s.fields[len(s.fields)-1] {
		return &s.columns[n-1]
	}
	return nil
}

// disregardCutCells finds the samples whose last cell seems to be cut short, and infers that cell's column
// again without the file's last line. That matters only for columns that have no type yet.
func (in *schemaInferrer) disregardCutCells(ctx context.Context, learned learnedSchema, samples []*fileSample, fullScan bool) error {
	patterns := map[string]map[string]bool{} // the digit patterns of the whole cells, by column
	for _, sample := range samples {
		if c := sample.lastColumn(); c != nil && learned.column(c.Name).Untyped {
			name := learned.column(c.Name).Name
			if patterns[name] == nil {
				patterns[name] = map[string]bool{}
			}
			for _, cell := range sample.end.lastCells {
				patterns[name][digitPattern(cell)] = true
			}
		}
	}
	o := in.samplingOpener(learned, fullScan)
	for _, sample := range samples {
		c := sample.lastColumn()
		if c == nil || !c.Inferred {
			continue
		}
		wholePatterns := patterns[learned.column(c.Name).Name]
		if !seemsCut(sample.end.unterminatedCell, c.Type, wholePatterns) {
			continue
		}
		if without := o.withoutLastLine(ctx, sample); without != nil {
			*c = *without
		}
	}
	return context.Cause(ctx)
}

// withoutLastLine returns the last column of a sample as it is inferred without the file's last line. It
// returns nil if the file cannot be opened that way.
func (o *fileOpener) withoutLastLine(ctx context.Context, sample *fileSample) *sourceColumn {
	content, err := o.source.openObject(ctx, sample.file.Path, sample.file.version)
	if err != nil {
		return nil
	}
	defer content.Close()
	table, err := o.open(ctx, sample.file, io.NewSectionReader(content, 0, sample.end.lastLine))
	if err != nil {
		return nil
	}
	columns, err := o.columnsOf(sample.file, table.Layout())
	if err != nil {
		return nil
	}
	return (&fileSample{columns: columns}).column(sample.lastColumn().Name)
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
	// A cut cell does harm if it makes the column text, or if it is only digits, as the start of a date is.
	mayCauseWrongType := onlyDigits || inferred == connector.String
	if cell == "" || !mayCauseWrongType {
		return false
	}
	for whole := range wholePatterns {
		isPrefix := len(whole) > len(pattern) && strings.HasPrefix(whole, pattern)
		// Digits among longer numbers are a whole value as well, and may be a code such as 007.
		if isPrefix && (!onlyDigits || dateOrTimePattern.MatchString(whole)) {
			return true
		}
	}
	return false
}
