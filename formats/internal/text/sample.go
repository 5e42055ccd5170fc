package text

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/split"
)

// errWrongGuess is returned by [Open] if [Source.NamesAreGuessed] is set and the guess was wrong.
var errWrongGuess = errors.New("the sample has keys that the first row lacks")

// A sample is the result of profiling the columns of a source.
type sample struct {
	src     *Source
	columns []tableColumn // shared with the tableBuilder, which later sets their formats
	rows    *split.Body   // selects the rows that were sampled

	coversFile    bool
	commaIsLikely bool // in this file, 1.234 may well mean more than a thousand

	// These have an entry for each column.
	profiles []*infer.Profile
	places   []infer.DecimalPlaces
	results  []infer.Result
}

// profileColumns reads the sample that rows selects, and chooses a format for each column.
// If checkKeys is true, it fails on any JSON key that is not a column.
func profileColumns(ctx context.Context, src *Source, columns []tableColumn, rows *split.Body, checkKeys bool) (*sample, error) {
	s := &sample{src: src, columns: columns, rows: rows, places: make([]infer.DecimalPlaces, len(columns))}
	s.profiles = make([]*infer.Profile, len(columns))
	var err error
	for i, c := range columns {
		if s.profiles[i], err = newProfile(src, c); err != nil {
			return nil, err
		}
	}

	s.coversFile, err = rows.Sample(ctx, func(b *raw.Block) error {
		if checkKeys && len(b.UnknownKeys) > 0 {
			return errWrongGuess
		}
		// Only the whole sample can confirm the keys, so checking them rules out stopping early.
		if complete := s.addBlock(b); complete && !checkKeys {
			return split.ErrStop
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	s.commaIsLikely = suggestsDecimalCommas(src, s.profiles)
	s.results = make([]infer.Result, len(columns))
	for i, profile := range s.profiles {
		s.results[i] = profile.Result(s.commaIsLikely)
	}
	return s, nil
}

func newProfile(s *Source, c tableColumn) (*infer.Profile, error) {
	given, err := decode.FormatFromOptions(s.Options, c.name, s.JSON)
	if err != nil {
		return nil, err
	}
	if s.Sheet != nil && !c.declared {
		given = decode.Format{} // None of the column's text will be parsed.
	}
	hadIntegers := !c.declared && c.Type == connector.Int64 // in earlier files
	return infer.NewProfile(infer.Options{
		Type: c.Type, DecimalMark: given.Numbers.DecimalMark, DateLayout: given.Dates.Layout,
		Hints: formats.NumberHints{Integers: hadIntegers}, MaxDepth: s.Limits.Depth,
		Amounts:    c.IsNumeric() && !c.isStrict(s.Options),
		Exhaustive: c.mayWiden(s.Options), // A fraction late in the sample may prove the decimal mark.

		PointIsInDoubt: hasSignsOfDecimalCommas(s),
	}), nil
}

// addBlock adds a block to the profiles, and reports whether all of them are now complete.
func (s *sample) addBlock(b *raw.Block) (complete bool) {
	lineOf := func(row int) int64 { return b.LineOf(b.Rows[row]) }
	complete = true
	for i, c := range s.columns {
		profile := s.profiles[i]
		if !profile.Complete() {
			profile.Add(c.cellsToProfile(s.src, b), lineOf)
			complete = complete && profile.Complete()
		}
		if s.src.Sheet == nil && s.places[i].Wants(profile) {
			s.places[i].Add(profile, c.cells(s.src, b))
		}
	}
	return complete
}

// suggestsDecimalCommas reports whether a column proves the decimal comma. Unless a column vouches
// for the point, a semicolon as the separator or decimal commas in other files suggest it too.
func suggestsDecimalCommas(s *Source, profiles []*infer.Profile) bool {
	if s.JSON {
		return false
	}
	if slices.ContainsFunc(profiles, func(p *infer.Profile) bool { return p.ProvenMark() == ',' }) {
		return true
	}
	return hasSignsOfDecimalCommas(s) && !slices.ContainsFunc(profiles, (*infer.Profile).VouchesForPoint)
}

func hasSignsOfDecimalCommas(s *Source) bool {
	return s.Options.Separator == ";" || s.Siblings.DecimalCommas
}

// needsWholeFile reports whether the rest of the file could decide something that the sample
// leaves open. That may be the format of a column whose type is given. It may also be the type of
// a sheet's column that is empty so far, because reading it as text would lose its cells' own types.
func (s *sample) needsWholeFile() bool {
	if s.coversFile {
		return false
	}
	isUnknown := func(p *infer.Profile) bool { return p.Empty() && !p.TypeIsGiven() }
	isDefaultSheetSample := s.src.Sheet != nil && s.rows.Options.Sample == 0
	return isDefaultSheetSample && slices.ContainsFunc(s.profiles, isUnknown) || s.ambiguityError() != nil
}

// ambiguityError returns the error for the first column whose type is given but whose format is
// ambiguous, or nil.
func (s *sample) ambiguityError() error {
	for i, r := range s.results {
		if r.Issue != "" && s.profiles[i].TypeIsGiven() {
			return &connector.ParseError{
				File: s.src.Name, Line: r.Example.Line, Column: s.columns[i].name, Cell: r.Example.Cell, Reason: r.Issue, Problem: r.Problem,
			}
		}
	}
	return nil
}

// firstRowMayBeUnits reports whether every column is read as text, and at least one of them only
// because of a word in the first row below the header.
func (s *sample) firstRowMayBeUnits() bool {
	if header := s.src.Options.HeaderRow; s.src.JSON || header == nil || *header <= 0 {
		return false
	}
	isTyped := func(r infer.Result) bool { return r.Type != connector.String }
	hasWordInFirstRow := func(r infer.Result) bool {
		return r.HasOutlier && r.Example.Line == s.src.Line && !sniff.IsNullMarker(r.Example.Cell)
	}
	return !slices.ContainsFunc(s.results, isTyped) && slices.ContainsFunc(s.results, hasWordInFirstRow)
}

// trailingZeroNotes returns a note for each numeric column whose first rows have two cells that
// differ only in trailing zeros. It reads those rows again if some column may have such cells.
// The formats of the columns must have been set.
func (s *sample) trailingZeroNotes(ctx context.Context) (notes []string, err error) {
	searches := map[int]infer.TrailingZeroSearch{} // by column, until it has a note
	for i, c := range s.columns {
		if s.places[i].Irregular() && c.IsNumeric() && c.Type != connector.Int64 {
			searches[i] = infer.TrailingZeroSearch{}
		}
	}
	if len(searches) == 0 {
		return nil, nil
	}

	rowsLeft := infer.TrailingZeroRows
	_, err = s.rows.Sample(ctx, func(b *raw.Block) error {
		for _, i := range slices.Sorted(maps.Keys(searches)) {
			c := s.columns[i]
			cells := c.cells(s.src, b).Slice(0, rowsLeft)
			if earlier, later, found := searches[i].Add(&cells, c.Numbers.Point()); found {
				notes = append(notes, fmt.Sprintf("column %q is read as numbers, so %.40q and %.40q are the same value; "+
					"if they are versions or codes, declare it a string", c.name, earlier, later))
				delete(searches, i)
			}
		}
		rowsLeft -= len(b.Rows)
		if rowsLeft <= 0 || len(searches) == 0 {
			return split.ErrStop
		}
		return nil
	})
	return notes, err
}
