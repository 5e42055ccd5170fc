package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
)

// typeEvidence is what the samples show of a column that has no type yet.
type typeEvidence struct {
	fromSchema arrow.DataType // the type that the load declares, or that files such as Parquet carry
	fromText   arrow.DataType // the type that was inferred from files of text
	nested     arrow.DataType // the type from all the files, with structs and maps
	ambiguous  bool           // some file allows two readings of the values
	note       string         // why the column is text, if it turns out to be

	textTypes  []connector.Type // the distinct types that were inferred from files of text
	isComplete bool             // some file that has values in the column is known to end in a whole line
}

// inferTypes gives types to the untyped columns of a schema, and learns the date formats and decimal marks
// of all columns. It sets uncertain, which asks for a full scan, if a column is text only because its values
// allow two readings. It also sets uncertain if the load tolerates bad rows, since values that contradict
// a sampled type would then be rejected silently.
//
// mixed has the columns that are float64 in some files and integers or decimals in others, each with the
// type that it gets if no decimal holds all its numbers. See [schemaInferrer.fitMixedNumbers].
func (in *schemaInferrer) inferTypes(learned *learnedSchema, samples []*fileSample) (uncertain bool, mixed map[string]connector.Type) {
	evidence := in.collectEvidence(learned, samples)
	learned.dropResolvedHints()
	learned.addNewFields(samples)
	in.typeNotes, mixed = nil, map[string]connector.Type{}
	toleratesBadRows := in.cfg.MaxRejects > 0
	for i, e := range evidence {
		if e == nil {
			continue
		}
		c := &learned.Columns[i]
		isGuess, isKey := e.fromSchema == nil, slices.Contains(in.cfg.Key, c.Name)
		c.Type, c.Untyped = e.inferredType(), false
		c.Provisional = isGuess && !e.isComplete
		if e.hasMixedNumbers() && !isKey {
			uncertain = uncertain || c.Type != connector.Float64
			mixed[c.Name] = c.Type
			c.Type = connector.Float64
		}
		if c.Type == connector.String && e.note != "" {
			in.typeNotes = append(in.typeNotes, e.note)
		}
		if isGuess && isKey && plans.HasFraction(c.Type) {
			c.Type = connector.String
			in.typeNotes = append(in.typeNotes, fmt.Sprintf("column %q is read as text: it is part of the key, and as numbers 1.10 and 1.1 would be the same key", c.Source))
		}
		if nested := nestedType(e.nested); in.table.keepsStructs && c.Type.HoldsJSON() && nested.IsNested() {
			c.Type = nested
		}
		onlyAmbiguous := e.ambiguous && e.fromText == nil
		if isGuess && (onlyAmbiguous || toleratesBadRows) {
			uncertain = true
		}
	}
	if toleratesBadRows && learned.hasNested() { // A row must not be rejected for a nested key that the sample lacks.
		uncertain = true
	}
	return uncertain, mixed
}

// collectEvidence returns the evidence for each column of a schema, or nil for a column that already has a
// type or still has no values. It also records the formats that the samples prove.
func (in *schemaInferrer) collectEvidence(learned *learnedSchema, samples []*fileSample) []*typeEvidence {
	indexes := map[string]int{} // by name in lower case
	for i, c := range learned.Columns {
		indexes[strings.ToLower(c.Name)] = i
	}
	evidence := make([]*typeEvidence, len(learned.Columns))
	loaded := maps.Clone(learned.Numbers)
	for _, sample := range samples {
		for _, c := range sample.columns {
			i, known := indexes[strings.ToLower(c.Name)]
			if !known {
				continue
			}
			kept := &learned.Columns[i]
			if kept.Untyped && (!c.Untyped || in.blankColumns[kept.Name]) {
				if evidence[i] == nil {
					evidence[i] = new(typeEvidence)
				}
				evidence[i].add(sample, c)
				learned.causes[kept.Name] = cmp.Or(learned.causes[kept.Name], sample.file)
			}
			c.Source = kept.Source // The schema knows a column by just one of its names in the files.
			c.DecimalMark = learned.learnNumbers(sample.separator, c, loaded)
			learned.learnFormats(sample.separator, c.Source, c.Evidence)
		}
	}
	return evidence
}

// add takes in one sample's column.
func (e *typeEvidence) add(sample *fileSample, c sourceColumn) {
	subject := fmt.Sprintf("column %q is read as text", c.Source)
	if i := slices.IndexFunc(sample.notes, func(note string) bool { return strings.HasPrefix(note, subject) }); i >= 0 && e.note == "" {
		e.note = sample.file.Path + ", " + sample.notes[i]
	}
	if !c.Untyped {
		e.nested = mergeNested(e.nested, c)
		e.isComplete = e.isComplete || !sample.end.mayBeCut
	}
	switch dt := c.Type.Arrow(); {
	case c.Untyped:
	case c.Ambiguous:
		e.ambiguous = true
	case c.Inferred:
		if e.fromText != nil && column.WiderValues(e.fromText, dt) == nil && e.note == "" {
			e.note = fmt.Sprintf("%s, %s: its values there are unlike those in earlier files", sample.file.Path, subject)
		}
		e.fromText = column.WiderInferred(cmp.Or(e.fromText, dt), dt)
		if !slices.Contains(e.textTypes, c.Type) {
			e.textTypes = append(e.textTypes, c.Type)
		}
	default: // If this type is unrelated to that of the first file, this file fails when it is read.
		e.fromSchema = cmp.Or(column.Wider(cmp.Or(e.fromSchema, dt), dt), e.fromSchema)
	}
}

// hasMixedNumbers reports whether the column has only numbers, which are float64 in some files and not in others.
func (e *typeEvidence) hasMixedNumbers() bool {
	onlyNumbers := !slices.ContainsFunc(e.textTypes, func(t connector.Type) bool { return !isNumber(t) })
	return e.fromSchema == nil && onlyNumbers && len(e.textTypes) > 1 && slices.Contains(e.textTypes, connector.Float64)
}

// inferredType returns the type of the column. A type from a file's schema wins over a type inferred from
// text, unless the inferred type is only a wider form of the schema's type.
func (e *typeEvidence) inferredType() connector.Type {
	dt := cmp.Or[arrow.DataType](e.fromSchema, e.fromText, arrow.BinaryTypes.String)
	if e.fromSchema != nil && e.fromText != nil && !arrow.IsDecimal(dt.ID()) {
		dt = cmp.Or(column.WiderValues(e.fromSchema, e.fromText), dt)
	}
	t, _ := connector.TypeOf(dt) // It is made of types that Berth has.
	return t
}
