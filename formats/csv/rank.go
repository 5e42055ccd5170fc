package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/sniff"
)

// A rank says how well a separator fits the start of a file. Its fields are in order of
// importance, and higher is better. A table of one column has the zero rank, which is the lowest.
type rank struct {
	hasColumns       bool // there is more than one
	hasDeclaredNames bool
	headerIsIntact   bool
	fittingTenths    int // the share of the records that fit the header
	namesEveryField  bool
	skipsNothing     bool
	hidesNoValues    bool // most rows have no field from which another separator would cut a value
	hasNoSeparators  bool // most rows have no field that contains another separator
	width            int
}

func compareRanks(a, b rank) int {
	compareBools := func(a, b bool) int { return oneIf(a) - oneIf(b) }
	return cmp.Or(
		compareBools(a.hasColumns, b.hasColumns),
		compareBools(a.hasDeclaredNames, b.hasDeclaredNames),
		compareBools(a.headerIsIntact, b.headerIsIntact),
		cmp.Compare(a.fittingTenths, b.fittingTenths),
		compareBools(a.namesEveryField, b.namesEveryField),
		compareBools(a.skipsNothing, b.skipsNothing),
		compareBools(a.hidesNoValues, b.hidesNoValues),
		compareBools(a.hasNoSeparators, b.hasNoSeparators),
		cmp.Compare(a.width, b.width),
	)
}

// bestCandidate returns the candidate with the highest rank. It fails if two are equally good.
func bestCandidate(in formats.Input, candidates []tableStart) (tableStart, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	ranks := make(map[byte]rank, len(candidates)) // by separator
	for _, t := range candidates {
		ranks[t.separator] = rankOf(t, in.Options.Columns)
	}
	slices.SortStableFunc(candidates, func(a, b tableStart) int { return compareRanks(ranks[b.separator], ranks[a.separator]) })

	// Hidden values alone do not break a tie, because under the header a,b;c the row 1,2;3 fits both ways.
	best, second := candidates[0], candidates[1]
	bestRank, secondRank := ranks[best.separator], ranks[second.separator]
	bestRank.hidesNoValues = secondRank.hidesNoValues
	if bestRank == secondRank {
		return tableStart{}, &connector.ParseError{File: in.Name, Line: int64(best.records[0].Line),
			Reason: fmt.Sprintf("the fields could be separated by %q or by %q; set separator", best.separator, second.separator)}
	}
	return best, nil
}

func rankOf(t tableStart, declared connector.Columns) rank {
	width := t.width()
	if width <= 1 {
		return rank{}
	}
	top, fitting, total := t.top(), 0, 0
	for _, r := range t.records {
		if !r.Blank() {
			total++
			fitting += oneIf(!r.Broken && r.Extent <= width && len(r.Cells) >= top.Extent)
		}
	}
	return rank{
		hasColumns:       true,
		hasDeclaredNames: sniff.HasNames(top.Record, declared),
		headerIsIntact:   !top.Broken,
		fittingTenths:    10 * fitting / max(total, 1),
		namesEveryField:  t.placement.Unnamed == 0,
		skipsNothing:     t.placement.Skipped == 0,
		hidesNoValues:    !mostRowsHave(t.records, hidesValue),
		hasNoSeparators:  !mostRowsHave(t.records, hasSeparatorWithoutSpace),
		width:            width,
	}
}

// mostRowsHave reports whether at least half of the records have a suspect field. It considers only
// unquoted fields that contain a common separator, and that are not a number or a date as a whole.
func mostRowsHave(records []record, isSuspect func(field string) bool) bool {
	suspects, total := 0, 0
	for _, r := range records {
		total += oneIf(!r.Blank())
		for i, field := range r.Values {
			if !r.IsQuoted(i) && strings.ContainsAny(field, commonSeparators) && !infer.IsNumberOrDate(field) && isSuspect(field) {
				suspects++
				break
			}
		}
	}
	return 2*suspects >= total
}

// hidesValue reports whether another separator would cut a number or a date from a field, as in Hans;12.
func hidesValue(field string) bool {
	parts := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(commonSeparators, r) })
	return slices.ContainsFunc(parts, func(part string) bool { return infer.IsNumberOrDate(strings.TrimSpace(part)) })
}

var prosePunctuation = strings.NewReplacer(", ", "", "; ", "")

// hasSeparatorWithoutSpace reports whether a field has a separator that is not punctuation in prose.
func hasSeparatorWithoutSpace(field string) bool {
	return strings.ContainsAny(prosePunctuation.Replace(field), commonSeparators)
}
