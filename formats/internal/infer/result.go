package infer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/numfmt"
)

// A Result is the format that a profile chose for its column.
type Result struct {
	decode.Format

	// Issue is usually empty. For an inferred column, it says why the column is read as text
	// although it looks like something else. For a column whose type is given, it says why the
	// column cannot be read. It completes a sentence whose subject is Example.
	Issue   string
	Example Example
	Problem connector.ParseProblem // classifies Issue

	HasGroups  bool // the numbers have a comma, or spaces between their thousands
	HasOutlier bool // the column is text only because of a few cells, such as Example
	Ambiguous  bool // the column is text because its values allow two interpretations
}

// Note returns the note that reports the Issue of an inferred column.
func (r Result) Note(name string) string {
	where := ""
	if r.Example.Line > 0 {
		where = fmt.Sprintf(" on line %d", r.Example.Line)
	}
	return fmt.Sprintf("column %q is read as text: %.40q%s %s", name, r.Example.Cell, where, r.Issue)
}

func resultOfType(t connector.Type) Result { return Result{Format: decode.Format{Type: t}} }

// markHints is what is known about a column's decimal mark from outside its cells.
type markHints struct {
	given         byte // from the option decimal_mark, or 0
	commaIsLikely bool
}

// Result chooses the format of the column from the cells so far. commaIsLikely says that the
// rest of the file suggests decimal commas, so that 1.234 may mean more than a thousand.
func (p *Profile) Result(commaIsLikely bool) Result {
	return p.result(markHints{given: p.options.DecimalMark, commaIsLikely: commaIsLikely})
}

func (p *Profile) result(hints markHints) Result {
	if given := p.options.Type; given.Kind() != 0 {
		return p.resolveFormat(given, hints)
	}
	majority := p.mostCommonClass(classText)
	switch {
	case p.total == 0:
		return resultOfType(connector.String)
	case p.count[classArray] == p.total:
		return p.arrayResult(hints)
	case p.count[classArray]+p.count[classObject] > 0:
		return resultOfType(connector.JSON)
	case p.count[majority] < p.total:
		return p.mixedResult()
	}
	return p.uniformResult(majority, hints)
}

// mostCommonClass returns the class with the most cells, among the classes from first on.
func (p *Profile) mostCommonClass(first class) class {
	counts := p.count[first:]
	return first + class(slices.Index(counts, slices.Max(counts)))
}

// uniformResult is the result for a column whose cells all have the same scalar class.
func (p *Profile) uniformResult(only class, hints markHints) Result {
	asText := resultOfType(connector.String)
	asText.Example = p.first[only]

	var typ connector.Type
	switch only {
	case classBool:
		typ = connector.Bool
	case classTime:
		typ = connector.Time
	case classDate:
		typ, asText.Issue = p.dates.inferType()
	case classNumber:
		if p.numbersMayBeWords() {
			return asText
		}
		typ, asText.Issue = p.numbers.inferType(hints.given)
		if p.numbers.codeExample != "" {
			asText.Example = Example{Cell: p.numbers.codeExample}
		}
	default:
		if IsAmount([]byte(asText.Example.Cell)) {
			asText.Issue = numfmt.AmountAdvice
		} else if isQuantity(asText.Example.Cell) {
			asText.Issue = "is a number with a unit or a sign beside it"
		}
	}
	if typ.Kind() == 0 {
		return asText
	}

	r := p.resolveFormat(typ, hints)
	if r.Issue != "" {
		r.Format, r.Ambiguous = asText.Format, true
	}
	return r
}

// arrayResult is the result for a column of JSON arrays. The column stays json if the arrays
// are all empty, or if no one type holds their elements.
func (p *Profile) arrayResult(hints markHints) Result {
	r := p.elements.result(hints)
	if p.elements.total == 0 || r.Type == connector.String && p.elements.hasUnquoted {
		return resultOfType(connector.JSON)
	}
	r.Type, r.Issue = connector.Array(r.Type), ""
	return r
}

