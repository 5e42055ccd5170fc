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
type finding struct {
	carried   arrow.DataType // by the files that have types, or declared
	guessed   arrow.DataType // from text
	nested    arrow.DataType // from all, with structs and maps
	ambiguous bool           // some file allows two readings of it
	note      string         // why it may be text

	guesses    []connector.Type // the distinct ones
	isComplete bool             // some file that has values in it is known to end in a whole line
}

// infer types the open columns of a shape, and learns the date formats and decimal
// marks of all. It is unsure if one is text only because it allows two readings,
// or if values that contradict a type would be rejected in place of failing.
//
// mixed has the columns that are float64 in some files and integers or decimals in others,
// each with the type that it gets if no decimal holds them all. See [table.fitMixedNumbers].
func (t *table) infer(sh *shape, looks []*look) (unsure bool, mixed map[string]connector.Type) {
	places, findings := map[string]int{}, map[int]*finding{}
	for i, c := range sh.Columns {
		places[strings.ToLower(c.Name)] = i
	}
	loaded := maps.Clone(sh.Numbers)
	for _, l := range looks {
		for _, c := range l.columns {
			i, known := places[strings.ToLower(c.Name)]
			if !known {
				continue
			}
			if sh.Columns[i].Open && (!c.Open || t.blank[sh.Columns[i].Name]) {
				findings[i] = cmp.Or(findings[i], new(finding))
				findings[i].weigh(l, c)
				sh.causes[sh.Columns[i].Name] = cmp.Or(sh.causes[sh.Columns[i].Name], l.file)
			}
			c.Source = sh.Columns[i].Source // The shape knows a column by one of its names in the files.
			c.DecimalMark = sh.learnNumbers(l.separator, c, loaded)
			sh.learn(l.separator, c.Source, c.Evidence)
		}
	}
	sh.dropSettledHints()
	sh.addNewFields(looks)
	t.typing, mixed = nil, map[string]connector.Type{}
	for i := range sh.Columns {
		if c, f := &sh.Columns[i], findings[i]; f != nil {
			c.Type, c.Open, c.Provisional = f.conclude(), false, f.carried == nil && !f.isComplete
			if f.hasMixedNumbers() && !slices.Contains(t.Key, c.Name) {
				unsure = unsure || c.Type != connector.Float64
				mixed[c.Name], c.Type = c.Type, connector.Float64
			}
			if c.Type == connector.String && f.note != "" {
				t.typing = append(t.typing, f.note)
			}
			if f.carried == nil && plans.HasFraction(c.Type) && slices.Contains(t.Key, c.Name) {
				c.Type = connector.String
				t.typing = append(t.typing, fmt.Sprintf("column %q is read as text: it is part of the key, and as numbers 1.10 and 1.1 would be the same key", c.Source))
			}
			if nested := nestedType(f.nested); t.keepsStructs && c.Type.HoldsJSON() && nested.IsNested() {
				c.Type = nested
			}
			unsure = unsure || f.carried == nil && (f.ambiguous && f.guessed == nil || t.MaxRejects > 0)
		}
	}
	return unsure || t.MaxRejects > 0 && sh.hasNested(), mixed // A key that the sample lacks must not cost a row.
}

func (f *finding) weigh(l *look, c seen) {
	subject := fmt.Sprintf("column %q is read as text", c.Source)
	if i := slices.IndexFunc(l.notes, func(note string) bool { return strings.HasPrefix(note, subject) }); i >= 0 && f.note == "" {
		f.note = l.file.Path + ", " + l.notes[i]
	}
	if !c.Open {
		f.nested, f.isComplete = mergeNested(f.nested, c), f.isComplete || !l.end.mayBeCut
	}
	switch dt := c.Type.Arrow(); {
	case c.Open:
	case c.Ambiguous:
		f.ambiguous = true
	case c.Inferred:
		if f.guessed != nil && column.WiderValues(f.guessed, dt) == nil && f.note == "" {
			f.note = fmt.Sprintf("%s, %s: its values there are unlike those in earlier files", l.file.Path, subject)
		}
		f.guessed = column.WiderGuess(cmp.Or(f.guessed, dt), dt)
		if !slices.Contains(f.guesses, c.Type) {
			f.guesses = append(f.guesses, c.Type)
		}
	default: // A file whose type is unrelated to the first one's fails.
		f.carried = cmp.Or(column.Wider(cmp.Or(f.carried, dt), dt), f.carried)
	}
}

// hasMixedNumbers reports whether the column has only numbers, which are float64 in some files and not in others.
func (f *finding) hasMixedNumbers() bool {
	onlyNumbers := !slices.ContainsFunc(f.guesses, func(t connector.Type) bool { return !isNumber(t) })
	return f.carried == nil && onlyNumbers && len(f.guesses) > 1 && slices.Contains(f.guesses, connector.Float64)
}

// conclude lets a type that files carry win over a guess, unless that only adds to it.
func (f *finding) conclude() connector.Type {
	dt := cmp.Or[arrow.DataType](f.carried, f.guessed, arrow.BinaryTypes.String)
	if f.carried != nil && f.guessed != nil && !arrow.IsDecimal(dt.ID()) {
		dt = cmp.Or(column.WiderValues(f.carried, f.guessed), dt)
	}
	t, _ := connector.TypeOf(dt) // It is made of such types.
	return t
}
