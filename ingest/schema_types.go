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

// A finding is what the files show of a column whose type is open.
type typeEvidence struct {
	fromSchema arrow.DataType // by the files that have types, or declared
	fromText   arrow.DataType // from text
	nested     arrow.DataType // from all, with structs and maps
	ambiguous  bool           // some file allows two readings of it
	note       string         // why it may be text

	textTypes  []connector.Type // the distinct ones
	isComplete bool             // some file that has values in it is known to end in a whole line
}

// infer types the open columns of a shape, and learns the date formats and decimal
// marks of all. It is unsure if one is text only because it allows two readings,
// or if values that contradict a type would be rejected in place of failing.
//
// mixed has the columns that are float64 in some files and integers or decimals in others,
// each with the type that it gets if no decimal holds them all. See [table.fitMixedNumbers].
func (in *schemaInferrer) inferTypes(learned *learnedSchema, samples []*fileSample) (uncertain bool, mixed map[string]connector.Type) {
	places, findings := map[string]int{}, map[int]*typeEvidence{}
	for i, c := range learned.Columns {
		places[strings.ToLower(c.Name)] = i
	}
	loaded := maps.Clone(learned.Numbers)
	for _, l := range samples {
		for _, c := range l.columns {
			i, known := places[strings.ToLower(c.Name)]
			if !known {
				continue
			}
			if learned.Columns[i].Untyped && (!c.Untyped || in.blankColumns[learned.Columns[i].Name]) {
				findings[i] = cmp.Or(findings[i], new(typeEvidence))
				findings[i].add(l, c)
				learned.causes[learned.Columns[i].Name] = cmp.Or(learned.causes[learned.Columns[i].Name], l.file)
			}
			c.Source = learned.Columns[i].Source // The shape knows a column by one of its names in the files.
			c.DecimalMark = learned.learnNumbers(l.separator, c, loaded)
			learned.learnFormats(l.separator, c.Source, c.Evidence)
		}
	}
	learned.dropResolvedHints()
	learned.addNewFields(samples)
	in.typeNotes, mixed = nil, map[string]connector.Type{}
	for i := range learned.Columns {
		if c, f := &learned.Columns[i], findings[i]; f != nil {
			c.Type, c.Untyped, c.Provisional = f.inferredType(), false, f.fromSchema == nil && !f.isComplete
			if f.hasMixedNumbers() && !slices.Contains(in.cfg.Key, c.Name) {
				uncertain = uncertain || c.Type != connector.Float64
				mixed[c.Name], c.Type = c.Type, connector.Float64
			}
			if c.Type == connector.String && f.note != "" {
				in.typeNotes = append(in.typeNotes, f.note)
			}
			if f.fromSchema == nil && plans.HasFraction(c.Type) && slices.Contains(in.cfg.Key, c.Name) {
				c.Type = connector.String
				in.typeNotes = append(in.typeNotes, fmt.Sprintf("column %q is read as text: it is part of the key, and as numbers 1.10 and 1.1 would be the same key", c.Source))
			}
			if nested := nestedType(f.nested); in.table.keepsStructs && c.Type.HoldsJSON() && nested.IsNested() {
				c.Type = nested
			}
			uncertain = uncertain || f.fromSchema == nil && (f.ambiguous && f.fromText == nil || in.cfg.MaxRejects > 0)
		}
	}
	return uncertain || in.cfg.MaxRejects > 0 && learned.hasNested(), mixed // A key that the sample lacks must not cost a row.
}

func (f *typeEvidence) add(l *fileSample, c sourceColumn) {
	subject := fmt.Sprintf("column %q is read as text", c.Source)
	if i := slices.IndexFunc(l.notes, func(note string) bool { return strings.HasPrefix(note, subject) }); i >= 0 && f.note == "" {
		f.note = l.file.Path + ", " + l.notes[i]
	}
	if !c.Untyped {
		f.nested, f.isComplete = mergeNested(f.nested, c), f.isComplete || !l.end.mayBeCut
	}
	switch dt := c.Type.Arrow(); {
	case c.Untyped:
	case c.Ambiguous:
		f.ambiguous = true
	case c.Inferred:
		if f.fromText != nil && column.WiderValues(f.fromText, dt) == nil && f.note == "" {
			f.note = fmt.Sprintf("%s, %s: its values there are unlike those in earlier files", l.file.Path, subject)
		}
		f.fromText = column.WiderGuess(cmp.Or(f.fromText, dt), dt)
		if !slices.Contains(f.textTypes, c.Type) {
			f.textTypes = append(f.textTypes, c.Type)
		}
	default: // A file whose type is unrelated to the first one's fails.
		f.fromSchema = cmp.Or(column.Wider(cmp.Or(f.fromSchema, dt), dt), f.fromSchema)
	}
}

// hasMixedNumbers reports whether the column has only numbers, which are float64 in some files and not in others.
func (f *typeEvidence) hasMixedNumbers() bool {
	onlyNumbers := !slices.ContainsFunc(f.textTypes, func(t connector.Type) bool { return !isNumber(t) })
	return f.fromSchema == nil && onlyNumbers && len(f.textTypes) > 1 && slices.Contains(f.textTypes, connector.Float64)
}

// conclude lets a type that files carry win over a guess, unless that only adds to it.
func (f *typeEvidence) inferredType() connector.Type {
	dt := cmp.Or[arrow.DataType](f.fromSchema, f.fromText, arrow.BinaryTypes.String)
	if f.fromSchema != nil && f.fromText != nil && !arrow.IsDecimal(dt.ID()) {
		dt = cmp.Or(column.WiderValues(f.fromSchema, f.fromText), dt)
	}
	t, _ := connector.TypeOf(dt) // It is made of such types.
	return t
}