// mixedResult is the result for a column with scalars of several classes, which is read as text.
// If at least a third of the cells have one other class, the result points at a cell that does not.
func (p *Profile) mixedResult() Result {
	r := resultOfType(connector.String)
	usual := p.mostCommonClass(classNumber)
	if IsAmount([]byte(p.first[classText].Cell)) && (usual == classNumber || p.count[usual] == 0) {
		r.Example, r.Issue = p.first[classText], numfmt.AmountAdvice
		return r
	}
	if 3*p.count[usual] < p.total || usual == classNumber && p.numbersMayBeWords() {
		return r
	}

	nouns := [...]string{classNumber: "numbers", classDate: "dates", classTime: "times", classBool: "booleans"}
	for outlier := range classArray {
		if outlier == usual || p.count[outlier] == 0 {
			continue
		}
		r.Example, r.HasOutlier = p.first[outlier], true
		r.Issue = "stands among " + nouns[usual] + "; if it means NULL, set null_values"
		if usual == classNumber && isQuantity(r.Example.Cell) {
			r.Issue = "stands among numbers, and has a unit or a sign beside it"
		}
		break
	}
	return r
}

// numbersMayBeWords reports whether every cell that was counted as a number could also be a
// word, such as the name Nan or a "NaN" in quotes.
func (p *Profile) numbersMayBeWords() bool {
	return !p.numbers.hasFinite && (p.numbers.hasOddNonFinite || !p.hasUnquoted)
}

// inferType returns the type that holds all the numbers, or says why they are better read as text.
func (s *numberStats) inferType(givenMark byte) (typ connector.Type, issue string) {
	mark := cmp.Or(givenMark, s.provenMark())
	numbers := s.point
	if mark == ',' {
		numbers = s.comma
	}
	switch {
	case s.codeExample != "":
		return typ, "may be a code, which would not read the same as a number"
	case s.hasSpacedGroups && mark == 0, !s.hasNonIPv4 && givenMark == 0:
		return typ, "is in a column of digits in groups, like phone numbers or IP addresses; if they are numbers, declare the type"
	case numbers.ruledOut:
		return typ, "is among numbers with different decimal marks; a column can have only one (see the option decimal_mark)"
	}
	if typ = numbers.narrowestType(); typ.Kind() == 0 {
		return typ, "is among numbers that no single type holds exactly"
	}
	return typ, ""
}

// resolveFormat finds how the values of a column of a known type are written.
func (p *Profile) resolveFormat(typ connector.Type, hints markHints) Result {
	r := resultOfType(typ)
	switch {
	case typ.Kind() == connector.KindArray:
		r = cmp.Or(p.elements, new(Profile)).resolveFormat(typ.Elem(), markHints{})
		r.Type = connector.Array(r.Type)
	case r.IsNumeric():
		p.numbers.resolveMark(&r, hints)
	case r.IsTemporal():
		if typ.Kind() != connector.KindDate && typ.Scale() == 0 {
			r.Type = typ.WithDigits(p.dates.secondDigits())
		}
		var ambiguity string
		if r.Dates.Layout, ambiguity = p.dates.layout(); ambiguity != "" {
			r.Issue, r.Problem = ambiguity+"; set date_format", connector.AmbiguousDate
			r.Example = Example{Cell: p.dates.nonISOExample, Line: p.first[classDate].Line}
		}
	}
	return r
}

// resolveMark sets the decimal mark of r, or an Issue if the mark is ambiguous.
func (s *numberStats) resolveMark(r *Result, hints markHints) {
	r.Numbers.DecimalMark = cmp.Or(hints.given, s.provenMark())
	r.HasGroups = s.hasComma || s.hasSpacedGroups
	pointMaySeparateThousands := s.markedExample != "" && (hints.commaIsLikely || s.Ambiguous())
	switch {
	case r.Numbers.DecimalMark != 0, s.point.ruledOut:
	case s.hasComma, pointMaySeparateThousands:
		r.Example = Example{Cell: s.markedExample}
		r.Issue = "could have a decimal mark or a thousands mark; set decimal_mark"
	case s.hasSpacedGroups:
		r.Numbers.DecimalMark = '.'
	default:
		r.Numbers.Sampled = s.NumberHints // The point is assumed, and the read keeps checking it.
	}
}
